"""Turn what a caller gave into vectors, matrices and covariances, or say by name what is wrong with it."""

import math
import operator
import sys
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.compiled import kernel
from wayfix.errors import InputError

TOLERANCE = 1e-6
"""How far correlations may be from symmetric and positive. It lets in a matrix rounded to float32."""
FLAWS = (
    "",
    "holds NaN or infinity",
    "has a negative variance",
    "is not symmetric",
    "is not positive semi-definite",
)


def vector(value: ArrayLike, name: str, size: int | None = None) -> Array:
    """A new finite vector. A column will do, and so will a number for a vector of one."""
    array = floats(value, name)
    if array.shape != (size,):
        array = _flat(array, name, size)
    return array if all_finite(array) else finite(array, name)


def measurement(value: Any, size: int, name: str = "z") -> Array:
    """A vector with NaN for each entry that is missing or masked; None is one with all missing."""
    if value is None:
        return np.full(size, np.nan)
    z = _flat(unmasked(value, name), name, size)
    if math.inf in map(abs, z.tolist()):
        raise InputError(f"{name} holds infinity: {z}. Mark a missing entry with NaN")
    return z


def unmasked(value: Any, name: str) -> Array:
    """A new array, with NaN wherever a masked array hides an entry or pandas has its NA."""
    try:
        array = floats(value, name)
    except InputError:
        if "pandas" not in sys.modules:
            raise
        entries = np.array(value, object)
        return floats(np.where(sys.modules["pandas"].isna(entries), np.nan, entries), name)
    if type(value) is not np.ndarray and isinstance(value, np.ma.MaskedArray):
        array[np.ma.getmaskarray(value)] = np.nan
    return array


def matrix(value: ArrayLike, name: str, rows: int | None = None, columns: int | None = None) -> Array:
    """A new finite matrix. A vector is its one row, or its one column if it must have several rows."""
    array = floats(value, name)
    shape = array.shape
    if shape == (rows, columns) and all_finite(array.ravel()):
        return array
    if len(shape) < 2:
        array = array.reshape((1, -1) if rows in (None, 1) else (-1, 1))
    if array.shape != (rows or len(array), columns or array.shape[1]) or not array.size:
        raise InputError(f"{name} must have shape ({rows or 'any'}, {columns or 'any'}), not {shape}")
    return finite(array, name)


def covariance(value: ArrayLike, name: str, size: int | None = None) -> Array:
    """A new symmetric, positive semi-definite matrix. A vector is its diagonal."""
    array = floats(value, name)
    shape = array.shape
    if array.ndim < 2:
        array = np.diag(array.reshape(-1))
    side = size or len(array)
    if array.shape != (side, side) or not side:
        wanted = f"have shape ({size}, {size}), or ({size},)" if size else "be a square matrix, or a vector"
        raise InputError(f"{name} must {wanted} for its diagonal, not shape {shape}")
    flaw = flaw_of(array, array.copy())
    if flaw:
        raise InputError(f"{name} is not a covariance: it {FLAWS[flaw]}")
    return array


def covariances(stack: Array, name: str, first: int = 0) -> Array:
    """Check a writable, C-contiguous stack of square matrices, and make each exactly symmetric.

    An error counts the matrices along the last leading axis from `first`.
    """
    index, flaw = _first_flaw(stack.reshape(-1, *stack.shape[-2:]))
    if flaw:
        track, step = divmod(index, stack.shape[-3])
        place = f"{track}, {first + step}" if stack[..., 0, 0, 0].size > 1 else first + step
        raise InputError(f"{name}[{place}] is not a covariance: it {FLAWS[flaw]}")
    return stack


def finite(array: Array, name: str) -> Array:
    """A writable, C-contiguous `array`, if it holds no NaN or infinity."""
    if not all_finite(array.ravel()):
        raise InputError(f"{name} holds NaN or infinity")
    return array


def distribution(value: ArrayLike, name: str) -> Array:
    """A new array of weights, scaled to sum to 1."""
    weights = finite(floats(value, name), name)
    if not weights.size or weights.min() < 0 or weights.max() == 0:
        raise InputError(f"{name} must not be negative, nor all zero")
    weights /= weights.max()
    return weights / weights.sum()


def transitions(value: ArrayLike, name: str, size: int) -> Array:
    """A new read-only matrix whose row i holds the probabilities of going from state i to each state."""
    table = matrix(value, name, size, size)
    sums = table.sum(axis=1, keepdims=True)
    if table.min() < 0 or abs(sums - 1).max() > TOLERANCE:
        raise InputError(
            f"each row of {name} must hold probabilities that sum to 1: row i leads from state i"
        )
    return frozen(table / sums)


def indices(value: Iterable[int], name: str, size: int | None = None) -> tuple[int, ...]:
    """Different places in a vector, in order."""
    try:
        given = list(value)
        places = sorted(set(map(operator.index, given)))
    except TypeError:
        raise InputError(f"{name} must be a list of indices such as [2], not {value!r:.80}") from None
    if places and (places[0] < 0 or places[-1] >= (size or math.inf) or isinstance(given[0], bool)):
        raise InputError(f"{name} must list indices from 0{f' to {size - 1}' if size else ''}, not {given}")
    return tuple(places)


def duration(dt: Any, name: str = "dt") -> float:
    """A time step, in seconds. None is one unit of time."""
    span = 1.0 if dt is None else dt if isinstance(dt, (float, int)) else seconds(dt, name).tolist()
    if not (isinstance(span, (float, int)) and 0 <= span < math.inf):
        raise InputError(f"{name} must be a finite number of seconds, 0 or more, not {dt!r:.80}")
    return float(span)


def seconds(spans: Any, name: str) -> Array:
    """A new array of seconds, from numbers or from the time spans of Python, NumPy or pandas."""
    if _holds(spans, "m", timedelta):
        try:
            spans = np.asarray(spans) / np.timedelta64(1, "s")
        except TypeError:
            raise InputError(f"{name} must hold time spans of a fixed length, not {spans!r:.80}") from None
    elif is_date(spans):
        raise InputError(f"{name} holds dates and times, but must hold seconds or time spans")
    return unmasked(spans, name)


def elapsed(times: Any, start: Any, name: str) -> Array:
    """`times` in seconds: since `start` if that is a date and time, and else as they are."""
    if is_date(start) != is_date(times):
        raise InputError(f"{name} must be of the same kind as the first time, {start!r}, not {times!r:.60}")
    if not is_date(start):
        return seconds(times, name)
    later, first = np.asarray(times), np.asarray(start)
    if "M" in (later.dtype.kind, first.dtype.kind):
        later, first = later.astype("M8[ns]"), first.astype("M8[ns]")
    try:
        return seconds(later - first, name)
    except TypeError:
        raise InputError(f"{name} must have a time zone if the first time does, and else none") from None


def instant(time: Any, start: Any, name: str = "time") -> float:
    """One finite time in seconds, as in `elapsed`."""
    plain = isinstance(time, float) and isinstance(start, (float, int))
    since = time if plain else elapsed(time, start, name).tolist()
    if not (isinstance(since, float) and math.isfinite(since)):
        raise InputError(f"{name} must be one finite number of seconds, or a date and time, not {time!r:.80}")
    return float(since)


def is_date(value: Any) -> bool:
    """Whether this is a date and time, or several."""
    return not isinstance(value, float) and _holds(value, "M", date)


def _holds(value: Any, dtype_kind: str, cls: type) -> bool:
    try:
        array = np.asarray(value)
    except ValueError:  # entries of different shapes
        return False
    objects = array.flat if array.dtype == object else ()
    return array.dtype.kind == dtype_kind or any(isinstance(each, cls) and each == each for each in objects)


def count(value: Any, name: str) -> int:
    """A whole number of at least 1."""
    if not isinstance(value, int | np.integer) or value < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r:.80}")
    return int(value)


def _flat(array: Array, name: str, size: int | None) -> Array:
    length = size or array.size
    if array.shape == (length,) and length:
        return array
    if array.shape not in ((length, 1), ()) or array.size != length or not length:
        raise InputError(f"{name} must have shape ({size or 'n'},), not {array.shape}")
    return array.reshape(length)


@kernel
def all_finite(entries: Array) -> bool:
    """Whether a vector is free of NaN and infinity."""
    good = True
    for i in range(len(entries)):
        good &= math.isfinite(entries[i])
    return good


@kernel
def _first_flaw(stack: Array) -> tuple[int, int]:
    """The first matrix that is no covariance, and its index in FLAWS. Those before it are symmetrized."""
    work = np.empty(stack.shape[1:])
    for k in range(len(stack)):
        flaw = flaw_of(stack[k], work)
        if flaw:
            return k, flaw
    return 0, 0


@kernel
def flaw_of(P: Array, work: Array) -> int:
    """An index in FLAWS, judged on correlations so that units do not matter. `work` is scratch."""
    size = len(P)
    for i in range(size):
        for j in range(i + 1):
            if not (math.isfinite(P[i, j]) and math.isfinite(P[j, i])):
                return 1
            if P[i, i] < 0:
                return 2
            if P[i, j] != P[j, i] and abs(P[i, j] - P[j, i]) > TOLERANCE * math.sqrt(P[i, i] * P[j, j]):
                return 3
            P[i, j] = P[j, i] = work[i, j] = P[i, j] + 0.5 * (P[j, i] - P[i, j])
        work[i, i] *= 1 + TOLERANCE
    for k in range(size):
        for i in range(k + 1, size):
            if work[i, k] != 0:
                share = work[i, k] / work[k, k]
                for j in range(k + 1, i + 1):
                    work[i, j] -= share * work[j, k]
                if not work[i, i] > 0:
                    return 4
    return 0
