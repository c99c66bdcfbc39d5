"""PointCloud2 and Livox's CustomMsg, as a cloud's points and times."""

import struct
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.cloud import LONGEST_SWEEP, Cloud, check_points
from wayfix.errors import InputError
from wayfix.filters.contracts import offers
from wayfix.formats.messages import frame_of, stamp_of, sweep_time_of
from wayfix.geometry.spatial import Transform

CLOUD = "sensor_msgs/msg/PointCloud2"
LIVOX = tuple(f"livox_{name}/msg/CustomMsg" for name in ("ros_driver2", "ros_driver", "interfaces"))
CLOUD_TYPES = (CLOUD, *LIVOX)
USUAL_SWEEP = 0.2
"""Seconds that a cloud is taken to last before it is decoded: that of the slowest common lidars."""
TIME_FIELDS = ("t", "time", "timestamp", "offset_time", "time_stamp", "time_offset", "timestamps", "stamps")
"""Ouster's, Velodyne's, that of Hesai, RoboSense and Livox, Livox's other, Autoware's, and others'."""
UNITS = (1.0, 1e-3, 1e-6, 1e-9)
"""Seconds. A name does not tell the unit, so the first is taken in which the sweep is short enough."""
COARSEST = 0.05
"""Times that are rounded to more than this share of the sweep, as a date is in float32, are not used."""
DATATYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), 1))
"""PointField's."""


class _PointCloud2(Protocol):
    point_step: int


def is_cloud(message: Any) -> bool:
    """Whether a lidar's message is a cloud, and not a LaserScan."""
    return offers(message, _PointCloud2)


def sweep_of(message: Any) -> float:
    """Seconds past the stamp of a LaserScan or a cloud until which odometry is needed to de-skew it."""
    return USUAL_SWEEP if is_cloud(message) else max(sweep_time_of(message), 0)


def cloud_of(message: Any, mount: Transform) -> Cloud:
    """A PointCloud2, from a bag or from rclpy, or what `decode_livox` gives."""
    check_points(message.height * message.width)
    fields = {field.name.lower(): field for field in message.fields}
    points, times = np.empty((message.height * message.width, 3), np.float32), None
    if len(points):
        if not fields.keys() >= set("xyz"):
            raise InputError(f"the cloud has no fields x, y and z, only {', '.join(fields) or 'none':.200}")
        with np.errstate(all="ignore"):
            for axis, name in enumerate("xyz"):
                points[:, axis] = _column(message, fields[name])
            if timed := [fields[name] for name in TIME_FIELDS if name in fields]:
                returns = np.isfinite(points[:, 0]) & ((points[:, 0] != 0) | (points[:, 1] != 0))
                times = _since_stamp(_column(message, timed[0]), returns, stamp_of(message))
    return Cloud(points, time=stamp_of(message), times=times, mount=mount, lidar=frame_of(message))


def decode_livox(data: bytes, cdr: bool = True) -> Any:
    """A serialized CustomMsg, laid out as a PointCloud2. A ROS library would make an object of each point.

    After the header come timebase, point_num, lidar_id, three spare bytes and the points. Each has
    offset_time, x, y, z and three bytes, which CDR pads to four. ROS 1 has a sequence number where CDR
    has its byte order.
    """
    order = ">" if cdr and data[1] == 0 else "<"
    sec, nanosec, length = struct.unpack_from(f"{order}iII", data, 4)
    at = 16 + length + ((4 - length) % 8 if cdr else 0) + 20
    (count,), step = struct.unpack_from(f"{order}I", data, at - 4), 20 if cdr else 19
    layout = {"offset_time": (0, 6), "x": (4, 7), "y": (8, 7), "z": (12, 7)}
    stamp = SimpleNamespace(sec=sec, nanosec=nanosec)
    frame = bytes(data[16 : 16 + length]).decode().rstrip("\0")
    return SimpleNamespace(
        header=SimpleNamespace(stamp=stamp, frame_id=frame),
        fields=[SimpleNamespace(name=name, offset=at, datatype=kind) for name, (at, kind) in layout.items()],
        height=1, width=count, point_step=step, row_step=0, is_bigendian=order == ">",
        data=memoryview(data)[at:],
    )  # fmt: skip


def _column(message: Any, field: Any) -> Array:
    """One field of every point. Rows may be padded too, but many drivers leave `row_step` wrong."""
    if field.datatype not in DATATYPES:
        raise InputError(f"the cloud's field {field.name!r} has the unknown datatype {field.datatype}")
    kind = np.dtype("<>"[bool(message.is_bigendian)] + DATATYPES[field.datatype])
    data = np.frombuffer(message.data, np.uint8)
    shape, step = (message.height, message.width), message.point_step
    if field.offset + kind.itemsize > step:
        raise InputError(f"the cloud's field {field.name!r} does not lie within its points of {step} bytes")
    row = message.row_step if shape[1] * step < message.row_step <= len(data) / shape[0] else shape[1] * step
    if (shape[0] - 1) * row + (shape[1] - 1) * step + field.offset + kind.itemsize > len(data):
        raise InputError(f"the cloud is cut off: its data is too short for its points of {step} bytes")
    return np.ndarray(shape, kind, data, field.offset, (row, step)).ravel()


def _since_stamp(values: Array, returns: Array, stamp: float) -> Array | None:
    """A maker's times, which count from the stamp or are dates, as seconds from the stamp, or None."""
    valid = returns & np.isfinite(values)
    if not valid.any():
        return None
    first, last = float(values[valid].min()), float(values[valid].max())
    unit = next((unit for unit in UNITS if (last - first) * unit <= LONGEST_SWEEP / 2), None)
    rounding = np.spacing(values.dtype.type(abs(last))) if values.dtype.kind == "f" else 0
    if unit is None or first == last or rounding > COARSEST * (last - first):
        return None
    # Dates on another clock than the stamp's are taken to begin at the stamp, as most sweeps do.
    offsets = [offset for offset in (first * unit, first * unit - stamp) if abs(offset) <= LONGEST_SWEEP / 2]
    return np.where(valid, values.astype(np.float64) - first, 0) * unit + next(iter(offsets), 0.0)
