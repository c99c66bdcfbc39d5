"""Poses from outside wait for the scan that follows them, and are carried to its stamp."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from wayfix.arrays import Array, floats
from wayfix.errors import InputError
from wayfix.geometry.planar import Pose
from wayfix.localization.start import as_covariance
from wayfix.odometry import Odometry, PoseFix, ScanMotion
from wayfix.poses.algebra import PoseStep, new_evidence, predict

UNKNOWN_YAW = 1.5**2
"""The variance of a heading that may be any."""
CORRELATION_TIME = 5.0
"""Seconds after which a standing robot's fix has errors of its own. A moving one's has after a metre."""
OLDEST = 1.0
"""Seconds. With no wheels to carry it, an older fix is of no use."""


class FixQueue:
    """Only the latest that is due counts at each scan."""

    def __init__(self) -> None:
        self._waiting: deque[PoseFix] = deque(maxlen=1000)
        self._time, self._views, self.any_added = -math.inf, 0.0, False

    def add(self, fix: PoseFix) -> None:
        pose, covariance = (
            floats(fix.pose, "a fix's pose").ravel(),
            floats(fix.covariance, "a fix's covariance"),
        )
        if pose.shape != (3,):
            raise InputError(
                f"a fix's pose must be (x, y, yaw), with a yaw of NaN if unknown, not {fix.pose!r:.80}"
            )
        self.any_added = True
        covariance = np.diag(covariance) if covariance.ndim == 1 else covariance
        if math.isnan(pose[2]) and covariance.shape in ((2, 2), (3, 3)):
            covariance = np.pad(covariance[:2, :2], (0, 1)) + np.diag([0, 0, UNKNOWN_YAW])
        if np.isfinite(pose[:2]).all() and not math.isinf(pose[2]):  # a receiver with no fix sends NaN
            self._waiting.append(
                PoseFix(fix.time, tuple(pose.tolist()), as_covariance(covariance, "a fix's covariance"))
            )

    def due(self, motion: ScanMotion, odometry: Odometry, first: bool) -> Iterator[tuple[Pose, Array, float]]:
        """The pose at the motion's time, its covariance, and its independent share.

        Any suits a `first` scan.
        """
        self._views, fix = self._views + new_evidence(motion.step.mean), None
        while self._waiting and (not self._waiting[0].time > motion.time or first):
            fix = self._waiting.popleft()
        if fix is None:
            return
        step, age = odometry.step(fix.time, motion.time), abs(motion.time - fix.time)
        if step is None and age > OLDEST and not first:
            return
        step = step or PoseStep((0.0, 0.0, 0.0), np.eye(3) * (0.0 if first or math.isnan(age) else age**2))
        pose, covariance = np.array([fix.pose]), fix.covariance[None]
        if math.isnan(pose[0, 2]):  # the step may have led in any direction
            pose[0, 2], covariance = 0.0, covariance + np.diag([1, 1, 0]) * math.hypot(*step.mean[:2]) ** 2
        else:
            pose, covariance = predict(pose, covariance, step)
        share = min(self._views + abs(motion.time - self._time) / CORRELATION_TIME, 1.0)
        self._time, self._views = motion.time, 0.0
        yield tuple(pose[0].tolist()), covariance[0], share
