"""What the servo is told beforehand: the arm as its URDF has it, the table, and how the hand grasps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wayfix.arm import nao
from wayfix.arm.gripper import Gripper
from wayfix.arm.kinematics import Arm
from wayfix.arm.skeleton import Capsule, Joint
from wayfix.arm.tool import Tool
from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.servo.workspace import find_workspace

FEWEST_JOINTS = 5
"""Three place the fingers, and two face them down."""
TARGET_SIZE = 0.035
"""Metres across the things to grasp, unless the fingers do not open that wide."""
RAMP_TIME = 0.2
"""Seconds in which a joint may reach its top speed. A URDF gives no limit of acceleration."""
USUAL_SPEED = math.pi
"""In rad/s, for a joint whose URDF gives none."""

NAO_TABLE, NAO_TABLES = -0.07, (-0.1, -0.04)
"""The table's height in the torso's frame, in metres: at best 17 cm below the shoulder, and its range."""
NAO_HEAD = (-0.55, 0.32)
"""Yaw and pitch that put the arm's pass over that table across the bottom camera's picture."""
NAO_SPAN = (0.172, 0.243)
"""Metres from the shoulder at which NAO's fingers can come down on a thing from above."""
NAO_CLEARANCE = 0.085
"""Metres ahead of the torso's centre, past which the hand clears the chest."""
NAO_LEFTMOST = 0.03
"""The y at which the shoulder's roll runs out."""


@dataclass(frozen=True, eq=False)
class Station:
    """An arm at a table. Lengths are in the frame of the arm's base unless they are the hand's."""

    arm: Arm
    table: float
    """The z of the table's top."""
    target_size: float
    """The height of the things to grasp."""
    ready: Array
    """A posture above the table that does not hide the targets from the camera."""
    pinch: Array
    """The tool centre point: where a grasped thing's centre is, in the hand's frame."""
    opening: Array
    """The approach vector: the unit vector, in the hand's frame, along which the open fingers face."""
    room: Callable[[Array], float]
    """How far inside the hand's reach a point is, in metres. Negative outside it."""
    joints: Sequence[Joint]
    shapes: Sequence[Capsule]
    """The arm with its fingers, and capsules that cover them, to tell them from the target."""
    closing: Array | None = None
    """The unit vector, in the hand's frame, along which the fingers close. With None they are not turned."""
    close_time: float = 0.16
    """Seconds that the fingers take to close on a target."""
    ramp_time: float = RAMP_TIME

    @classmethod
    def from_arm(cls, arm: Arm, table: float | None = None) -> "Station":
        """Everything from the arm's joints and their limits. `table` is the table's z, if it is fixed."""
        if len(arm.names) < FEWEST_JOINTS:
            raise InputError(
                f"grasping from above takes {FEWEST_JOINTS} joints or more, and from {arm.base!r} to "
                f"{arm.hand!r} there are {len(arm.names)}: is that the hand?"
            )
        gripper = Gripper.on(arm)
        tool, size = gripper.tool, min(TARGET_SIZE, gripper.stroke)
        workspace = find_workspace(tool, size, table)
        return cls(
            arm,
            workspace.table,
            size,
            ready=workspace.ready,
            pinch=tool.point,
            opening=tool.approach,
            room=workspace.margin,
            joints=gripper.joints,
            shapes=gripper.shapes,
            closing=tool.closing,
            close_time=(gripper.stroke - size / 4) / gripper.speed,
        )

    @property
    def target_height(self) -> float:
        """The z of a target's centre."""
        return self.table + self.target_size / 2

    @property
    def speeds(self) -> Array:
        """Each joint's top speed."""
        return np.where(np.isfinite(self.arm.speeds), self.arm.speeds, USUAL_SPEED)

    @property
    def accelerations(self) -> Array:
        """The most by which the servo changes each joint's speed, per second."""
        return self.speeds / self.ramp_time

    @cached_property
    def tool(self) -> Tool:
        return Tool(self.arm, self.pinch, self.opening, np.zeros(3) if self.closing is None else self.closing)


def nao_station(table: float = NAO_TABLE) -> Station:
    """NAO's right arm at a table of this height in the torso's frame, for things 3 to 4 cm across."""
    if not NAO_TABLES[0] <= table <= NAO_TABLES[1]:
        raise InputError(
            f"NAO cannot work at a table at z = {table}: put it from {NAO_TABLES[0]} to {NAO_TABLES[1]} m"
        )
    return Station(
        nao.right_arm(),
        table,
        TARGET_SIZE,
        ready=np.array([-0.2, -0.75, -0.6, 1.2, 0.2]),
        pinch=np.array([0.027, 0.0, -0.017]),
        opening=np.array([0.703, 0.0, -0.711]),
        room=_nao_room,
        joints=nao.RIGHT_ARM,
        shapes=nao.SHAPES,
        closing=np.array([0.711, 0.0, 0.703]),  # from the thumb's tip to the fingers'
    )


def _nao_room(point: Array) -> float:
    distance = math.dist(point, nao.RIGHT_ARM[0].xyz)
    near, far = NAO_SPAN
    return min(distance - near, far - distance, point[0] - NAO_CLEARANCE, NAO_LEFTMOST - point[1])
