"""The occupancy grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.geometry.planar import IDENTITY, Pose, as_pose, axes, between, compose

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
MAX_CELLS = 400_000_000
"""A square kilometre at 5 cm."""
MAX_SIDE = 32_767
"""Cells along one side, as in Nav2."""
NO_OBSTACLES = "the map has no obstacles to localize against: check `negate` and `occupied_thresh`"

Table = TypeVar("Table")


def check_size(width: int, height: int) -> None:
    """Refuse a grid past the limits. A reader calls this before it decodes the cells."""
    if not 0 < width * height <= MAX_CELLS or max(width, height) > MAX_SIDE:
        raise InputError(
            f"a map of {width} x {height} cells is outside the limits of 1 to {MAX_CELLS:,} cells and "
            f"{MAX_SIDE:,} a side: crop it or save it at a coarser resolution"
        )


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    """A map, as in ROS: `cells[row, column]` is 0 if free, 100 if occupied, and otherwise unknown.

    `origin` is the pose of the outer corner of cell (0, 0). Columns run along its x axis, rows along
    its y axis, and `resolution` is the side of a cell in metres.
    """

    cells: Array
    resolution: float
    origin: Pose = IDENTITY

    def __post_init__(self) -> None:
        if np.ndim(self.cells) != 2:
            raise InputError(f"cells must have shape (rows, columns), not {np.shape(self.cells)}")
        check_size(*np.shape(self.cells)[::-1])
        if not 1e-6 <= self.resolution < math.inf:
            raise InputError(f"resolution must be a positive number of metres, not {self.resolution}")
        object.__setattr__(self, "cells", frozen(np.array(self.cells, np.int8, order="C")))
        object.__setattr__(self, "resolution", float(self.resolution))
        object.__setattr__(self, "origin", as_pose(self.origin, "origin"))

    @property
    def axes(self) -> Array:
        """The 3 x 3 rotation of an x, y and yaw error from the origin's frame to the map frame."""
        return axes(self.origin[2])

    def to_cells(self, pose: Any) -> Pose:
        """A map-frame pose as column, row and yaw. Cell (0, 0) spans 0 to 1 on both axes."""
        x, y, yaw = between(self.origin, pose)
        return x / self.resolution, y / self.resolution, yaw

    def to_world(self, pose: Any) -> Pose:
        """The inverse of `to_cells`."""
        return compose(self.origin, (pose[0] * self.resolution, pose[1] * self.resolution, pose[2]))


def once_per_grid(build: Callable[..., Table]) -> Callable[..., Table]:
    """Keep `build(grid, *args)` while the grid lives, so that localizers on one map share their tables.

    The result must not refer to the grid, or neither would ever be freed.
    """
    tables: WeakKeyDictionary[OccupancyGrid, dict[tuple[Any, ...], Table]] = WeakKeyDictionary()

    @wraps(build)
    def shared(grid: OccupancyGrid, *args: Any) -> Table:
        built = tables.setdefault(grid, {})
        if args not in built:
            built[args] = build(grid, *args)
        return built[args]

    return shared
