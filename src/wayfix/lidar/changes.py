"""Where a map is no longer true. The grid itself is never altered."""

import math
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import inlined, kernel
from wayfix.geometry.planar import transform
from wayfix.lidar.grid import OccupancyGrid

CHANGE_CELL = 0.2
"""Metres: about the spacing of a view's rays."""
NEW, GONE = 0, 1
BELIEVED, CERTAIN = 4, 10
"""Views that must agree before a change counts, which a passer-by does not last; and the most counted."""


class Changes(NamedTuple):
    """(n, 2) points in the map frame."""

    appeared: Array
    vanished: Array


class MapChanges:
    """Two bounded counts for each coarse cell: views that saw something new, and that saw through a wall."""

    def __init__(self, grid: OccupancyGrid) -> None:
        self._origin = grid.origin
        self._shape = 2, *(math.ceil(side * grid.resolution / CHANGE_CELL) for side in grid.cells.shape)
        self.counts, self._counted = np.zeros(self._shape, np.int8), False

    def forget(self) -> None:
        """Undo everything that was learned."""
        if self._counted:
            self.counts, self._counted = np.zeros(self._shape, np.int8), False

    def count(self, pose: Array, rays: Array) -> None:
        """Add one view from `pose`, in the origin's frame.

        A row of `rays` has the x and y of its end; how surely that is on a mapped surface, from 0 to 1,
        or NaN if it met nothing; and the x and y at which it crossed a wall, or NaN.
        """
        _count(self.counts, pose[0], pose[1], rays)
        self._counted = True

    def believed(self) -> Changes:
        """The centres of the cells that have changed."""
        centres = ((np.argwhere(counts >= BELIEVED)[:, ::-1] + 0.5) * CHANGE_CELL for counts in self.counts)
        return Changes(*(np.column_stack(transform(self._origin, *points.T)) for points in centres))


@kernel
def _count(counts: Array, x: float, y: float, rays: Array) -> None:
    new, gone = counts[NEW], counts[GONE]
    for i in range(len(rays)):
        end_x, end_y, on_surface = rays[i, 0], rays[i, 1], rays[i, 2]
        cells = math.hypot(end_x - x, end_y - y) / CHANGE_CELL
        for step in range(int(cells) - 1):
            _add(new, x + (end_x - x) * step / cells, y + (end_y - y) * step / cells, -1)
        _add(gone, rays[i, 3], rays[i, 4], 1)
        if on_surface < 0.1:
            _add(new, end_x, end_y, 1)
        elif on_surface > 0.5:
            _add(gone, end_x, end_y, -1)


@inlined
def _add(counts: Array, x: float, y: float, votes: int) -> None:
    column, row = x * (1 / CHANGE_CELL), y * (1 / CHANGE_CELL)
    if 0 <= column < counts.shape[1] and 0 <= row < counts.shape[0]:
        counts[int(row), int(column)] = min(max(counts[int(row), int(column)] + votes, 0), CERTAIN)
