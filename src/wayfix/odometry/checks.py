"""What each interval between key scans, or between trusted poses, shows of the sensors."""

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Scan
from wayfix.odometry.calibration import Reckoning
from wayfix.odometry.findings import Findings
from wayfix.odometry.fusion import INTERVAL, Fusion, KeyInterval
from wayfix.odometry.history import DENSE
from wayfix.odometry.lidars import LidarState
from wayfix.odometry.model import MOUNT_YAW
from wayfix.odometry.motion import ScanMotion
from wayfix.odometry.mount import MountCheck, is_backward
from wayfix.odometry.reckoning import DeadReckoning
from wayfix.odometry.scan_matching import FAIR_FIT, GOOD_FIT, KEY_ERROR
from wayfix.odometry.sweep import SweepTime
from wayfix.poses.algebra import between_one, combined, compose_one, new_evidence

OPEN = np.diag([3.0, 3.0, 3.0]) ** 2
"""The covariance of a step in a direction that the walls leave open."""
KNOWN_TURN = 0.02
"""Radians of deviation within which the lidar's turn can judge the gyro's."""


class SensorChecks:
    """Feeds the calibration, and corrects gross faults. `corrected` says that it just did."""

    def __init__(self, reckoning: DeadReckoning, fusion: Fusion) -> None:
        self._reckoning, self._fusion, self._mount = reckoning, fusion, MountCheck()
        self.findings, self.corrected = Findings(), False
        self.by_map = False
        """As `Odometry.calibrate_by_map` says."""
        self._anchor: tuple[float, Pose, Array] | None = None

    @property
    def mount_in_doubt(self) -> bool:
        return self._mount.suspect or self.findings.doubt

    def observe(self, motion: ScanMotion, start: float, end: float, first: Scan, lidar: LidarState) -> None:
        """After each scan. `first` is a scan of the `lidar` that is calibrated."""
        reckoning, fusion, self.corrected = self._reckoning, self._fusion, False
        if not fusion.wheels_aside:
            reckoning.observe_rest(start, end)
        elif self.findings.wheels_failed and reckoning.readings.wheels.interval < DENSE:
            reckoning.forget_intervals()
        reckoning.learn(end)
        if not motion.beams.returns:
            fusion.pass_blind(end, motion.scan.lidar)
        if fusion.ended is not None:
            self._observe_interval(fusion.ended, first, lidar)
            seconds = lidar.sweep.seconds if lidar.sweep.settled else None
            self.findings.calibrated(
                motion.time, reckoning.calibration, None if seconds is None else (first, seconds)
            )
        self.findings.observe(motion, fusion.wheels_aside, reckoning.gyro_aside)

    def trust(self, time: float, pose: Pose | None, covariance: Array) -> None:
        """The scan at `time` was surely taken at `pose` or, with None, its pose is in doubt."""
        if pose is not None and self._anchor is not None:
            began, before, its_covariance = self._anchor
            step = between_one(before, pose)
            if new_evidence(step) < INTERVAL:
                return
            x, y, yaw = (its_covariance + covariance).diagonal().tolist()
            self._reckoning.observe(began, time, step, np.diag(((x + y) / 2, (x + y) / 2, yaw)) + KEY_ERROR)
        self._anchor = pose and (time, pose, covariance)

    def forget_scans(self) -> None:
        """The lidar's beams mean something else from now on, so earlier ones are not compared with them."""
        self._fusion.key = self._anchor = None
        self._reckoning.forget_intervals()

    def _observe_interval(self, interval: KeyInterval, first: Scan, lidar: LidarState) -> None:
        (start, end, name, wheels, match, close, sweep), reckoning = interval, self._reckoning
        if wheels is None:
            return
        if match is None or name != first.lidar or not (match.fused or match.fit >= GOOD_FIT):
            reckoning.check_gyro(wheels, None, end)
            reckoning.observe(start, end, None)
            return
        covariance = combined(OPEN, match.information) + KEY_ERROR
        reckoning.check_gyro(wheels, match.own[2] if covariance[2, 2] < KNOWN_TURN**2 else None, end)
        if not close or match.fit < FAIR_FIT:
            return
        if not (self.findings.wheels_failed or self.by_map):
            # A match fixes the middle of each sweep, however badly the two were de-skewed.
            before, after = ((x / 2, y / 2, yaw / 2) for x, y, yaw in (sweep, self._fusion.sweep))
            step, half = between_one(before, compose_one(match.own, after)), lidar.span(first)[0] / 2
            reckoning.observe(start + half, end + half, step, covariance)
            self._anchor = None
        self._mount.observe(match.own, wheels.by_wheels)
        self._correct_mount(wheels, lidar)

    def _correct_mount(self, wheels: Reckoning, lidar: LidarState) -> None:
        """A gross fault stays a doubt where the wheels may as well be to blame."""
        reckoning = self._reckoning
        if self._mount.mirrored:
            lidar.mirrored, lidar.sweep = not lidar.mirrored, SweepTime()
            self.findings.mirrored(
                lidar.mirrored, wheels.gyro_turn * wheels.wheel_turn > 0 and not reckoning.gyro_aside
            )
            reckoning.turn_mount(0.0)
        elif angle := self._mount.turned:
            reckoning.turn_mount(angle)
            self.findings.turned(is_backward(reckoning.calibration.errors[MOUNT_YAW]))
        else:
            return
        self._mount, self._fusion.wheels_aside, self.corrected = MountCheck(), False, True
        self.forget_scans()
