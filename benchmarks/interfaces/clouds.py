"""Clouds and IMUs. A cloud has 9,600 points, and comes with wheels and an IMU at 100 Hz."""

from collections import deque
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import trimesh

import wayfix
from benchmarks.inputs import hall_points, hall_run, write_clouds
from benchmarks.interfaces import Case
from wayfix.formats.cloud_maps import write_pcd
from wayfix.inertial import AttitudeFilter, NavigationFilter, attitude, navigate
from wayfix.mapping.slam import build_map
from wayfix.sim import imu

SCRATCH = TemporaryDirectory()
RATE, LATE = 100, 30
"""The IMU's samples a second, and how many of them pass before a fix arrives."""


def reading_maps(count):
    """Copies of the hall, side by side."""
    shifts = [(45 * (at % 8), 30 * (at // 8), 0) for at in range(count // len(hall_points()) + 1)]
    points = np.concatenate([hall_points() + np.float32(shift) for shift in shifts])[:count]
    write_pcd(pcd := Path(SCRATCH.name, "map.pcd"), points)
    trimesh.PointCloud(points).export(ply := Path(SCRATCH.name, "map.ply"))
    return lambda: [wayfix.read_map(path) for path in (pcd, ply)]


def bag(clouds):
    return wayfix.read_log(write_clouds(Path(SCRATCH.name, f"{clouds}.mcap"), hall_run(clouds)))


@cache
def hall():
    return wayfix.CloudMap(hall_points())


@cache
def grid():
    """Of the hall's floor, as far as the robot drives in 30 s."""
    return build_map(bag(300)).grid


def following(site, clouds):
    site, samples = site(), hall_run(clouds)

    def run():
        localizer = wayfix.Localizer(site)
        for cloud, _, odometry, readings in samples:
            for measurement in (*odometry, *readings, replace(cloud)):
                localizer.add(measurement)

    return run


def drive(samples):
    return imu.drive(samples / RATE, seed=7, rate=RATE)


def navigating(samples):
    run = drive(samples)
    return partial(navigate, *run[:4], speeds=run.speeds, smooth=True)


def levelling_live(samples):
    run = drive(samples)

    def follow():
        live = AttitudeFilter()
        return deque(((live.update(*sample), live.quaternion) for sample in zip(*run[:3])), 1)

    return follow


def navigating_live(samples):
    run = drive(samples)

    def follow():
        live = NavigationFilter()
        for index, sample in enumerate(zip(*run[:3])):
            live.update(*sample)
            if index > RATE and index % RATE == LATE:
                stamp, *position, deviation = run.fixes[index // RATE - 1]
                live.add_fix(stamp, position, deviation)
            _ = live.position

    return follow


CASES = [
    Case("`read_map`, `CloudMap`: PCD, PLY", 200_000, "points", reading_maps),
    Case("`read_log`, `Cloud`", 30, "clouds", lambda count: partial(deque, bag(count), 0)),
    Case("`Localizer` on a `CloudMap`", 30, "clouds", partial(following, hall)),
    Case("... on a grid", 30, "clouds", partial(following, grid)),
    Case("`attitude`, smoothed", 20_000, "samples", lambda n: partial(attitude, *drive(n)[:3], smooth=True)),
    Case("`navigate`, smoothed, no start", 10_000, "samples", navigating),
    Case("`AttitudeFilter`", 2000, "samples", levelling_live),
    Case("`NavigationFilter`, late fixes", 2000, "samples", navigating_live),
]
