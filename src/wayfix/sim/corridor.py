"""A robot on a line, which drives past three like doors and can tell only how far off the nearest is."""

from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import LinearMotion, Sensor

LENGTH = 24.0
DOORS = np.array([4.0, 8.0, 17.0])
"""Their middles, in metres. The gaps differ, so two doors in a row tell which they were."""
WHEEL_SIGMA, DOOR_SIGMA = 0.4, 0.3
"""Metres of error in one drive, and in one reading."""


def to_nearest_door(x: Array) -> Array:
    """How far ahead the nearest door is."""
    return DOORS[np.abs(np.subtract.outer(x[0], DOORS)).argmin(axis=-1)] - x[0]


MOTION = LinearMotion(F=1, Q=WHEEL_SIGMA**2, B=1)
SENSOR = Sensor(to_nearest_door, DOOR_SIGMA**2, vectorized=True)


@dataclass(frozen=True)
class CorridorStep:
    """A drive, with the distance that the wheels counted, or a reading of the door sensor."""

    action: str
    """Either "move" or "sense"."""
    value: float
    truth: float
    """Where the robot is afterward."""


def simulate(seed: int) -> list[CorridorStep]:
    """The robot starts at the first door, and senses at each."""
    rng, events = np.random.default_rng(seed), []
    for index, door in enumerate(DOORS.tolist()):
        if index:
            counted = door - DOORS[index - 1] + rng.normal(0, WHEEL_SIGMA)
            events.append(CorridorStep("move", float(counted), door))
        events.append(CorridorStep("sense", rng.normal(0, DOOR_SIGMA), door))
    return events
