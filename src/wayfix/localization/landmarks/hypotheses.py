"""Multi-hypothesis localization (Jensfelt and Kristensen 2001): a Gaussian mixture, and a chance of none."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.filters import Gaussian
from wayfix.filters.mixture import merge_components, moment_match
from wayfix.geometry.angles import TURN, wrap
from wayfix.landmarks.contracts import LIMITS
from wayfix.landmarks.geometry import GATE, correct_pose, linearize_sight, place
from wayfix.landmarks.sensor import RangeBearings
from wayfix.landmarks.sightings import LandmarkMap
from wayfix.localization.landmarks.evidence import OUTLIERS, Candidates, Repeats, within_reach
from wayfix.poses.algebra import PoseStep
from wayfix.poses.estimate import NO_GUESS, Estimate
from wayfix.poses.integrity import IntegrityMonitor
from wayfix.poses.mixture import Hypotheses, hypotheses_at, same_place

ANGLES = np.array([False, False, True])
RING = 32
"""One reading puts the robot on a circle around the landmark. So many Gaussians stand for it."""
KIDNAP = 1e-5
"""The chance, at each reading, that the robot is no longer at any hypothesis."""
SEARCH = 1e-3
"""A reading starts new hypotheses on its circles once they would get this weight."""
PRUNING = 1e-5
"""A hypothesis is dropped at this share of the best one's weight, or at less while many share the weight."""
MERGE = 1.0
"""Hypotheses merge within this Mahalanobis distance."""
MOST_MERGED, THINNING = 2000, 0.5
"""More hypotheses than this are too many to merge. Each new reading then keeps this share of them."""
MEMORY, PRIOR_MISSES = 0.97, 3.0
"""Agreement with the map is a running mean of some 30 readings. It counts `PRIOR_MISSES` extra misses."""


class MultiHypothesisFilter:
    """Each reading splits every hypothesis: one for each landmark that it may be of, and one for none.

    `lost` is the chance that no hypothesis is right: 1 with no `start`.
    """

    def __init__(self, landmarks: LandmarkMap, start: Gaussian | None, lost: float = KIDNAP) -> None:
        self.landmarks, self._candidates = landmarks, Candidates(landmarks)
        self.hypotheses = hypotheses_at(*((start.mean, start.covariance) if start else ([], np.eye(3))))
        self.lost = lost if start else 1.0
        self._agreed = self._tested = 2 * PRIOR_MISSES if start else 0.0
        self._repeats, self._monitor = Repeats(), IntegrityMonitor(LIMITS)

    @property
    def estimate(self) -> Estimate:
        """The likeliest place: the best hypothesis and its neighbours, as one Gaussian."""
        (poses, covariances, *_), weights = self.hypotheses, self._weights()
        if not len(weights):
            return NO_GUESS
        weights *= same_place(poses[weights.argmax()], poses.T)
        pose, covariance = np.empty(3), np.empty((3, 3))
        moment_match(weights, poses, covariances, ANGLES, pose, covariance)
        fits = self.lost <= 0.5 and 2 * self._agreed >= self._tested + PRIOR_MISSES
        status = self._monitor.judge(weights.sum(), fits, covariance)
        return Estimate(pose, covariance, status, reason=self._monitor.reason)

    def move(self, step: PoseStep) -> None:
        """Predict every hypothesis."""
        self.hypotheses = self.hypotheses.moved(step)
        self._repeats.move(step.mean)

    def sense(self, readings: RangeBearings) -> bool:
        """Split, weigh and thin out the hypotheses, one reading at a time."""
        explained = [self._sense(*reading) for reading in zip(*readings[:2], readings.identities.tolist())]
        return max(explained) > 0.5

    def _sense(self, reading: Array, noise: Array, identity: int) -> float:
        points, repeats = self._candidates.of(identity), self._repeats.count(reading, noise, identity)
        new_evidence = 1 / repeats**2  # a repeated reading counts for less, or its bias would break ties
        chance = self._candidates.chance_density(float(reading[0]), len(points))
        *mixture, explained = _split(
            self._weights(), *self.hypotheses[:2], reading, noise, points, chance, new_evidence
        )
        lost = self.lost + KIDNAP * new_evidence
        most = max(int(len(self.hypotheses.poses) * THINNING**new_evidence), MOST_MERGED)
        if (found := lost * (1 - OUTLIERS**new_evidence)) > SEARCH:
            born = np.full(RING * len(points), found / (RING * len(points)))
            mixture = [np.concatenate(pair) for pair in zip(mixture, (born, *_rings(reading, noise, points)))]
            lost, most = lost - found, max(most, len(born))
        total = lost + mixture[0].sum()
        self.lost, explained = lost / total, explained / total
        self._keep(most, *mixture)
        if repeats > 1 or explained > 0.5:  # a miss that does not recur is clutter
            self._tally(explained, 1 / max(repeats - 1, 1) ** 2)
        return explained

    def _tally(self, explained: float, weight: float) -> None:
        self._agreed = MEMORY**weight * self._agreed + weight * explained
        self._tested = MEMORY**weight * self._tested + weight

    def _keep(self, most: int, weights: Array, means: Array, covariances: Array) -> None:
        if len(weights) > most:
            weights[np.argpartition(weights, -most)[:-most]] = 0.0
        least = PRUNING * weights.max() / max(len(weights) / RING, 1)
        if most <= MOST_MERGED:
            weights, means, covariances = merge_components(weights, means, covariances, ANGLES, least, MERGE)
        kept = weights > least
        self.hypotheses = Hypotheses(means[kept], covariances[kept], np.log(weights[kept]), 0 * weights[kept])

    def _weights(self) -> Array:
        """With `lost`, they sum to one."""
        return (1 - self.lost) * self.hypotheses.weights


@kernel
def _correct(mean: Array, covariance: Array, reading: Array, noise: Array, point: Array) -> float:
    """The extended Kalman update, in place. Returns the reading's likelihood, or 0 outside the gate."""
    innovation, by_pose, _ = linearize_sight(mean, point, reading)
    nis, log_likelihood = correct_pose(mean, covariance, innovation, by_pose, noise, GATE)
    mean[2] = wrap(mean[2])
    return math.exp(log_likelihood) if nis <= GATE else 0.0


@kernel
def _split(
    weights: Array,
    means: Array,
    covariances: Array,
    reading: Array,
    noise: Array,
    points: Array,
    chance: float,
    new_evidence: float,
) -> tuple[Array, Array, Array, float]:
    """Every hypothesis's children, and the weight of those that take the reading for a landmark."""
    near = [within_reach(means[h], covariances[h], reading, noise, points) for h in range(len(weights))]
    room = len(weights)
    for rows in near:
        room += len(rows)
    shares, new_means, new_covariances = np.empty(room), np.empty((room, 3)), np.empty((room, 3, 3))
    count, explained = 0, 0.0
    for parent in range(len(weights)):
        first, evidence = count, 0.0
        for option in range(-1, len(near[parent])):
            for i in range(3):
                new_means[count, i] = means[parent, i]
                for j in range(3):
                    new_covariances[count, i, j] = covariances[parent, i, j]
            shares[count] = OUTLIERS
            if option >= 0:
                point = points[near[parent][option]]
                likelihood = _correct(new_means[count], new_covariances[count], reading, noise, point)
                shares[count] = (1 - OUTLIERS) * likelihood / chance
            evidence += shares[count]
            count += shares[count] > 0
        for child in range(first, count):
            shares[child] *= weights[parent] * evidence ** (new_evidence - 1)
            explained += shares[child] * (child > first)
    return shares[:count], new_means[:count], new_covariances[:count], explained


@kernel
def _rings(reading: Array, noise: Array, points: Array) -> tuple[Array, Array]:
    """For each landmark and each of `RING` headings, the pose that gives this reading."""
    means, covariances = np.empty((RING * len(points), 3)), np.zeros((RING * len(points), 3, 3))
    for row in range(len(means)):
        point, yaw = points[row // RING], wrap(TURN * row / RING)
        x, y = place((0.0, 0.0, yaw), reading)
        means[row, 0], means[row, 1], means[row, 2] = point[0] - x, point[1] - y, yaw
        covariances[row, 0, 0] = covariances[row, 1, 1] = 100 * (reading[0] ** 2 + noise[0, 0])
        covariances[row, 2, 2] = (0.5 * TURN / RING) ** 2
        _correct(means[row], covariances[row], reading, noise, point)
    return means, covariances
