"""The odometry part for a 3-D lidar: its clouds go in as planar scans, and the steps come out in space."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats
from wayfix.clouds.cloud import Cloud
from wayfix.clouds.downsampling import AT_REST, FARTHEST, downsample
from wayfix.clouds.flattening import BEAMS, planar_ranges
from wayfix.geometry import rotations, spatial
from wayfix.geometry.planar import IDENTITY
from wayfix.geometry.spatial import MAX_DISTANCE, Transform, Twist, as_transform
from wayfix.lidar.scan import Scan
from wayfix.odometry.fusion import CLOSE
from wayfix.odometry.history import DENSE, ROWS
from wayfix.odometry.measurements import Measurement, OdometryReading, Reading
from wayfix.odometry.motion import ScanMotion
from wayfix.odometry.odometry import Odometry
from wayfix.odometry.tilt import Tilt
from wayfix.poses.algebra import PoseStep, between_one, new_evidence, row_of, transform_of
from wayfix.poses.estimate import Estimate
from wayfix.wheels.odometer import MAX_SPEED

FOR_A_GRID, FOR_MOTION = 70_000, 10_000
"""Points of a cloud that its scan is made from: to be matched to a map, and only to the scan before."""
SLOPE, JOLT = 0.1, 0.01
"""Standard deviations of a step's height: metres for each metre driven, and metres at any rate."""
SENSED_TILT, ROCKING = 0.02, 0.15
"""Deviations of a step's pitch and roll in radians: with a sensor, and with none in a second."""
SWEEP = 0.05, 0.03
"""Metres and radians a second by which the velocity in a sweep is off, however steady it seems."""
UNKNOWN_SPEED, ACCELERATION = 5.0, 2.0
"""Deviations, in metres and seconds, with no wheels: before the robot has been seen to move, and after."""
_UPRIGHT = 0.0, 0.0, 0.0


class CloudOdometry:
    """Works through `odometry`, which checks and calibrates as for any lidar. Give readings to both.

    `level` is the pose of a level frame in the map frame, if the map is a point-cloud map.
    """

    def __init__(self, odometry: Odometry, level: Transform | None = None) -> None:
        self._odometry, self._tilt, self._to_level = odometry, Tilt(), (level or Transform()).inverse()
        odometry.calibrate_by_map(level is not None)
        self.add = self._tilt.waiting.append
        self._time = math.nan
        self._twist: Any = AT_REST
        self._flattened: dict[str, tuple[bytes, Array]] = {}
        self._followed: tuple[float, Array] | None = None
        self._all_sensed = False
        self._coasting, self._has_velocity, self._climb = False, False, 0.0

    def scan(self, cloud: Cloud, points: int = FOR_A_GRID, twist: Twist | None = None) -> Scan:
        """The cloud's upright surfaces, de-skewed and levelled, as one instant's planar scan."""
        sample = cloud.points[:: len(cloud.points) // 100 + 1].tobytes()
        earlier, ranges = self._flattened.get(cloud.lidar, (None, np.empty(0)))
        if sample != earlier:  # else the driver has hung, which the odometry tells by equal ranges
            up = _up(self._tilt_at(cloud.time) or self._followed_tilt)
            ranges = planar_ranges(cloud, up, twist or self._sweep(cloud)[0], points)
            self._flattened = dict([*self._flattened.items()][-8:]) | {cloud.lidar: (sample, ranges)}
        return _as_scan(cloud, ranges)

    def update(self, cloud: Cloud) -> ScanMotion:
        """The motion to `cloud` from the last, in six entries, with the cloud made ready for the map.

        Clouds that are far apart overlap too little from above, and are not matched to each other. Nor
        are they where there are no wheels to check, since the poses on the map give a better velocity.
        """
        before, self._time = self._time, cloud.time
        seconds = _seconds(before, cloud.time)
        twist, deviations = self._sweep(cloud)
        close = seconds < DENSE and new_evidence(self._odometry.expected(before, cloud.time)[0].mean) < CLOSE
        close = close and not (self._followed and self._odometry.step(before, cloud.time) is None)
        scan = self.scan(cloud, FOR_MOTION, twist) if close else _as_scan(cloud, np.empty(0))
        motion = self._odometry.update(scan)
        self._coasting = not motion.by_wheels
        tilts, by_wheels = (self._tilt_at(before), self._tilt_at(cloud.time)), motion.by_wheels
        self._all_sensed = by_wheels and self._tilt.by_odometry and all(tilts)
        step = self._lifted(motion.step, *tilts, seconds, by_wheels)
        if self._coasting:
            speed = ACCELERATION * min(seconds, 1.0) / 2 if self._has_velocity else UNKNOWN_SPEED
            sliding = (JOLT + speed * min(seconds, 1.0) + SLOPE * math.hypot(*step.mean[:2])) ** 2
            step.covariance[:2], step.covariance[:, :2] = 0.0, 0.0
            step.covariance[[0, 1, 3], [0, 1, 3]] = sliding, sliding, sliding / 4
        if motion.sources.lidar:  # the scans that were matched keep the errors of their de-skewing
            step.covariance[[0, 1, 2], [0, 1, 2]] += (np.take(deviations, (0, 0, 1)) * seconds) ** 2
        stale = close and not motion.beams.returns and np.isfinite(motion.scan.ranges).any()
        ready = None if stale else downsample(cloud, twist, self._correction())
        return motion._replace(
            reckoned=None,
            step=step,
            scan=cloud,
            continuity="unknown",  # a cloud's score on the map shows a break more surely than its outline
            cloud=ready and ready._replace(up=tilts[1] and _up(tilts[1]), sweep_deviations=deviations),
            alternatives=tuple(self._lifted(other, *tilts, seconds, True) for other in motion.alternatives),
        )

    def follow(self, estimate: Estimate) -> None:
        """The poses on the map stand in for a tilt and a velocity that no sensor gives."""
        pose = None
        if estimate.spatial and estimate.status != "lost" and not self._all_sensed:
            pose = np.array(row_of(self._to_level @ transform_of(estimate.spatial[0].tolist())))
        before, self._followed = self._followed, None if pose is None else (self._time, pose)
        if before and pose is not None:
            seconds = _seconds(before[0], self._time)
            x, y, yaw = between_one(tuple(before[1][:3].tolist()), tuple(pose[:3].tolist()))
            if math.hypot(x, y) < MAX_SPEED * seconds:
                self._has_velocity, self._climb = True, float(pose[3] - before[1][3]) / seconds
                if self._coasting:
                    self._odometry.coast_at((x / seconds, y / seconds, yaw / seconds))

    @property
    def _followed_tilt(self) -> rotations.Vector:
        return (0.0, self._followed[1].item(4), self._followed[1].item(5)) if self._followed else _UPRIGHT

    def _tilt_at(self, stamp: float) -> rotations.Vector | None:
        return self._tilt.at(stamp - self._odometry.delay)

    def _sweep(self, cloud: Cloud) -> tuple[Twist, tuple[float, float]]:
        """The base's velocity during the sweep, and its deviations, which grow as it changes."""
        if cloud.times is None or not len(cloud.times):
            return AT_REST, (0.0, 0.0)
        start = cloud.time + float(cloud.times.min())
        seconds = max(cloud.time + cloud.duration - start, 0.01)
        step, by_wheels = self._odometry.expected(start, start + seconds)
        tilts = self._tilt_at(start), self._tilt_at(start + seconds)
        mean = self._lifted(step, *tilts, seconds, by_wheels).mean
        old, self._twist = self._twist, tuple(part / seconds for part in spatial.log(transform_of(mean)))
        if not (by_wheels or self._followed):  # it came from scans that it de-skewed, and would oscillate
            self._twist = tuple((new + last) / 2 for new, last in zip(self._twist, old))
        sliding, turning = math.dist(old[:3], self._twist[:3]), math.dist(old[3:], self._twist[3:])
        unsensed = 1 if by_wheels and all(tilts) else 3 if by_wheels else 10
        return self._twist, (
            math.hypot(unsensed * SWEEP[0], sliding),
            math.hypot(unsensed * SWEEP[1], turning),
        )

    def _lifted(
        self,
        step: PoseStep,
        first: rotations.Vector | None,
        last: rotations.Vector | None,
        seconds: float,
        by_wheels: bool,
    ) -> PoseStep:
        """A planar step between two heights and tilts. It is level, but planar wheels roll along the base."""
        (x, y, yaw), rolls = step.mean, by_wheels and not self._tilt.by_odometry
        sensed = first is not None and last is not None
        if first is None or last is None:
            first = last = _UPRIGHT if rolls else self._followed_tilt
        if self._tilt.by_odometry:
            rise = last[0] - first[0]
        else:
            rise = 0.0 if rolls else self._climb * min(seconds, DENSE)
        start = transform_of((0.0, 0.0, 0.0, 0.0, first[1], first[2]))
        mean = row_of(start.inverse() @ transform_of((x, y, yaw, rise, last[1], last[2])))
        covariance, leaning = np.zeros((6, 6)), 1 - start.cos_tilt() ** 2
        covariance[:3, :3] = step.covariance
        covariance[3, 3] = JOLT**2 + (SLOPE * math.hypot(x, y)) ** 2 + (not by_wheels) * covariance[1, 1] / 4
        tilting = SENSED_TILT**2 if sensed else ROCKING**2 * min(seconds, 1.0)
        covariance[4, 4] = covariance[5, 5] = tilting + leaning * covariance[2, 2]
        return PoseStep((x, y, mean[2], 0.0, *mean[4:]) if rolls else mean, covariance, step.bias)

    def _correction(self) -> Transform | None:
        """From the frame that the cloud is in to the base at its stamp: the learned delay and mount."""
        base = self._odometry.base
        return None if base == IDENTITY else Transform.from_planar(base).inverse()


def spatial_reading(time: float, odometry: ArrayLike | None) -> OdometryReading | None:
    """A caller's planar or 4 x 4 odometry pose, or None if it is absent, NaN or absurd."""
    if (
        odometry is None
        or not np.abs(values := floats(odometry, "odometry")).max(initial=0) < MAX_DISTANCE / 2
    ):
        return None
    pose = as_transform(values, "odometry")
    return OdometryReading(time, pose.planar(), pose)


def flattened(measurements: Iterable[Measurement]) -> Iterator[Measurement]:
    """The same with each cloud as a planar scan."""
    odometry, waiting = Odometry(), deque[Reading](maxlen=ROWS)
    clouds = CloudOdometry(odometry)
    for measurement in measurements:
        if isinstance(measurement, Reading):
            waiting.append(measurement)
        while waiting and isinstance(measurement, Cloud):
            odometry.add(waiting[0])
            clouds.add(waiting.popleft())
        yield clouds.scan(measurement) if isinstance(measurement, Cloud) else measurement


def _seconds(start: float, end: float) -> float:
    """As for scans, stamps that do not rise are a second apart."""
    return end - start if end > start else 1.0


def _as_scan(cloud: Cloud, ranges: Array) -> Scan:
    mount = cloud.mount.planar()
    return Scan(
        ranges,
        angle_min=-math.pi - mount[2],
        angle_increment=math.tau / BEAMS,
        range_max=FARTHEST,
        time=cloud.time,
        mount=mount,
        lidar=cloud.lidar,
        sweep=IDENTITY,
    )


def _up(tilt: rotations.Vector) -> rotations.Vector:
    _, pitch, roll = tilt
    return -math.sin(pitch), math.cos(pitch) * math.sin(roll), math.cos(pitch) * math.cos(roll)
