"""The survey of a map.

Three simulated sites are surveyed for an 8 m lidar. For each rating, a robot stands at 40 random poses that
have it, and scans the true walls ten times. It is loose if, from a known start, its deviation stays over
10 cm; else good if it tracks the true pose with no start; else ambiguous.
"""

from itertools import islice

import numpy as np

import wayfix
from benchmarks.harness import Figure, figures
from wayfix.evaluation.survey import MASK_VALUES, survey
from wayfix.poses.integrity import deviations
from wayfix.sim.lidar import Lidar, Route, aisles, building, drive, loop

LIDAR, POINTS = Lidar(range_max=8), 40


def outcome(world, grid, pose: np.ndarray, seed: int) -> str:
    samples = list(islice(drive(world, Route([0, 1], [pose, pose]), LIDAR, seed=seed), 10))

    def last(start):
        localizer = wayfix.Localizer(grid, start)
        return [localizer.update(*sample[:2]) for sample in samples][-1]

    if deviations(last(pose).covariance)[1] > 0.1:
        return "loose"
    found = last(None)
    return "good" if found.status == "tracking" and np.hypot(*(found.pose - pose)[:2]) < 0.5 else "ambiguous"


def measure() -> str:
    rng, agreed = np.random.default_rng(11), {rating: [] for rating in MASK_VALUES}
    for scene in (aisles(4, 30).turned(0.3), building(11, 3, 2), loop(11, 30, 20)):
        world = scene.world
        mask = survey(grid := world.grid(), LIDAR.range_max).mask
        for rating, value in MASK_VALUES.items():
            cells = np.argwhere(mask.cells == value)
            for seed, (row, column) in enumerate(rng.permutation(cells)[: min(POINTS, len(cells) // 100)]):
                pose = np.array(grid.to_world((column + 0.5, row + 0.5, rng.uniform(-np.pi, np.pi))))
                agreed[rating].append(outcome(world, grid, pose, seed) == rating)
    return figures(
        [
            Figure(f"Agrees on {rating}", f"{sum(each)} of {len(each)}", "", "90%", np.mean(each) >= 0.9)
            for rating, each in agreed.items()
        ]
    )
