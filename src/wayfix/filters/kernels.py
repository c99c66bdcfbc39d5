"""The Kalman equations as kernels for small, constant sizes, for other packages' kernels to call.

Make each one once, at import: `correct_pose = corrector(3, 2)`. It allocates nothing and checks nothing.
What it changes in place is a C-contiguous float64 array. What it only reads may also be a tuple of floats,
or for a matrix a tuple of such rows.
"""

from functools import cache
from typing import Any

from wayfix.arrays import Array
from wayfix.compiled import inlined, kernel
from wayfix.filters import equations
from wayfix.filters.factors import square_root
from wayfix.filters.fixed import assign, blank, fixed
from wayfix.filters.steps import Kernel, named


@cache
def corrector(n: int, m: int) -> Kernel:
    """`equations.correct` for a state of n entries and a measurement of m: it changes `mean` and P."""

    def correct(mean: Array, P: Array, innovation: Any, H: Any, R: Any, limit: float) -> tuple[float, float]:
        y, J, noise = blank(m), blank(m, n), blank(m, m)
        _load_measurement(innovation, H, R, y, J, noise)
        return equations.correct(fixed(mean, n), fixed(P, n, n), y, J, noise, limit)

    return kernel(named(correct, n, m))


@cache
def scorer(n: int, m: int) -> Kernel:
    """The NIS and log-likelihood that `corrector(n, m)` would return, with nothing changed."""

    def score(P: Array, innovation: Any, H: Any, R: Any) -> tuple[float, float]:
        y, J, noise = blank(m), blank(m, n), blank(m, m)
        _load_measurement(innovation, H, R, y, J, noise)
        return equations.score(fixed(P, n, n), y, J, noise)

    return kernel(named(score, n, m))


@cache
def propagator(n: int) -> Kernel:
    """Writes F P F' + Q into `out`, which may be P. All are n x n."""

    def propagate(P: Any, F: Any, Q: Any, out: Array) -> None:
        moved, J, noise = blank(n, n), blank(n, n), blank(n, n)
        _load(P, moved)
        _load(F, J)
        _load(Q, noise)
        equations.propagate(moved, J, noise)
        assign(fixed(out, n, n), moved)

    return kernel(named(propagate, n))


@cache
def back_smoother(n: int) -> Kernel:
    """`equations.smooth_back` for a state of n entries: it changes `mean` and P."""

    def smooth_back(mean: Array, P: Array, F: Array, Q: Array, residual: Array, next_P: Array) -> None:
        motion, after = (fixed(F, n, n), fixed(Q, n, n)), (fixed(residual, n), fixed(next_P, n, n))
        equations.smooth_back(
            fixed(mean, n), fixed(P, n, n), motion[0], motion[1], after[0], after[1], blank(n, n)
        )

    return kernel(named(smooth_back, n))


@cache
def sampler(n: int) -> Kernel:
    """Replaces `mean` with a draw from its Gaussian, made from n standard `normals`."""

    def sample(mean: Array, P: Array, normals: Array) -> None:
        root = blank(n, n)
        square_root(fixed(P, n, n), root)
        assign(fixed(mean, n), fixed(mean, n) + fixed(normals, n) @ root)

    return kernel(named(sample, n))


@inlined
def _load(rows: Any, matrix: Any) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix[0])):
            matrix[i, j] = rows[i][j]


@inlined
def _load_measurement(innovation: Any, H: Any, R: Any, y: Any, J: Any, noise: Any) -> None:
    for i in range(len(y)):
        y[i] = innovation[i]
    _load(H, J)
    _load(R, noise)
