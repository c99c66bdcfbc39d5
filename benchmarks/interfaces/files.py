"""Files. Scans have 720 beams at 15 Hz, and odometry comes at 30 Hz."""

import gzip
import math
import tempfile
from collections import deque
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from rosbags.convert import convert

from benchmarks.inputs import write_detections
from benchmarks.interfaces import Case, each, minor
from wayfix import OccupancyGrid, Scan, read_log, read_map
from wayfix.formats.bags.writer import open_bag, write_bag
from wayfix.formats.detections import read_detections
from wayfix.formats.maps import write_map
from wayfix.formats.tables import write_table
from wayfix.formats.trajectories import read_trajectory, write_estimates
from wayfix.geometry.spatial import Transform
from wayfix.geometry.transforms import TransformTree

Call = Callable[[], object]
SCRATCH = tempfile.TemporaryDirectory()
RANGES = np.random.default_rng(0).uniform(0.5, 20, (50, 720)).round(3)


def new(name: str) -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH.name), name)


def pose_at(time: float) -> tuple[float, float, float]:
    return 9 * math.sin(time / 9), 9 * math.cos(time / 9), math.remainder(-time / 9, math.tau)


def rows(count: int) -> np.ndarray:
    return np.array([(1.7e9 + time, *pose_at(time)) for time in np.arange(count) / 15])


def scans(count: int) -> list[tuple[Scan, tuple[float, ...]]]:
    beams = {"angle_min": -3.0, "angle_increment": 6 / 720, "range_max": 25.0, "time_increment": 6e-5}
    return [
        (Scan(RANGES[at % len(RANGES)], time=time, mount=(0.2, 0, 0), **beams), tuple(pose))
        for at, (time, *pose) in enumerate(rows(count).tolist())
    ]


@cache
def mcap(count: int) -> Path:
    with open_bag(path := new("run.mcap")) as bag:
        for scan, odometry in scans(count):
            bag.add(scan, odometry)
            bag.add_odometry(scan.time + 1 / 30, pose_at(scan.time + 1 / 30 - 1.7e9))
    return path


def converted(name: str, storage: str, compression: str | None, count: int) -> Path:
    """The same bag in another container, written by rosbags."""
    choices = dict.fromkeys(("exclude_topics", "include_topics", "exclude_msgtypes", "include_msgtypes"), ())
    writing = {"dst_storage": storage, "dst_version": 8, "compress": compression, "compress_mode": "storage"}
    convert([mcap(count)], path := new(name), default_typestore=None, typestore=None, **writing, **choices)
    return path


def carmen(count: int) -> Path:
    readings = [" ".join(map(str, ranges)) for ranges in RANGES]
    with gzip.open(path := new("run.log.gz"), "wt", compresslevel=1) as file:
        for at, (time, x, y, yaw) in enumerate(rows(count)):
            file.write(f"FLASER 720 {readings[at % len(RANGES)]} {f'{x} {y} {yaw} ' * 2}{time} robot 0\n")
    return path


def reading(make: Callable[[int], Path]) -> Callable[[int], Call]:
    return lambda count: partial(lambda path: deque(read_log(path), maxlen=0), make(count))


def grid(cells: int) -> OccupancyGrid:
    side = math.isqrt(cells)
    return OccupancyGrid(np.resize(np.repeat(np.int8([0, 100, -1]), [997, 3, 211]), (side, side)), 0.05)


def saving_map(cells: int) -> Call:
    path, saved = new("map.yaml"), grid(cells)
    return lambda: (write_map(path, saved), read_map(path))


def reading_poses(count: int) -> Call:
    write_table(path := new("poses.csv"), ("time", "x", "y", "yaw"), rows(count).round(6).tolist())
    return partial(read_trajectory, path)


def writing_estimates(count: int) -> Call:
    values, covariances = rows(count), np.random.default_rng(0).random((count, 3, 3))
    return partial(
        write_estimates, new("").resolve(), values[:, 0], values[:, 1:], covariances, ["tracking"] * count
    )


def reading_the_end(count: int) -> Call:
    return partial(lambda path: deque(read_log(path, since=0.9 * count / 15), maxlen=0), mcap(count))


def reading_detections(frames: int) -> Call:
    return partial(lambda path: deque(read_detections(path, 25), 0), write_detections(new("det.txt"), frames))


def looking_up(count: int) -> Call:
    samples = [(time, Transform.from_planar(pose_at(time))) for time in (np.arange(count) / 30).tolist()]

    def call() -> None:
        tree = TransformTree()
        tree.add("base", "laser", 0.0, Transform(0.2), static=True)
        for time, pose in samples:
            tree.add("odom", "base", time, pose)
            tree.lookup("odom", "laser", time - 0.01)

    return call


CONTAINERS = ("run", "mcap", "zstd"), ("run", "sqlite3", None), ("run.bag", "", "lz4")
CASES = [
    Case("`read_log`, MCAP", 500, "scans", reading(mcap)),
    Case("... `since` its last tenth", 500, "scans", reading_the_end),
    *minor(
        Case(
            "`read_log`: zstd, SQLite, ROS 1",
            *(500, "scans"),
            each(*(reading(partial(converted, *container)) for container in CONTAINERS)),
        ),
        Case("`read_log`, gzipped CARMEN", 500, "scans", reading(carmen)),
        Case("`write_bag`", 500, "scans", lambda count: partial(write_bag, new("run.mcap"), scans(count))),
        Case("`write_map`, `read_map`", 4_000_000, "cells", saving_map),
        Case("`read_trajectory`", 10_000, "rows", reading_poses),
        Case("`write_estimates`", 10_000, "rows", writing_estimates),
    ),
    Case("`read_detections`", 1000, "frames", reading_detections),
    *minor(
        Case("`TransformTree`", 10_000, "poses", looking_up),
    ),
]
