"""Smoothing a recording: later scans settle earlier ones."""

import math
from array import array
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.filters.equations import smooth_back
from wayfix.filters.fixed import blank, fixed
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import Pose, as_pose, between, invert
from wayfix.lidar.downsampling import DownsampledScan, downsample
from wayfix.lidar.scan import Scan
from wayfix.localization.default.hypotheses import linearize_step
from wayfix.localization.default.motion import MotionSource
from wayfix.localization.default.tracker import HypothesisTracker
from wayfix.localization.localizer import Localizer
from wayfix.poses.estimate import Estimate, Status
from wayfix.wheels.odometer import Odometer, as_reading

GATE = 16.3
"""A squared error of a step past this (chi-square, 3 degrees, 99.9%) is a slip or a jump, not noise."""
NO_STEP = (math.nan,) * 3


class Smoother:
    """Wraps a localizer. Call `update` for every scan, as on the localizer, and then `estimates`.

    Where the localizer was not tracking, it is run again backward from where it found itself. Then a
    Rauch-Tung-Striebel pass sharpens the poses. Only the scans of untracked stretches are kept.
    """

    def __init__(self, localizer: Localizer) -> None:
        self._localizer, self._odometer, self._has_reading = localizer, Odometer(), False
        self._numbers, self._statuses = array("d"), list[Status]()
        self._untracked: dict[int, DownsampledScan | None] = {}

    def update(self, scan: Scan, odometry: ArrayLike | None = None) -> Estimate:
        """The localizer's own estimate."""
        estimate, reading = self._localizer.update(scan, odometry), as_reading(odometry)
        step = None if reading is None else self._odometer.step(reading)
        if estimate.status != "tracking":
            beams = self._localizer.beams
            self._untracked[len(self._statuses)] = downsample(beams) if beams.returns else None
        self._numbers.extend(step if step and self._has_reading else NO_STEP)
        self._numbers.frombytes(estimate.pose.tobytes() + estimate.covariance.tobytes())
        self._statuses.append(estimate.status)
        self._has_reading = reading is not None
        return estimate

    def estimates(self) -> Iterator[Estimate]:
        """One for each scan so far, given all of them."""
        numbers, statuses = np.array(self._numbers).reshape(-1, 5, 3), self._statuses.copy()
        steps, poses, covariances = numbers[:, 0], numbers[:, 1].copy(), numbers[:, 2:].copy()
        if self._untracked:
            motion = MotionSource()
            _calibrated(motion, steps, poses, covariances, statuses)
            tracker = HypothesisTracker(self._localizer.grid, motion=motion)
            self._retrace(tracker, steps, poses, covariances, statuses)
        _smooth(poses, covariances, *_calibrated(MotionSource(), steps, poses, covariances, statuses))
        return map(Estimate, poses, covariances, statuses)

    def _retrace(
        self,
        tracker: HypothesisTracker,
        steps: Array,
        poses: Array,
        covariances: Array,
        statuses: list[Status],
    ) -> None:
        """Track backward through each untracked stretch, from the tracked pose that ends it."""
        under_way = False
        for row in reversed(self._untracked):
            if row + 1 not in self._untracked and row + 1 < len(statuses):
                tracker.reset(as_pose(poses[row + 1], "pose"), covariances[row + 1])
                under_way = True
            if under_way:
                step = _known(steps[row + 1])
                estimate = tracker.follow(self._untracked[row], step and invert(step))
                if estimate.status != "lost":
                    poses[row], covariances[row] = estimate.pose, estimate.covariance
                    statuses[row] = estimate.status


def _known(step: Array) -> Pose | None:
    x, y, yaw = step.tolist()
    return None if math.isnan(x) else (x, y, yaw)


def _calibrated(
    motion: MotionSource, steps: Array, poses: Array, covariances: Array, statuses: list[Status]
) -> tuple[Array, Array]:
    """Each step as `motion` learns to correct it, and its covariance. NaN unless it joins tracked poses."""
    means, noises = np.full((len(steps), 3), np.nan), np.zeros((len(steps), 3, 3))
    for row in range(1, len(steps)):
        reported = _known(steps[row])
        if reported and statuses[row - 1] == statuses[row] == "tracking":
            mean, noises[row], _ = motion.step(reported, None)
            error = np.subtract(between(poses[row - 1], poses[row]), mean)
            error[2] = wrap(error[2])
            spread = np.linalg.eigvalsh(covariances[row - 1, :2, :2])[1]
            variances = noises[row].diagonal() + np.array([spread, spread, covariances[row - 1, 2, 2]])
            if (error**2 / variances).sum() < GATE:
                means[row] = mean
                motion.trust(poses[row], covariances[row])
                continue
        motion.distrust()
    return means, noises


@kernel
def _smooth(poses: Array, covariances: Array, steps: Array, noises: Array) -> None:
    F, Q, gain, surprise = blank(3, 3), blank(3, 3), blank(3, 3), blank(3)
    for row in range(len(poses) - 1, 0, -1):
        if not math.isnan(steps[row, 0]):
            step = steps[row, 0], steps[row, 1], steps[row, 2]
            x, y, yaw = linearize_step(poses[row - 1], step, noises[row], F, Q)
            surprise[0], surprise[1] = poses[row, 0] - x, poses[row, 1] - y
            surprise[2] = wrap(poses[row, 2] - yaw)
            before, after = fixed(covariances[row - 1], 3, 3), fixed(covariances[row], 3, 3)
            smooth_back(fixed(poses[row - 1], 3), before, F, Q, surprise, after, gain)
            poses[row - 1, 2] = wrap(poses[row - 1, 2])
