"""Standard normal numbers, several times faster than NumPy's, which would be most of a particle's cost.

Each pair of numbers is a function of a key and its position, so the loop runs in vector instructions:
SplitMix64 (Steele, Lea and Flood 2014) gives the bits, and Box and Muller's transform the numbers.
"""

import math
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel, inlined, kernel
from wayfix.geometry.angles import TURN
from wayfix.geometry.sines import sine_and_cosine

ONE = 0x3FF0000000000000  # the bits of 1.0
ROOT_HALF = 0x3FE6A09E667F3BCD  # the bits of sqrt(0.5)
BLOCK = 1024  # numbers made at a time, to stay in the fastest cache
RADIUS_BITS = 40  # of 64: the tails reach 7.5 deviations, and the direction gets the other 24
# Taylor's series in the square of the argument, highest power first. It is good to 1e-11 where it is used.
ATANH_SERIES = tuple(1 / power for power in range(13, 0, -2))


def standard_normal(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Array:
    """Independent draws from N(0, 1). Takes one number from `rng`."""
    out = np.empty(shape)
    fill_normal(out.reshape(-1), rng.random())
    return out


@kernel
def fill_normal(out: Array, key: float) -> None:
    """Fill the vector `out` with the standard normal numbers that belong to `key`, a number in [0, 1)."""
    stream = np.uint64(key * 2.0**64)
    if len(out) % 2:
        pair = np.empty(2)
        _fill_pairs(pair, stream, len(out))
        out[-1] = pair[0]
    for start in range(0, len(out) - 1, BLOCK):
        _fill_pairs(out[start : start + BLOCK], stream, start)


@fast_kernel
def _fill_pairs(out: Array, stream: np.uint64, position: int) -> None:
    """Three short loops, which a processor overlaps better than one long one."""
    pairs = len(out) // 2
    first, second = out[:pairs], out[pairs:]
    for i in range(pairs):
        bits = split_mix(stream, position + i)
        first[i] = _fraction(bits << np.uint64(64 - RADIUS_BITS)) + 0.5 ** (RADIUS_BITS + 1)
        second[i] = TURN * _fraction(bits)
    for i in range(pairs):
        first[i] = math.sqrt(-2 * _log(first[i]))
    for i in range(pairs):
        radius, (sine, cosine) = first[i], sine_and_cosine(second[i])
        first[i], second[i] = radius * cosine, radius * sine


@inlined
def split_mix(stream: Any, position: int) -> np.uint64:
    """SplitMix64: the 64 random bits at this position of a stream."""
    bits = np.uint64(stream) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@fast_kernel
def _fraction(bits: np.uint64) -> float:
    """The leading bits, as a number in [0, 1)."""
    return np.uint64((bits >> np.uint64(12)) | np.uint64(ONE)).view(np.float64) - 1.0


@fast_kernel
def _log(x: float) -> float:
    """log(x) for a positive normal float, in arithmetic that vector instructions can do."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - ROOT_HALF) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)  # from sqrt(0.5) to sqrt(2)
    ratio = (mantissa - 1) / (mantissa + 1)
    return np.int32(exponent) * math.log(2) + 2 * ratio * polynomial(ATANH_SERIES, ratio * ratio)


@fast_kernel
def polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Horner's rule, highest power first."""
    value = 0.0
    for coefficient in coefficients:
        value = value * x + coefficient
    return value
