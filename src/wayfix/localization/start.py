"""Checking where a user says that the robot starts."""

import math

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats
from wayfix.errors import InputError
from wayfix.geometry.planar import Pose
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid

START_VARIANCES = (0.25**2, 0.25**2, math.radians(10) ** 2)
"""Of x, y and yaw: about as well as a person can point at a map."""
NEAR = 0.5
"""Metres from known free space within which a pose is on the map."""


def is_off_map(grid: OccupancyGrid, pose: Pose) -> bool:
    """Whether `pose` is beyond the map's edges, or in space that it does not know."""
    column, row, _ = grid.to_cells(pose)
    reach, (rows, columns) = NEAR / grid.resolution, grid.cells.shape
    if not (-reach < column < columns + reach and -reach < row < rows + reach):
        return True
    near = grid.cells[tuple(slice(max(int(at - reach), 0), int(at + reach) + 1) for at in (row, column))]
    return FREE not in near and any(FREE in line for line in grid.cells)


def fault_of_start(grid: OccupancyGrid, pose: Pose) -> str:
    """Why no robot can stand at `pose`, or "" if one can."""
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
