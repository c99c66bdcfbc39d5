"""Bags as robots record them, written by rosbags and not by our own writer."""

import math

import numpy as np
from rosbags import rosbag1, rosbag2
from scipy.spatial.transform import Rotation

from wayfix.formats.messages import IMU, ODOMETRY, POSE, SCAN, TRANSFORMS, split_stamp, typestore

BEGINS = 1_700_000_000.0
MOUNT = (0.2, -0.1, 0.5)


def path_at(time):
    """The base's odometry: a circle of 2 m radius, at 1 m/s."""
    turn = (time - BEGINS) / 2
    return 2 * math.sin(turn), 2 - 2 * math.cos(turn), turn


class Bag:
    """Collects messages, to be saved in any container of its ROS version."""

    def __init__(self, ros1=False):
        self.ros1, self.store, self.messages = ros1, typestore("ros1" if ros1 else "cdr"), []

    def robot(self, scans=20, space="", prefix="", tf=True, odom=False, mount=MOUNT, roll=0.0, **scan):
        """A lidar at 10 Hz, and odometry at 25 Hz: on /tf, on a topic, on both or on neither."""
        base, frame = f"{prefix}base_link", f"{prefix}laser"
        if mount:
            self.link(BEGINS, base, frame, mount, f"{space}/tf_static", roll=roll)
        for time in BEGINS + np.arange(scans * 2.5 + 5) / 25:
            if tf:
                self.link(time, f"{prefix}odom", base, path_at(time), f"{space}/tf")
            if odom:
                self.odometry(time, f"{prefix}odom", base, path_at(time), f"{space}/odom")
        for time in BEGINS + 0.01 + np.arange(scans) / 10:
            self.scan(time, **{"frame": frame, "topic": f"{space}/scan"} | scan)
        return self

    def scan(
        self, time, frame="laser", topic="/scan", ranges=None, angles=(-1.5, 0.01), pause=0.0, clock=0.0
    ):
        ranges = np.array(np.linspace(1, 4, 300) if ranges is None else ranges, np.float32)
        first, step = angles
        fields = first, first + step * (len(ranges) - 1), step, pause, 0.1, 0.05, 20.0, ranges, ranges[:0]
        self.messages.append((time, topic, self._new(SCAN, self._header(time + clock, frame), *fields)))

    def link(self, time, parent, child, pose, topic="/tf", roll=0.0, pitch=0.0, late=0.0):
        transform = self._pose("Transform", "Vector3", pose, roll, pitch)
        link = self._new("geometry_msgs/msg/TransformStamped", self._header(time, parent), child, transform)
        self.messages.append((time + late, topic, self._new(TRANSFORMS, [link])))

    def odometry(self, time, parent, child, pose, topic="/odom"):
        pose = self._new(
            "geometry_msgs/msg/PoseWithCovariance", self._pose("Pose", "Point", pose), np.zeros(36)
        )
        still = self._new("geometry_msgs/msg/Vector3", 0.0, 0.0, 0.0)
        twist = self._new("geometry_msgs/msg/Twist", still, still)
        twist = self._new("geometry_msgs/msg/TwistWithCovariance", twist, np.zeros(36))
        self.messages.append(
            (time, topic, self._new(ODOMETRY, self._header(time, parent), child, pose, twist))
        )

    def imu(self, time, rates, frame="imu", topic="/imu", absent=(), clock=0.0):
        """`absent` may hold "gyro" and "accelerometer"."""
        gyro, accelerometer = (np.full(9, -float(name in absent)) for name in ("gyro", "accelerometer"))
        level = self._new("geometry_msgs/msg/Quaternion", 0.0, 0.0, 0.0, 1.0)
        rates, force = (self._new("geometry_msgs/msg/Vector3", *row) for row in (rates, (0.0, 0.0, 9.8)))
        fields = self._header(time + clock, frame), level, np.zeros(9), rates, gyro, force, accelerometer
        self.messages.append((time, topic, self._new(IMU, *fields)))

    def pose(self, time, pose, variances=(0.01, 0.02, 0.03), topic="/tag", frame="map"):
        covariance = np.diag([*variances[:2], 0, 0, 0, variances[2]]).ravel().astype(float)
        pose = self._new(
            "geometry_msgs/msg/PoseWithCovariance", self._pose("Pose", "Point", pose), covariance
        )
        self.messages.append((time, topic, self._new(POSE, self._header(time, frame), pose)))

    def save(self, path, storage="MCAP", compression=None, part=slice(None), in_order=True):
        """Write a ROS 1 file or a ROS 2 folder, and return its path."""
        if self.ros1:
            writer, serialize = rosbag1.Writer(path), self.store.serialize_ros1
            writer.chunk_threshold = 8000
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
            serialize = self.store.serialize_cdr
            if compression:
                writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for time, topic, message in sorted(self.messages, key=lambda entry: entry[0 if in_order else 1])[
                part
            ]:
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], round(time * 1e9), serialize(message, kind))
        return path

    def _pose(self, kind, place, pose, roll=0.0, pitch=0.0):
        turn = Rotation.from_euler("xyz", [roll, pitch, pose[2]]).as_quat()
        place = self._new(f"geometry_msgs/msg/{place}", pose[0], pose[1], 0.0)
        return self._new(f"geometry_msgs/msg/{kind}", place, self._new("geometry_msgs/msg/Quaternion", *turn))

    def _header(self, time, frame):
        stamp = self._new("builtin_interfaces/msg/Time", *split_stamp(time))
        return self._new("std_msgs/msg/Header", *([0] if self.ros1 else []), stamp, frame)

    def _new(self, kind, *fields):
        return self.store.types[kind](*fields)


def assert_is_the_robot(log, scans=20, mount=MOUNT):
    """Check that a log gives back what `Bag.robot` recorded."""
    rows = list(log)
    assert len(rows) == scans
    for index, (scan, odometry) in enumerate(rows):
        assert abs(scan.time - (BEGINS + 0.01 + index / 10)) < 1e-6
        np.testing.assert_allclose(scan.mount, mount, atol=1e-6)
        x, y, yaw = path_at(scan.time)
        np.testing.assert_allclose(odometry, (x, y, math.remainder(yaw, math.tau)), atol=2e-4)
