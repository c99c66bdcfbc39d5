"""When frames were taken, for footage and a detector's boxes alike: by a frame rate, or from a table."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.formats.spelling import without_unit
from wayfix.formats.tables import Table

USUAL_RATE = 30.0
RATE_GUESSED = f"The frames have no times, so they are taken at {USUAL_RATE:g} a second: see --fps."
SLOWEST = 3.0
"""Seconds between frames. Times that step by more, and name no unit, are more likely milliseconds."""


def check_rate(rate: float | None) -> None:
    """Frames per second, if the user gave any."""
    if rate is not None and not 0 < rate < math.inf:
        raise InputError(f"a frame rate must be a positive number, not {rate}")


def check_time_unit(table: Table, column: int, steps: Array) -> None:
    """Refuse a column of times with no unit, if its `steps` from frame to frame are too long for seconds."""
    heading = table.header[column] if column < len(table.header) else ""
    if len(steps) and np.min(steps) > SLOWEST and without_unit(heading) == heading:
        raise InputError(
            f"{table.path} may not be in seconds: head its times `time (s)`, `time (ms)` or `time (ns)`"
        )
