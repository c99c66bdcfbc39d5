"""Smoothing a recording: later scans settle earlier ones."""

from array import array
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.filters.kernels import back_smoother
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import IDENTITY
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Scan
from wayfix.localization.localizer import Localizer
from wayfix.localization.methods import default_method
from wayfix.odometry import ScanMotion
from wayfix.odometry.measurements import Measurement
from wayfix.poses.algebra import PoseStep, between_one, congruent, invert, linearize
from wayfix.poses.estimate import Estimate, Reason, Status
from wayfix.poses.integrity import GATE

_smooth_back = back_smoother(3)


class Smoother:
    """Wraps a localizer. Call `add` or `update` as on the localizer, and then `estimates`.

    Where the localizer was not tracking, it is run again backward from where it found itself. Then a
    Rauch-Tung-Striebel pass sharpens the poses. Only the scans of untracked stretches are kept.
    """

    def __init__(self, localizer: Localizer) -> None:
        if not isinstance(localizer.grid, OccupancyGrid):
            raise InputError("smoothing needs an occupancy grid: on a point-cloud map leave it out")
        self._localizer, self._times, self._numbers = localizer, array("d"), array("d")
        self._statuses: list[tuple[Status, Reason]] = []
        self._untracked: dict[int, ScanMotion] = {}

    def add(self, measurement: Measurement) -> Estimate | None:
        """The localizer's own estimate, if this is a scan."""
        estimate = self._localizer.add(measurement)
        return estimate and self._keep(estimate)

    def update(self, scan: Scan, odometry: ArrayLike | None = None) -> Estimate:
        """The localizer's own estimate."""
        return self._keep(self._localizer.update(scan, odometry))

    def _keep(self, estimate: Estimate) -> Estimate:
        motion = self._localizer.motion
        if estimate.status != "tracking":
            scan = downsample(motion.beams) if motion.beams.returns else None
            self._untracked[len(self._statuses)] = ScanMotion(
                motion.time, motion.step, downsampled=scan, continuity=motion.continuity, fault=motion.fault
            )
        self._times.append(estimate.time)
        step = motion.reckoned if motion.reckoned and estimate.status == "tracking" else motion.step
        self._numbers.extend(step.mean[:3])
        for part in (step.covariance[:3, :3], estimate.pose, estimate.covariance):
            self._numbers.frombytes(part.tobytes())
        self._statuses.append((estimate.status, estimate.reason))
        return estimate

    def estimates(self) -> Iterator[Estimate]:
        """One for each scan so far, given all of them."""
        numbers, statuses = np.array(self._numbers).reshape(-1, 8, 3), self._statuses.copy()
        steps, noises, poses, covariances = (numbers[:, rows].copy() for rows in (0, [1, 2, 3], 4, [5, 6, 7]))
        if self._untracked:
            self._retrace(steps, noises, poses, covariances, statuses)
        _smooth(
            poses,
            covariances,
            steps,
            noises,
            np.array([status == "tracking" for status, _ in statuses], bool),
        )
        rows = zip(poses, covariances, statuses, self._times)
        return (
            Estimate(pose, covariance, status, time, why) for pose, covariance, (status, why), time in rows
        )

    def _retrace(
        self,
        steps: Array,
        noises: Array,
        poses: Array,
        covariances: Array,
        statuses: list[tuple[Status, Reason]],
    ) -> None:
        """Track backward through each untracked stretch, from the tracked pose that ends it."""
        tracker, under_way = default_method(self._localizer.grid, 0), False
        for row, motion in reversed(self._untracked.items()):
            if row + 1 not in self._untracked and row + 1 < len(statuses):
                tracker.reset(poses[row + 1], covariances[row + 1])
                under_way = True
            if under_way:
                back = PoseStep(between_one(tuple(steps[row + 1].tolist()), IDENTITY), noises[row + 1])
                estimate = tracker.update(motion._replace(step=back))
                better = estimate.status == "tracking" or not np.trace(covariances[row]) < np.trace(
                    estimate.covariance
                )
                if estimate.status != "lost" and (
                    better or statuses[row][1] not in ("off-map", "loose", "scans")
                ):
                    poses[row], covariances[row] = estimate.pose, estimate.covariance
                    statuses[row] = estimate.status, estimate.reason


@kernel
def _smooth(poses: Array, covariances: Array, steps: Array, noises: Array, tracked: Array) -> None:
    by_pose, by_step, residual, next_pose = np.empty((3, 3)), np.empty((3, 3)), np.empty(3), poses[-1:].copy()
    for row in range(len(poses) - 1, 0, -1):
        if tracked[row - 1] and tracked[row]:
            predicted = next_pose[0]
            predicted[0], predicted[1], predicted[2] = poses[row - 1, 0], poses[row - 1, 1], poses[row - 1, 2]
            linearize(predicted, (steps[row, 0], steps[row, 1], steps[row, 2]), by_pose, by_step)
            residual[0], residual[1] = poses[row, 0] - predicted[0], poses[row, 1] - predicted[1]
            residual[2] = wrap(poses[row, 2] - predicted[2])
            noise, nis = congruent(by_step, noises[row]), 0.0
            information = congruent(by_pose, covariances[row - 1]) + noise
            invert(information)
            for i in range(3):
                for j in range(3):
                    nis += residual[i] * information[i, j] * residual[j]
            if nis < GATE:  # else the step was a slip or a jump
                _smooth_back(poses[row - 1], covariances[row - 1], by_pose, noise, residual, covariances[row])
                poses[row - 1, 2] = wrap(poses[row - 1, 2])
