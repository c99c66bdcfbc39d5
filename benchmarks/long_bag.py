"""An hour-long bag.

`wayfix localize`, with no start, on an MCAP bag of the node's simulated robot driving to and fro among
people. Speed is the hour over the command's CPU time. Growth is beyond the peak memory of a six-minute bag.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, duration, figures
from benchmarks.replay import BEGINS, GRID, HOUR, ONE_WAY, RATE, SHORT, Tour, megabytes, send
from wayfix.formats.bags.writer import open_bag
from wayfix.formats.logs import read_log
from wayfix.formats.maps import write_map
from wayfix.formats.trajectories import read_trajectory


def _localize(tour: Tour, scans: int, folder: Path) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of the command."""
    with open_bag(folder / "run.mcap") as bag:
        for due, event in tour.events(scans):
            send(bag, due, event)
    process = subprocess.Popen(
        [sys.executable, "-m", "wayfix", "localize", "map.yaml", "run.mcap", "-o", "out"],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"NUMBA_NUM_THREADS": "1"},
    )
    peak = 0.0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:  # its own count would start from ours
        peak = max(peak, megabytes(process.pid, "VmHWM"))
        time.sleep(0.02)
    assert ended[1] == 0
    return ended[2].ru_utime + ended[2].ru_stime, peak


def measure() -> str:
    tour = Tour(ONE_WAY)
    with tempfile.TemporaryDirectory() as scratch:
        write_map(Path(scratch, "map.yaml"), GRID)
        _localize(tour, 10 * RATE, Path(scratch))  # compiles what is not in the cache
        _, short_peak = _localize(tour, SHORT, Path(scratch))
        began = time.process_time()
        deque(read_log(Path(scratch, "run.mcap")).measurements(), maxlen=0)
        reading = (time.process_time() - began) / SHORT
        seconds, peak = _localize(tour, HOUR, Path(scratch))
        times, poses = read_trajectory(Path(scratch, "out", "trajectory.tum"))
    truth = np.array([tour.truth(round((stamp - BEGINS) * RATE)) for stamp in times])
    error = np.median(np.hypot(*(poses - truth).T[:2]))
    growth = (peak - short_peak) * 1e6 / (HOUR - SHORT)
    return figures(
        [
            Figure("Speed", f"{3600 / seconds:.0f}x real time", target="30x", met=seconds <= 120),
            Figure("Reading alone, for each scan with its transforms", duration(reading)),
            Figure("Peak memory", f"{peak:.0f} MB, growing by {growth:.0f} bytes a scan"),
            Figure("Scans tracked", f"{len(times):,} of {HOUR:,}, median error {100 * error:.1f} cm"),
        ]
    )
