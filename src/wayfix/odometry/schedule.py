"""Which of a fast lidar's scans are matched.

A scan that will be fitted to a map anyway needs no match to the key scan for its pose, and ten matches a
second are enough to check the wheels. So while the pose is trusted and the wheels agree with the lidar, the
scans in between are only compared with the last, range by range.
"""

import math

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Scan
from wayfix.odometry.motion import ScanMotion
from wayfix.poses.algebra import evidence_between, new_evidence

PERIOD, STRIDE = 0.11, 0.1
"""Seconds between matches, at most; and metres or radians that the wheels alone may carry the pose."""
FAST = PERIOD / 3
"""Seconds between scans. With a slower lidar, too few could be skipped to be worth it."""
AGREEMENT = 0.025
"""Metres or radians by which the wheels may differ from the lidar at a match: as worn ones do."""
ABRUPT, ROUGHNESS = 0.5, 0.005
"""A step that differs from the steady one by this share, and these metres or radians, may be a fault."""
SAME_RANGE, CHANGED = 0.15, 0.25
"""Metres, and the share of the returns that must change by more, for a scan to be matched at once."""


class MatchSchedule:
    """`trusted` says that the pose on a map is. Else every scan is matched."""

    def __init__(self) -> None:
        self.trusted = self._agreed = False
        self._last: Scan | None = None
        self._matched_at, self._moved, self.skipped = -math.inf, 0.0, 0

    def skips(self, scan: Scan, start: float, end: float, step: Pose, steady: Pose) -> bool:
        """Whether the wheels' `step` to this scan needs no match, given a `steady` velocity's.

        `skipped` counts such scans in a row.
        """
        last, self._last, self._moved = self._last, scan, self._moved + new_evidence(step)
        if not (self._agreed and self.trusted and last and 0 < end - start < FAST and self._moved < STRIDE):
            return False
        if evidence_between(step, steady) > ABRUPT * new_evidence(steady) + ROUGHNESS:
            return False
        next_in_time = end + (end - start) < self._matched_at + PERIOD
        alike = scan.lidar == last.lidar and len(scan.ranges) == len(last.ranges)
        if not (next_in_time and alike and abs(step[2]) < abs(scan.angle_increment) * len(scan.ranges)):
            return False
        shift = round(step[2] / scan.angle_increment)
        if not _changed(last.ranges, scan.ranges, shift, float(scan.range_max)) < CHANGED:
            return False
        self.skipped += 1
        return True

    def observe(self, motion: ScanMotion, time: float) -> None:
        """Take in the motion to a scan that was not skipped. One with no sweep is not fitted to the map."""
        self._matched_at, self._moved, self.skipped, self._agreed = time, 0.0, 0, False
        own, wheels, is_swept = motion.sources.lidar, motion.reckoned, motion.sweep_deviations is not None
        if own and wheels and motion.by_wheels and motion.continuity == "confirmed":
            self._agreed = is_swept and evidence_between(own, wheels.mean) < AGREEMENT


@kernel
def _changed(before: Array, after: Array, shift: int, range_max: float) -> float:
    """Of the beams that returned in either scan, the share whose range differs. NaN if there are none.

    The lidar has turned by `shift` beams.
    """
    returned = changed = 0
    for beam in range(max(-shift, 0), len(after) - max(shift, 0)):
        old, new = before[beam + shift], after[beam]
        counts = ((old > 0) & (old < range_max)) | ((new > 0) & (new < range_max))
        returned += counts
        changed += counts & (not abs(new - old) < SAME_RANGE)
    return changed / returned
