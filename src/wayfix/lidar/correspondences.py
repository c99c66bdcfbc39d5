"""The nearest surface to each point of a scan: the one step under matching and scoring."""

import math
import threading
from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel, inlined
from wayfix.lidar.surfaces import ID_MASK, Surfaces

MAX_POINTS = 520
"""More add nothing. Not a power of two, which would crowd the columns into one cache set."""
OUTLIER = 3.0
"""Standard deviations at which a point's weight has fallen to a quarter (Geman-McClure)."""
DOUBLING_RANGE = 10.0
"""Metres at which a point is twice as uncertain as one beside the lidar."""
SAME_WALL = math.cos(0.4)
"""Neighbouring points whose normals agree this well are on one wall."""


class RangeErrors(NamedTuple):
    """How points stray from the surfaces that they hit."""

    noise: float = 0.02
    """Metres, for each point on its own."""
    shared: float = 0.0
    """Metres, for all the points on one wall together: the wall is drawn a little out of place."""
    depth: float = 0.0
    """Where in its cells a surface lies: 0 in their middle, and 1 at their near edge, as in a floor plan."""


TYPICAL = RangeErrors()

# One record of fixed-size columns, so that the compiler knows that they never overlap, and uses vectors.
_COLUMNS = [
    *("x", "y", "growth"),  # the point in the base frame, and how much its range multiplies the noise
    *("ray_x", "ray_y"),  # the same, turned to the map's axes
    *("normal_x", "normal_y"),  # the surface's normal, toward the robot
    *("residual", "overhang"),  # how far the point is in front of the surface, and past its end
    *("spread", "by_yaw"),  # the surface's thickness, and the derivative of the residual by the yaw
    *("inlier", "weight"),  # from 0 to 1, and that over the variance
]
PAIRS = np.dtype(
    [
        ("size", np.int64),
        ("segment", np.uint32, MAX_POINTS),
        *((name, np.float64, MAX_POINTS) for name in _COLUMNS),
    ],
    align=True,
)


class _Workspace(threading.local):
    """`pairs` is an array of one record of `PAIRS`, for each thread."""

    def __init__(self) -> None:
        self.pairs = np.empty(1, PAIRS)


WORKSPACE = _Workspace()


@fast_kernel
def load_points(pairs: Any, points: Array) -> None:
    """Put (n, 2) points in the base frame into `pairs`, or as many as it holds."""
    pairs.size = min(len(points), MAX_POINTS)
    for i in range(pairs.size):
        chosen = i if pairs.size == len(points) else (2 * i + 1) * len(points) // (2 * pairs.size)
        pairs.x[i], pairs.y[i] = x, y = points[chosen, 0], points[chosen, 1]
        pairs.growth[i] = 1 + math.sqrt(x * x + y * y) / DOUBLING_RANGE


@fast_kernel
def find_correspondences(
    surfaces: Surfaces, pairs: Any, x: float, y: float, yaw: float, errors: RangeErrors, scale: float
) -> None:
    """Fill in `pairs` for the base at this pose, with the robust kernel widened by `scale` metres."""
    segments, table, cell, left, bottom, grain = surfaces
    cos, sin, rows, columns = math.cos(yaw), math.sin(yaw), table.shape[0], table.shape[1]
    for i in range(pairs.size):
        pairs.ray_x[i] = ray_x = cos * pairs.x[i] - sin * pairs.y[i]
        pairs.ray_y[i] = ray_y = sin * pairs.x[i] + cos * pairs.y[i]
        column, row = (x + ray_x - left) / cell, (y + ray_y - bottom) / cell
        inside = (column > 0) & (row > 0) & (column < columns) & (row < rows)  # cell 0 is always empty
        pairs.segment[i] = np.int32(row) * np.int32(columns) + np.int32(column) if inside else 0
    for i in range(pairs.size):  # until the next loop, `residual` and `overhang` hold the segment's x and y
        pairs.segment[i] = index = table.flat[pairs.segment[i]] & np.uint32(ID_MASK)
        pairs.residual[i], pairs.overhang[i] = segments[index, 0], segments[index, 1]
        pairs.normal_x[i], pairs.normal_y[i] = segments[index, 2], segments[index, 3]
        pairs.spread[i] = segments[index, 4]
    for i in range(pairs.size):
        ray_x, ray_y = pairs.ray_x[i], pairs.ray_y[i]
        normal_x, normal_y = pairs.normal_x[i], pairs.normal_y[i]
        dx, dy = x + ray_x - pairs.residual[i], y + ray_y - pairs.overhang[i]
        radial = ((normal_x == 0) & (normal_y == 0)) / math.sqrt(dx * dx + dy * dy + 1e-12)
        normal_x, normal_y = normal_x + radial * dx, normal_y + radial * dy
        side = -1.0 if normal_x * ray_x + normal_y * ray_y > 0 else 1.0
        pairs.normal_x[i] = normal_x = side * normal_x
        pairs.normal_y[i] = normal_y = side * normal_y
        pairs.by_yaw[i] = normal_y * ray_x - normal_x * ray_y
        pairs.residual[i] = residual = (
            dx * normal_x + dy * normal_y - errors.depth * (grain / 2 + pairs.spread[i])
        )
        pairs.overhang[i] = overhang = max(abs(dx * normal_y - dy * normal_x) - 2 * cell, 0.0)
        roughness = 1 + (2 * pairs.spread[i] / cell) ** 2
        variance = (errors.noise * pairs.growth[i]) ** 2 * roughness + scale**2
        width = OUTLIER**2 * (variance + errors.shared**2)
        pairs.inlier[i] = inlier = (pairs.segment[i] != 0) * (
            width / (width + residual**2 + overhang**2)
        ) ** 2
        pairs.weight[i] = inlier / variance


@inlined
def end_of_wall(pairs: Any, first: int) -> int:
    """The index after the last of the points that lie on one wall with point `first`."""
    for i in range(first + 1, pairs.size):
        alike = pairs.normal_x[i] * pairs.normal_x[first] + pairs.normal_y[i] * pairs.normal_y[first]
        if alike < SAME_WALL:
            return i
    return pairs.size
