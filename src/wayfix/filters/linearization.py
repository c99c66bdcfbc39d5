"""Linearize a function near a belief: y = value + J (x - mean) + noise.

Every Gaussian filter is the Kalman filter on such linearizations. Both ways to find one call the function at
the mean and on either side of it in n directions. Close by, that gives the Jacobian of the extended filter.
At the sigma points, it gives the best fit over the whole belief, which is the unscented filter.
"""

import math
from typing import NamedTuple

from wayfix.arrays import Array
from wayfix.compiled import jitable, kernel
from wayfix.filters.factors import square_root
from wayfix.filters.fixed import blank, copy, scale, subtract
from wayfix.filters.manifolds import difference, retract

EPSILON = 2.0**-52
SHORTEST_STEP, LONGEST_STEP = 1e-4, 1e-1
"""A finite-difference step, in standard deviations: longer only if rounding in the state demands it."""
THINNEST, RESOLVED = 1e-5, 2.0**-32
"""The least step along an entry, as a share of its deviation and of its size: less would lose the slope."""
WIDEST_ANGLE = 0.8 * math.pi
"""Sigma points stay within this of the mean, or they would come round the circle from the other side."""


class SigmaPoints(NamedTuple):
    """The parameters of the scaled unscented transform. An `alpha` of 0 asks for the Jacobian."""

    alpha: float = 0.0
    beta: float = 0.0
    kappa: float = 0.0


FIRST_ORDER = SigmaPoints()


@kernel
def place_points(mean: Array, P: Array, kinds: Array, alpha: float, kappa: float, points: Array) -> float:
    """Fill the 2n `points`, in pairs about the mean. Returns how many standard deviations out they lie.

    Each is the mean plus a step, entry by entry: `retract` it before a function is given it.
    """
    size = len(mean)
    steps = blank(size, size)
    spread = alpha * math.sqrt(size + kappa)
    if alpha > 0:
        square_root(P, steps)
        for j in range(len(kinds)):
            for i in range(size):
                if kinds[j] and spread * abs(steps[i, j]) > WIDEST_ANGLE:
                    spread = WIDEST_ANGLE / abs(steps[i, j])
    else:
        spread = _difference_steps(mean, P, kinds, steps)
    for i in range(size):
        if alpha > 0 and P[i, i] > 0:
            steps[i, i] = max(steps[i, i], THINNEST * math.sqrt(P[i, i]))
        if P[i, i] > 0:
            steps[i, i] = max(steps[i, i], RESOLVED * abs(mean[i]) / spread)
        for j in range(size):
            points[2 * i, j] = mean[j] + spread * steps[i, j]
            points[2 * i + 1, j] = mean[j] - spread * steps[i, j]
    return spread


@jitable
def _difference_steps(mean: Array, P: Array, kinds: Array, steps: Array) -> float:
    """Standard deviations along the axes, and the share of them that balances rounding and curvature."""
    coarsest = 0.0
    for i in range(len(mean)):
        for j in range(len(mean)):
            steps[i, j] = 0.0
        if P[i, i] > 0:
            steps[i, i] = math.sqrt(P[i, i])
            coarsest = max(coarsest, abs(mean[i]) / steps[i, i])
    for i in range(len(kinds)):
        steps[i, i] = min(steps[i, i], 1.0) if kinds[i] else steps[i, i]
    rounding = EPSILON * coarsest
    return SHORTEST_STEP if rounding < SHORTEST_STEP**3 else min(rounding ** (1 / 3), LONGEST_STEP)


@kernel
def fit_slope(points: Array, values: Array, centre: Array, kinds: Array, J: Array) -> None:
    """Fill J from a function's `values` at the `points`. Takes `centre`, its value at the mean, off them."""
    outputs, size = len(J), len(J[0])
    for i in range(len(values)):
        value = copy(values[i])
        subtract(values[i], 1.0, centre)
        difference(kinds, value, centre, values[i])
    slopes = blank(size, outputs)
    for i in range(size - 1, -1, -1):  # the steps form a triangle, so substitute backward
        for j in range(outputs):
            slopes[i, j] = values[2 * i, j] - values[2 * i + 1, j]
        for k in range(i + 1, size):
            subtract(slopes[i], points[2 * i, k] - points[2 * i + 1, k], slopes[k])
        width = points[2 * i, i] - points[2 * i + 1, i]
        scale(slopes[i], 1.0 / width if width > 0 else 0.0)
        for j in range(outputs):
            J[j, i] = slopes[i, j]


@kernel
def add_curvature(
    values: Array, spread: float, beta: float, kappa: float, kinds: Array, value: Array, noise: Array
) -> None:
    """After `fit_slope` on sigma points: the unscented mean, and the variance that J leaves out."""
    size, outputs = len(values) // 2, len(value)
    weight, shift, curvature = 1.0 / (spread * spread), blank(outputs), blank(outputs)
    for j in range(outputs):
        shift[j] = 0.0
    for i in range(size):
        for j in range(outputs):
            curvature[j] = 0.5 * (values[2 * i, j] + values[2 * i + 1, j])
            shift[j] += weight * curvature[j]
        for j in range(outputs):
            subtract(noise[j], -weight * curvature[j], curvature)
    for j in range(outputs):
        subtract(noise[j], (spread * spread / (size + kappa) - beta) * shift[j], shift)
    centre = copy(value)
    subtract(value, -1.0, shift)
    retract(kinds, centre, value)
