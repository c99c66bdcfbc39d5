"""From a robot's odometry poses, faults included, to steps and a velocity that can be trusted."""

import math
from typing import cast

from numpy.typing import ArrayLike

from wayfix.arrays import floats
from wayfix.errors import InputError
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.poses.algebra import between_one

MAX_READING = 1e9
"""Metres or radians. UTM coordinates are a hundred times smaller."""
MAX_STEP, MAX_SPEED = 50.0, 30.0
"""Metres between two readings, and metres a second."""
LEAP_FACTOR, LEAP_MARGIN = 3.0, 0.5
"""A step is a leap if it exceeds this many times the recent ones, by this many metres."""
STRIDE_MEMORY = 0.9
"""The share of the longest recent step that is remembered one scan later."""
MAX_SWEEP_TIME = 2.0
"""Seconds. No lidar turns more slowly, so a longer sweep is a driver's mistake."""
_FLOATS = float, float, float


class Odometer:
    """Reads the odometry pose at each scan."""

    def __init__(self) -> None:
        self._last: Pose | None = None
        self._stride = 0.0
        self._restarted = False

    def step(self, pose: Pose, seconds: float = math.inf) -> Pose | None:
        """The step in the `seconds` since the last reading, or None if there was none or the odometry
        jumped.
        """
        last, self._last = self._last, pose
        if last is None:
            return None
        step = IDENTITY if pose == last else between_one(last, pose)
        length = math.hypot(step[0], step[1])
        leap = length > LEAP_FACTOR * self._stride + LEAP_MARGIN
        # A restart lands at zero, or one step from it. A stray zero is followed by a leap back.
        leapt_back = leap and self._restarted
        self._restarted = (
            pose == IDENTITY and (length > 1.5 * self._stride + 0.01 or abs(step[2]) > 0.2)
        ) or (leap and math.hypot(pose[0], pose[1]) < length / 2)
        if self._restarted or leapt_back or length > min(MAX_STEP, LEAP_MARGIN + MAX_SPEED * seconds):
            return None
        self._stride = max(length, STRIDE_MEMORY * self._stride)
        return step


def as_reading(odometry: ArrayLike | None) -> Pose | None:
    """A caller's odometry pose, or None if it is absent, NaN or absurd."""
    if odometry is None:
        return None
    if not (isinstance(odometry, tuple) and tuple(map(type, odometry)) == _FLOATS):  # as every log's is
        values = floats(odometry, "odometry")
        if values.size != 3:
            raise InputError(f"odometry must be (x, y, yaw) or None, not an array of shape {values.shape}")
        odometry = values.ravel().tolist()
    x, y, yaw = cast(Pose, odometry)
    return (x, y, yaw) if abs(x) + abs(y) + abs(yaw) < MAX_READING else None
