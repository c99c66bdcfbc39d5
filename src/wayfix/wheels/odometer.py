"""The faults of a robot's odometry poses: readings that are absurd, and jumps between two of them."""

import math
from typing import Any

from wayfix.arrays import floats
from wayfix.errors import InputError
from wayfix.geometry.planar import IDENTITY, Pose

MAX_READING = 1e9
"""Metres or radians. UTM coordinates are a hundred times smaller."""
MAX_STEP, MAX_SPEED = 50.0, 30.0
"""Metres between two readings, and metres a second."""
LEAP_FACTOR, LEAP_MARGIN = 3.0, 0.5
"""A step is a leap if it exceeds this many times the recent ones, by this many metres."""
STRIDE_MEMORY = 0.9
"""The share of the longest recent step that is remembered one reading later."""


class Odometer:
    """Give it each of the odometry's poses."""

    def __init__(self) -> None:
        self._last: Pose | None = None
        self._stride = 0.0
        self._restarted = False

    def jumped(self, pose: Pose, seconds: float = math.inf) -> bool:
        """Whether the odometry was reset, or leapt, in the `seconds` since the last reading."""
        last, self._last = self._last, pose
        if last is None:
            return False
        length = math.hypot(pose[0] - last[0], pose[1] - last[1])
        leap = length > LEAP_FACTOR * self._stride + LEAP_MARGIN
        # A restart lands at zero, or one step from it. A stray zero is followed by a leap back.
        leapt_back = leap and self._restarted
        self._restarted = (
            pose == IDENTITY
            and (length > 1.5 * self._stride + 0.01 or abs(math.remainder(last[2], math.tau)) > 0.2)
        ) or (leap and math.hypot(pose[0], pose[1]) < length / 2)
        if self._restarted or leapt_back or length > MAX_STEP or length > LEAP_MARGIN + MAX_SPEED * seconds:
            return True
        self._stride = max(length, STRIDE_MEMORY * self._stride)
        return False


def as_reading(odometry: Any) -> Pose | None:
    """A caller's odometry pose, or None if it is absent, NaN or absurd."""
    if odometry is None:
        return None
    is_triple = type(odometry) is tuple and len(odometry) == 3
    if not (is_triple and type(odometry[0]) is type(odometry[1]) is type(odometry[2]) is float):  # as in logs
        values = floats(odometry, "odometry")
        if values.size != 3:
            raise InputError(f"odometry must be (x, y, yaw) or None, not an array of shape {values.shape}")
        odometry = values.ravel().tolist()
    x, y, yaw = odometry
    return (x, y, yaw) if abs(x) + abs(y) + abs(yaw) < MAX_READING else None
