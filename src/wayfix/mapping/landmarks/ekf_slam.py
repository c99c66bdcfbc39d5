"""EKF-SLAM (Smith, Self and Cheeseman 1990): one Gaussian over the pose and every landmark."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.filters.equations import correct
from wayfix.filters.kernels import scorer
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import Pose
from wayfix.landmarks.geometry import GATE, OUTER_GATE, linearize_sight, place, place_jacobian
from wayfix.landmarks.sensor import RangeBearings
from wayfix.landmarks.sightings import CONFIRMED, UNKNOWN, LandmarkMap, confirmed_map
from wayfix.landmarks.stepping import linearized, moved
from wayfix.mapping.landmarks.monitor import SlamMonitor
from wayfix.poses.algebra import PoseStep
from wayfix.poses.estimate import Estimate

MOST_LANDMARKS = 1000
"""An update costs the square of their number."""
PROBATION = 20
"""Moments with sightings, within which a landmark with no identity must be confirmed or seen again."""
_score_pair = scorer(5, 2)


class EkfSlam:
    """`mean` is x, y and yaw, then x and y for each landmark; `covariance` goes with it."""

    def __init__(self, start: Pose) -> None:
        self.mean, self.covariance = np.array(start), np.zeros((3, 3))
        self._identities, self._support, self._seen = (np.zeros(0, np.int64) for _ in range(3))
        self._moment, self._monitor = 0, SlamMonitor()

    @property
    def estimate(self) -> Estimate:
        """The pose's marginal."""
        return self._monitor.estimate(self.mean[:3], self.covariance[:3, :3])

    @property
    def landmarks(self) -> LandmarkMap:
        """The means of the confirmed landmarks."""
        return confirmed_map(self.mean[3:].reshape(-1, 2), self._identities, self._support)

    def move(self, step: PoseStep) -> None:
        """Predict. Landmarks stay, so only the pose's rows and columns change."""
        jacobian, _ = linearized(self.mean, step)
        self.mean[:3], own = moved(self.mean[:3], self.covariance[:3, :3], step)
        self.covariance[:3] = np.hstack([own, jacobian @ self.covariance[:3, 3:]])
        self.covariance[3:, :3] = self.covariance[:3, 3:].T

    def sense(self, readings: RangeBearings) -> bool:
        """Update by each reading, or start a landmark with it. Then drop the landmarks that were clutter."""
        self._moment += 1
        explained = [self._sense(*reading) for reading in zip(*readings)]
        stale = (self._support < CONFIRMED) & (self._seen < self._moment - PROBATION)
        self._drop(stale & (self._identities == UNKNOWN))
        return self._monitor.note(any(explained))

    def _sense(self, reading: Array, noise: Array, identity: int) -> bool:
        rows = np.flatnonzero(
            (self._identities == identity) & ((identity != UNKNOWN) | (self._seen < self._moment))
        )
        row, nis = _likeliest(self.mean, self.covariance, rows, reading, noise)
        if row < 0 or (identity == UNKNOWN and nis > OUTER_GATE):
            self._add(reading, noise, identity)
            return True
        if nis <= (GATE if identity == UNKNOWN else OUTER_GATE):
            self._correct(row, reading, noise)
            self._support[row] += 1
            self._seen[row] = self._moment
            return True
        if identity != UNKNOWN:
            self._support[row] -= 1
            self._drop(self._support <= 0)
        return False

    def _correct(self, row: int, reading: Array, noise: Array) -> None:
        point = slice(3 + 2 * row, 5 + 2 * row)
        jacobian = np.zeros((2, len(self.mean)))
        innovation, jacobian[:, :3], jacobian[:, point] = linearize_sight(
            self.mean, self.mean[point], reading
        )
        correct(self.mean, self.covariance, np.array(innovation), jacobian, noise, math.inf)
        self.mean[2] = wrap(self.mean[2])

    def _add(self, reading: Array, noise: Array, identity: int) -> None:
        if len(self._identities) == MOST_LANDMARKS:
            raise InputError(f"EKF-SLAM is limited to {MOST_LANDMARKS:,} landmarks: use fastslam2")
        by_reading = np.array(place_jacobian(self.mean, reading))
        by_pose = np.column_stack([np.eye(2), by_reading[:, 1]])
        cross = by_pose @ self.covariance[:3]
        own = cross[:, :3] @ by_pose.T + by_reading @ noise @ by_reading.T
        self.mean = np.append(self.mean, place(self.mean, reading))
        self.covariance = np.block([[self.covariance, cross.T], [cross, own]])
        self._identities, self._support = np.append(self._identities, identity), np.append(self._support, 1)
        self._seen = np.append(self._seen, self._moment)

    def _drop(self, gone: Array) -> None:
        if gone.any():
            kept = np.concatenate([[True] * 3, np.repeat(~gone, 2)])
            self.mean, self.covariance = self.mean[kept], self.covariance[np.ix_(kept, kept)]
            self._identities, self._support, self._seen = (
                a[~gone] for a in (self._identities, self._support, self._seen)
            )


@kernel
def _likeliest(
    mean: Array, covariance: Array, rows: Array, reading: Array, noise: Array
) -> tuple[int, float]:
    """Which of these landmarks explains the reading best, or -1, and the NIS that it leaves."""
    joint = np.empty((5, 5))  # of the pose and one landmark
    best, likeliest = (-1, np.inf), -np.inf
    for row in rows:
        innovation, by_pose, by_point = linearize_sight(mean, mean[3 + 2 * row :], reading)
        for i in range(5):
            for j in range(5):
                joint[i, j] = covariance[i if i < 3 else i + 2 * row, j if j < 3 else j + 2 * row]
        jacobian = by_pose[0] + by_point[0], by_pose[1] + by_point[1]
        nis, log_likelihood = _score_pair(joint, innovation, jacobian, noise)
        if log_likelihood > likeliest:
            best, likeliest = (row, nis), log_likelihood
    return best
