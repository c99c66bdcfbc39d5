"""ROS messages as the library's types. A message may come from a bag or from rclpy: the fields agree."""

import math
import struct
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.geometry.spatial import Transform
from wayfix.lidar.grid import OccupancyGrid, check_size

SCAN = "sensor_msgs/msg/LaserScan"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
ODOMETRY = "nav_msgs/msg/Odometry"
GRID = "nav_msgs/msg/OccupancyGrid"
IMU = "sensor_msgs/msg/Imu"
POSE = "geometry_msgs/msg/PoseWithCovarianceStamped"
FIX_TYPES = (POSE, ODOMETRY, "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PointStamped")
LITTLE_ENDIAN_CDR = b"\0\1\0\0"
PLANAR_BLOCK = np.ix_([0, 1, 5], [0, 1, 5])
"""Where x, y and yaw are in a 6 x 6 covariance."""

MAX_SWEEP = 0.5
"""Seconds. No lidar turns so slowly: drivers report such a `time_increment` while they start."""


@cache
def typestore(encoding: str) -> Any:
    """The standard message types. A bag's own definitions are not used: rosbags would run them as code."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    if encoding == "cdr":
        return get_typestore(Stores.ROS2_HUMBLE)
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    return store


def stamp_of(message: Any) -> float:
    """The stamp in a message's header, in seconds."""
    stamp = message.header.stamp
    return stamp.sec + stamp.nanosec / 1e9


def split_stamp(time: float) -> tuple[int, int]:
    """A time as the seconds and nanoseconds of a header."""
    seconds = math.floor(time)
    return seconds, min(round((time - seconds) * 1e9), 10**9 - 1)


def spatial_covariance(covariance: Array) -> Array:
    """A covariance of x, y and yaw, and perhaps of z, pitch and roll, as the 36 entries of ROS's."""
    spatial, entries = np.zeros((6, 6)), [0, 1, 5, 2, 4, 3][: len(covariance)]
    spatial[np.ix_(entries, entries)] = covariance
    return spatial.ravel()


def frame_of(message: Any) -> str:
    """The frame in a message's header. ROS 1 allowed a leading slash, which means nothing."""
    return message.header.frame_id.lstrip("/")


def transform_of(place: Any, turn: Any) -> Transform | None:
    """A point and a quaternion of any length as a transform, or None if they are no pose."""
    return Transform(place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w).normalized()


def links_of(message: Any) -> list[tuple[str, str, float, Transform | None]]:
    """The parent, child, stamp and pose of each transform in a TFMessage."""
    return [
        (
            frame_of(link),
            link.child_frame_id.lstrip("/"),
            stamp_of(link),
            transform_of(link.transform.translation, link.transform.rotation),
        )
        for link in message.transforms
    ]


def encode_transforms(parent: str, child: str, stamps: Sequence[float], pose: Transform) -> bytes:
    """A TFMessage in CDR, with one pose at each stamp. rclpy sends bytes in half the time of a message."""
    data = struct.pack("<I", len(stamps))
    for time in stamps:
        data += struct.pack("<iI", *split_stamp(time))
        for name, alignment in ((parent.encode(), 4), (child.encode(), 8)):
            data += struct.pack("<I", len(name) + 1) + name + b"\0"
            data += bytes(-len(data) % alignment)
        data += struct.pack("<7d", *pose)
    return LITTLE_ENDIAN_CDR + data


def grid_of(message: Any) -> OccupancyGrid:
    """An OccupancyGrid message as a map. An origin whose quaternion was left at zero is not turned."""
    info = message.info
    check_size(info.width, info.height)
    cells = np.asarray(message.data, np.int8)
    if cells.size != info.width * info.height:
        raise InputError(f"a map of {info.width} x {info.height} cells cannot hold {cells.size} values")
    place, turn = info.origin.position, info.origin.orientation
    origin = Transform(place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w).planar()
    resolution = float(str(np.float32(info.resolution)))  # 0.05 went over the wire as 0.0500000007
    return OccupancyGrid(cells.reshape(info.height, info.width), resolution, origin)


def sweep_time_of(message: Any) -> float:
    """Seconds from the first beam to the last, or 0 if the driver's word is not to be believed."""
    seconds = message.time_increment * (len(message.ranges) - 1)
    return seconds if abs(seconds) < MAX_SWEEP else 0.0
