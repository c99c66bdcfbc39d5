"""What the default method believes about each step: from calibrated odometry, or from scans without it."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.geometry.planar import IDENTITY, Pose, between, compose
from wayfix.lidar.downsampling import DownsampledScan
from wayfix.lidar.scan_odometry import ScanOdometry
from wayfix.localization.default.hypotheses import Step
from wayfix.wheels.calibration import OdometryCalibration

SLIP = np.diag([0.3, 0.3, 0.2]) ** 2
"""Metres and radians: wheels that skid, or a robot that is bumped."""
LOG_SLIP, LOG_STALL = math.log(0.03), math.log(0.005)
"""The chances of that, and of odometry that runs on or jumps while the robot stays."""
NEW_VIEW = 1.0, 1.0
"""Metres and radians after which a scan is evidence of its own."""
STRETCH = 0.5
"""Views between observations of the odometry, so that its errors stand out from the matcher's."""

compose_quickly = kernel(compose)  # ten times as fast as NumPy is on single numbers


def novelty_of(step: Pose) -> float:
    """How much of a new view a step brings, from 0 to 1."""
    return min(math.hypot(step[0], step[1]) / NEW_VIEW[0] + abs(step[2]) / NEW_VIEW[1], 1.0)


def mishaps(step: Step) -> list[tuple[Step, float]]:
    """The other things that may have happened, each with its log probability."""
    slip = step._replace(covariance=step.covariance + SLIP), LOG_SLIP
    return [slip, (Step(IDENTITY, SLIP), LOG_STALL)] if novelty_of(step.mean) > 0.5 else [slip]


class MotionSource:
    """Gives each step with its noise, and calibrates the odometry against trusted poses."""

    def __init__(self) -> None:
        self.calibration, self._scans = OdometryCalibration(), ScanOdometry()
        self._anchor: tuple[Array, Array] | None = None
        self._since_anchor = IDENTITY
        self._latest, self._before = Step(IDENTITY, SLIP), IDENTITY

    def step(self, reported: Pose | None, view: DownsampledScan | None) -> Step:
        """The step that led to `view`, where odometry `reported` this one or nothing."""
        self._before = IDENTITY if reported is None else self._latest.mean  # no odometry, no de-skewing
        if reported is None:
            self._anchor, self._latest = None, Step(*self._scans.step(view))
        else:
            self._latest = self._calibrated(reported)
            self._scans.skip(view, self._latest.mean)
        return self._latest

    def sweep_spreads(self) -> Array:
        """Standard deviations in x, y and yaw of the error in the motion that de-skewed the latest scan.

        That motion came from odometry, so it has the step's noise. It also assumed a steady velocity, so
        it may be off by as much as this step differs from the one before.
        """
        (x, y, yaw), (old_x, old_y, old_yaw) = self._latest.mean, self._before
        slide = (x - old_x) ** 2 + (y - old_y) ** 2
        return np.sqrt(np.add(self._latest.covariance.diagonal(), (slide, slide, (yaw - old_yaw) ** 2)))

    def _calibrated(self, reported: Pose) -> Step:
        self._since_anchor = compose_quickly(self._since_anchor, reported)
        mean = self.calibration.correct(reported)
        position, yaw = self.calibration.variances(reported)
        scale, _, turn, drift, *_ = self.calibration.spreads.tolist()
        length = math.hypot(mean[0], mean[1])
        bias = scale * length, math.hypot(turn * mean[2], drift * length)
        return Step(mean, np.diag((position, position, yaw)), bias)

    def trust(self, pose: Array, covariance: Array) -> None:
        """The robot is surely here, after the latest step."""
        if self._anchor is not None:
            if novelty_of(self._since_anchor) < STRETCH:
                return
            before, variances = self._anchor[0], self._anchor[1].diagonal() + covariance.diagonal()
            variances[:2] = variances[:2].mean()
            self.calibration.observe(self._since_anchor, between(before, pose), variances)
        self._anchor, self._since_anchor = (pose, covariance), IDENTITY

    def distrust(self) -> None:
        """The pose is in doubt, so the stretch that led here teaches nothing."""
        self._anchor = None
