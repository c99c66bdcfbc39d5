"""Incoming messages as measurements. Each scan waits for the odometry at its stamp."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from wayfix.clouds.cloud import Cloud
from wayfix.errors import InputError
from wayfix.formats.cloud_messages import is_cloud
from wayfix.formats.messages import IMU, PLANAR_BLOCK, frame_of, links_of, stamp_of, transform_of
from wayfix.formats.parameters import Parameters
from wayfix.formats.rig import Rig
from wayfix.geometry.transforms import TransformTree
from wayfix.lidar.scan import Scan
from wayfix.localization.start import as_covariance
from wayfix.odometry.measurements import Measurement, PoseFix
from wayfix.ros.live import Start

WAITING = 10
"""Scans, as in AMCL."""
LOOKAHEAD = 0.02
"""Seconds. Odometry this recent is carried forward, rather than waiting for its next message."""
READINGS = 10_000
"""Of odometry, IMU and pose fixes, that may wait for the worker: 10 s at 1 kHz."""
JITTER = 1.1
"""The factor by which the time between two updates may pass `update_period`, since stamps are uneven."""
SAME_CLOCK = 1.0
"""Seconds between an IMU's stamps and the odometry's, past which they are on two clocks."""


class Intake:
    """`dropped` counts the scans that waited in vain, and `trouble` says why, until one gets through.

    `gyro_readings` counts the IMU's messages that could be used.
    """

    def __init__(self, parameters: Parameters) -> None:
        self.dropped, self.trouble, self.gyro_readings = 0, "", 0
        self._readings: deque[Measurement] = deque(maxlen=READINGS)
        self._odometry_time = -math.inf
        self._tree = TransformTree()
        self.waiting: deque[tuple[float, float, Any]] = deque()
        """When each scan came, its lidar's period, and the message."""
        self._last_seen: dict[str, float] = {}
        self._last_taken: dict[str, float] = {}
        self.set_parameters(parameters)

    def set_parameters(self, parameters: Parameters) -> None:
        """Use these frames from now on."""
        self._rig = Rig(parameters["base_frame_id"], parameters["odom_frame_id"], self._tree)
        self._map_frame, self._patience = parameters["global_frame_id"], parameters["transform_tolerance"]
        self._update_period = parameters["update_period"]

    def add_transforms(self, message: Any, static: bool = False) -> None:
        """Take in a TFMessage. If a transform in it is not valid, say so after taking the others."""
        invalid = None
        for parent, child, time, pose in links_of(message):
            if pose is None:
                invalid = f"the pose of {child!r} in {parent!r} is not made of valid numbers"
            elif parent != self._map_frame:
                self._tree.add(parent, child, time, pose, static)
        if (time := self._rig.known_until()) != self._odometry_time and math.isfinite(time):
            self._odometry_time = time
            if reading := self._rig.reading(time):
                self._readings.append(reading)
        if invalid:
            raise InputError(invalid)

    def add_imu(self, message: Any) -> None:
        """Take in an Imu."""
        reading = self._rig.imu(message)
        if reading and reading.rates and not SAME_CLOCK < abs(reading.time - self._odometry_time) < math.inf:
            self.gyro_readings += 1
            self._readings.append(reading)

    def add_fix(self, message: Any) -> None:
        """Take in a PoseWithCovarianceStamped from outside. With no stamp, it is of the present."""
        self._check_frame(message)
        fix = self._rig.fix(message)
        time = fix.time or max(self._odometry_time, 0.0)
        self._readings.append(PoseFix(time, fix.pose, as_covariance(fix.covariance, "its covariance")))

    def readings(self) -> list[Measurement]:
        """Hand over all that has come but scans. Another thread may call this."""
        return [self._readings.popleft() for _ in range(len(self._readings))]

    def add_scan(self, message: Any, now: float, may_skip: bool = False) -> bool:
        """Take in a LaserScan or a cloud, at `now` seconds on any steady clock, and say if it was kept.

        With `may_skip`, a LaserScan is left out if its lidar's next will be soon enough for `update_period`.
        """
        lidar, time = frame_of(message), stamp_of(message)
        period, self._last_seen[lidar] = max(time - self._last_seen.get(lidar, time), 0.0), time
        next_is_soon = period and time + period - self._last_taken[lidar] < self._update_period * JITTER
        if may_skip and next_is_soon and not self.waiting and not is_cloud(message):
            return False
        self._last_taken[lidar] = time
        self.waiting.append((now, period, message))
        return True

    def ready(self, now: float) -> Iterator[tuple[Scan | Cloud, Any]]:
        """The scans that have their transforms now, with their odometry: for a cloud, a `Transform`."""
        for entry in list(self.waiting):
            arrived, period, message = entry
            in_vain = now - arrived > self._patience or len(self.waiting) > WAITING
            if self._lag(message) > LOOKAHEAD and not in_vain:
                continue
            self.waiting = deque(other for other in self.waiting if other is not entry)
            if self._lag(message) < math.inf and (odometry := self._rig.reading(stamp_of(message))):
                self.trouble = ""
                if is_cloud(message):
                    yield self._rig.cloud(message), odometry.spatial
                else:
                    yield self._rig.scan(message).altered(period=period), odometry.pose
            else:
                self.dropped += 1
                self.trouble = self._why_not(message)

    def start_of(self, message: Any) -> Start | None:
        """A PoseWithCovarianceStamped as a start. Its quaternion need only be roughly typed.

        None for one that was never filled in, as Nav2's simple commander sends when it is given no pose.
        """
        self._check_frame(message)
        pose = transform_of(message.pose.pose.position, message.pose.pose.orientation)
        if pose is None:
            raise InputError("its position and quaternion must be finite, and the quaternion not zero")
        covariance = np.reshape(message.pose.covariance, (6, 6))[PLANAR_BLOCK]
        if not (any(pose.planar()) or stamp_of(message) or covariance.any()):
            return None
        odometry = self._rig.odometry(stamp_of(message)) or self._rig.odometry(self._rig.known_until())
        return Start(pose.planar(), covariance if covariance.any() else None, odometry)

    def _check_frame(self, message: Any) -> None:
        if frame_of(message) != self._map_frame:
            raise InputError(f"it must be in the frame {self._map_frame!r}, not {frame_of(message)!r}")

    def _lag(self, message: Any) -> float:
        """Seconds by which the odometry is behind a scan; inf if a link is missing."""
        is_mounted = self._tree.known_until(self._rig.base, frame_of(message)) > -math.inf
        return stamp_of(message) - self._rig.known_until() if is_mounted else math.inf

    def _why_not(self, message: Any) -> str:
        for frame in (self._rig.odom, frame_of(message)):
            if self._tree.chain(self._rig.base, str(frame)) is None:
                return f"no transform joins {frame!r} to {self._rig.base!r}"
        return (
            f"no odometry at the scans' stamps: the scans' clock reads {stamp_of(message):.1f} s, "
            f"and the transforms' clock {self._rig.known_until():.1f} s"
        )


def imu_topics(topics: Mapping[str, Sequence[str]], namespace: str) -> list[str]:
    """The IMU topics in a robot's namespace, shortest first. One with its own tf is another robot's."""
    own = namespace.rstrip("/") + "/"
    others = tuple(name[:-2] for name in topics if name.endswith("/tf") and len(name) > len(own) + 2)
    found = [name for name, kinds in topics.items() if IMU in kinds and name.startswith(own)]
    return sorted((name for name in found if not name.startswith(others)), key=len)
