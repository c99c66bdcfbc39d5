"""De-skewing a scan, by the wheels and the gyro or else by the lidar's own velocity."""

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.scan import Beams, Scan
from wayfix.odometry.fusion import Fusion
from wayfix.odometry.lidars import LidarState
from wayfix.odometry.reckoning import DeadReckoning
from wayfix.odometry.scan_matching import KEY_ERROR, points_to_match
from wayfix.poses.algebra import new_evidence

ABRUPT = 0.05
"""Metres or radians. If a sweep differs from the last by more, the wheels may have failed during it."""
BETTER = 0.1
"""The share more of a scan that must then fit with the lidar's own sweep, for that one to be taken."""


class Deskewing:
    """Leaves the step that it used in `fusion.sweep`. Without `checks`, wheels are never doubted."""

    def __init__(self, reckoning: DeadReckoning, fusion: Fusion, checks: bool) -> None:
        self._reckoning, self._fusion, self._checks = reckoning, fusion, checks
        self._deviations: Array | None = None

    def __call__(
        self, scan: Scan, lidar: LidarState, start: float, end: float, by_wheels: bool
    ) -> tuple[Beams, Array | None]:
        """The beams of the scan at `end`, after one at `start`, and the deviations of its sweep."""
        fusion, (span, backward) = self._fusion, lidar.span(scan)
        given = scan.sweep if lidar.sweep.seconds is None and not self._reckoning.calibration.delay else None
        if not span:
            fusion.sweep = IDENTITY
            return (scan if given else scan.altered(sweep=None)).beams(), None
        reckoned = self._reckoning.step(end, end + span) if by_wheels else None
        step = reckoned.step if reckoned else fusion.coast(end, end + span)
        last, fusion.sweep = fusion.sweep, given if given and by_wheels else step.mean
        scan = _lasting(scan, span)
        beams = scan.beams(fusion.sweep, backward)
        if not reckoned or (self._checks and new_evidence(_change(last, fusion.sweep)) > ABRUPT):
            fit, (x, y, yaw) = self._probe(beams, scan.lidar, start, end)
            own = x * span, y * span, self._reckoning.gyro_turn(end, end + span) or yaw * span
            other = scan.beams(own, backward)
            if not reckoned or self._probe(other, scan.lidar, start, end)[0] > fit + BETTER:
                fusion.sweep, beams = own, other
        # Besides its noise, a sweep is off as far as the velocity has just changed: it is taken as steady.
        x, y, yaw = _change(last, fusion.sweep)
        ahead, left, turn = (step.covariance if reckoned else 4 * KEY_ERROR).diagonal().tolist()
        slide = x * x + y * y
        variances = ahead + slide, left + slide, turn + yaw * yaw
        self._deviations = np.sqrt(variances)
        return beams, self._deviations

    def as_last(self, scan: Scan, lidar: LidarState) -> tuple[Beams, Array | None]:
        """The same for a scan that follows so soon that its sweep is taken to be the last one's."""
        span, backward = lidar.span(scan)
        return _lasting(scan, span).beams(self._fusion.sweep, backward), self._deviations

    def _probe(self, beams: Beams, lidar: str, start: float, end: float) -> tuple[float, Pose]:
        return self._fusion.probe(start, end, points_to_match(downsample(beams), beams), lidar)


def _lasting(scan: Scan, span: float) -> Scan:
    return scan.altered(sweep=None, time_increment=span / max(len(scan.ranges) - 1, 1))


def _change(before: Pose, after: Pose) -> Pose:
    return after[0] - before[0], after[1] - before[1], after[2] - before[2]
