"""Odometry corrected by matching each scan to the last few key frames (Hähnel and others 2003)."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, axes, compose, transform
from wayfix.lidar.surfaces import CELL, Surfaces, fit_surfaces
from wayfix.mapping.multistart import Match, Prediction, best_match
from wayfix.poses.algebra import PoseStep, combined, congruent

LOCAL_FRAMES = 20
"""Key frames in the local map: enough to look back on, and too few to hold a drifted copy of a wall."""
LOCAL_CELLS = 1200
"""Cells along the local map's side, past which its cells grow."""
WIDE_SHIFT, WIDE_TURN = 1.2, 0.8
"""Metres and radians over which starts spread when those near the prediction fit badly."""
GOOD_FIT, LEAST_FIT = 0.6, 0.2
"""Shares of a scan on the local map. Under the first the search widens, and under the second it fails."""
SET_ASIDE = 1.0
"""The log-odds against the step of a sensor that the odometry has set aside."""
SLACK = np.array([[0.004, 0.08, 0.05], [0.004, 0.08, 0.05], [0.004, 0.08, 0.15]])
"""Standard deviations of x, y and yaw that widen a step: always, for each metre and for each radian.

The pose that it starts from is itself only as good as the local map.
"""
DRIFT = np.diag([0.01**2, 0.01**2, 0.003**2])
"""The covariance that a key frame adds even with a perfect match: the local map is a little off."""


class FrontEnd:
    """Keeps the `pose`, and the latest scan's `fit` to the local map, which is 0 with no match."""

    def __init__(self) -> None:
        self.pose, self.fit = IDENTITY, 0.0
        self._frames: deque[Array] = deque(maxlen=LOCAL_FRAMES)
        self._surfaces: Surfaces | None = None
        self._covariance, self._key_yaw = np.zeros((3, 3)), 0.0

    @property
    def step_covariance(self) -> Array:
        """Of the step since the last key frame, in that frame."""
        return congruent(axes(-self._key_yaw), self._covariance) + DRIFT

    def update(self, points: Array | None, steps: Sequence[PoseStep]) -> Array:
        """Follow one of the odometry's `steps` to where (n, 2) `points` in the base frame fit best.

        Returns the information that the match had about the position.
        """
        (x, y, yaw), covariance, _ = steps[0]
        slack = np.diag((SLACK @ (1, math.hypot(x, y), abs(yaw))) ** 2)
        self._covariance = self._covariance + congruent(axes(self.pose[2]), covariance) + slack
        means = np.array([compose(self.pose, step.mean) for step in steps])
        self.pose, self.fit = tuple(means[0].tolist()), 0.0
        if points is None or self._surfaces is None:
            return np.zeros((2, 2))
        prediction = Prediction(means, SET_ASIDE * (np.arange(len(steps)) > 0), self._covariance)
        found = _match(self._surfaces, points, prediction)
        if found.fit < LEAST_FIT:
            return np.zeros((2, 2))
        self.pose, self.fit = tuple(found.pose.tolist()), found.fit
        self._covariance = combined(self._covariance, found.information) + found.scatter
        return found.information[:2, :2]

    def remember(self, points: Array) -> None:
        """Make the latest scan, with these points, a key frame."""
        self._frames.append(np.column_stack(transform(self.pose, *points.T)))
        local = np.concatenate(self._frames)
        self._surfaces = fit_surfaces(local, max(CELL, math.sqrt(np.ptp(local, axis=0).prod()) / LOCAL_CELLS))
        self._covariance, self._key_yaw = np.zeros((3, 3)), self.pose[2]


def _match(surfaces: Surfaces, points: Array, prediction: Prediction) -> Match:
    """Look within two standard deviations, and much further if nothing there fits well."""
    x, y, yaw = 2 * np.sqrt(prediction.covariance.diagonal())
    near = best_match(surfaces, points, prediction, min(max(x, y), WIDE_SHIFT), min(yaw, WIDE_TURN))
    if near.fit >= GOOD_FIT:
        return near
    wide = best_match(surfaces, points, prediction, WIDE_SHIFT, float(np.clip(3 * yaw, WIDE_TURN, np.pi / 2)))
    return wide if wide.score > near.score else near
