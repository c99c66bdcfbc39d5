"""A hash table of the cubes that hold points, and thinning to one point in each."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import inlined, kernel

X, Y, Z = 1 << 42, 1 << 21, 1
"""What a step of one cube along each axis adds to a key."""
MIDDLE = 1 << 20
"""Cubes that a key can count to either side of the origin."""
_GOLDEN = 0x61C8864680B583EB  # 2⁶⁴ over the golden ratio, negated: Knuth's multiplicative hash


@inlined
def key_of(x: float, y: float, z: float) -> int:
    """The key of the cube that holds a point, whose coordinates are in cubes. No key is 0."""
    return (math.floor(x) + MIDDLE) * X + (math.floor(y) + MIDDLE) * Y + (math.floor(z) + MIDDLE) * Z


@inlined
def slot_of(table: Array, key: int) -> int:
    """The row of `table` that begins with `key`, or else the empty row where it belongs."""
    mask = len(table) - 1
    slot = ((key ^ (key >> 29)) * _GOLDEN >> 34) & mask
    while table[slot, 0] != key and table[slot, 0] != 0:
        slot = (slot + 1) & mask
    return slot


def table_for(keys: int) -> Array:
    """An empty table, which this many keys fill by two thirds at most. A row is a key and its value."""
    return np.zeros((1 << (3 * keys // 2 + 1).bit_length(), 2), np.int64)


def centroids(points: Array, side: float, most: int | None = None) -> Array:
    """The mean of the rows whose first three entries fall in each cube, in order of first arrival.

    It stops early when `most` cubes are taken.
    """
    most = len(points) if most is None else min(most, len(points))
    means = np.zeros((most, points.shape[1] + 1), np.float32)
    return means[: _average(points, side, table_for(most), means), :-1].copy()


@kernel
def _average(points: Array, side: float, table: Array, means: Array) -> int:
    """The last column of `means` counts the points. A running mean stays exact in float32."""
    count, scale, columns = 0, 1 / side, points.shape[1]
    for i in range(len(points)):
        key = key_of(points[i, 0] * scale, points[i, 1] * scale, points[i, 2] * scale)
        slot = slot_of(table, key)
        if not table[slot, 0]:
            if count == len(means):
                break
            table[slot, 0], table[slot, 1], count = key, count, count + 1
        row = table[slot, 1]
        means[row, columns] += 1
        for column in range(columns):
            means[row, column] += (points[i, column] - means[row, column]) / means[row, columns]
    return count
