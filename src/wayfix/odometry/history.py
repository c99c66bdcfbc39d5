"""What the wheels and the gyro have reported lately, and so how far each says that the robot moved."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.geometry.angles import TURN
from wayfix.geometry.planar import Pose, between
from wayfix.wheels.odometer import Odometer

ROWS = 32_768
"""Readings kept, of which half go at a time: 16 s at 1 kHz."""
DENSE = 0.3
"""Seconds. Readings that are further apart do not show how the robot moved between them."""
EXTRAPOLATION = 0.55
"""Seconds past the latest reading that its velocity is taken to hold: a long sweep, and a delay."""
BASELINE = 0.1
"""Seconds over which a velocity is taken, so that it stands out from encoder ticks."""
OUT_OF_ORDER = 0.2
"""Seconds by which a reading may be overtaken. One that is older means that the clock was set back."""
X, Y, YAW, SECONDS, GYRO = range(5)
"""The columns of a travel: the wheels' step, the time that it took, and the gyro's turn."""


class ReadingHistory:
    """`rows` of time, three values and a count of breaks, in order of time, of which `count` are filled."""

    def __init__(self) -> None:
        self.rows, self.count, self.breaks = np.empty((ROWS, 5)), 0, 0
        self.latest, self.interval = -math.inf, math.inf
        """The last reading's time, and the seconds from the one before."""

    def add(self, time: float, first: float, second: float, third: float) -> None:
        if self.count == ROWS:
            self.count //= 2
            self.rows[: self.count] = self.rows[self.count :]
        self.rows[self.count] = time, first, second, third, self.breaks
        self.count, self.latest, self.interval = self.count + 1, time, time - self.latest

    def at(self, time: float) -> tuple[float, float, float, float]:
        """The three values and the count of breaks, which is NaN if the readings do not cover `time`."""
        return _interpolate(self.rows, self.count, time)


class SensorHistories:
    """The wheels' and the gyro's histories, on a clock that never runs back: a stamp plus `shift`."""

    def __init__(self) -> None:
        self.wheels, self.gyro, self.shift = ReadingHistory(), ReadingHistory(), 0.0
        self.gyro_changed = -math.inf
        """When the gyro's rate last differed from the one before."""
        self._odometer, self._pose, self._yaw = Odometer(), (math.nan,) * 3, 0.0
        self._rate, self._angle = 0.0, 0.0

    def add_pose(self, stamp: float, pose: Pose) -> bool:
        """Take in the odometry's pose. Returns whether it jumped, so that no step can span this reading."""
        wheels, time = self.wheels, stamp + self.shift
        if time <= wheels.latest:
            overtaken = wheels.interval < DENSE and time > wheels.latest - OUT_OF_ORDER
            if overtaken or (time == wheels.latest and pose == self._pose):
                return False
            self.shift = wheels.latest + 1 - stamp
            time = stamp + self.shift
        jumped = self._odometer.jumped(pose, time - wheels.latest)
        wheels.breaks += jumped
        self._pose, self._yaw = pose, self._yaw + math.remainder(pose[2] - self._yaw, TURN)
        wheels.add(time, pose[0], pose[1], self._yaw)
        return jumped

    def add_rate(self, stamp: float, rate: float) -> None:
        """Take in the gyro's rate about the base's z axis."""
        gyro, time = self.gyro, stamp + self.shift
        if time > gyro.latest:
            if time - gyro.latest < DENSE:
                self._angle += (self._rate + rate) / 2 * (time - gyro.latest)
            else:
                gyro.breaks += 1
            self.gyro_changed = self.gyro_changed if rate == self._rate else time
            self._rate = rate
            gyro.add(time, 0.0, 0.0, self._angle)

    def travel(self, start: float, end: float) -> Array:
        """(3, 5): what was reported between two times, and between those `BASELINE` earlier and later.

        What a sensor does not cover is NaN.
        """
        return _travel(self.wheels.rows, self.wheels.count, self.gyro.rows, self.gyro.count, start, end)


@kernel
def _travel(wheels: Array, wheel_count: int, gyro: Array, gyro_count: int, start: float, end: float) -> Array:
    out = np.empty((3, 5))
    for row in range(3):
        shift = BASELINE * (0, -1, 1)[row]
        out[row, X], out[row, Y], out[row, YAW] = _step(wheels, wheel_count, start + shift, end + shift)
        out[row, SECONDS], out[row, GYRO] = (
            end - start,
            _step(gyro, gyro_count, start + shift, end + shift)[2],
        )
    return out


@kernel
def _step(rows: Array, count: int, start: float, end: float) -> Pose:
    first, last = _interpolate(rows, count, start), _interpolate(rows, count, end)
    if first[3] != last[3]:
        return math.nan, math.nan, math.nan
    x, y, _ = between(first, last)
    return x, y, last[2] - first[2]


@kernel
def _interpolate(rows: Array, count: int, time: float) -> tuple[float, float, float, float]:
    before, after = 0, count - 1
    if count == 0 or not rows[0, 0] - DENSE <= time <= rows[after, 0] + EXTRAPOLATION:
        return math.nan, math.nan, math.nan, math.nan
    target = rows[after, 0] - 0.8 * BASELINE if time > rows[after, 0] else time
    while after - before > 1:
        middle = (before + after) // 2
        before, after = (middle, after) if rows[middle, 0] <= target else (before, middle)
    after = count - 1 if time > rows[count - 1, 0] else after
    share = max((time - rows[before, 0]) / max(rows[after, 0] - rows[before, 0], 1e-9), 0.0)
    unseen = min(time - rows[before, 0], rows[after, 0] - time) > DENSE
    a, b = rows[before], rows[after]
    breaks = math.nan if unseen else a[4] + share * (b[4] - a[4])
    return a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2]), a[3] + share * (b[3] - a[3]), breaks
