"""The scan matcher: robust Gauss-Newton on point-to-line distances, from many starts at once.

Each start climbs to the nearest mode of prior times likelihood. That mode and its curvature are the
Gaussian form of the optimal proposal (Doucet 2000; Grisetti 2005).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel, inlined
from wayfix.geometry.angles import wrap
from wayfix.lidar.correspondences import (
    TYPICAL,
    WORKSPACE,
    RangeErrors,
    end_of_wall,
    find_correspondences,
    load_points,
)
from wayfix.lidar.surfaces import Surfaces, principal_axes

COARSE = np.array([0.2, 0.15, 0.1, 0.06, 0.04])
"""Robust-kernel scales in metres, one for each iteration. The widest reaches a wall half a metre off."""
FINE = np.array([0.04, 0.02, 0.0, 0.0])
FULL = np.concatenate([COARSE[:-1], FINE])
SETTLED, TYPICAL_RANGE = 0.015, 4.0
"""Metres by which an iteration moves a point at this range, within the sharpest kernel's reach."""
PARALLEL = 0.2
"""Radians. A fitted normal is rough by about this much, so a smaller tilt fixes nothing along a corridor."""
CHORD, FACING = 1.0, 0.7
"""Points within this many metres show their wall's direction too, which halves that roughness. A wall with a
tilt of this sine needs no such support."""
STRAIGHT = 0.02
"""Radians a metre by which a straight corridor may seem to curve."""
CORRIDOR = 0.1
"""Under this ratio of the weak direction's information to the strong one's, the view is of a corridor."""
ROBUST_CORRECTION = 1.4
"""Robust weights average under one even for good points, so a match's information is too low by this."""


class Matches(NamedTuple):
    """One row for each start."""

    poses: Array
    information: Array
    """(m, 3, 3): the inverse covariance that the scan alone gives. It is singular in a corridor."""
    fits: Array
    """The share of the points that lie on a surface, from 0 to 1."""


def match(
    surfaces: Surfaces,
    points: Array,
    starts: ArrayLike,
    means: Array | None = None,
    information: Array | None = None,
    errors: RangeErrors = TYPICAL,
    scales: Array = FULL,
) -> Matches:
    """Refine (m, 3) `starts`, given (n, 2) `points` in the base frame and in the order of their beams.

    Start i has the Gaussian prior with `means[i]` and the inverse covariance `information[i]`. Left
    out, these are the start itself and a spread of a metre and a radian.
    """
    poses = np.array(starts, np.float64, order="C", ndmin=2)
    means = poses.copy() if means is None else means
    information = np.tile(np.eye(3), (len(poses), 1, 1)) if information is None else information
    found = Matches(poses, np.empty((len(poses), 3, 3)), np.empty(len(poses)))
    _gauss_newton(
        surfaces,
        WORKSPACE.pairs,
        np.ascontiguousarray(points, np.float64),
        means,
        information,
        errors,
        scales,
        *found,
    )
    return found


def fit_at(surfaces: Surfaces, points: Array, pose: Array) -> float:
    """The share of the points that lie on a surface at this very pose."""
    return float(match(surfaces, points, pose, scales=FINE[:1]).fits[0])


@fast_kernel
def _gauss_newton(
    surfaces: Surfaces,
    scratch: Array,
    points: Array,
    means: Array,
    priors: Array,
    errors: RangeErrors,
    scales: Array,
    poses: Array,
    information: Array,
    fits: Array,
) -> None:
    pairs, system = scratch[0], np.empty((3, 4))
    load_points(pairs, points)
    for start in range(len(poses)):
        settled = False
        for iteration in range(len(scales)):
            scale = scales[iteration]
            if settled and iteration < len(scales) - 2:
                continue
            find_correspondences(
                surfaces, pairs, poses[start, 0], poses[start, 1], poses[start, 2], errors, scale
            )
            fits[start] = normal_equations(pairs, system)
            if scale == 0:
                flatten_corridor(pairs, system, priors[start])
                normal_equations(pairs, system)
                _discount_walls(pairs, errors.shared, system)
            for row in range(3):
                for column in range(3):
                    information[start, row, column] = system[row, column]
                    offset = poses[start, column] - means[start, column]
                    system[row, column] += priors[start, row, column]
                    system[row, 3] += priors[start, row, column] * (wrap(offset) if column == 2 else offset)
            gauss_jordan(system, 3)
            for axis in range(3):
                poses[start, axis] -= system[axis, 3]
            poses[start, 2] = wrap(poses[start, 2])
            settled = is_settled(system[0, 3], system[1, 3], system[2, 3])


@inlined
def is_settled(x: float, y: float, yaw: float) -> bool:
    """Whether a correction is so small that only the sharpest iterations are left to do."""
    return x * x + y * y + (TYPICAL_RANGE * yaw) ** 2 < SETTLED**2


@fast_kernel
def normal_equations(pairs: Any, system: Array) -> float:
    """`system` becomes [J'WJ, J'Wr], where J is the normal and the derivative by the yaw. Returns the fit."""
    xx = xy = xt = xr = yy = yt = yr = tt = tr = fit = 0.0
    for i in range(pairs.size):
        x, y, t, r, w = (
            pairs.normal_x[i],
            pairs.normal_y[i],
            pairs.by_yaw[i],
            pairs.residual[i],
            pairs.weight[i],
        )
        xx, xy, xt, xr = xx + w * x * x, xy + w * x * y, xt + w * x * t, xr + w * x * r
        yy, yt, yr = yy + w * y * y, yt + w * y * t, yr + w * y * r
        tt, tr, fit = tt + w * t * t, tr + w * t * r, fit + pairs.inlier[i]
    system[0, 0], system[0, 1], system[0, 2], system[0, 3] = xx, xy, xt, xr
    system[1, 0], system[1, 1], system[1, 2], system[1, 3] = xy, yy, yt, yr
    system[2, 0], system[2, 1], system[2, 2], system[2, 3] = xt, yt, tt, tr
    return fit / max(pairs.size, 1)


@inlined
def flatten_corridor(pairs: Any, system: Array, prior: Array) -> None:
    """Make walls that nearly follow the weakest motion follow it, so that they say nothing of it.

    That motion turns as best hides it, so a corridor may be curved. A straight one keeps the direction that
    the `prior` information leaves open: scans that each left another open would seem to fix them all.
    """
    by_x, by_y = system[0, 2] / (system[2, 2] + 1e-9), system[1, 2] / (system[2, 2] + 1e-9)
    weak, strong, along_x, along_y = principal_axes(
        system[0, 0] - by_x * system[0, 2],
        system[0, 1] - by_x * system[1, 2],
        system[1, 1] - by_y * system[1, 2],
    )
    turn = -by_x * along_x - by_y * along_y
    if abs(turn) < STRAIGHT:
        turn, (weak, strong, along_x, along_y) = 0.0, principal_axes(system[0, 0], system[0, 1], system[1, 1])
        least, most, open_x, open_y = principal_axes(prior[0, 0], prior[0, 1], prior[1, 1])
        if least < CORRIDOR**2 * most and abs(open_x * along_y - open_y * along_x) < STRAIGHT:
            along_x, along_y = open_x, open_y
    if weak < CORRIDOR * strong:
        for i in range(pairs.size):
            x, y = along_x - turn * pairs.ray_y[i], along_y + turn * pairs.ray_x[i]
            tilt, square = pairs.normal_x[i] * x + pairs.normal_y[i] * y, x * x + y * y + 1e-9
            length, before, after = math.sqrt(square), max(i - 1, 0), min(i + 1, pairs.size - 1)
            dx, dy = pairs.ray_x[after] - pairs.ray_x[before], pairs.ray_y[after] - pairs.ray_y[before]
            chord, kept = math.sqrt(dx * dx + dy * dy + 1e-12), tilt * (abs(tilt) > PARALLEL * length)
            if chord < CHORD and abs(tilt) < FACING * length:  # keep the tilt that the scan shows too
                side = math.copysign(1.0, dy * pairs.normal_x[i] - dx * pairs.normal_y[i])
                kept = min(max(side * (dy * x - dx * y) / chord, min(tilt, 0.0)), max(tilt, 0.0))
                kept *= abs(kept) > PARALLEL / 2 * length
            share = (tilt - kept) / square
            pairs.normal_x[i] -= share * x
            pairs.normal_y[i] -= share * y
            pairs.by_yaw[i] -= share * (y * pairs.ray_x[i] - x * pairs.ray_y[i])


@inlined
def _discount_walls(pairs: Any, shared: float, system: Array) -> None:
    """Marginalize out the offset that the points on each wall share, by its Schur complement."""
    first = 0
    while first < pairs.size:
        stop = end_of_wall(pairs, first)
        x = y = t = r = total = 0.0
        for i in range(first, stop):
            w = pairs.weight[i]
            x, y, t = x + w * pairs.normal_x[i], y + w * pairs.normal_y[i], t + w * pairs.by_yaw[i]
            r, total = r + w * pairs.residual[i], total + w
        sums, gain, first = (x, y, t, r), shared**2 / (1 + shared**2 * total), stop
        for row in range(3):
            for column in range(4):
                system[row, column] -= gain * sums[row] * sums[column]


@inlined
def gauss_jordan(system: Array, size: int) -> None:
    """The last column of a positive definite `system` [A, b] becomes the x with Ax = b."""
    for pivot in range(size):
        for row in range(size):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(size + 1):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(size):
        system[row, size] /= system[row, row]
