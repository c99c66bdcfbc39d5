"""The beam model (Probabilistic Robotics, section 6.3): each reading against the map's own range."""

from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel, in_threads
from wayfix.lidar.blocks import BLOCK, Frame, fill_block, flat, grain, least, most, place, table_frame, turn
from wayfix.lidar.downsampling import evenly
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.likelihood_field import WORTH, hit_deviation
from wayfix.lidar.raycast import LANES, aim, free_squares, march, new_lanes
from wayfix.lidar.scan import RANGE, Beams

_PER_MILLISECOND = 80_000
"""Rays, roughly."""
_MISSES = np.linspace(-5, 5, 81)
"""The predicted range less the reading, in standard deviations, at which a beam's score is tabled."""


@dataclass(frozen=True)
class BeamMixture:
    """The four causes of a reading, with Nav2's names: a hit, something nearer, no return, and chance."""

    z_hit: float = 0.8
    z_short: float = 0.3
    z_max: float = 0.1
    z_rand: float = 0.5
    sigma_hit: float = 0.15
    lambda_short: float = 0.1

    def density(self, reading: Array, predicted: Array, range_max: float) -> Array:
        """How likely each `reading` is, up to a constant. No return reads as `range_max`."""
        hit = self.z_hit * np.exp(-0.5 * ((reading - predicted) / self.sigma_hit) ** 2)
        short = (
            self.z_short * self.lambda_short * np.exp(-self.lambda_short * reading) * (reading < predicted)
        )
        return hit + short + np.where(reading < range_max, self.z_rand / range_max, self.z_max)


class BeamScores:
    """Casts rays from many poses, and sums a score for each beam."""

    def __init__(self, grid: OccupancyGrid, mixture: BeamMixture) -> None:
        self._squares, self._frame, self._mixture = free_squares(grid), table_frame(grid), mixture
        self._longest = float(np.hypot(*grid.cells.shape)) * grid.resolution

    def densities(self, rays: Array, range_max: float) -> Array:
        """For each of the `rays` of a `Beams`, a row of densities over the ranges that might be predicted."""
        range_max = min(range_max, self._longest)
        readings = np.minimum(rays[:, RANGE, None], range_max)
        return self._mixture.density(readings, readings + _MISSES * self._mixture.sigma_hit, range_max)

    def total(self, states: Array, rays: Array, range_max: float, scores: Array) -> Array:
        """For each of the (n, 3) poses, the sum of the beams' `scores`, which are shaped like `densities`."""
        range_max, totals = min(range_max, self._longest), np.empty(len(states))
        scale, in_cells = self._frame[3], rays.astype(np.float32)
        in_cells[:, :2] = rays[:, :2] * scale
        in_cells[:, RANGE] = np.minimum(rays[:, RANGE], range_max) * scale
        width = float(_MISSES[1] - _MISSES[0]) * self._mixture.sigma_hit * scale
        beams = in_cells, scores, width, range_max * scale
        share = grain(len(states), len(states) * len(rays) / _PER_MILLISECOND)
        in_threads(_total, len(states), flat(states), self._frame, self._squares, *beams, totals, grain=share)
        return totals


class BeamModel:
    """A sensor model on `beams` of a scan's rays, which together count as `worth` independent ones."""

    def __init__(self, grid: OccupancyGrid, beams: int = 60, worth: float = WORTH) -> None:
        self.beams, self.worth, self.sigma = beams, worth, hit_deviation(grid)
        self._scores = BeamScores(grid, BeamMixture(sigma_hit=self.sigma))

    def log_likelihood(self, states: Array, measurement: Beams) -> Array:
        """log p(scan | pose) for each of the (n, 3) poses, up to a constant."""
        rays = evenly(measurement.rays, self.beams)
        scores = np.log(self._scores.densities(rays, measurement.range_max)) * min(self.worth / len(rays), 1)
        return self._scores.total(states, rays, measurement.range_max, scores)


@fast_kernel
def _total(
    first: int,
    stop: int,
    poses: Array,
    frame: Frame,
    squares: Array,
    rays: Array,
    scores: Array,
    width: float,
    range_max: float,
    out: Array,
) -> None:
    """All lengths are in cells. A ray is followed only as far as its length can change its score."""
    block, lengths = np.zeros(4 * BLOCK, np.float32), np.empty(LANES, np.float32)
    reals, cells = new_lanes()
    misses, last = np.empty(LANES, np.uint32), np.float32(scores.shape[1] - 1)
    middle, per_cell = np.float32(scores.shape[1] / 2), np.float32(1 / width)
    for start in range(first, stop, LANES):
        count, totals = min(LANES, stop - start), out[start:]
        fill_block(poses[3 * start :], count, frame, block)
        for i in range(count):
            totals[i] = 0.0
        for beam in range(len(rays)):
            x, y, cos, sin = rays[beam, 0], rays[beam, 1], rays[beam, 2], rays[beam, 3]
            for i in range(LANES):
                aim(reals, cells, i, squares.shape, place(block, i, x, y), turn(block, i, cos, sin))
            reading = rays[beam, RANGE]
            march(squares, reals, cells, min(reading + middle * width, range_max), lengths)
            for i in range(LANES):
                miss = (lengths[i] - reading) * per_cell + middle
                misses[i] = np.int32(least(most(miss, np.float32(0)), last))
            for i in range(count):
                totals[i] += scores[beam, misses[i]]
