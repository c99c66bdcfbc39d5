"""Extended Kalman localization, and multi-hypothesis tracking (Jensfelt and Kristensen 2001).

The measurement is a scan match. A scan may match in several places near the prediction, and each of them
starts a hypothesis. The extended Kalman filter is the case in which only the best is kept.
"""

import numpy as np

from wayfix.arrays import Array
from wayfix.filters.gaussian import normal_draws, root_of
from wayfix.filters.kernels import corrector
from wayfix.filters.stacks import wrapped
from wayfix.geometry.planar import Pose
from wayfix.lidar.correspondences import RangeErrors
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.likelihood_field import WORTH
from wayfix.lidar.locator import Locator
from wayfix.lidar.scan import Beams
from wayfix.localization.classic.checks import ModeChecks
from wayfix.localization.classic.driving import control_of, usable_beams
from wayfix.localization.classic.mode import Mode
from wayfix.odometry import ScanMotion
from wayfix.poses.algebra import PoseStep, combined
from wayfix.poses.estimate import NO_GUESS, Estimate, PoseBelief
from wayfix.poses.mixture import Hypotheses, distinct, hypotheses_at, joined, same_place
from wayfix.wheels.odometry import OdometryModel

STARTS, BRANCHES = 12, 3
"""For each hypothesis: the poses that matching starts from, and the distinct matches that are tried."""
FIT_SCALE = 2 * WORTH
"""The log-likelihood of a scan whose points all fit, over that of one whose points all miss."""
WIDEST = 5.0**2 * np.eye(3)
"""The covariance of a match along a direction that the scan says nothing about."""
PRUNING, BIRTH_WEIGHT = 1e-6, 1e-3
"""The weight under which a hypothesis is dropped, and that with which a search brings new ones in."""
_correct = corrector(3, 3)


class KalmanHypotheses:
    """A localizer's method that keeps the `most` likely Gaussians. With none, or when lost, it searches."""

    def __init__(self, grid: OccupancyGrid, motion: OdometryModel, most: int, seed: int) -> None:
        self._locator = Locator(grid, errors=RangeErrors(shared=grid.resolution / 2))
        self._wheels, self._checks = motion, ModeChecks(grid, seed)
        self._most, self._rng = most, np.random.default_rng(seed)

    def reset(self, start: Pose | None, covariance: Array) -> None:
        self.hypotheses = hypotheses_at([] if start is None else start, covariance)
        self._checks.reset(known=start is not None)

    def update(self, motion: ScanMotion) -> Estimate:
        (model, step), beams = control_of(motion, self._wheels), usable_beams(motion)
        mixture = self.hypotheses.moved(PoseStep(step, model.step_covariance(step)))
        if beams:
            branches = [self._branches(mixture.take([row]), beams) for row in range(len(mixture.poses))]
            if not branches or self._checks.lost:
                branches.append(self._births(beams))
            mixture = joined(*branches)
        if not len(mixture.poses):
            return NO_GUESS
        mixture = mixture.merged().take(slice(self._most))
        mixture = mixture.take(mixture.weights > PRUNING)
        poses, weights = mixture.poses, mixture.weights
        self.hypotheses = Hypotheses(poses, mixture.covariances, np.log(weights), 0 * weights)
        share = weights @ same_place(poses[0], poses.T)
        return self._checks(Mode(poses[0], mixture.covariances[0], share), motion)

    @property
    def belief(self) -> PoseBelief:
        return PoseBelief(self.hypotheses.poses, self.hypotheses.weights)

    def _branches(self, prior: Hypotheses, beams: Beams) -> Hypotheses:
        """One hypothesis, corrected by each of the distinct matches near it."""
        starts = prior.poses + normal_draws(root_of(prior.covariances[0]), STARTS, self._rng)
        starts[0] = prior.poses[0]
        matched, information, fits = self._locator.near(beams, starts)
        rows = distinct(matched, np.argsort(-fits), BRANCHES)
        branches, innovations = prior.take([0] * len(rows)), wrapped(matched[rows] - prior.poses, (2,))
        for k, (pose, covariance) in enumerate(zip(branches.poses, branches.covariances)):
            noise = combined(WIDEST, information[rows[k]])
            nis, _ = _correct(pose, covariance, innovations[k], np.eye(3), noise, np.inf)
            branches.scores[k] = FIT_SCALE * fits[rows[k]] - nis / 2
        wrapped(branches.poses, (2,))
        return branches

    def _births(self, beams: Beams) -> Hypotheses:
        poses, information, fits = self._locator.anywhere(beams)
        covariances = np.array([combined(WIDEST, each) for each in information]).reshape(-1, 3, 3)
        return Hypotheses(poses, covariances, np.full(len(poses), np.log(BIRTH_WEIGHT)), FIT_SCALE * fits)
