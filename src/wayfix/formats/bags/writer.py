"""MCAP bags for ROS 2, Foxglove and RViz: scans, odometry, the map and what a localizer made of them."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from wayfix.arrays import Array
from wayfix.clouds.cloud import Cloud
from wayfix.clouds.map import CloudMap
from wayfix.formats.cloud_messages import CLOUD
from wayfix.formats.messages import GRID, IMU, SCAN, TRANSFORMS, spatial_covariance, split_stamp, typestore
from wayfix.geometry import spatial
from wayfix.geometry.planar import Pose
from wayfix.geometry.spatial import Transform
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Scan
from wayfix.odometry.measurements import ImuReading
from wayfix.poses.algebra import map_to_odometry, transform_of
from wayfix.poses.estimate import Estimate

SAME_MOUNT = 1e-3
"""Metres or radians. A smaller change of a lidar's mount is rounding, and is not written."""
MAP_POINTS = 2_000_000
"""Of a point-cloud map: about the most that a viewer draws smoothly."""

_FOREVER = QosTime(9223372036, 854775807)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_FOREVER,
    lifespan=_FOREVER,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_FOREVER,
    avoid_ros_namespace_conventions=False,
)


def write_bag(
    path: Path | str, log: Iterable[tuple[Any, Any]], grid: OccupancyGrid | CloudMap | None = None
) -> None:
    """Write scans with their odometry as an MCAP file, which `read_log` reads back."""
    with open_bag(path, grid) as bag:
        for scan, odometry in log:
            bag.add(scan, odometry)


@contextmanager
def open_bag(path: Path | str, grid: OccupancyGrid | CloudMap | None = None) -> Iterator["BagWriter"]:
    """Write the MCAP file `path`, scan by scan. It appears when the block ends."""
    with tempfile.TemporaryDirectory(dir=Path(path).parent) as scratch:
        with Writer(Path(scratch, "bag"), version=8, storage_plugin=StoragePlugin.MCAP) as writer:
            yield BagWriter(writer, grid)
        Path(scratch, "bag", "bag.mcap").replace(path)


class BagWriter:
    """Writes /map, /scan, /tf and /tf_static, and with estimates also /amcl_pose and /localization_status.

    Clouds go on /points, and a point-cloud map on /map_points. A pose is planar or a `Transform`.
    """

    def __init__(self, writer: Writer, grid: OccupancyGrid | CloudMap | None) -> None:
        self._writer, self._grid = writer, grid
        self._store = typestore("cdr")
        self._connections: dict[str, Any] = {}
        self._mounts: dict[tuple[str, str], Transform] = {}
        self._odometry = Transform()

    def add(
        self,
        scan: Scan | Cloud,
        odometry: Pose | Transform | None,
        estimate: Estimate | None = None,
        recorded: Pose | None = None,
    ) -> None:
        """Write a scan with the transforms that place it. Only a tracking estimate is written as a pose.

        `recorded` is the pose that the robot's own localizer had.
        """
        if self._grid is not None:
            self.add_map(self._grid, scan.time)
            self._grid = None
        lidar, mount = scan.lidar or "laser", spatial.to_spatial(scan.mount)
        if lidar == "base_link" and mount != Transform():  # it was mounted on a base of another name
            lidar = "laser"
        used = len(scan.points if isinstance(scan, Cloud) else scan.ranges)
        if lidar != "base_link" and (used or ("base_link", lidar) not in self._mounts):
            self._add_mount(("base_link", lidar), scan.time, mount)
        if odometry is not None:
            self._odometry = spatial.to_spatial(odometry)
        if odometry is not None or estimate is not None:
            self.add_odometry(scan.time, self._odometry)
        if isinstance(scan, Cloud):
            self._write("/points", scan.time, self._cloud(lidar, scan.time, scan.points, scan.times))
        else:
            self._write("/scan", scan.time, self._scan(scan, lidar))
        if estimate is not None:
            self._add_estimate(scan.time, self._odometry, estimate)
        if recorded is not None:
            fields = self._header("map", scan.time), self._pose(recorded)
            self._write("/recorded_pose", scan.time, self._new("geometry_msgs/msg/PoseStamped", *fields))

    def add_map(self, grid: OccupancyGrid | CloudMap, time: float) -> None:
        """Write a map. Points go in a frame in their middle, since they are in float32."""
        if isinstance(grid, CloudMap):
            level = next((level for level in grid.levels if len(level.rows) < MAP_POINTS), grid.levels[-1])
            self._add_mount(("map", "level_map"), time, grid.origin)
            self._write("/map_points", time, self._cloud("level_map", time, level.rows[:, :3]), latched=True)
            return
        header, (height, width) = self._header("map", time), grid.cells.shape
        shape = grid.resolution, width, height, self._pose(grid.origin)
        info = self._new("nav_msgs/msg/MapMetaData", header.stamp, *shape)
        self._write("/map", time, self._new(GRID, header, info, grid.cells.ravel()), latched=True)

    def add_odometry(self, time: float, pose: Pose | Transform) -> None:
        """Write the base's pose in the odometry frame."""
        self._write("/tf", time, self._new(TRANSFORMS, [self._link("odom", "base_link", time, pose)]))

    def add_imu(self, reading: ImuReading) -> None:
        """Write the rates and the acceleration, along the base's axes."""
        fields = [self._new("geometry_msgs/msg/Quaternion", 0.0, 0.0, 0.0, 1.0), np.full(9, -1.0)]
        for vector in reading[1:]:
            fields += [
                self._new("geometry_msgs/msg/Vector3", *(vector or (0.0,) * 3)),
                np.full(9, -float(not vector)),
            ]
        self._write("/imu", reading.time, self._new(IMU, self._header("base_link", reading.time), *fields))

    def _add_mount(self, frames: tuple[str, str], time: float, mount: Transform) -> None:
        """If this mount is new, write all of them, since a late subscriber gets only the last message."""
        if (
            frames not in self._mounts
            or math.hypot(*spatial.log(spatial.between(self._mounts[frames], mount))) > SAME_MOUNT
        ):
            self._mounts[frames] = mount
            links = [self._link(*names, time, pose) for names, pose in self._mounts.items()]
            self._write("/tf_static", time, self._new(TRANSFORMS, links), latched=True)

    def _add_estimate(self, time: float, odometry: Transform, estimate: Estimate) -> None:
        self._write("/localization_status", time, self._new("std_msgs/msg/String", estimate.status))
        if estimate.status == "tracking":
            (row, covariance), kind = estimate.whole, "geometry_msgs/msg/PoseWithCovariance"
            link = self._link("map", "odom", time, map_to_odometry(row, odometry))
            self._write("/tf", time, self._new(TRANSFORMS, [link]))
            pose = self._new(kind, self._pose(transform_of(row)), spatial_covariance(covariance))
            self._write("/amcl_pose", time, self._new(f"{kind}Stamped", self._header("map", time), pose))

    def _scan(self, scan: Scan, lidar: str) -> Any:
        gaps = max(len(scan.ranges) - 1, 0)
        angles = scan.angle_min, scan.angle_min + gaps * scan.angle_increment, scan.angle_increment
        timing = scan.time_increment, abs(scan.time_increment) * len(scan.ranges)
        readings = scan.range_min, scan.range_max, scan.ranges.astype(np.float32), np.empty(0, np.float32)
        return self._new(SCAN, self._header(lidar, scan.time), *angles, *timing, *readings)

    def _cloud(self, frame: str, time: float, points: Array, times: Array | None = None) -> Any:
        rows = np.ascontiguousarray(points if times is None else np.column_stack([points, times]), "<f4")
        names, step = ("x", "y", "z", "time")[: rows.shape[1]], 4 * rows.shape[1]
        fields = [
            self._new("sensor_msgs/msg/PointField", name, 4 * at, 7, 1) for at, name in enumerate(names)
        ]
        layout = 1, len(rows), fields, False, step, rows.nbytes, rows.view(np.uint8).ravel(), False
        return self._new(CLOUD, self._header(frame, time), *layout)

    def _link(self, parent: str, child: str, time: float, pose: Any) -> Any:
        transform = self._pose(pose, "Transform", "Vector3")
        return self._new("geometry_msgs/msg/TransformStamped", self._header(parent, time), child, transform)

    def _pose(self, pose: Any, kind: str = "Pose", place: str = "Point") -> Any:
        numbers = spatial.to_spatial(pose)
        position = self._new(f"geometry_msgs/msg/{place}", *numbers[:3])
        turn = self._new("geometry_msgs/msg/Quaternion", *numbers[3:])
        return self._new(f"geometry_msgs/msg/{kind}", position, turn)

    def _header(self, frame: str, time: float) -> Any:
        stamp = self._new("builtin_interfaces/msg/Time", *split_stamp(time))
        return self._new("std_msgs/msg/Header", stamp, frame)

    def _new(self, kind: str, *fields: Any) -> Any:
        return self._store.types[kind](*fields)

    def _write(self, topic: str, time: float, message: Any, latched: bool = False) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store, offered_qos_profiles=[_LATCHED] if latched else []
            )
        seconds, nanoseconds = split_stamp(max(time, 0))
        data = self._store.serialize_cdr(message, kind)
        self._writer.write(self._connections[topic], seconds * 10**9 + nanoseconds, data)
