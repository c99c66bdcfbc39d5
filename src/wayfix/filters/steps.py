"""One step of a Gaussian filter after linearizing, compiled for each size and cheap to call from Python."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types

from wayfix.arrays import Array
from wayfix.compiled import compiled, kernel
from wayfix.filters.checks import flaw_of
from wayfix.filters.equations import correct, propagate
from wayfix.filters.fixed import LARGEST_FIXED, assign, blank, copy, fixed
from wayfix.filters.fixed.proof import prove
from wayfix.filters.manifolds import difference, retract, wrap_angles

_VECTOR, _MATRIX = (types.Array(types.float64, ndim, "C", readonly=True) for ndim in (1, 2))
_OUT, _INDICES = types.float64[:, ::1], types.int64[::1]
Kernel = Callable[..., Any]


def sizes(*counts: int) -> tuple[Any, ...]:
    """The sizes to compile for: all None if any is large, and then the step runs on NumPy."""
    prove()
    return counts if max(counts) <= LARGEST_FIXED else (None,) * len(counts)


def named(function: Kernel, *counts: int | str | None) -> Kernel:
    """Give a closure a name for its sizes, so that each size has its own file in Numba's cache."""
    function.__qualname__ = "_".join([function.__name__, *map(str, counts)])
    return function


def _direct(function: Kernel, counts: tuple[Any, ...], *signature: Any) -> Kernel:
    """Compile, and skip Numba's dispatch on types. The caller answers for every type and shape.

    Numba documents neither `_nrt` nor what `compile` returns. If either goes, this raises an error.
    """
    if None in counts:
        return function
    # A step on fixed matrices allocates nothing, and counting references would be half of a call's cost.
    dispatcher: Any = compiled(named(function, *counts), _nrt=False, nogil=False)
    return dispatcher.compile(signature)


@kernel
def _take(z: Array, R: Array, own_z: Array, own_R: Array) -> bool:
    """Copy a caller's z and R, whatever their strides. False if a size is wrong, or z is infinite."""
    good = len(z) == len(R) == R.shape[1] == len(own_z)
    for i in range(len(own_z) if good else 0):
        own_z[i] = z[i]
        good &= not math.isinf(z[i])
        for j in range(len(own_z)):
            own_R[i, j] = R[i, j]
    return good


@cache
def predictor(size: int) -> Kernel:
    """The kernel that moves `moments` in place. The new mean is `value`, plus F mean if `linear`."""
    (n,) = sizes(size)

    def predict(moments: Array, value: Array, F: Array, Q: Array, kinds: Array, linear: bool) -> None:
        mean, J = fixed(moments[-1], n), fixed(F, n, n)
        if linear:
            assign(mean, J @ mean + fixed(value, n))
        else:
            assign(mean, fixed(value, n))
        wrap_angles(kinds, mean)
        propagate(fixed(moments[:-1], n, n), J, fixed(Q, n, n))

    return _direct(predict, (n,), _OUT, _VECTOR, _MATRIX, _MATRIX, _INDICES, types.boolean)


@cache
def updater(size: int, measured: int) -> Kernel:
    """The kernel that corrects `moments` in place, and returns the NIS and log-likelihood.

    `z` is the measurement if `linear`, else the innovation. `report` receives the innovation's covariance
    and then the innovation. A `z` or R of the wrong size, an infinite `z`, or an `unchecked` R that is
    no covariance, changes nothing and gives NaN.
    """
    n, m = sizes(size, measured)

    def update(
        moments: Array,
        z: Array,
        H: Array,
        R: Array,
        z_kinds: Array,
        kinds: Array,
        limit: float,
        report: Array,
        linear: bool,
        unchecked: bool,
    ) -> tuple[float, float]:
        mean, J, given = fixed(moments[-1], n), fixed(H, m, n), copy(fixed(report[-1], m))
        noise = blank(len(given), len(given))
        if not _take(z, R, given, noise) or (unchecked and flaw_of(noise, copy(noise))):
            return math.nan, math.nan
        innovation = fixed(report[-1], m)
        assign(innovation, given)
        if linear:
            expected = J @ mean
            assign(innovation, given - expected)
            difference(z_kinds, given, expected, innovation)
        wrap_angles(z_kinds, innovation)
        P, S, prior = fixed(moments[:-1], n, n), fixed(report[:-1], m, m), copy(mean)
        scores = correct(mean, P, innovation, J, noise, limit, S)
        retract(kinds, prior, mean)
        wrap_angles(kinds, mean)
        return float(scores[0]), float(scores[1])

    z, R = _VECTOR.copy(layout="A"), _MATRIX.copy(layout="A")  # the caller's own, with any strides
    flag = types.boolean
    return _direct(update, (n, m), _OUT, z, _MATRIX, R, _INDICES, _INDICES, types.float64, _OUT, flag, flag)
