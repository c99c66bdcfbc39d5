"""The base's height, pitch and roll over time: from the odometry if that tilts, and else from the IMU."""

import math
import warnings
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from wayfix.errors import InputError
from wayfix.geometry import rotations
from wayfix.odometry.history import ROWS, ReadingHistory
from wayfix.odometry.measurements import OdometryReading, Reading
from wayfix.poses.algebra import row_of

LEVEL = 1e-6
"""Radians. Odometry that has never tilted more is planar, and knows nothing of slopes."""
IMU_PERIOD = 0.015
"""Seconds over which an IMU's samples are averaged, since a cloud needs its tilt no more often."""
GRAVITY = 9.81
IN_G = 3.0
"""An accelerometer that first reads less than this reports in units of gravity, as Livox's do."""


class Tilt:
    """Readings wait until a cloud needs them."""

    def __init__(self) -> None:
        self.waiting: deque[Reading] = deque(maxlen=ROWS)
        self.by_odometry = False
        self._odometry, self._imu = ReadingHistory(), ReadingHistory()
        self._samples: list[tuple[float, ...]] = []
        self._attitude: Any = None
        self._scale = 1.0

    def at(self, time: float) -> rotations.Vector | None:
        """The height, which is 0 by an IMU, the pitch and the roll, or None if no sensor tells."""
        while self.waiting:
            reading = self.waiting.popleft()
            if isinstance(reading, OdometryReading):
                self._add_pose(reading)
            elif reading.rates and reading.acceleration and not self.by_odometry:
                self._add_sample((reading.time, *reading.rates, *reading.acceleration))
        height, pitch, roll, breaks = (self._odometry if self.by_odometry else self._imu).at(time)
        return None if math.isnan(breaks) else (height, pitch, roll)

    def _add_pose(self, reading: OdometryReading) -> None:
        if reading.spatial is not None:
            *_, height, pitch, roll = row_of(reading.spatial)
            self.by_odometry |= abs(pitch) + abs(roll) > LEVEL
            _append(self._odometry, reading.time, height, pitch, roll)

    def _add_sample(self, sample: tuple[float, ...]) -> None:
        self._samples.append(sample)
        if 0 <= sample[0] - self._imu.latest < IMU_PERIOD:
            return
        time, mean, self._samples = sample[0], np.mean(self._samples, axis=0), []
        if self._attitude is None or time < self._imu.latest - 1:
            from wayfix.inertial import AttitudeFilter  # slow to import

            self._attitude, self._scale = AttitudeFilter(), GRAVITY if math.hypot(*mean[4:]) < IN_G else 1.0
        # The odometry part reports a gyro at fault. Here it only leaves the tilt unknown.
        with suppress(InputError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._attitude.update(time, mean[1:4], self._scale * mean[4:])
            _append(self._imu, time, *row_of((0.0, 0.0, 0.0, *self._attitude.quaternion.tolist()))[3:])


def _append(history: ReadingHistory, time: float, height: float, pitch: float, roll: float) -> None:
    """A clock that was set back begins the history anew. Roll is unwrapped, for an upside-down base."""
    if time < history.latest - 1:
        history.count, history.latest = 0, -math.inf
    if time > history.latest:
        last = history.rows[history.count - 1, 3] if history.count else 0.0
        history.add(time, height, pitch, last + math.remainder(roll - last, math.tau))
