"""A robot's sensor messages as measurements in the frame of its base, for bags and the live node alike."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from wayfix.clouds.cloud import Cloud
from wayfix.errors import InputError
from wayfix.filters.contracts import offers
from wayfix.formats.cloud_messages import cloud_of
from wayfix.formats.messages import PLANAR_BLOCK, frame_of, stamp_of, sweep_time_of, transform_of
from wayfix.geometry import rotations
from wayfix.geometry.planar import IDENTITY, Pose, between, compose
from wayfix.geometry.spatial import MAX_DISTANCE, Transform, rotation_of
from wayfix.geometry.transforms import TransformTree
from wayfix.lidar.scan import Scan
from wayfix.odometry.measurements import ImuReading, OdometryReading, PoseFix

ODOMETRY_SLACK = 0.05
"""Seconds for which the nearest odometry still stands for a scan's: 5 cm at walking pace."""
MAX_SPEED = 30.0
"""Metres or radians a second. Faster odometry was reset."""
LEVEL = math.cos(math.radians(30))
"""The least `cos_tilt` of a lidar that sees walls and not the floor."""
FIX_VARIANCES = (0.25, 0.25, math.radians(15) ** 2)
"""Of x, y and yaw, for a fix that states none: those of a pose that is set in RViz."""


class _PoseWithCovariance(Protocol):
    pose: Any
    covariance: Any


@dataclass
class Rig:
    """A robot's frames and its transform tree."""

    base: str
    odom: str | None
    tree: TransformTree = field(default_factory=TransformTree)

    def known_until(self) -> float:
        """The time that the odometry has reached."""
        return math.inf if self.odom is None else self.tree.known_until(self.odom, self.base)

    def reading(self, time: float, slack: float = ODOMETRY_SLACK) -> OdometryReading | None:
        """The base's pose in the odometry frame, if it is known at that time."""
        pose = None if self.odom is None else self.tree.lookup(self.odom, self.base, time, slack)
        return OdometryReading(time, pose.planar(), pose) if pose else None

    def odometry(self, time: float, slack: float = ODOMETRY_SLACK) -> Pose | None:
        """The same, as x, y and yaw."""
        reading = self.reading(time, slack)
        return reading.pose if reading else None

    def mount(self, frame: str, time: float) -> Transform:
        """Where a sensor is on the base."""
        if (mount := self.tree.lookup(self.base, frame, time)) is None:
            raise InputError(f"no transform joins the sensor's frame {frame!r} to {self.base!r}")
        return mount

    def scan(self, message: Any) -> Scan:
        """A LaserScan, as the base sees it from above."""
        time, lidar = stamp_of(message), frame_of(message)
        mount = self.mount(lidar, time)
        if abs(cos_tilt := mount.cos_tilt()) < LEVEL:
            raise InputError(f"the lidar {lidar!r} is tilted too far to see the walls")
        side = math.copysign(1, cos_tilt)
        return Scan(
            message.ranges,
            angle_min=side * message.angle_min,
            angle_increment=side * message.angle_increment,
            range_min=message.range_min,
            range_max=message.range_max,
            time=time,
            time_increment=message.time_increment if sweep_time_of(message) else 0.0,
            mount=IDENTITY if lidar == self.base else mount.planar(),
            lidar=lidar,
        )

    def cloud(self, message: Any) -> Cloud:
        """A PointCloud2, or what `decode_livox` gives, with its mount."""
        return cloud_of(message, self.mount(frame_of(message), stamp_of(message)))

    def with_odometry(self, scan: Scan) -> tuple[Scan, Pose | None]:
        """The scan with its `sweep`, unless the odometry jumps meanwhile, and the odometry at its stamp."""
        first = self.odometry(scan.time)
        if first and scan.duration and (last := self.odometry(scan.time + scan.duration, slack=1e-3)):
            sweep = between(first, last)
            if math.hypot(*sweep) < MAX_SPEED * abs(scan.duration):
                return replace(scan, sweep=sweep), first
        return scan, first

    def read(self, message: Any) -> tuple[Scan, Pose | None]:
        """A LaserScan with its odometry."""
        return self.with_odometry(self.scan(message))

    def imu(self, message: Any) -> ImuReading | None:
        """An Imu along the base's axes, or None if it holds nothing or no transform gives its mount."""
        time = stamp_of(message)
        if (mount := self.tree.lookup(self.base, frame_of(message), time)) is None:
            return None
        rates = _turned(mount, message.angular_velocity, message.angular_velocity_covariance)
        acceleration = _turned(mount, message.linear_acceleration, message.linear_acceleration_covariance)
        return ImuReading(time, rates, acceleration) if rates or acceleration else None

    def fix(self, message: Any) -> PoseFix:
        """A message of one of the `FIX_TYPES`, in the map frame, as a fix of the base.

        A quaternion of zeros, or a yaw whose variance is a half turn or more or alone is 0, means no yaw.
        """
        time, covariance = stamp_of(message), np.zeros((3, 3))
        if self.tree.chain(self.base, frame_of(message)):
            raise InputError(f"their frame {frame_of(message)!r} moves with the robot, and is not the map's")
        given: Any = getattr(message, "pose", None)
        if offers(given, _PoseWithCovariance):
            given, covariance = given.pose, np.reshape(given.covariance, (6, 6))[PLANAR_BLOCK]
        place = given.position if given else message.point
        if not (math.hypot(place.x, place.y) < MAX_DISTANCE and np.isfinite(covariance).all()):
            raise InputError("they are not valid numbers")
        if not (covariance.diagonal()[:2] > 0).all():
            covariance = np.diag(FIX_VARIANCES)
        child = getattr(message, "child_frame_id", "").lstrip("/") or self.base
        base = (self.tree.lookup(child, self.base, time) or Transform()).planar()
        pose = transform_of(place, given.orientation) if given else None
        has_yaw = pose is not None and 0 < covariance[2, 2] < math.pi**2
        # The base may lie anywhere on a circle about the sensor, or as far along it as the yaw is unsure.
        arc = min(covariance[2, 2], 1) if has_yaw else 1
        covariance[:2, :2] += np.eye(2) * math.hypot(*base[:2]) ** 2 * arc
        if pose and has_yaw:
            return PoseFix(time, compose(pose.planar(), base), covariance)
        covariance[2], covariance[:, 2], covariance[2, 2] = 0, 0, math.pi**2
        return PoseFix(time, (place.x, place.y, math.nan), covariance)


def _turned(mount: Transform, vector: Any, covariance: Any) -> rotations.Vector | None:
    """A driver marks what it does not measure with a covariance of -1."""
    values = vector.x, vector.y, vector.z
    if covariance[0] == -1 or not math.isfinite(sum(values)):
        return None
    return rotations.rotate(rotation_of(mount), values)
