"""What is known of each lidar by itself: its body returns, its sweep, and whether its driver has hung."""

import math
from collections import deque

from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Scan
from wayfix.odometry.body import Body
from wayfix.odometry.sweep import SweepTime, span_of
from wayfix.poses.algebra import evidence_between

BUFFERS = 8
"""Scans back that a hung driver may repeat."""
DUPLICATES = 2
"""Times that a driver which publishes faster than its lidar turns may repeat a scan."""
STALE, FROZEN = 0.02, 0.1
"""Metres or radians of motion after which repeated ranges are of no use, and after which they are a fault."""


class LidarState:
    """`mirrored` says that its angles run the other way than it states."""

    def __init__(self) -> None:
        self.body, self.sweep, self.mirrored, self.time = Body(), SweepTime(), False, -math.inf
        self.repeats = 0
        """Scans in a row whose ranges had come before."""
        self._recent: deque[tuple[bytes, Pose]] = deque(maxlen=BUFFERS)

    def restarted(self) -> "LidarState":
        """With what has been learned, for another run."""
        fresh = LidarState()
        fresh.mirrored, fresh.body, fresh.sweep = self.mirrored, self.body.restarted(), self.sweep.restarted()
        return fresh

    def corrected(self, scan: Scan) -> Scan:
        """Without the robot's body, and the right way round."""
        scan = self.body.without(scan)
        if self.mirrored:
            scan = scan.altered(angle_min=-scan.angle_min, angle_increment=-scan.angle_increment)
        return scan

    def span(self, scan: Scan) -> tuple[float, bool]:
        """Seconds from the stamp to the other end of the sweep, and whether the last range came first."""
        return span_of(scan, self.sweep.seconds)

    def repeated_for(self, scan: Scan, pose: Pose) -> float:
        """How far the robot has moved, in metres and radians, since these very ranges first came."""
        ranges = scan.ranges.tobytes()
        for earlier, its_pose in self._recent:
            if earlier == ranges:
                self.repeats += 1
                return evidence_between(its_pose, pose)
        self._recent.append((ranges, pose))
        self.repeats = 0
        return 0.0
