"""When map-to-odom is sent, and with which stamps. Nav2 halts the robot when it stops coming."""

import math
from collections import deque

from wayfix.geometry.planar import Pose, between, compose
from wayfix.poses.estimate import Estimate
from wayfix.poses.integrity import deviations

JUMP = (0.25, math.radians(10))
"""Metres and radians of change in the base's pose, between two scans, that no tracking correction makes."""
INSTANT = 1e-5
"""Seconds: far less than any sensor's period, and far more than a stamp's rounding."""
MOST_PENDING = 200
"""Stamps that are remembered: a tolerance of 5 s at 40 Hz."""


def is_drivable(estimate: Estimate, max_deviation: float) -> bool:
    """Whether one place is followed, no scan refutes it, and some direction is known to `max_deviation`."""
    return estimate.followed and deviations(estimate.covariance)[0] < max_deviation


class PostDating:
    """Stamps each transform `tolerance` seconds ahead, as AMCL does, so that it is valid until the next.

    A lookup at the present time then gets what was sent that long ago, and a robot would drive on a refuted
    pose for as long. So after a jump, the stamps that still lie ahead are sent again. tf2 interpolates from
    the newest transform at one stamp to the oldest at the next, hence another an instant before each.
    """

    def __init__(self) -> None:
        self._pending: deque[list[float]] = deque(maxlen=MOST_PENDING)
        """For each scan: the earliest stamp sent so far in its place, and its own."""
        self._correction: Pose | None = None

    def stamps(self, time: float, tolerance: float, correction: Pose, odometry: Pose) -> list[float]:
        """The stamps with which to send the `correction` from a scan at `time`."""
        before, self._correction = self._correction or correction, correction
        x, y, yaw = between(compose(before, odometry), compose(correction, odometry))
        stamps = []
        if math.hypot(x, y) > JUMP[0] or abs(yaw) > JUMP[1]:
            stamps.append(time)
            for pair in self._pending:
                if time < pair[1] < time + tolerance:
                    pair[0] -= INSTANT
                    stamps += pair
        self._pending.append([time + tolerance] * 2)
        return [*stamps, time + tolerance]
