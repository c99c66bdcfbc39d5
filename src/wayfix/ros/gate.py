"""When the map-to-odom correction may be sent. Nav2 halts the robot when it stops coming."""

import math

from wayfix.geometry.planar import Pose, between, compose, invert
from wayfix.poses.estimate import Estimate

SCANS_TO_RESUME = 3
SAME_PLACE = (0.5, math.radians(20))
"""Metres and radians within which two poses are the same place: less than an aisle, more than any noise."""


class Gate:
    """Passes a correction while tracking, holds the last one while unsure, and stops when that runs out.

    `correction` is the odometry frame's pose in the map, or None while stopped. `confirmed` says that it
    comes from the latest scan.
    """

    def __init__(self, hold_time: float, hold_distance: float) -> None:
        self.hold_time, self.hold_distance = hold_time, hold_distance
        self.stop()

    def stop(self) -> None:
        """Send nothing until several scans agree."""
        self.correction: Pose | None = None
        self.confirmed = self._on_trust = False
        self._candidate: Pose | None = None
        self._agreeing = 0

    def trust(self, pose: Pose, odometry: Pose, time: float) -> None:
        """Take the user's word for the pose, until scans refute it."""
        self.stop()
        self._on_trust = True
        self._anchor(compose(pose, invert(odometry)), odometry, time)

    def update(self, estimate: Estimate, odometry: Pose, time: float, blind: bool = False) -> None:
        """Judge one scan's estimate. A `blind` scan, in which no beam met anything, says nothing."""
        if estimate.status == "tracking" and not blind:
            self._take(estimate, odometry, time)
        elif self.correction is None or (estimate.status == "lost" and not blind):
            self.stop()
        elif self._on_trust and not blind and _agree(self.correction, estimate, odometry):
            self._anchor(self.correction, odometry, time)
        else:
            self._hold(odometry, time, timed=not (self._on_trust and blind))

    def _take(self, estimate: Estimate, odometry: Pose, time: float) -> None:
        self._agreeing = self._agreeing + 1 if _agree(self._candidate, estimate, odometry) else 1
        self._candidate = compose(estimate.pose, invert(odometry))
        carries_on = _agree(self.correction, estimate, odometry)
        self.confirmed, self._on_trust = carries_on or self._agreeing >= SCANS_TO_RESUME, False
        self._anchor(self._candidate if self.confirmed else None, odometry, time)

    def _anchor(self, correction: Pose | None, odometry: Pose, time: float) -> None:
        self.correction, self._since, self._odometry, self._driven = correction, time, odometry, 0.0

    def _hold(self, odometry: Pose, time: float, timed: bool) -> None:
        self._driven += math.dist(odometry[:2], self._odometry[:2])
        self._odometry, self.confirmed, self._agreeing = odometry, False, 0
        if not timed:
            self._since = time
        if self._driven > self.hold_distance or abs(time - self._since) > self.hold_time:
            self.stop()


def _agree(correction: Pose | None, estimate: Estimate, odometry: Pose) -> bool:
    """Whether a correction puts the robot where the estimate does."""
    if correction is None:
        return False
    x, y, yaw = between(compose(correction, odometry), estimate.pose)
    return math.hypot(x, y) < SAME_PLACE[0] and abs(yaw) < SAME_PLACE[1]
