"""Landmark speed.

A FastSLAM 2.0 update has 100 particles and 4 sightings, in a map that it built along an avenue. Linear
growth would be 100x. Whole runs are warm, without file handling.
"""

from collections.abc import Callable
from itertools import count

import numpy as np

from benchmarks.harness import Figure, data_folder, duration, figures, race
from wayfix.formats.landmarks import read_run
from wayfix.landmarks.geometry import sight
from wayfix.landmarks.sensor import BROAD_NOISE, RangeBearing
from wayfix.localization.landmarks import localize
from wayfix.mapping.landmarks import LandmarkSlam, build_map
from wayfix.wheels.velocity import VelocityModel

SIZES, UPDATES = (200, 20_000), 200
ABREAST = np.column_stack(sight((0, 0, 0), (4.0, np.array([-6.0, -2.0, 2.0, 6.0]))))


def updates_among(landmarks: int, named: bool) -> Callable[[], None]:
    """Map so many landmarks, four in each row. The runner then stands, and sees the last four."""
    wheels, sensor = VelocityModel(noise=VelocityModel().noise / 1e3), RangeBearing(noise=BROAD_NOISE / 100)
    robot, clock = LandmarkSlam(wheels=wheels, sensor=sensor, particles=100), count()

    def see(row: int) -> None:
        robot.update(
            next(clock) / 2, np.column_stack([ABREAST, 4 * row + np.arange(4)]) if named else ABREAST
        )

    robot.drive(0.0, 8.0, 0.0)
    robot.drive((landmarks // 4 - 1) / 2, 0.0, 0.0)
    for row in range(landmarks // 4):
        see(row)

    def run() -> None:
        for _ in range(UPDATES):
            see(row)

    return run


def measure() -> str:
    rows = []
    for named in (True, False):
        small, large = race({str(size): updates_among(size, named) for size in SIZES}, rounds=3).values()
        what = "An update among 200 and 20,000 landmarks" if named else "... with association"
        times = f"{duration(small / UPDATES)} and {duration(large / UPDATES)}, {large / small:.1f}x"
        rows.append(Figure(what, times, "", "not linear", large / small < 10))
    robot, park = (
        read_run(data_folder() / "landmarks" / name, n) for name, n in (("mrclam6", 3), ("victoria_park", 1))
    )
    runs = {
        "Localizing UTIAS robot 3 (15 minutes)": lambda: localize(
            robot.landmarks, robot.odometry, robot.sightings
        ),
        "Mapping Victoria Park (26 minutes)": lambda: build_map(park.odometry, park.sightings),
    }
    return figures(rows + [Figure(what, duration(seconds)) for what, seconds in race(runs, rounds=1).items()])
