"""A simulated 3-D lidar robot with exact truth, in a world of boxes: a hall with a ramp up to a deck."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from wayfix.arrays import Array
from wayfix.clouds.cloud import Cloud
from wayfix.clouds.voxels import centroids
from wayfix.compiled import fast_kernel
from wayfix.geometry.planar import IDENTITY, compose
from wayfix.geometry.spatial import Transform, to_matrix
from wayfix.odometry.measurements import ImuReading, OdometryReading
from wayfix.sim.lidar.route import Route
from wayfix.sim.lidar.sensors import WORN_WHEELS, Wheels

RATE = 100
"""Readings a second of the wheels and of the IMU."""
GRAVITY = 9.81
GYRO_BIAS, GYRO_NOISE, ACCELEROMETER_NOISE = 0.003, 0.003, 0.03
"""Standard deviations of a cheap IMU, in radians a second and metres a second squared."""


def block(centre: tuple[float, ...], size: tuple[float, ...], yaw: float = 0.0, pitch: float = 0.0) -> Array:
    """A box as one row: its centre, half its sides, and its axes."""
    return np.r_[centre, np.divide(size, 2), Rotation.from_euler("ZY", [yaw, pitch]).as_matrix().T.ravel()]


@dataclass(frozen=True)
class CloudLidar:
    """A spinning lidar, whose stamp is its first column's. A beam that meets nothing gives NaN."""

    rings: int = 16
    columns: int = 600
    field_of_view: tuple[float, float] = (-0.35, 0.35)
    """Radians of elevation."""
    range_max: float = 50.0
    noise: float = 0.02
    """The standard deviation of a range, in metres."""
    mount: Transform = Transform(0.2, 0.0, 0.7)  # noqa: RUF009
    rate: float = 10.0
    sweep_time: float = 0.1

    def cloud(self, blocks: Array, poses: Array, stamp: float, rng: np.random.Generator) -> Cloud:
        """What it sees with the base at these 4 x 4 `poses`, one for each column."""
        share = np.arange(self.columns)[:, None] / self.columns
        up, bearing = np.linspace(*self.field_of_view, self.rings), -math.tau * share
        rays = np.dstack(
            np.broadcast_arrays(np.cos(up) * np.cos(bearing), np.cos(up) * np.sin(bearing), np.sin(up))
        )
        poses = poses @ to_matrix(self.mount)
        turned = (poses[:, :3, :3] @ rays.swapaxes(1, 2)).swapaxes(0, 1).reshape(3, -1)
        ranges = _cast(blocks, np.repeat(poses[:, :3, 3].T, self.rings, 1), np.ascontiguousarray(turned))
        ranges = np.where(ranges < self.range_max, ranges + rng.normal(0, self.noise, len(ranges)), np.nan)
        times = np.repeat(share * self.sweep_time, self.rings) if self.sweep_time else None
        points = rays.reshape(-1, 3) * ranges[:, None]
        return Cloud(points, time=stamp, times=times, mount=self.mount, lidar="lidar")


@dataclass(frozen=True, eq=False)
class CloudScene:
    """Rows of `block`: the `building` and the `goods` in it. `path` has x, y, yaw, z and pitch at `RATE`."""

    building: Array
    goods: Array
    path: Array

    @property
    def duration(self) -> float:
        return (len(self.path) - 1) / RATE

    def poses(self, times: Array) -> Array:
        """The base's true pose at n times, with shape (n, 4, 4)."""
        x, y, yaw, z, pitch = (np.interp(times * RATE, np.arange(len(self.path)), row) for row in self.path.T)
        poses = np.tile(np.eye(4), (len(times), 1, 1))
        poses[:, :3, :3] = Rotation.from_euler("ZY", np.column_stack([yaw, pitch])).as_matrix()
        poses[:, :3, 3] = np.column_stack([x, y, z])
        return poses

    def rearranged(self, share: float, seed: int = 0) -> "CloudScene":
        """With this share of the goods moved by about half a metre."""
        rng, goods = np.random.default_rng(seed), self.goods.copy()
        moved = rng.permutation(len(goods))[: round(share * len(goods))]
        goods[moved, :2] += rng.normal(0, 0.4, (len(moved), 2))
        return replace(self, goods=goods)

    def survey(self, every: float = 1.0, seed: int = 0) -> Array:
        """A map's points, thinned to 10 cm: what a dense lidar sees from exact poses, `every` few seconds."""
        rng, lidar = np.random.default_rng(seed), CloudLidar(64, 500, (-0.7, 0.7), sweep_time=0.0)
        blocks, points = np.concatenate([self.building, self.goods]), []
        for pose in self.poses(np.arange(0, self.duration, every)):
            seen = lidar.cloud(blocks, np.tile(pose, (lidar.columns, 1, 1)), 0.0, rng).points
            pose = pose @ to_matrix(lidar.mount)
            points.append(seen[np.isfinite(seen[:, 0])] @ pose[:3, :3].T + pose[:3, 3])
        return centroids(np.concatenate(points).astype(np.float32), 0.1)


def path_along(route: Route, heights: Array | None = None) -> Array:
    """A scene's `path`: the route after a second at rest, smoothed, at these `heights` or on the floor."""
    times = np.arange(-1, route.duration + 1, 1 / RATE)
    z = np.zeros(len(times)) if heights is None else np.interp(times, route.times, heights)
    x, y, yaw, z = gaussian_filter1d(np.vstack([route.at(times), z]), 0.2 * RATE, mode="nearest")
    pitch = -np.arctan2(np.gradient(z), np.hypot(np.gradient(x), np.gradient(y)) + 1e-6)
    return np.column_stack([x, y, yaw, z, pitch])


def two_levels(seed: int = 0) -> CloudScene:
    """A hall of 40 x 24 m. The robot starts under a deck, climbs a ramp of 11°, and ends over its start."""
    rng, height, slope = np.random.default_rng(seed), 3.0, math.atan2(3, 15)
    building = [block((20, 12, z), (40, 24, 0.2)) for z in (-0.1, 7.1)]
    building += [block((20, y, 3.5), (40, 0.2, 7)) for y in (0, 24)]
    building += [block((x, 12, 3.5), (0.2, 24, 7)) for x in (0, 40)]
    building += [block((32.5, 12, height - 0.1), (15, 24, 0.2))]
    building += [block((17.5, 20, height / 2 - 0.1), (math.hypot(15, height), 4, 0.2), pitch=-slope)]
    building += [block((x, y, 3.5), (0.5, 0.5, 7)) for x in (9, 17, 25.3, 33) for y in (8, 15)]
    route = Route.through([(36, 12), (36, 4), (5, 4), (5, 20), (36, 20), (36, 11), (29, 11)], 1.5)
    x, y, _ = route.poses.T
    heights = np.where(route.times > route.times[np.argmax(y > 19)], np.interp(x, (10, 25), (0, height)), 0)
    goods: list[Array] = []
    while len(goods) < 60:
        place, size = rng.uniform((1, 1), (39, 23)), rng.uniform((0.6, 0.6, 0.7), (2.2, 1.4, 2.4))
        floor = height * (place[0] > 26 and rng.random() < 0.6)
        if np.hypot(x - place[0], y - place[1]).min() > 2.6:
            goods.append(block((*place, floor + size[2] / 2), tuple(size), rng.uniform(0, math.pi)))
    return CloudScene(np.array(building), np.array(goods), path_along(route, heights))


class CloudSample(NamedTuple):
    """A cloud, the true 4 x 4 pose of the base at its stamp, and the readings up to the end of its sweep."""

    cloud: Cloud
    truth: Array
    odometry: list[OdometryReading]
    imu: list[ImuReading]


def drive(
    scene: CloudScene,
    lidar: CloudLidar | None = None,
    wheels: Wheels = WORN_WHEELS,
    *,
    people: int = 0,
    seed: int = 0,
) -> Iterator[CloudSample]:
    """Follow the scene's path. The wheels know nothing of slopes, and `people` walk beside the robot."""
    rng, lidar = np.random.default_rng(seed), lidar or CloudLidar()
    odometry, imu = _readings(scene, wheels, rng)
    blocks, given = np.concatenate([scene.building, scene.goods]), 0
    person = block((0, 0, 0), (0.45, 0.35, 1.75))
    phases, radii = rng.uniform((0, 1.2), (math.tau, 4), (people, 2)).T
    for stamp in np.arange(0, scene.duration - lidar.sweep_time, 1 / lidar.rate).tolist():
        poses = scene.poses(stamp + np.arange(lidar.columns) / lidar.columns * lidar.sweep_time)
        crowd, bearings = np.tile(person, (people, 1)), phases + np.cos(phases) * stamp / radii
        crowd[:, :3] = (
            poses[0, :3, 3] + np.c_[radii * np.cos(bearings), radii * np.sin(bearings), np.full(people, 0.87)]
        )
        cloud = lidar.cloud(np.concatenate([blocks, crowd]), poses, stamp, rng)
        due = slice(given, given := round((stamp + lidar.sweep_time) * RATE) + 1)
        yield CloudSample(cloud, poses[0], odometry[due], imu[due])


def _readings(
    scene: CloudScene, wheels: Wheels, rng: np.random.Generator
) -> tuple[list[OdometryReading], list[ImuReading]]:
    times = np.arange(len(scene.path)) / RATE
    poses = scene.poses(times)
    steps = np.linalg.inv(poses[:-1]) @ poses[1:]
    turns, odometry = Rotation.from_matrix(steps[:, :3, :3]).as_rotvec(), [OdometryReading(0.0, IDENTITY)]
    for time, x, y, yaw in np.column_stack([times[1:], steps[:, :2, 3], turns[:, 2]]).tolist():
        x, y, yaw = compose(odometry[-1].pose, wheels.measure((x, y, yaw), rng))
        odometry.append(OdometryReading(time, (float(x), float(y), float(yaw))))
    rates = np.gradient(np.vstack([np.zeros(3), turns.cumsum(0)]), axis=0) * RATE
    rates += rng.normal(0, GYRO_BIAS, 3)
    forces = np.gradient(np.gradient(poses[:, :3, 3], axis=0), axis=0) * RATE**2 + (0, 0, GRAVITY)
    forces = np.einsum("nij,ni->nj", poses[:, :3, :3], forces)
    forces += rng.normal(0, ACCELEROMETER_NOISE, forces.shape)
    rows = zip(times.tolist(), (rates + rng.normal(0, GYRO_NOISE, rates.shape)).tolist(), forces.tolist())
    return odometry, [ImuReading(time, tuple(rate), tuple(force)) for time, rate, force in rows]


@fast_kernel
def _cast(blocks: Array, origins: Array, rays: Array) -> Array:
    """The range to the first block along each of (3, n) rays, by the slab method."""
    ranges = np.full(rays.shape[1], 1e9)
    for b in range(len(blocks)):
        for i in range(len(ranges)):
            enter, leave = 0.0, ranges[i]
            for axis in range(3):
                at = along = 0.0
                for j in range(3):
                    at += blocks[b, 6 + 3 * axis + j] * (blocks[b, j] - origins[j, i])
                    along += blocks[b, 6 + 3 * axis + j] * rays[j, i]
                scale = 1 / (along + 1e-30)
                half = blocks[b, 3 + axis] * abs(scale)
                enter, leave = max(enter, at * scale - half), min(leave, at * scale + half)
            ranges[i] = enter if 0 < enter < leave else ranges[i]
    return ranges
