"""Localization: speed and memory.

The yardstick is one update of Nav2's AMCL core (PyPI's `amcl`: beam model, 2,000 particles x 60 beams,
fr079's first 100 scans), since Beluga cannot be installed beside it. An update is one whole
`Localizer.update`; `bootstrap`'s are on the yardstick's scans, from the true start. The large map is
intel's, tiled. Campus is 270 m across, and its robot is kidnapped every 25 scans. Memory is a fresh
process's peak.
"""

import subprocess
import sys
import time
from collections.abc import Callable

import numba
import numpy as np

import wayfix
from benchmarks.harness import Figure, data_folder, duration, figures, race, speedup
from benchmarks.yardstick import SCANS, building, yardstick
from wayfix.geometry.planar import IDENTITY, between, compose

BOOTSTRAP = {
    "`bootstrap`, 2,000 x 60": ({"particles": 2000, "beams": 60}, 100),
    "... beam model": ({"particles": 2000, "beams": 60, "sensor": "beam"}, 10),
    "`bootstrap`, 100,000 x 180": ({"particles": 100_000, "beams": 180}, 1.3),
}
"""Settings and targets. The last also runs on two threads."""
PEAK = """
import sys, wayfix
localizer = wayfix.Localizer(wayfix.read_map(sys.argv[1] + "/map.yaml"))
for scan, odometry in wayfix.read_log(sys.argv[1] + "/run.log.gz"):
    localizer.update(scan, odometry)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def update_times(grid: wayfix.OccupancyGrid, run: list, start: object = None) -> np.ndarray:
    localizer, seconds = wayfix.Localizer(grid, start), []
    for scan, odometry in run:
        began = time.perf_counter()
        localizer.update(scan, odometry)
        seconds.append(time.perf_counter() - began)
    return np.array(seconds)


def kidnapped(run: list) -> list:
    """Stretches of 25 scans from all over the run, joined as if the wheels had felt no jump."""
    joined, odometry = [], IDENTITY
    for row in (first + step for first in range(1, len(run) - 25, 120) for step in range(25)):
        odometry = compose(odometry, between(run[row - 1][1], run[row][1]))
        joined.append((run[row][0], odometry))
    return joined


def bootstrap(settings: dict, threads: int = 1) -> Callable[[], None]:
    grid, run, truth = building("fr079", SCANS)
    localizer = wayfix.Localizer(grid, method="bootstrap", start=truth[0], **settings)

    def updates() -> None:
        numba.set_num_threads(threads)
        localizer.reset(truth[0])
        for scan, odometry in run:
            estimate = localizer.update(scan, odometry)
        assert estimate.status == "tracking"
        numba.set_num_threads(1)

    return updates


def measure() -> str:
    grid, run, truth = building("fr079")
    campus, campus_run, _ = building("campus")
    tiled = np.tile(building("intel", 1)[0].cells, (6, 7))[:4000, :4000]
    runners = {
        "yardstick": yardstick(),
        "track": lambda: update_times(grid, run, truth[0]),
        "prepare": lambda: wayfix.Localizer(wayfix.OccupancyGrid(tiled, 0.05)),
        "search": lambda: [update_times(campus, campus_run[row : row + 1]) for row in range(0, 1000, 200)],
    }
    runners |= {name: bootstrap(settings) for name, (settings, _) in BOOTSTRAP.items()}
    *_, largest = BOOTSTRAP
    if numba.config.NUMBA_NUM_THREADS > 1:
        runners["two threads"] = bootstrap(BOOTSTRAP[largest][0], threads=2)
    seconds = race(runners, rounds=3)
    unit = seconds["yardstick"] / SCANS
    slowest = np.minimum(*(update_times(campus, kidnapped(campus_run))[1:] for _ in range(2))).max()
    command = [sys.executable, "-c", PEAK, str(data_folder() / "buildings" / "campus")]
    megabytes = int(subprocess.run(command, capture_output=True, check=True).stdout) / 1024

    def within(what: str, taken: float, most: int) -> Figure:
        return Figure(
            what, f"{duration(taken)}, {taken / unit:.1f} yardsticks", "", f"{most}", taken <= most * unit
        )

    mean = {"wayfix": seconds["track"] / len(run), "yardstick": unit}
    rows = [
        speedup("Mean update on fr079, searches included", mean, 30),
        within("Preparing a 4,000 x 4,000 map", seconds["prepare"], 25),
        within("A whole search of campus", seconds["search"] / 5, 10),
        within("Slowest later update on campus", slowest, 3),
        Figure("Peak memory on campus", f"{megabytes:.0f} MB", "", "600 MB", megabytes < 600),
    ]
    for name, (_, target) in BOOTSTRAP.items():
        rows.append(speedup(name, {"wayfix": seconds[name] / SCANS, "yardstick": unit}, target))
    if "two threads" in seconds:
        both = {"wayfix": seconds["two threads"] / SCANS, "one thread": seconds[largest] / SCANS}
        rows.append(speedup("... on two threads", both, 1.7))
    return figures(rows)
