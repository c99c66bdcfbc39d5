"""Planar poses: x, y and yaw.

The algebra runs in Python and in a kernel alike, and returns tuples. A pose may be a tuple or an
array. In Python its three entries may be arrays too: pass `poses.T` for many poses at once.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats
from wayfix.compiled import jitable
from wayfix.errors import InputError
from wayfix.geometry.angles import wrap

Pose = tuple[float, float, float]
IDENTITY: Pose = (0.0, 0.0, 0.0)


def as_pose(value: ArrayLike, name: str) -> Pose:
    """Check that a caller's `value` is a finite x, y and yaw."""
    pose = floats(value, name).ravel().tolist()
    if len(pose) != 3 or not all(map(math.isfinite, pose)):
        raise InputError(f"{name} must be three finite numbers (x, y, yaw), not {value!r:.80}")
    return pose[0], pose[1], math.remainder(pose[2], math.tau)


def axes(yaw: float) -> Array:
    """The 3 x 3 rotation of an error in x, y and yaw, out of a frame with this yaw."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


@jitable
def transform(pose: Any, x: Any, y: Any) -> tuple[Any, Any]:
    """Carry the point (x, y) from the frame of `pose` into the frame that `pose` is given in."""
    cos, sin = np.cos(pose[2]), np.sin(pose[2])
    return pose[0] + cos * x - sin * y, pose[1] + sin * x + cos * y


@jitable
def compose(pose: Any, step: Any) -> Pose:
    """Where `step`, given in the frame of `pose`, leads."""
    x, y = transform(pose, step[0], step[1])
    return x, y, wrap(pose[2] + step[2])


@jitable
def between(start: Any, end: Any) -> Pose:
    """The step that leads from `start` to `end`: `compose(start, between(start, end))` is `end`."""
    x, y = transform((0.0, 0.0, -start[2]), end[0] - start[0], end[1] - start[1])
    return x, y, wrap(end[2] - start[2])


@jitable
def invert(pose: Any) -> Pose:
    """The step that undoes `pose`."""
    return between(pose, (0.0, 0.0, 0.0))
