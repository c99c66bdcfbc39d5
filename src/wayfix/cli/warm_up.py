"""Filling Numba's cache, by running each command on a small simulated input.

To add a command's kernels, add a line to `PARTS`.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from tempfile import TemporaryDirectory

import numba

from wayfix.errors import InputError

_DEMO = "out/warehouse/map.yaml out/warehouse/run.mcap"
PARTS = {
    "localize": ["demo warehouse", f"localize {_DEMO} --smooth --mcap", "demo kidnap"],
    "cloud": ["demo cloud", "map out/cloud/run.mcap --to 10"],
    "methods": ["methods()"],
    "map": [
        "demo map",
        "map out/map/run.mcap --filter-only",
        "map out/map/run.mcap --update out/map/map.yaml",
        "map out/map/run.mcap --poses out/map/truth.tum",
        "map out/map/run.mcap --to 20 --update out/map/map.yaml -o out/updated",
    ],
    "landmarks": [
        "demo landmarks",
        *(f"landmarks out/landmarks/run --method {name}" for name in ("ekf", "ukf", "particle", "ekf-slam")),
        "landmarks out/landmarks/run --method fastslam1 --particles 10",
    ],
    "survey": ["demo warehouse", "survey out/warehouse/map.yaml"],
    "inertial": ["inertial()"],
    "corridor": ["demo corridor"],
    "track": ["demo track", "track out/track/table.avi --detector vibe --seconds 2 --smooth", "detections()"],
    "grasp": ["train --moves 500 -o arm", "grasp --controller arm/controller.npz --trials 1"],
}
"""Each part's lines run in order, in one empty folder: a `wayfix` command, or a function of this module."""


def fill_cache(names: list[str]) -> bool:
    """Run these `PARTS`, or all, on every core. False if one failed for any reason but a missing extra."""
    if unknown := [name for name in names if name not in PARTS]:
        raise InputError(f"there is no part {unknown[0]!r}: choose from {', '.join(PARTS)}")
    names, complete = names or list(PARTS), True
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        try:
            for name, fault in zip(names, pool.map(_run_part, names)):
                skipped = "is not installed" in fault
                state = "skipped: " if skipped else "FAILED: " if fault else "ready"
                print(f"{name:<10} {state}{fault}", flush=True)
                complete &= skipped or not fault
        finally:
            pool.shutdown(cancel_futures=True)
    return complete


def _run_part(name: str) -> str:
    """The last line that a failed command printed, or nothing."""
    with TemporaryDirectory() as folder:
        for line in PARTS[name]:
            done = subprocess.run(
                _process(line), cwd=folder, env=_environment(), capture_output=True, text=True
            )
            if done.returncode:
                last = [f"exit status {done.returncode}", *done.stderr.splitlines()][-1]
                return last.removeprefix("error: ")
    return ""


def _process(line: str) -> list[str]:
    if line.endswith("()"):
        return [sys.executable, "-c", f"from {__name__} import *; {line}"]
    return [sys.executable, "-m", "wayfix", *line.split()]


def _environment() -> dict[str, str]:
    """This one, with the cache's folder made absolute."""
    cache = numba.config.CACHE_DIR
    return {**os.environ, "NUMBA_CACHE_DIR": cache and os.path.abspath(cache)}


def detections() -> None:
    """Boxes, and points in three dimensions."""
    from wayfix.tracking import BoxTracker, PointTracker

    boxes, points = BoxTracker(), PointTracker(3, smooth=True)
    for time in range(6):
        boxes.update([[0, 0, 9, 9, 1]], time)
        points.update([[0, 0, 0]], 0.01, time / 10)
    points.smoothed()


def methods() -> None:
    """Every method of the localizer with each sensor model, from no start, with odometry and without."""
    from wayfix.localization.localizer import Localizer
    from wayfix.localization.methods import METHODS
    from wayfix.localization.settings import SENSORS
    from wayfix.sim.lidar import building, drive

    scene = building(seed=1, columns=2, rows=2)
    grid, samples = scene.world.grid(), list(islice(drive(scene.world, scene.route), 12))
    for method in METHODS:
        for sensor in SENSORS:
            localizer = Localizer(grid, method=method, particles=200, sensor=sensor)
            for count, (scan, odometry, _) in enumerate(samples):
                localizer.update(scan, odometry if count < 10 else None)


def inertial() -> None:
    """Attitude and navigation, over a recording and live."""
    from wayfix.inertial import AttitudeFilter, NavigationFilter, attitude, navigate
    from wayfix.sim.imu import drive

    run, level, live = drive(seconds=3), AttitudeFilter(), NavigationFilter()
    attitude(*run[:3], smooth=True).columns()
    navigate(*run[:5], smooth=True)
    for sample in zip(*run[:3]):
        level.update(*sample)
        live.update(*sample)
    live.add_fix(run.times[-1], live.position, 1.0)
