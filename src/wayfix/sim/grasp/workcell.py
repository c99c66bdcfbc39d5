"""A simulated robot as it believes itself to be, and the errors by which it differs from that."""

import math
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from wayfix.arm import Arm, nao
from wayfix.arrays import Array
from wayfix.servo.station import NAO_HEAD, Station, nao_station
from wayfix.servo.workspace import SETBACK
from wayfix.sim.grasp.passes import NAO_LANE, Lane
from wayfix.vision import Camera, look_at

EXAMPLE_URDF = Path(__file__).with_name("seven_joints.urdf")
"""A made-up arm, with two fingers of its own."""
CAMERA_DISTANCE, CAMERA_ELEVATION = 0.72, math.radians(50)
"""Of the camera that faces an arm other than NAO's across its table. It sees 0.42 m to either side."""
RUN_UP, LANE_WIDTH = 0.55, 0.05
SMALL_TARGET = 0.028
"""Metres. For smaller ones that camera has twice as many pixels across."""
CAMERA_SHIFT, STAMP_ERROR, JOINT_ERROR = 0.01, 0.02, math.radians(0.5)
"""What goes with a turned camera: its shift, and the most by which stamps and joints' zeros are off."""


@dataclass(frozen=True, eq=False)
class Workcell:
    """An arm at its table, the camera where the robot believes it to be, and where objects pass."""

    station: Station
    camera: Camera
    lane: Lane

    @classmethod
    def around(cls, arm: Arm) -> "Workcell":
        """NAO's if that is the arm. Any other faces a camera, and objects pass before its hand."""
        known, q = nao_workcell().station.arm, arm.middle
        if arm.names == known.names and np.allclose(arm.pose(q), known.pose(q), atol=1e-4):
            return nao_workcell()
        station = Station.from_arm(arm)
        x, y, _ = station.tool.at(station.ready).position
        facing = math.pi / 2 * round(math.atan2(y, x) / (math.pi / 2))
        ahead, middle = Lane(facing=-facing).to_base(x, y)
        ahead += SETBACK
        width = (ahead - LANE_WIDTH / 2, ahead + LANE_WIDTH / 2)
        lane = Lane(width, middle, (RUN_UP, RUN_UP), station.target_size, facing)
        out, up = CAMERA_DISTANCE * math.cos(CAMERA_ELEVATION), CAMERA_DISTANCE * math.sin(CAMERA_ELEVATION)
        pose = look_at(
            [*lane.to_base(ahead + out, middle), station.table + up],
            [*lane.to_base(ahead, middle), station.table],
        )
        size = (640, 480) if station.target_size < SMALL_TARGET else nao.IMAGE_SIZE
        return cls(station, Camera.from_fov(size, *nao.FIELD_OF_VIEW).at(pose), lane)

    @property
    def is_nao(self) -> bool:
        return self.station.joints is nao.RIGHT_ARM


@cache
def nao_workcell() -> Workcell:
    camera = Camera.from_fov(nao.IMAGE_SIZE, *nao.FIELD_OF_VIEW).at(nao.camera_pose(*NAO_HEAD))
    return Workcell(nao_station(), camera, NAO_LANE)


@dataclass(frozen=True, eq=False)
class ModelErrors:
    """None, unless they are given."""

    camera: Array = field(default_factory=lambda: np.eye(4))
    """The true optical frame, in the believed one."""
    delay: float = 0.0
    """How long before its stamp a frame is exposed."""
    offsets: Array | float = 0.0
    """Where each joint is when its encoder reads zero."""
    link_scale: float = 1.0

    @classmethod
    def random(
        cls, angle: float, joints: int, rng: np.random.Generator, link_scale: float = 1.0
    ) -> "ModelErrors":
        """A camera turned by `angle` about a random axis and, unless that is zero, the other errors."""
        if not angle:
            return cls(link_scale=link_scale)
        camera, (axis, direction) = np.eye(4), (v / np.linalg.norm(v) for v in rng.normal(size=(2, 3)))
        camera[:3, :3] = Rotation.from_rotvec(angle * axis).as_matrix()
        camera[:3, 3] = CAMERA_SHIFT * direction
        return cls(
            camera, STAMP_ERROR * rng.uniform(-1, 1), JOINT_ERROR * rng.uniform(-1, 1, joints), link_scale
        )
