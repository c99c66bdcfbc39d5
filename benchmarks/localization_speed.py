"""The default localizer: speed and memory.

The yardstick is one update of Nav2's AMCL core (PyPI's `amcl`: beam model, 2,000 particles, 60 beams,
fr079), since Beluga cannot be installed beside it. An update is one whole `Localizer.update`. The large
map is intel's, tiled to 4,000 x 4,000 cells. Campus is 270 m across; its robot is kidnapped every 25
scans. Memory is the peak of a fresh process.
"""

import subprocess
import sys
import time

import numpy as np

import wayfix
from benchmarks.harness import Figure, data_folder, duration, figures, race, speedup
from benchmarks.yardstick import SCANS, building, yardstick
from wayfix.geometry.planar import IDENTITY, between, compose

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
    seconds = race(runners, rounds=2)
    unit = seconds["yardstick"] / SCANS
    slowest = np.minimum(*(update_times(campus, kidnapped(campus_run))[1:] for _ in range(2))).max()
    command = [sys.executable, "-c", PEAK, str(data_folder() / "buildings" / "campus")]
    megabytes = int(subprocess.run(command, capture_output=True, check=True).stdout) / 1024

    def within(what: str, taken: float, most: int) -> Figure:
        return Figure(
            what, f"{duration(taken)}, {taken / unit:.1f} yardsticks", "", f"{most}", taken <= most * unit
        )

    mean = {"wayfix": seconds["track"] / len(run), "yardstick": unit}
    return figures(
        [
            speedup("Mean update on fr079, searches included", mean, 30),
            within("Preparing a 4,000 x 4,000 map", seconds["prepare"], 25),
            within("A whole search of campus", seconds["search"] / 5, 10),
            within("Slowest later update on campus", slowest, 3),
            Figure("Peak memory on campus", f"{megabytes:.0f} MB", "", "600 MB", megabytes < 600),
        ]
    )
