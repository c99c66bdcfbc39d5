"""A cloud's upright surfaces as the ranges of a planar lidar."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.cloud import Cloud
from wayfix.clouds.downsampling import deskewed
from wayfix.clouds.voxels import key_of, slot_of, table_for
from wayfix.compiled import kernel
from wayfix.geometry import rotations
from wayfix.geometry.spatial import Twist

BEAMS = 720
"""In a whole turn, from -π."""
COLUMN, LAYER = 0.15, 0.06
"""Metres: the width and the height of the voxels in which one point counts as over another."""
SUPPORT = 14
"""Layers within which a point on a wall has another over it and under it: rings 2° apart at 25 m."""
OVERHEAD = 0.8
"""Metres over the lidar up to which an obstacle counts, so that a lintel does not close its door."""
ONE_SURFACE = 0.12
"""Metres behind a beam's nearest point within which points are averaged, since the least of many is short."""


def planar_ranges(cloud: Cloud, up: rotations.Vector, twist: Twist, most: int) -> Array:
    """From `most` of its points, the level range to the nearest upright surface along each beam, or NaN.

    `up` is against gravity and `twist` is the base's velocity, both in the base frame. A floor, a ramp or
    a ceiling has nothing just over and under it, and so is left out without its height being known.
    """
    tilt, points = rotations.level(up), deskewed(cloud, twist, most, cloud.mount)[0]
    lidar = cloud.mount.x, cloud.mount.y, rotations.rotate(tilt, cloud.mount)[2]
    return _ranges(points, rotations.to_matrix(tilt), lidar, table_for(len(points)))


@kernel
def _ranges(points: Array, turn: rotations.Matrix, lidar: rotations.Vector, table: Array) -> Array:
    """`table` gets a bit for each occupied layer of each column, the lidar's being the 32nd."""
    slots, layers = np.zeros(len(points), np.int64), np.zeros(len(points), np.int64)
    for i in range(len(points)):
        x, y, z = rotations.times(turn, (points[i, 0], points[i, 1], points[i, 2]))
        points[i, 0] = x - lidar[0]
        points[i, 1] = y - lidar[1]
        layer = math.floor((z - lidar[2]) / LAYER) + 32
        if 0 <= layer < 63:
            key = key_of(x / COLUMN, y / COLUMN, 0.0)
            slots[i], layers[i] = slot_of(table, key), layer
            table[slots[i], 0] = key
            table[slots[i], 1] |= 1 << layer
    nearest, sums, counts = np.full(BEAMS, np.inf), np.zeros(BEAMS), np.zeros(BEAMS)
    beams, distances, window = np.full(len(points), -1), np.empty(len(points)), (1 << SUPPORT - 1) - 1
    for i in range(len(points)):
        column, layer = table[slots[i], 1], layers[i]
        if (
            1 < layer < 32 + OVERHEAD / LAYER
            and column >> layer + 2 & window
            and column & window << layer >> SUPPORT
        ):
            beams[i] = int((math.atan2(points[i, 1], points[i, 0]) / math.tau + 0.5) * BEAMS + 0.5) % BEAMS
            distances[i] = math.sqrt(points[i, 0] ** 2 + points[i, 1] ** 2)
            nearest[beams[i]] = min(nearest[beams[i]], distances[i])
    for i in range(len(points)):
        if beams[i] >= 0 and distances[i] < nearest[beams[i]] + ONE_SURFACE:
            sums[beams[i]] += distances[i]
            counts[beams[i]] += 1
    return sums / counts
