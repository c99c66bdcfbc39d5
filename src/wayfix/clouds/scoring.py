"""How much better a pose explains a cloud than the best place on some other map would."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.downsampling import DownsampledCloud
from wayfix.clouds.registration import NOISE, POINTS, rotation_matrix, turned
from wayfix.clouds.surfels import FLAT, NORMAL, THICKNESS, TILT, Surfels, nearest, offset_to
from wayfix.compiled import fast_kernel
from wayfix.poses.algebra import invert, product

BY_CHANCE = 0.5
"""The share of inliers that a search can find on a map of somewhere else."""
NATS = 60.0
"""Of evidence, from no inliers to all. Far fewer than the points, whose errors come an object at a time."""
FEW = 10.0
"""Points off the ground that give half of that evidence."""
BARE_GROUND = 3.0
"""Nats for a cloud of nothing but ground, which fits: it speaks for this map, though for no one place."""
USUAL_NIS, MOST_PENALTY = 16.8, 5.0
"""The chi-square that a right pose keeps from its prediction 99 times in 100, and the most nats that more
costs. A like place, as in the next row of trees, fits nearly as well, but seldom just where expected."""
THICKEST = 0.01
"""The most tolerance that a thick surface gets, as a share of the median range. Anything fits in a bush."""
NEAR = 0.6
"""Cells from a surfel within which its plane holds."""
LEVEL = 0.85
"""A flat surface whose normal has more z than this is ground or ceiling, which fits anywhere."""
STEP, SLOPING = 0.3, 0.003
"""Metres over the base that ground may lie, and the share of its range that it may be off its plane by."""


def score(surfels: Surfels, cloud: DownsampledCloud, pose: Array) -> tuple[float, float]:
    """The log-likelihood ratio of a pose, and what it would be if every point were an inlier."""
    inliers, counted, nis = count_inliers(surfels, cloud, pose)
    scale, ground = NATS / (counted + FEW), BARE_GROUND * FEW / (counted + FEW)
    penalty = min(max(nis - USUAL_NIS, 0.0) / 2, MOST_PENALTY)
    of_none = ground - scale * BY_CHANCE * counted
    return of_none + scale * inliers - penalty, of_none + scale * counted


def count_inliers(surfels: Surfels, cloud: DownsampledCloud, pose: Array) -> tuple[float, float, float]:
    """The weight of the inliers and of all points, both without those on the ground; and the pose's NIS."""
    state, matches, nis = cloud.registered.get(pose.tobytes(), (pose.copy(), np.empty(0, np.int64), 0.0))
    return *_inliers(*surfels, cloud.points[:POINTS], cloud.reach, state, matches), nis


@fast_kernel
def _inliers(
    rows: Array, table: Array, cell: float, points: Array, reach: float, state: Array, matches: Array
) -> tuple[float, float]:
    """Far points weigh more, since they tell places apart, and people hide near ones.

    A map has far ground too thinly to fit planes to. So one plane is fitted to the ground that does match,
    and any point on it is ground.
    """
    R, seen, moments = rotation_matrix(state), np.empty((len(points), 5)), np.zeros((3, 4))
    for i in range(len(points)):
        q = turned(R, state, points, i)
        x, y, z = state[0] + q[0], state[1] + q[1], state[3] + q[2]
        weight, inlier = min(math.sqrt(q[0] ** 2 + q[1] ** 2 + q[2] ** 2) / reach, 2.0), 0.0
        row = matches[i] if len(matches) else -1
        if row < 0 or offset_to(rows, row, x, y, z)[1] > (cell / 3) ** 2:  # the last step may have been long
            row = nearest(rows, table, cell, x, y, z)
        if row >= 0:
            residual, square = offset_to(rows, row, x, y, z)
            variance = NOISE**2 + min(rows[row, THICKNESS], (THICKEST * reach) ** 2)
            inlier = math.exp(-(residual**2) / (8 * variance) - (square / (NEAR * cell) ** 2) ** 2)
            if abs(rows[row, NORMAL + 2]) > LEVEL and rows[row, TILT] < FLAT:
                terms = q[0], q[1], 1.0, q[2]
                for u in range(3 * (q[2] < STEP and inlier > 0.5)):
                    for v in range(4):
                        moments[u, v] += terms[u] * terms[v]
                weight, inlier = weight * (1 - inlier), 0.0
        seen[i, 0], seen[i, 1], seen[i, 2], seen[i, 3], seen[i, 4] = q[0], q[1], q[2], weight, inlier
    plane, inverse = np.empty((3, 1)), np.empty((3, 3))
    for u in range(3):
        plane[u, 0] = moments[u, 3]
        for v in range(3):
            inverse[u, v] = moments[u, v] + (u == v) * 1e-3
    invert(inverse)
    plane, inliers, counted = product(inverse, plane), 0.0, 0.0
    for i in range(len(points)):
        above = seen[i, 2] - plane[0, 0] * seen[i, 0] - plane[1, 0] * seen[i, 1] - plane[2, 0]
        if moments[2, 2] < FEW or abs(above) > 3 * NOISE + SLOPING * math.hypot(seen[i, 0], seen[i, 1]):
            inliers, counted = inliers + seen[i, 3] * seen[i, 4], counted + seen[i, 3]
    return inliers, counted
