"""How much better a pose explains a cloud than the best place on some other map would."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.downsampling import DownsampledCloud
from wayfix.clouds.registration import NOISE, rotation_of, turned
from wayfix.clouds.surfels import FLAT, NORMAL, THICKNESS, TILT, Surfels, nearest, offset_to
from wayfix.compiled import fast_kernel

POINTS = 1000
"""Of a cloud, that are scored."""
BY_CHANCE = 0.5
"""The share of inliers that a search can find on a map of somewhere else."""
NATS = 60.0
"""Of evidence, from no inliers to all. Far fewer than the points, whose errors come an object at a time."""
FEW = 10.0
"""Points off the ground that give half of that evidence."""
THICKEST = 0.01
"""The most tolerance that a thick surface gets, as a share of the median range. Anything fits in a bush."""
LEVEL = 0.85
"""A flat surface whose normal has more z than this is ground or ceiling, which fits anywhere."""


def scores(surfels: Surfels, cloud: DownsampledCloud, poses: Array) -> tuple[Array, Array]:
    """The log-likelihood ratio of each pose, and what it would be if every point were an inlier."""
    inliers, counted = count_inliers(surfels, cloud, poses)
    scale = NATS / (counted + FEW)
    return scale * (inliers - BY_CHANCE * counted), scale * (1 - BY_CHANCE) * counted


def count_inliers(surfels: Surfels, cloud: DownsampledCloud, poses: Array) -> Array:
    """For each pose, the weight of the inliers and of all points, both without those on the ground."""
    if cloud.sweep_errors:
        poses = np.hstack([poses, [cloud.sweep_errors.get(pose.tobytes(), np.zeros(6)) for pose in poses]])
    return _inliers(*surfels, cloud.points[:POINTS], cloud.reach, poses)


@fast_kernel
def _inliers(rows: Array, table: Array, cell: float, points: Array, reach: float, poses: Array) -> Array:
    """Far points weigh more, since they tell places apart, and people hide near ones."""
    sums = np.zeros((2, len(poses)))
    for k in range(len(poses)):
        R = rotation_of(poses[k])
        for i in range(len(points)):
            q = turned(R, poses[k], points, i)
            x, y, z = poses[k, 0] + q[0], poses[k, 1] + q[1], poses[k, 3] + q[2]
            weight, inlier = min(math.sqrt(q[0] ** 2 + q[1] ** 2 + q[2] ** 2) / reach, 2.0), 0.0
            row = nearest(rows, table, cell, x, y, z)
            if row >= 0:
                residual, square = offset_to(rows, row, x, y, z)
                variance = NOISE**2 + min(rows[row, THICKNESS], (THICKEST * reach) ** 2)
                inlier = math.exp(-(residual**2) / (8 * variance) - (4 * square / cell**2) ** 2)
                if abs(rows[row, NORMAL + 2]) > LEVEL and rows[row, TILT] < FLAT:
                    weight, inlier = weight * (1 - inlier), 0.0
            sums[0, k] += weight * inlier
            sums[1, k] += weight
    return sums
