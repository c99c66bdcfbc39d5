"""Extended, unscented and particle localization (Thrun, Burgard and Fox 2005, chapters 7 and 8)."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.filters import Gaussian, ParticleFilter, Sensor
from wayfix.filters.particles import Regularize
from wayfix.geometry.angles import TURN, wrap
from wayfix.landmarks.contracts import LIMITS
from wayfix.landmarks.geometry import GATE, linearize_sight, score_pose, sight
from wayfix.landmarks.sensor import RangeBearings
from wayfix.landmarks.sightings import LandmarkMap
from wayfix.landmarks.stepping import step_motion
from wayfix.localization.landmarks.evidence import OUTLIERS, Candidates, within_reach
from wayfix.localization.landmarks.hypotheses import MultiHypothesisFilter
from wayfix.poses.algebra import PoseStep
from wayfix.poses.estimate import Estimate
from wayfix.poses.integrity import IntegrityMonitor
from wayfix.wheels.steps import StepMotion

MOST_MISSES = 4
"""Moments in a row at which a tracker may explain no reading before the search takes over."""


class PoseFilter(Protocol):
    """A filter that follows one place."""

    @property
    def belief(self) -> Any:
        """Anything with a mean and a covariance."""

    def predict(self, u: PoseStep) -> object:
        """Take a step."""

    def update(self, z: Array, *args: Any, **options: Any) -> object:
        """Take a reading."""


class SingleHypothesisFilter:
    """A filter that follows the robot. With no start, or when lost, a mixture searches.

    `build(belief)` makes the filter, and `correct(filter, reading, noise, points, chance)` updates it.
    """

    def __init__(
        self,
        landmarks: LandmarkMap,
        start: Gaussian | None,
        build: Callable[[Gaussian], PoseFilter],
        correct: Callable[[PoseFilter, Array, Array, Array, float], object],
    ) -> None:
        self.landmarks, self._candidates = landmarks, Candidates(landmarks)
        self._build, self._correct, self._misses = build, correct, 0
        self._monitor = IntegrityMonitor(LIMITS)
        self.active: MultiHypothesisFilter | PoseFilter = (
            MultiHypothesisFilter(landmarks, None) if start is None else build(start)
        )

    @property
    def estimate(self) -> Estimate:
        """The mean and covariance of the filter's belief, or the search's best guess."""
        if isinstance(self.active, MultiHypothesisFilter):
            return self.active.estimate
        belief = self.active.belief
        status = self._monitor.judge(1.0, True, belief.covariance)
        return Estimate(belief.mean, belief.covariance, status, reason=self._monitor.reason)

    def move(self, step: PoseStep) -> None:
        """Predict."""
        if isinstance(self.active, MultiHypothesisFilter):
            self.active.move(step)
        else:
            self.active.predict(step)

    def sense(self, readings: RangeBearings) -> bool:
        """Update, and change between search and filter if it is time."""
        if isinstance(self.active, MultiHypothesisFilter):
            explained = self.active.sense(readings)
            if explained and self.estimate.status == "tracking":
                self.active, self._misses = self._build(self._gaussian()), 0
            return explained
        explained = any([self._follow(self.active, *reading) for reading in zip(*readings)])  # noqa: C419
        self._misses = 0 if explained else self._misses + 1
        if self._misses > MOST_MISSES:
            self.active = MultiHypothesisFilter(self.landmarks, self._gaussian(), lost=0.1)
        return explained

    def _gaussian(self) -> Gaussian:
        estimate = self.estimate
        return Gaussian(estimate.pose, estimate.covariance)

    def _follow(self, tracker: PoseFilter, reading: Array, noise: Array, identity: int) -> bool:
        belief, points = tracker.belief, self._candidates.of(identity)
        gated = _gated(belief.mean.copy(), belief.covariance.copy(), reading, noise, points)
        if len(gated):
            chance = self._candidates.chance_density(reading[0], len(points))
            self._correct(tracker, reading, noise, gated, chance)
        return bool(len(gated))


def kalman(
    kind: Callable[..., PoseFilter], landmarks: LandmarkMap, start: Gaussian | None
) -> SingleHypothesisFilter:
    """An extended or unscented filter, which takes each reading to be of its likeliest landmark."""
    sensor = Sensor(sight, np.eye(2), angles=[1])
    return SingleHypothesisFilter(
        landmarks,
        start,
        lambda belief: kind(belief, step_motion(), sensor),
        lambda tracker, reading, noise, points, _: tracker.update(reading, points[0], R=noise),
    )


def monte_carlo(
    landmarks: LandmarkMap, start: Gaussian | None, particles: int, seed: int
) -> SingleHypothesisFilter:
    """A particle filter, in which each particle sums over the landmarks that a reading may be of."""
    rng = np.random.default_rng(seed)
    return SingleHypothesisFilter(
        landmarks,
        start,
        lambda belief: ParticleFilter(
            belief, StepMotion(), _AnyLandmark(), particles, rng, moves=[Regularize()]
        ),
        lambda tracker, *reading: tracker.update(*reading),
    )


class _AnyLandmark:
    def log_likelihood(self, states: Array, measurement: Array, *args: Any) -> Array:
        return _log_likelihoods(states, measurement, *args)


@kernel
def _log_likelihoods(poses: Array, reading: Array, noise: Array, points: Array, chance: float) -> Array:
    """Of a mixture of outliers and a Gaussian for each landmark, relative to a reading by `chance`."""
    determinant = noise[0, 0] * noise[1, 1] - noise[0, 1] ** 2
    peak, out = (1 - OUTLIERS) / (TURN * math.sqrt(determinant) * chance), np.empty(len(poses))
    for row in range(len(poses)):
        total = OUTLIERS
        for point in range(len(points)):
            distance, bearing = sight(poses[row], points[point])
            far, left = reading[0] - distance, wrap(reading[1] - bearing)
            square = noise[1, 1] * far**2 - 2 * noise[0, 1] * far * left + noise[0, 0] * left**2
            total += peak * math.exp(-0.5 * square / determinant)
        out[row] = math.log(total)
    return out


@kernel
def _gated(mean: Array, covariance: Array, reading: Array, noise: Array, points: Array) -> Array:
    """Those of `points` that pass the gate, with the likeliest first."""
    rows = within_reach(mean, covariance, reading, noise, points)
    passed, count, best = np.empty((len(rows), 2)), 0, -np.inf
    for row in rows:
        innovation, by_pose, _ = linearize_sight(mean, points[row], reading)
        nis, log_likelihood = score_pose(covariance, innovation, by_pose, noise)
        if nis <= GATE:
            slot = 0 if log_likelihood > best else count
            for axis in range(2):
                passed[count, axis] = passed[0, axis]
                passed[slot, axis] = points[row, axis]
            count, best = count + 1, max(best, log_likelihood)
    return passed[:count]
