"""Extended Kalman localization, and multi-hypothesis tracking (Jensfelt and Kristensen 2001).

The measurement is a scan match. A scan may match in several places near the prediction, and each of them
starts a hypothesis. The extended Kalman filter is the case in which only the best is kept.
"""

from collections.abc import Iterator

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import ExtendedKalmanFilter, Gaussian, LinearSensor, Motion
from wayfix.filters.mixture import GaussianMixture
from wayfix.filters.stacks import symmetric
from wayfix.geometry.planar import Pose, compose
from wayfix.lidar.correspondences import RangeErrors
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.likelihood_field import WORTH
from wayfix.lidar.locator import Locator
from wayfix.lidar.matcher import Matches
from wayfix.lidar.scan import Beams
from wayfix.localization.classic.checks import ModeChecks
from wayfix.localization.classic.driving import Driving, usable_beams
from wayfix.localization.classic.mode import Mode, strongest_mode
from wayfix.odometry import ScanMotion
from wayfix.poses.estimate import NO_GUESS, Estimate, PoseBelief
from wayfix.poses.mixture import distinct
from wayfix.wheels.odometry import OdometryModel

STARTS, BRANCHES = 12, 3
"""For each hypothesis: the poses that matching starts from, and the distinct matches that are tried."""
FIT_SCALE = 2 * WORTH
"""The log-likelihood of a scan whose points all fit, over that of one whose points all miss."""
LEAST_INFORMATION = np.eye(3) / 5.0**2
"""The information of a match along a direction that the scan says nothing about."""
PRUNING, BIRTH_WEIGHT = 1e-6, 1e-3
"""The weight under which a hypothesis is dropped, and that with which a search brings new ones in."""
MERGE_DISTANCE = 4.0
"""Standard deviations."""
POSE_SENSOR = LinearSensor(np.eye(3), np.eye(3), angles=[2])

Branch = tuple[float, Gaussian]
"""A hypothesis with its log weight."""


class KalmanHypotheses:
    """A localizer's method that keeps the `most` likely Gaussians. With none, or when lost, it searches."""

    def __init__(self, grid: OccupancyGrid, motion: OdometryModel, most: int, seed: int) -> None:
        self._locator = Locator(grid, errors=RangeErrors(shared=grid.resolution / 2))
        self._driving, self._checks = Driving(motion), ModeChecks(grid, seed)
        self._most, self._rng = most, np.random.default_rng(seed)
        self.mixture: GaussianMixture | None = None

    def reset(self, start: Pose | None, covariance: Array) -> None:
        self.mixture = None if start is None else GaussianMixture([1.0], [start], [covariance], angles=[2])
        self._checks.reset(known=start is not None)

    def update(self, motion: ScanMotion) -> Estimate:
        beams = usable_beams(motion)
        branches, control = [], self._driving(motion)
        for weight, hypothesis in zip(self.mixture.weights, self.mixture) if self.mixture else ():
            kalman = ExtendedKalmanFilter(hypothesis, WHEELS, POSE_SENSOR)
            kalman.predict(control)
            outcomes = self._corrections(kalman, beams) if beams else [(0.0, kalman.belief)]
            branches += [(np.log(weight) + score, belief) for score, belief in outcomes]
        if beams and (not branches or self._checks.lost):
            branches += _births(self._locator.anywhere(beams))
        if not branches:
            return NO_GUESS
        scores, beliefs = zip(*branches)
        mixture = GaussianMixture.of(np.exp(np.array(scores) - max(scores)), beliefs, angles=(2,))
        self.mixture = mixture.prune(PRUNING, 2 * self._most).merge(MERGE_DISTANCE).prune(most=self._most)
        share = strongest_mode(self.mixture.means, self.mixture.weights, self._rng).share
        return self._checks(Mode(self.mixture.means[0], self.mixture.covariances[0], share), motion)

    @property
    def belief(self) -> PoseBelief:
        if self.mixture is None:
            return PoseBelief(np.empty((0, 3)), np.empty(0))
        return PoseBelief(self.mixture.means, self.mixture.weights)

    def _corrections(self, predicted: ExtendedKalmanFilter, beams: Beams) -> Iterator[Branch]:
        starts = np.vstack([predicted.belief.mean, predicted.belief.sample(STARTS - 1, self._rng)])
        poses, information, fits = self._locator.near(beams, starts)
        for row in distinct(poses, np.argsort(-fits), BRANCHES):
            kalman = predicted.copy()
            kalman.update(poses[row], R=_covariance(information[row]))
            assert kalman.innovation is not None
            yield FIT_SCALE * fits[row] - kalman.innovation.nis / 2, kalman.belief


def _wheel_noise(pose: Array, control: tuple[OdometryModel, Pose], dt: float) -> Array:
    motion, step = control
    return motion.covariance(pose, step)


WHEELS = Motion(lambda pose, control, dt: compose(pose, control[1]), None, angles=[2], noise=_wheel_noise)
"""Its control is what `Driving` chooses."""


def _births(places: Matches) -> list[Branch]:
    return [
        (np.log(BIRTH_WEIGHT) + FIT_SCALE * fit, Gaussian(pose, _covariance(information)))
        for pose, information, fit in zip(*places)
    ]


def _covariance(information: Array) -> Array:
    return symmetric(np.linalg.inv(information + LEAST_INFORMATION))
