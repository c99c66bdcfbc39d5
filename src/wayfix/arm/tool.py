"""An arm seen from its tool centre point, the point between its fingers, which come down from above."""

import math
from dataclasses import dataclass

import numpy as np

from wayfix.arm.kinematics import Arm
from wayfix.arm.limits import damped_inverse, null_projector
from wayfix.arrays import Array
from wayfix.geometry.angles import wrap
from wayfix.geometry.rotations import skew

POSITION_DAMPING, ROTATION_DAMPING = 0.005, 0.1
"""In metres and in radians, for a radian of the joints: a direction that yields less counts as singular."""
YAW_WEIGHT = 0.3
"""Of the fingers' yaw against their tilt, for an arm that cannot always give both."""
IK_STEPS, IK_STEP, IK_SETTLED = 40, 0.5, 2e-3
"""Inverse kinematics takes at most so many steps, of at most so many radians, and ends at one this short."""


@dataclass(frozen=True, eq=False)
class ToolState:
    """The tool at one posture, in the base's frame."""

    position: Array
    offset: Array
    """From the hand's origin to `position`."""
    approach: Array
    """The unit vector along which the open fingers face."""
    yaw: float
    """The direction, seen from above, of the line along which the fingers close."""
    jacobian: Array
    """The velocity of `position`, then the angular velocity, for a unit speed of each joint: 6 x n."""

    @property
    def tilt(self) -> float:
        """The angle by which the fingers do not face down."""
        return math.atan2(math.hypot(*self.approach[:2]), -self.approach[2])

    def rotation_error(self, turn: float = 0.0, tilt: float = 0.0) -> Array:
        """The rotation vector that faces the fingers down to within `tilt`, and turns them about z."""
        x, y, _ = self.approach
        scale = max(self.tilt - tilt, 0.0) / max(math.hypot(x, y), 1e-9)
        return np.array([-y * scale, x * scale, turn])

    def inverse(self, yaw_weight: float) -> Array:
        """The n x 6 task-priority inverse of the Jacobian (Siciliano and Slotine, 1991).

        Position comes first. The joints that it leaves free serve the tilt and, with this weight, the yaw.
        """
        linear, weights = self.jacobian[:3], np.array([1.0, 1.0, yaw_weight])
        projector = null_projector(linear, POSITION_DAMPING)
        shift = damped_inverse(linear, projector, POSITION_DAMPING)
        angular = weights[:, None] * self.jacobian[3:] @ projector
        turn = damped_inverse(angular, null_projector(angular, ROTATION_DAMPING), ROTATION_DAMPING) * weights
        return np.concatenate([shift - turn @ self.jacobian[3:] @ shift, turn], axis=1)


@dataclass(frozen=True, eq=False)
class Tool:
    """`point`, `approach` and `closing` are in the hand's frame. The fingers close along `closing`."""

    arm: Arm
    point: Array
    approach: Array
    closing: Array

    def at(self, q: Array) -> ToolState:
        pose, jacobian = self.arm.pose_and_jacobian(q)
        rotation = pose[:3, :3]
        offset, closing = rotation @ self.point, rotation @ self.closing
        jacobian[:3] -= np.array(skew(offset.tolist())) @ jacobian[3:]
        yaw = math.atan2(closing[1], closing[0])
        return ToolState(pose[:3, 3] + offset, offset, rotation @ self.approach, yaw, jacobian)

    def solve(self, position: Array, start: Array, yaw: float | None = None) -> tuple[Array, ToolState]:
        """The posture near `start` that comes nearest to `position`, facing down, and the tool there."""
        q, state = start, self.at(start)
        for _ in range(IK_STEPS):
            turn = 0.0 if yaw is None else wrap(yaw - state.yaw)
            error = np.concatenate([position - state.position, state.rotation_error(turn)])
            step = state.inverse(0.0 if yaw is None else YAW_WEIGHT) @ error
            step *= IK_STEP / max(IK_STEP, np.abs(step).max())
            before, q = q, np.minimum(np.maximum(q + step, self.arm.lower), self.arm.upper)
            state = self.at(q)
            if np.abs(q - before).max() < IK_SETTLED:
                break
        return q, state
