"""A million scans.

The default localizer follows a simulated robot to and fro among people, with a 180-beam lidar at 40 Hz.
Memory is resident size.
"""

import os
from dataclasses import replace
from itertools import cycle, islice

import wayfix
from benchmarks.harness import Figure, figures
from benchmarks.replay import megabytes
from wayfix.sim.lidar import Lidar, drive, warehouse

SCANS, SETTLED, RATE = 1_000_000, 10_000, 40


def resident() -> float:
    return megabytes(os.getpid(), "VmRSS")


def measure() -> str:
    scene = warehouse()
    there = list(islice(drive(scene.world, scene.route, Lidar(180, rate=RATE), people=4), 1000))
    localizer, tracked, before = wayfix.Localizer(scene.world.grid()), 0, 0.0
    for count, (scan, odometry, _) in enumerate(islice(cycle(there + there[::-1]), SCANS)):
        tracked += localizer.update(replace(scan, time=count / RATE), odometry).status == "tracking"
        before = resident() if count == SETTLED else before
    return figures(
        [
            Figure(
                f"Memory after {SETTLED:,} scans, and at the end", f"{before:.1f} MB, {resident():.1f} MB"
            ),
            Figure("Scans tracked", f"{tracked:,}"),
        ]
    )
