"""Where on a map a robot can stand."""

import math

import numpy as np
from scipy import ndimage

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.lidar.distance import distance_to
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid

RADIUS, SMALLEST_FLOOR = 0.25, 2.0
"""Metres that a robot needs to any wall, and the square metres under which a floor is a fleck of the map."""
SPACING = 0.5
"""Metres between places, unless that would give too many."""


def floor_of(grid: OccupancyGrid) -> Array:
    """The cells where a robot can stand."""
    radius = RADIUS / grid.resolution
    known = ndimage.uniform_filter((grid.cells == FREE) * np.uint8(100), 2 * round(radius) + 1) > 80
    pieces, _ = ndimage.label(
        known & (grid.cells == FREE) & (distance_to(grid.cells == OCCUPIED, radius + 1) > radius)
    )
    large = np.bincount(pieces.ravel()) * grid.resolution**2 >= SMALLEST_FLOOR
    large[0] = False
    if not large.any():
        raise InputError(
            "the map has no free space for a robot to stand in: check `negate` and `free_thresh`"
        )
    return large[pieces]


def spread_over(floor: Array, resolution: float, most: int) -> tuple[Array, int]:
    """Rows and columns of the most central floor cell in each square of a lattice, and the squares' side."""
    stride = math.ceil(max(SPACING / resolution, math.sqrt(np.count_nonzero(floor) / most)))
    cells = np.argwhere(floor)
    while len(np.unique(squares := cells // stride @ (floor.shape[1], 1))) > most:
        stride = math.ceil(1.1 * stride)
    order = np.argsort(((cells % stride - stride // 2) ** 2).sum(axis=1), kind="stable")
    return cells[order[np.unique(squares[order], return_index=True)[1]]], stride


def centres(grid: OccupancyGrid, cells: Array) -> Array:
    """(n, 2): the map-frame centres of cells, given as rows and columns."""
    return np.column_stack(grid.to_world((cells[:, 1] + 0.5, cells[:, 0] + 0.5, 0.0))[:2])
