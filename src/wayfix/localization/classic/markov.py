"""Grid Markov localization (Fox, Burgard and Thrun 1999).

A fine grid over every pose in a building has too many cells to update at each scan. So the grid is laid
anew over the cells that are still likely: coarse while they span the map, and fine once they do not.
"""

import math

import numpy as np
from scipy.ndimage import gaussian_filter

from wayfix.arrays import Array
from wayfix.filters import Cells, Histogram, HistogramFilter
from wayfix.geometry.angles import TURN, wrap
from wayfix.geometry.planar import Pose
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.likelihood_field import LikelihoodField, hit_deviation
from wayfix.localization.classic.checks import ModeChecks
from wayfix.localization.classic.driving import control_of, usable_beams
from wayfix.localization.classic.free_space import FreeSpace
from wayfix.localization.classic.mode import strongest_mode
from wayfix.odometry import ScanMotion
from wayfix.poses.estimate import NO_GUESS, Estimate, PoseBelief
from wayfix.wheels.odometry import OdometryModel

FINEST = np.array([0.1, 0.1, 0.03])
"""Metres and radians: the smallest cell, about as wide as a peak of the likelihood."""
MOST_CELLS = 2_000_000
REACH = 3.0
"""Standard deviations of the motion's noise that the grid covers."""
UNLIKELY = 1e-6
"""A cell with less than this share of the best one's probability is dropped."""
SPREAD_POSES = 300_000
"""Poses that stand for the whole map until they are blurred onto the first grid."""


class Markov:
    """A localizer's method. When it is sure of one place and lost, it starts again from the whole map."""

    def __init__(self, grid: OccupancyGrid, motion: OdometryModel, beams: int, seed: int) -> None:
        self._grid, self._beams, self._rng = grid, beams, np.random.default_rng(seed)
        self._wheels, self._checks = motion, ModeChecks(grid, seed)

    def reset(self, start: Pose | None, covariance: Array) -> None:
        poses = FreeSpace(self._grid).sample(SPREAD_POSES, self._rng) if start is None else np.array([start])
        self.belief = PoseBelief(poses, np.full(len(poses), 1 / len(poses)))
        self._variances, self._uninitialized = covariance.diagonal(), start is None
        self._checks.reset(known=start is not None)

    def update(self, motion: ScanMotion) -> Estimate:
        beams = usable_beams(motion)
        model, control = control_of(motion, self._wheels)
        if self._uninitialized and beams is None:
            return NO_GUESS
        noise = model.step_covariance(control)
        drive = np.linalg.eigvalsh(noise[:2, :2])[-1]  # the wider axis, as one blur serves all headings
        deviations = np.sqrt(self._variances + np.array([drive, drive, noise[2, 2]]))
        moved = model.expected(self.belief.poses, control)
        histogram = HistogramFilter(_blurred(moved, self.belief.weights, deviations))
        cells = histogram.belief.cells
        histogram.update(beams, sensor=self._sensor(cells))
        self.belief = _likely_cells(histogram.belief)
        self._variances, self._uninitialized = cells.widths**2 / 12, False
        mode = strongest_mode(*self.belief, self._rng)
        widened = mode._replace(covariance=mode.covariance + np.diag(self._variances))
        estimate = self._checks(widened, motion)
        if self._checks.lost and mode.share == 1:
            self.reset(None, np.diag(FINEST**2))
        return estimate

    def _sensor(self, cells: Cells) -> LikelihoodField:
        """As wide as the cells, in doublings, so that few fields are built."""
        sigma = hit_deviation(self._grid)
        doublings = max(round(math.log2(cells.widths[0] / sigma)), 0)
        return LikelihoodField(self._grid, self._beams, sigma=sigma * 2**doublings)


def _blurred(poses: Array, weights: Array, deviations: Array) -> Histogram:
    """The weighted `poses` with Gaussian noise, on a grid that just covers them."""
    heading = poses[weights.argmax(), 2]
    poses = np.column_stack([poses[:, :2], heading + wrap(poses[:, 2] - heading)])
    low, high = poses.min(axis=0) - REACH * deviations, poses.max(axis=0) + REACH * deviations
    if circle := high[2] - low[2] >= TURN:
        low[2], high[2] = heading - TURN / 2, heading + TURN / 2
    fine = (high - low) / FINEST
    shape = np.ceil(fine / max(fine.prod() / MOST_CELLS, 1) ** (1 / 3)).astype(int)
    cells = Cells(np.column_stack([low, high]), shape, wrap=[2] if circle else [])
    places, _ = cells.flat_index(np.floor((poses - low) / cells.widths))
    mass = np.bincount(places, weights, cells.count).reshape(cells.shape)
    modes = "constant", "constant", "wrap" if circle else "constant"
    spread = np.maximum(deviations / cells.widths, 0.6)  # any less would not reach the next cell
    return Histogram(gaussian_filter(mass, spread, mode=modes, truncate=REACH), cells)


def _likely_cells(histogram: Histogram) -> PoseBelief:
    probabilities = histogram.probabilities.ravel()
    likely = np.flatnonzero(probabilities > UNLIKELY * probabilities.max())
    poses = histogram.cells.centres[likely]
    poses[:, 2] = wrap(poses[:, 2])
    return PoseBelief(poses, probabilities[likely] / probabilities[likely].sum())
