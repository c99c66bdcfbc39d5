"""Checking where a user says that the robot starts."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats
from wayfix.clouds.map import CloudMap
from wayfix.errors import InputError
from wayfix.geometry.planar import Pose, as_pose
from wayfix.geometry.spatial import as_transform
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid
from wayfix.poses.algebra import row_of

START_VARIANCES = (0.25**2, 0.25**2, math.radians(10) ** 2)
"""Of x, y and yaw: about as well as a person can point at a map."""
SPATIAL_VARIANCES = (0.25**2, math.radians(3) ** 2, math.radians(3) ** 2)
"""Of z, pitch and roll, where a start has them."""
NEAR = 0.5
"""Metres from known free space within which a pose is on the map."""


def as_start(grid: OccupancyGrid | CloudMap, start: ArrayLike, covariance: Array) -> tuple[Any, Array]:
    """A caller's planar or 4 x 4 `start` and its planar covariance, as three entries or, in space, six."""
    if floats(start, "start").shape not in ((4, 4), (7,)):
        return as_pose(start, "start"), covariance
    pose = as_transform(start, "start")
    if isinstance(grid, OccupancyGrid):
        return pose.planar(), covariance
    return row_of(pose), np.pad(covariance, (0, 3)) + np.diag((0, 0, 0, *SPATIAL_VARIANCES))


def is_off_map(grid: OccupancyGrid | CloudMap, pose: Pose) -> bool:
    """Whether `pose` is beyond the map's edges, or in space that it does not know."""
    if isinstance(grid, CloudMap):
        return not grid.covers(pose[0], pose[1])
    column, row, _ = grid.to_cells(pose)
    reach, (rows, columns) = NEAR / grid.resolution, grid.cells.shape
    if not (-reach < column < columns + reach and -reach < row < rows + reach):
        return True
    near = grid.cells[tuple(slice(max(int(at - reach), 0), int(at + reach) + 1) for at in (row, column))]
    return FREE not in near and any(FREE in line for line in grid.cells)


def fault_of_start(grid: OccupancyGrid | CloudMap, pose: Pose) -> str:
    """Why no robot can stand at `pose`, or "" if one can."""
    if isinstance(grid, OccupancyGrid):
        column, row, _ = grid.to_cells(pose)
        inside = 0 <= row < len(grid.cells) and 0 <= column < grid.cells.shape[1]
        if inside and grid.cells[int(row), int(column)] == OCCUPIED:
            return f"({pose[0]:.2f}, {pose[1]:.2f}) is inside a wall"
    return f"({pose[0]:.2f}, {pose[1]:.2f}) is off the map" if is_off_map(grid, pose) else ""


def as_covariance(value: ArrayLike, name: str) -> Array:
    """Check that a caller's `value` is a 3 x 3 covariance, or three variances."""
    given = floats(value, name)
    covariance = np.diag(given) if given.shape == (3,) else given
    if covariance.shape != (3, 3) or not np.isfinite(covariance).all():
        raise InputError(f"{name} must be 3 x 3 or three variances, not {value!r:.80}")
    covariance = (covariance + covariance.T) / 2
    least, *_, most = np.linalg.eigvalsh(covariance)
    if least < -1e-9 * most:
        raise InputError(f"{name} has a negative variance along some direction: {least:.3g}")
    return covariance
