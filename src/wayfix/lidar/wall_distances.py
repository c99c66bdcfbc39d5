"""A scan as a measurement vector, for proposals that make a Kalman update for each particle."""

import numpy as np
from scipy.ndimage import map_coordinates

from wayfix.arrays import Array
from wayfix.geometry.planar import transform
from wayfix.lidar.blocks import end_points
from wayfix.lidar.distance import distance_to
from wayfix.lidar.grid import OCCUPIED, OccupancyGrid, once_per_grid
from wayfix.lidar.locator import InvertibleSensor
from wayfix.lidar.scan import Beams

POINTS = 12
REACH = 0.5
"""Metres. A point farther from every obstacle pulls toward none."""
DEVIATION = 1.5
"""Metres. It is far more than a lidar's noise, because a point may be pulled toward the wrong wall."""


class WallDistances:
    """Expects the distance from each of a few end points to the nearest obstacle, and measures zeros.

    That only steers the particles. `sensor` weighs them, as it would without it.
    """

    R = DEVIATION**2 * np.eye(POINTS)
    residual = staticmethod(np.subtract)

    def __init__(self, grid: OccupancyGrid, sensor: InvertibleSensor) -> None:
        self._grid, self._sensor, self.sample_states = grid, sensor, sensor.sample_states

    def expected(self, states: Array, beams: Beams) -> Array:
        """Metres, with shape (n, `POINTS`)."""
        points = np.resize(end_points(beams.rays, beams.returns, POINTS), (POINTS, 2)) / self._grid.resolution
        columns, rows = transform(np.array(self._grid.to_cells(states.T))[..., None], *points.T)
        return map_coordinates(_metres(self._grid), [rows - 0.5, columns - 0.5], np.float64, 1, "nearest")

    def log_likelihood(self, states: Array, measurement: Array, beams: Beams) -> Array:
        return self._sensor.log_likelihood(states, beams)


@once_per_grid
def _metres(grid: OccupancyGrid) -> Array:
    return distance_to(grid.cells == OCCUPIED, REACH / grid.resolution) * np.float32(grid.resolution)
