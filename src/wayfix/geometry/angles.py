"""Angles, in radians."""

from typing import TypeVar

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import jitable

Angle = TypeVar("Angle", float, Array)
TURN = 2 * np.pi


@jitable
def wrap(angle: Angle) -> Angle:
    """The same direction within [-pi, pi]. Takes a number or an array, in Python or in a kernel."""
    return angle - TURN * np.rint(angle / TURN)
