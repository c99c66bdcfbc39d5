"""What the integrity monitor is told of a baseline, whose belief may be tight and yet wrong."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.lidar.grid import OccupancyGrid, once_per_grid
from wayfix.lidar.likelihood_field import hit_deviation
from wayfix.lidar.scan import Beams
from wayfix.lidar.score_field import ScoreField
from wayfix.localization.classic.mode import Mode
from wayfix.localization.contracts import Method
from wayfix.localization.default.tracker import HypothesisTracker
from wayfix.localization.grid_parts import grid_parts
from wayfix.odometry import ScanMotion
from wayfix.poses.estimate import Estimate, Reason
from wayfix.poses.integrity import IntegrityLimits, IntegrityMonitor
from wayfix.poses.mixture import same_place

LIMITS = IntegrityLimits(sure=0.9, still_sure=0.9, deviation=0.5)
"""Looser than the default method's, since particles are scattered far wider than the error of their mean."""
POINTS = 40
"""A scan's fit is the share of this many end points that lie by an obstacle."""
USUAL_FIT, LEAST_FIT = 0.95, 0.35
"""The fit of a right pose on a good map, and on one that is hardly of use."""
GOOD_SHARE, LEARNING_RATE = 0.8, 0.1
"""A fit is good if it reaches this share of the usual one, which follows the good fits at this rate."""
MOST_SHORTFALL, WORST_SCAN = 0.2, 0.15
"""Fits that fall short of good by this much in all mean a lost robot. One scan is never enough."""
JUMP = 1.0
"""Metres that a mode may move beyond its step, and still be the one that was confirmed."""
YAW_VARIANCE = 0.005**2
"""With half a cell in position, this is added to every covariance, as no number of scans beats the map."""


class ModeChecks:
    """Turns a mode into an `Estimate`, and never changes its pose.

    It checks that the scans fit there, and that the place is confirmed. A start confirms it, until the mode
    jumps or the scans stop fitting. Else the default method must find the same place independently.
    """

    limits = LIMITS

    def __init__(self, grid: OccupancyGrid, seed: int) -> None:
        self._monitor = IntegrityMonitor(self.limits)
        self._grid, self._seed, self._near_walls = grid, seed, _near_walls(grid)
        self._floor = np.diag([(grid.resolution / 2) ** 2] * 2 + [YAW_VARIANCE])
        self.reset(known=False)

    def reset(self, known: bool, usual_fit: float = USUAL_FIT) -> None:
        """Start again, from a place that is `known` or not."""
        self._confirmed, self._usual_fit, self._fit, self._shortfall = known, usual_fit, usual_fit, 0.0
        self._reference: Method | None = None
        self._place: list[float] = []
        self._contradicted = False

    @property
    def lost(self) -> bool:
        """Whether the scans have refuted the mode."""
        return self._shortfall > MOST_SHORTFALL or self._contradicted

    def __call__(self, mode: Mode, motion: ScanMotion) -> Estimate:
        self._check_jump(mode.pose, motion.step.mean if motion.by_wheels else None)
        if motion.beams.returns:
            self._check_fit(mode.pose, motion.beams)
        if not self._confirmed and (self._reference or self._worth_checking(mode)):
            self._cross_check(mode.pose, motion)
        fault: Reason = "no-fit" if self._shortfall or self.lost else "" if self._confirmed else "unchecked"
        status = self._monitor.judge(mode.share, not self.lost, mode.covariance, fault)
        if status == "tracking":
            self._usual_fit += LEARNING_RATE * (self._fit - self._usual_fit)
        followed = self._confirmed and not self._shortfall
        return Estimate(
            mode.pose, mode.covariance + self._floor, status, motion.time, self._monitor.reason, followed
        )

    def _worth_checking(self, mode: Mode) -> bool:
        """Whether the mode would be tracked if it were confirmed."""
        fits = self._fit >= LEAST_FIT
        return IntegrityMonitor(self.limits).judge(mode.share, fits, mode.covariance) == "tracking"

    def _good_fit(self) -> float:
        return max(GOOD_SHARE * self._usual_fit, LEAST_FIT)

    def _check_jump(self, pose: Array, step: tuple[float, ...] | None) -> None:
        before, self._place = self._place, pose.tolist()[:2]
        if before and step and math.dist(before, self._place) > math.hypot(step[0], step[1]) + JUMP:
            self._confirmed = False

    def _fit_at(self, pose: Array, beams: Beams) -> float:
        return self._near_walls.mean(pose, beams, POINTS)

    def _check_fit(self, pose: Array, beams: Beams) -> None:
        self._fit = self._fit_at(pose, beams)
        short = min(self._good_fit() - self._fit, WORST_SCAN)
        self._shortfall = min(max(self._shortfall + short, 0.0), 2 * MOST_SHORTFALL)
        self._confirmed = self._confirmed and not self.lost

    def _cross_check(self, pose: Array, motion: ScanMotion) -> None:
        if self._reference is None:
            self._reference = HypothesisTracker(grid_parts(self._grid), self._seed)
            self._reference.reset(None, self._floor)
        reference = self._reference.update(motion)
        agrees = same_place(reference.pose, pose)
        self._contradicted = reference.status == "tracking" and not agrees
        if reference.status == "tracking" and agrees:
            self.reset(known=True, usual_fit=self._fit)


@once_per_grid
def _near_walls(grid: OccupancyGrid) -> ScoreField:
    reach = 2 * hit_deviation(grid)
    return ScoreField(grid, lambda metres: 1.0 * (metres < reach), reach)
