"""Spatial poses: x, y, z and a unit quaternion, in plain floats.

Each function runs in Python and in a kernel alike, takes tuples or arrays, and returns tuples. A twist is
a translation and then a rotation vector.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats
from wayfix.compiled import inlined
from wayfix.errors import InputError
from wayfix.geometry import rotations
from wayfix.geometry.planar import Pose

SpatialPose = tuple[float, float, float, float, float, float, float]
Twist = tuple[float, float, float, float, float, float]
MAX_DISTANCE = 1e8
"""Metres. No frame on Earth is farther from another, so a larger translation is a fault."""
ORTHONORMAL = 1e-2
"""How far R'R may be from I in a caller's matrix. It lets in one typed with three digits."""


@inlined
def rotation_of(pose: Any) -> rotations.Quaternion:
    """The pose's quaternion."""
    return pose[3], pose[4], pose[5], pose[6]


@inlined
def transform(pose: Any, point: Any) -> rotations.Vector:
    """Carry a point from the frame of `pose` into the frame that `pose` is given in."""
    x, y, z = rotations.rotate(rotation_of(pose), point)
    return pose[0] + x, pose[1] + y, pose[2] + z


@inlined
def compose(pose: Any, step: Any) -> SpatialPose:
    """Where `step`, given in the frame of `pose`, leads."""
    return transform(pose, step) + rotations.multiply(rotation_of(pose), rotation_of(step))


@inlined
def invert(pose: Any) -> SpatialPose:
    """The step that undoes `pose`."""
    back = rotations.invert(rotation_of(pose))
    return rotations.rotate(back, (-pose[0], -pose[1], -pose[2])) + back


@inlined
def between(start: Any, end: Any) -> SpatialPose:
    """The step that leads from `start` to `end`: `compose(start, between(start, end))` is `end`."""
    back, offset = (
        rotations.invert(rotation_of(start)),
        (end[0] - start[0], end[1] - start[1], end[2] - start[2]),
    )
    return rotations.rotate(back, offset) + rotations.multiply(back, rotation_of(end))


@inlined
def exp(twist: Any) -> SpatialPose:
    """Where a body gets by holding this twist, in its own frame, for one second."""
    turn = twist[3], twist[4], twist[5]
    return rotations.times(rotations.left_jacobian(turn), twist) + rotations.exp(turn)


@inlined
def log(pose: Any) -> Twist:
    """The twist with `exp(twist) = pose` that turns least."""
    turn = rotations.log(rotation_of(pose))
    return rotations.times(rotations.inverse_left_jacobian(turn), pose) + turn


@inlined
def to_matrix(pose: Any) -> Array:
    """The 4 x 4 matrix."""
    matrix, R = np.zeros((4, 4)), rotations.to_matrix(rotation_of(pose))
    for i in range(3):
        (matrix[i, 0], matrix[i, 1], matrix[i, 2]), matrix[i, 3] = R[i], pose[i]
    matrix[3, 3] = 1.0
    return matrix


@inlined
def from_matrix(matrix: Any) -> SpatialPose:
    """The pose of a 4 x 4 matrix, unchecked."""
    x, y, z, w = rotations.from_matrix(matrix)
    return matrix[0][3], matrix[1][3], matrix[2][3], x, y, z, w


def as_transform(value: ArrayLike, name: str) -> "Transform":
    """Check that a caller's `value` is a 4 x 4 pose, a planar (x, y, yaw), or x, y, z and a quaternion."""
    array, pose = floats(value, name), None
    if array.shape == (3,) and np.isfinite(array).all():
        pose = Transform.from_planar(array.tolist())
    elif array.shape == (7,):
        pose = Transform(*array.tolist()).normalized()
    elif array.shape == (4, 4) and np.isfinite(array).all():
        R = array[:3, :3]
        if (
            max(abs(R.T @ R - np.eye(3)).max(), abs(array[3] - (0, 0, 0, 1)).max())
            < ORTHONORMAL
            < np.linalg.det(R)
        ):
            pose = Transform(*from_matrix(array.tolist())).normalized()
    if pose is None:
        raise InputError(
            f"{name} must be a 4 x 4 pose with a rotation in its corner and a last row of 0, 0, 0, 1,"
            f" or (x, y, yaw), or (x, y, z, qx, qy, qz, qw), not {value!r:.120}"
        )
    return pose


def to_spatial(pose: Any) -> "Transform":
    """A `Transform` as it is, and a planar pose as a level one."""
    return pose if isinstance(pose, Transform) else Transform.from_planar(pose)


def planar(pose: Any) -> Pose:
    """A planar pose as it is, and a `Transform` from above."""
    return pose.planar() if isinstance(pose, Transform) else pose


class Transform(NamedTuple):
    """The pose of a child frame in its parent. `a @ b` is the pose of b's child in a's parent."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    qx: float = 0.0
    qy: float = 0.0
    qz: float = 0.0
    qw: float = 1.0

    @classmethod
    def from_planar(cls, pose: Pose) -> "Transform":
        """The level transform with this x, y and yaw."""
        return cls(
            float(pose[0]), float(pose[1]), 0.0, 0.0, 0.0, math.sin(pose[2] / 2), math.cos(pose[2] / 2)
        )

    def __matmul__(self, other: "Transform") -> "Transform":
        return Transform(*compose(self, other))

    def inverse(self) -> "Transform":
        """The pose of the parent in the child."""
        return Transform(*invert(self))

    def normalized(self) -> "Transform | None":
        """The same with a unit quaternion, or None if these numbers are no pose."""
        x, y, z, a, b, c, w = self
        norm = math.hypot(a, b, c, w)
        if not (1e-6 < norm < math.inf and math.hypot(x, y, z) < MAX_DISTANCE):
            return None
        return Transform(x, y, z, a / norm, b / norm, c / norm, w / norm)

    def interpolate(self, other: "Transform", share: float) -> "Transform":
        """The pose this share of the way to `other`: along a line, turning steadily the shorter way."""
        x, y, z, a, b, c, w = self
        to_x, to_y, to_z, i, j, k, r = other
        cos = a * i + b * j + c * k + w * r
        angle = math.acos(min(abs(cos), 1.0))
        keep, take = 1 - share, share
        if angle > 1e-6:
            keep, take = math.sin(keep * angle) / math.sin(angle), math.sin(take * angle) / math.sin(angle)
        take = -take if cos < 0 else take
        place = x + share * (to_x - x), y + share * (to_y - y), z + share * (to_z - z)
        return Transform(
            *place, keep * a + take * i, keep * b + take * j, keep * c + take * k, keep * w + take * r
        )

    def planar(self) -> Pose:
        """The pose seen from above: x, y and the heading of the child's x axis."""
        x, y, _, a, b, c, w = self
        return x, y, math.atan2(2 * (w * c + a * b), w * w + a * a - b * b - c * c)

    def cos_tilt(self) -> float:
        """The cosine of the angle between the two z axes: 1 if upright, -1 if upside down."""
        return 1 - 2 * (self.qx * self.qx + self.qy * self.qy)
