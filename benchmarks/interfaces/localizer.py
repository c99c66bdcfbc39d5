"""The default localizer, with no start. Scans have 360 beams, and are skewed."""

import math
from collections import deque
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import wayfix
from benchmarks.inputs import imu_and_fixes, office
from benchmarks.interfaces import Case
from wayfix.formats.bags.writer import write_bag
from wayfix.localization.smoothing import Smoother
from wayfix.odometry import OdometryReading
from wayfix.sim.lidar import Lidar, Sample, drive

SCRATCH = TemporaryDirectory()
SCENE, SWEEP = office(16), 0.1
GRID = SCENE.world.grid()


@cache
def run(scans: int, beams: int = 360) -> list[Sample]:
    samples = list(islice(drive(SCENE.world, SCENE.route, Lidar(beams, sweep_time=SWEEP)), scans))
    assert len(samples) == scans
    return samples


def follow(localizer: wayfix.Localizer | Smoother, samples: list[Sample], wheels: bool = True) -> Callable:
    return lambda: deque((localizer.update(scan, pose if wheels else None) for scan, pose, _ in samples), 1)


def adding(scans: int) -> Callable:
    samples, localizer = run(scans), wayfix.Localizer(GRID)
    readings = [OdometryReading(scan.time, pose) for scan, pose, _ in samples]
    readings += [*imu_and_fixes(SCENE.route, readings[-1].time), *(sample.scan for sample in samples)]
    readings.sort(key=lambda reading: reading.time + SWEEP * isinstance(reading, wayfix.Scan))
    return lambda: deque(map(localizer.add, readings), 1)


def smoothing(scans: int) -> Callable:
    smoother = Smoother(wayfix.Localizer(GRID))
    forward = follow(smoother, run(scans))
    return lambda: (forward(), deque(smoother.estimates(), 1))


def drawing(scans: int) -> Callable:
    write_bag(path := Path(SCRATCH.name, "run.mcap"), (sample[:2] for sample in run(scans)))
    return lambda: wayfix.draw(wayfix.localize(GRID, path))


def finding(area: int) -> Callable:
    side, (scan, odometry, _) = math.isqrt(area * 400), run(1)[0]
    cells = np.pad(GRID.cells, (0, side), "reflect")[:side, :side]
    return lambda: wayfix.Localizer(wayfix.OccupancyGrid(cells, 0.05)).update(scan, odometry)


CASES = [
    Case("`Localizer`, its first search", 2_500, "m²", finding),
    Case("... `update`", 300, "scans", lambda n: follow(wayfix.Localizer(GRID), run(n))),
    Case("... no odometry", 300, "scans", lambda n: follow(wayfix.Localizer(GRID), run(n), False)),
    Case("... 100 scans", 1_080, "beams", lambda n: follow(wayfix.Localizer(GRID), run(100, n))),
    Case("... `add`: `ImuReading`, `PoseFix`", 300, "scans", adding),
    Case("`Smoother`", 300, "scans", smoothing),
    Case("`wayfix.localize`, `draw`", 300, "scans", drawing),
]
