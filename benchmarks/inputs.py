"""Simulated inputs for timing the commands and the library. No constant was chosen on their seed."""

import heapq
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from wayfix.formats.bags.writer import open_bag
from wayfix.odometry import ImuReading, PoseFix
from wayfix.sim import cloud
from wayfix.sim.crowd import crowd
from wayfix.sim.lidar import Route, Sample, Scene, building

SEED, IMU_RATE, WALKERS = 4711, 100, 20
HALL = cloud.two_levels(SEED)


def office(rooms: int) -> Scene:
    rows = round(0.8 * rooms**0.5)
    return building(SEED, rooms // rows, rows, visits=3 * rooms)


def imu_and_fixes(route: Route, seconds: float) -> Iterator[ImuReading | PoseFix]:
    """A level IMU at `IMU_RATE`, and a pose fix each second, in order of time."""
    rng, times = np.random.default_rng(SEED), np.arange(0, seconds, 1 / IMU_RATE)
    rates = rng.normal(np.gradient(np.unwrap(route.at(times)[2]), times), 0.003)
    imu = (ImuReading(time, (0, 0, rate), (0, 0, 9.81)) for time, rate in zip(times.tolist(), rates.tolist()))
    fixes = (
        PoseFix(time, tuple(rng.normal(route.at(time), 0.05)), 0.05**2 * np.eye(3))
        for time in times[::IMU_RATE].tolist()
    )
    return heapq.merge(imu, fixes, key=lambda reading: reading.time)


def write_with_imu(path: Path, route: Route, samples: list[Sample]) -> Path:
    """A bag that also has `imu_and_fixes`, the fixes on /recorded_pose."""
    scans = ((sample.scan.time, sample) for sample in samples)
    others = ((reading.time, reading) for reading in imu_and_fixes(route, samples[-1].scan.time))
    with open_bag(path) as bag:
        fix = None
        for _, event in heapq.merge(others, scans, key=lambda pair: pair[0]):
            if isinstance(event, ImuReading):
                bag.add_imu(event)
            elif isinstance(event, PoseFix):
                fix = event.pose
            else:
                bag.add(event.scan, event.odometry, recorded=fix)
                fix = None
    return path


@cache
def hall_points() -> np.ndarray:
    return HALL.survey(2.0)


@cache
def hall_run(clouds: int) -> list[cloud.CloudSample]:
    """Up to 700 clouds of 9,600 points, among six people."""
    return list(islice(cloud.drive(HALL, people=6, seed=SEED), clouds))


def write_clouds(path: Path, samples: Iterable[cloud.CloudSample]) -> Path:
    with open_bag(path) as bag:
        for sample in samples:
            bag.add(sample.cloud, None)
            for odometry, imu in zip(sample.odometry, sample.imu):
                bag.add_odometry(odometry.time, odometry.pose)
                bag.add_imu(imu)
    return path


def write_detections(path: Path, frames: int) -> Path:
    """`WALKERS` boxes in each frame, in MOTChallenge's layout."""
    rows = [
        (number, -1, left, top, right - left, bottom - top, score, -1, -1, -1)
        for number, (boxes, _) in enumerate(crowd(WALKERS, frames, seed=SEED), 1)
        for left, top, right, bottom, score in boxes.tolist()
    ]
    np.savetxt(path, rows, "%g", ",")
    return path
