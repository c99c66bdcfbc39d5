"""The skew that odometry leaves in a scan, fitted against the map.

A spinning lidar takes a tenth of a second over one scan. Odometry undoes most of the motion in that time,
but its own error stays in, and a turn that begins or ends during the sweep is not the steady one assumed.
A rigid match then finds the heading of the sweep's middle, which can be degrees from that at its stamp.
So the pose is matched again with four more unknowns: the error of the sweep's step in x, y and yaw, and a
bend in its turn.
"""

from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel, inlined
from wayfix.geometry.planar import transform
from wayfix.lidar.correspondences import (
    WORKSPACE,
    RangeErrors,
    end_of_wall,
    find_correspondences,
    load_points,
)
from wayfix.lidar.downsampling import KIND, OPEN, DownsampledScan
from wayfix.lidar.matcher import (
    ROBUST_CORRECTION,
    flatten_corridor,
    gauss_jordan,
    is_settled,
    normal_equations,
)
from wayfix.lidar.scan import TIME
from wayfix.lidar.surfaces import Surfaces
from wayfix.poses.algebra import invert

FASTEST = np.array([0.5, 0.5, 1.0])
"""Metres and radians a second by which odometry's velocity over a sweep may be off, at most."""
SCALES = np.array([0.08, 0.04, 0.02, 0.0, 0.0])
"""Metres added to the noise in each round of the fit."""
SHORTEST, LONGEST = 1e-6, 1e3
"""Seconds. A sweep said to take less or more has a `time_increment` that its driver never set."""
X, Y, YAW, SLIDE_X, SLIDE_Y, TURN, BEND, RESIDUAL = range(8)
"""The unknowns, and after them the residual."""


class Deskewed(NamedTuple):
    """The `pose` at the stamp, the `covariance` that the skew adds to it, and the de-skewed `points`."""

    pose: Array
    covariance: Array
    points: Array


def took_time(scan: DownsampledScan) -> bool:
    """Whether there is a skew to fit."""
    return SHORTEST < scan.duration < LONGEST


def deskew(
    surfaces: Surfaces,
    scan: DownsampledScan,
    pose: Array,
    errors: RangeErrors,
    spreads: Array,
    loose: tuple[float, float] = (0.0, 0.0),
) -> Deskewed:
    """Refine a `pose` that came from a rigid match of a view that `took_time`.

    `spreads` holds the standard deviations of the error in the sweep's step. For a pose that was only
    predicted, `loose` holds the variances of its position and of its yaw.
    """
    return Deskewed(
        *_fit(surfaces, WORKSPACE.pairs, scan.rays, scan.points, scan.duration, pose, errors, spreads, loose)
    )


@fast_kernel
def _fit(
    surfaces: Surfaces,
    scratch: Array,
    rays: Array,
    points: Array,
    duration: float,
    pose: Array,
    errors: RangeErrors,
    spreads: Array,
    loose: tuple[float, float],
) -> tuple[Array, Array, Array]:
    """Gauss-Newton."""
    load_points(scratch[0], points)
    shares, count = np.empty(len(rays)), 0
    for i in range(len(rays)):  # how far through the sweep each point was seen
        shares[count] = rays[i, TIME] / duration
        count += rays[i, KIND] != OPEN
    unknowns, prior = np.zeros(RESIDUAL), np.empty(RESIDUAL)
    for row in range(RESIDUAL):  # the pose is off by no more than the sweep, and the bend than the turn
        axis = YAW if row == BEND else row % 3
        variance = min(spreads[axis], FASTEST[axis] * duration) ** 2
        prior[row] = 1 / (variance + (row < 3) * loose[axis // 2])
    pairs, rigid, system = scratch[0], np.empty((3, 4)), np.empty((RESIDUAL, RESIDUAL + 1))
    terms, weights = np.empty((RESIDUAL + 1, 2 * pairs.size)), np.empty(2 * pairs.size)
    settled = is_settled(prior[X] ** -0.5, prior[Y] ** -0.5, prior[YAW] ** -0.5 / 2)
    for iteration in range(len(SCALES)):
        scale = SCALES[iteration]
        if settled and iteration < len(SCALES) - 1:
            continue
        yaw = pose[2] + unknowns[YAW]
        find_correspondences(
            surfaces, pairs, pose[0] + unknowns[X], pose[1] + unknowns[Y], yaw, errors, scale
        )
        normal_equations(pairs, rigid)
        flatten_corridor(pairs, rigid, rigid)
        count = _linearize(pairs, shares, errors.shared, terms, weights)
        for row in range(RESIDUAL):
            for column in range(row, RESIDUAL + 1):
                total = 0.0
                for i in range(count):
                    total += weights[i] * terms[row, i] * terms[column, i]
                system[row, column] = ROBUST_CORRECTION * total
            for column in range(row):
                system[row, column] = system[column, row]
            system[row, row] += prior[row]
            system[row, RESIDUAL] += prior[row] * unknowns[row]
        solved = system.copy()
        gauss_jordan(solved, RESIDUAL)
        for row in range(RESIDUAL):
            unknowns[row] -= solved[row, RESIDUAL]
        _move_points(pairs, shares, yaw, solved[:, RESIDUAL])
        settled = is_settled(solved[SLIDE_X, RESIDUAL], solved[SLIDE_Y, RESIDUAL], solved[TURN, RESIDUAL])
    refined, added, moved = pose.copy(), np.empty((3, 3)), points.copy()
    for axis in range(3):
        refined[axis] += unknowns[axis]
    for i in range(pairs.size):
        moved[i, 0], moved[i, 1] = pairs.x[i], pairs.y[i]
    _added_covariance(system, added)
    return refined, added, moved


@inlined
def _linearize(pairs: Any, shares: Array, shared: float, terms: Array, weights: Array) -> int:
    """Fill columns of Jacobian and residual, and count them.

    Each point has a column. So has each wall: its negative weight takes out the part of the residuals
    that the wall would explain by being drawn `shared` metres out of place.
    """
    for i in range(pairs.size):
        x, y, by_yaw, share = pairs.normal_x[i], pairs.normal_y[i], pairs.by_yaw[i], shares[i]
        terms[X, i], terms[Y, i], terms[YAW, i], terms[RESIDUAL, i] = x, y, by_yaw, pairs.residual[i]
        terms[SLIDE_X, i], terms[SLIDE_Y, i], terms[TURN, i] = share * x, share * y, share * by_yaw
        terms[BEND, i], weights[i] = share * (1 - abs(share)) * by_yaw, pairs.weight[i]
    first, count = 0, pairs.size
    while first < pairs.size:
        stop, total = end_of_wall(pairs, first), 0.0
        for row in range(RESIDUAL + 1):
            terms[row, count] = 0.0
        for i in range(first, stop):
            total += weights[i]
            for row in range(RESIDUAL + 1):
                terms[row, count] += weights[i] * terms[row, i]
        weights[count], first, count = -(shared**2) / (1 + shared**2 * total), stop, count + 1
    return count


@inlined
def _added_covariance(system: Array, added: Array) -> None:
    """`added` becomes the pose's covariance with all the unknowns free, less that with the sweep known."""
    free, known = np.empty((RESIDUAL, RESIDUAL)), np.empty((3, 3))
    for row in range(RESIDUAL):
        for column in range(RESIDUAL):
            free[row, column] = system[row, column]
            if row < 3 and column < 3:
                known[row, column] = system[row, column]
    invert(free)
    invert(known)
    for row in range(3):
        for column in range(row + 1):
            added[row, column] = added[column, row] = free[row, column] - known[row, column]


@inlined
def _move_points(pairs: Any, shares: Array, yaw: float, excess: Array) -> None:
    """Move each point back by its share of the `excess` in the sweep, whose slide is in the map's axes."""
    ahead, left = transform((0.0, 0.0, -yaw), excess[SLIDE_X], excess[SLIDE_Y])
    for i in range(pairs.size):
        x, y, share = pairs.x[i], pairs.y[i], shares[i]
        angle = share * (excess[TURN] + (1 - abs(share)) * excess[BEND])
        pairs.x[i] = (1 - angle**2 / 2) * x + angle * y - share * ahead
        pairs.y[i] = (1 - angle**2 / 2) * y - angle * x - share * left
