"""Joint speeds for a robot, kept within its limits of position, speed and acceleration."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from wayfix.arrays import Array
from wayfix.servo.robot import Reading, Robot, RobotError
from wayfix.servo.station import Station

SLACK = 0.05
"""Radians by which a joint may read outside its range, since a motor holds it no better."""
JOINT_GAIN = 10.0
"""A joint's speed for each radian of error, per second: low enough for motors that lag."""
AT_READY, READY_SPEED = 0.05, 0.6
"""The arm goes to within so many radians of its ready posture, at so many rad/s."""
PEAK_SPEED, PEAK_ACCELERATION = 1.875, 5.774
"""Of a minimum-jerk move of length one, in time one."""


class AbortError(Exception):
    """The arm cannot go on. The message says why."""


class Drive:
    """All commands to a robot go through one. `trained` (2 x n) is a controller's range, if it has one.

    As a context, it leaves the arm stopped, and after an AbortError it brakes first.
    """

    def __init__(self, robot: Robot, station: Station, trained: Array | None = None) -> None:
        self._robot, self._station, self._trained = robot, station, trained
        self.speeds = np.minimum(robot.speeds, station.speeds)
        self.accelerations = station.accelerations
        self._last, self._closed = np.zeros(len(self.speeds)), False

    def __enter__(self) -> "Drive":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        try:
            if isinstance(error, AbortError):
                with suppress(RobotError):
                    self._brake()
        finally:
            self._robot.stop()

    def read(self) -> Reading:
        """The robot's next reading, if it is fit to act on."""
        reading = self._robot.read()
        if not np.isfinite([reading.time, *reading.q, *(() if reading.hand is None else reading.hand)]).all():
            raise AbortError("the robot gave a reading that is not a finite number")
        limits = self._robot.limits if self._trained is None else self._trained
        for name, angle, lower, upper in zip(self._station.arm.names, reading.q, *limits):
            if not lower - SLACK <= angle <= upper + SLACK:
                whose = "its" if self._trained is None else "the trained"
                raise AbortError(
                    f"{name} is at {angle:.2f}, outside {whose} range of {lower:.2f} to {upper:.2f}"
                )
        q = np.array(reading.q, np.float64)  # a driver may reuse its array
        return Reading(reading.time, q, reading.hand, reading.grip)

    def command(self, q: Array, wanted: Array, closed: bool = False) -> Array:
        """Send the speeds nearest to `wanted`. Scaling them, or their change, keeps its direction."""
        if not np.isfinite(wanted).all():
            raise AbortError("the controller's step is not a finite number")
        period, last = self._robot.period, self._last
        change = wanted / max(1.0, np.max(np.abs(wanted) / self.speeds)) - last
        most = self.accelerations * period
        speeds = last + change / max(1.0, np.max(np.abs(change) / most))
        # Toward a limit, no faster than half of the acceleration can stop.
        distances = np.maximum([q - self._robot.limits[0], self._robot.limits[1] - q], 0)
        down, up = np.minimum(np.sqrt(self.accelerations * distances), distances / period)
        speeds = np.minimum(np.maximum(speeds, -down), up)
        self._last, self._closed = np.minimum(np.maximum(speeds, last - most), last + most), closed
        self._robot.move(self._last, closed)
        return self._last

    def _brake(self) -> None:
        """Slow to a halt, with no need of the encoders."""
        most = self.accelerations * self._robot.period
        for _ in range(math.ceil(np.max(np.abs(self._last) / most))):
            self._last = self._last * max(0.0, 1 - 1 / np.max(np.abs(self._last) / most, initial=1.0))
            self._robot.move(self._last, self._closed)
            self._robot.read()

    def duration(self, start: Array, end: Array, speeds: Array | float) -> float:
        """Of a `move` within these peak speeds, and half of the acceleration."""
        distance = np.abs(end - start)
        return max(
            np.max(PEAK_SPEED * distance / np.minimum(speeds, self.speeds)),
            np.sqrt(np.max(2 * PEAK_ACCELERATION * distance / self.accelerations)),
        )

    def move(self, start: Array, end: Array, speeds: Array | float) -> Iterator[Reading]:
        """Go straight from one posture to another, from rest to rest, and yield each reading on the way."""
        period = self._robot.period
        steps = math.ceil(self.duration(start, end, speeds) / period)
        shares = _minimum_jerk(np.arange(steps + 1) / max(steps, 1))
        for share, gain in zip(shares, np.diff(shares)):
            reading = self.read()
            error = start + share * (end - start) - reading.q
            self.command(reading.q, gain * (end - start) / period + JOINT_GAIN * error)
            yield reading

    def go_to_ready(self) -> Reading:
        """Move slowly to the ready posture, which must not mean passing through the table."""
        station, reading = self._station, self.read()
        if np.abs(station.ready - reading.q).max() >= AT_READY:
            heights = [station.tool.at(q).position[2] for q in np.linspace(reading.q, station.ready, 20)]
            if min(heights) < station.table:
                verb = "is" if heights[0] < station.table else "would pass"
                raise AbortError(f"the hand {verb} lower than the table: raise the arm above it first")
            *_, reading = self.move(reading.q, station.ready, PEAK_SPEED * READY_SPEED)
            if np.abs(station.ready - reading.q).max() >= 2 * AT_READY:
                raise AbortError("the arm could not get to its ready posture")
        self.command(reading.q, np.zeros_like(reading.q))
        return reading


def _minimum_jerk(share: Array) -> Array:
    """The smoothest curve from rest at 0 to rest at 1, at these shares of its time."""
    return share**3 * (10 - 15 * share + 6 * share**2)
