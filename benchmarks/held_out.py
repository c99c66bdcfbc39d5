"""The default localizer: held-out buildings and short lidars.

Means over the five buildings, as shipped/held out. *Held out*, each is run with the sensor model's nine
scores fitted without its scans or its map (`benchmarks/clutter_scores.py`); the other constants were
developed on all five. Both get the same trials, with seed 1: a whole run, and 40 each of *global* and
*kidnap*. A standing robot has no start and one 180° scan, cut to the lidar's reach, at 100 random places in
each building. *Found* is within 0.5 m and 10°, whatever the status.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.clutter_scores import fits_without
from benchmarks.harness import data_folder, table
from benchmarks.localization import judged
from benchmarks.referee import BUILDINGS, load_referee
from wayfix.arrays import Array
from wayfix.geometry.angles import wrap
from wayfix.lidar import clutter_model

SEED, TRIALS, PLACES = 1, 40, 100
REACHES = {"4 m": 4.0, "6 m": 6.0, "As recorded": 50.0}
TASKS = {"track": ("median", "lost", "wrong"), "global": ("in1", "wrong"), "kidnap": ("in1", "in3", "wrong")}
FIGURES = {
    "median": ("median, cm", 2),
    "lost": ("lost, %", 2),
    "wrong": ("wrong, %", 2),
    "in1": ("by scan 1, %", 1),
    "in3": ("by scan 3, %", 1),
}
"""The referee's keys, with their titles and decimals."""


def moving(task: str, condition: str, name: str) -> dict[str, float]:
    return judged(task, condition, (name,), (SEED,), TRIALS)


def standing(reach: float, name: str) -> dict[str, float]:
    """Percentages of places, by the referee's limits."""
    referee, folder = load_referee(), data_folder() / "buildings" / name
    run = referee.read_run(folder)
    run = replace(run, ranges=np.where(run.ranges > reach, np.inf, run.ranges), range_max=reach)
    rows = np.random.default_rng(SEED).choice(len(run.truth), PLACES, replace=False)
    outcomes = referee.localize_with_wayfix(folder / "map.yaml", [run.take([row]) for row in rows], False)
    poses, tracking, _ = map(np.concatenate, zip(*outcomes))
    offsets = poses - run.truth[rows]
    near, turn = np.hypot(*offsets[:, :2].T) <= referee.NEAR, np.abs(wrap(offsets[:, 2]))
    found, wrong = near & (turn < referee.NEAR_YAW), tracking & ~(near & (turn < referee.WRONG_YAW))
    return {"found": 100 * found.mean(), "sure": 100 * (found & tracking).mean(), "wrong": 100 * wrong.mean()}


def compared(run: Callable[[str], dict], fits: dict[str, Array]) -> dict[str, Array]:
    """Each of `run`'s figures for each building, with the shipped scores and with those held out."""
    shipped, held_out = [run(name) for name in BUILDINGS], []
    for name in BUILDINGS:
        with patch.object(clutter_model, "SCORES", fits[name]):
            held_out.append(run(name))
    return {key: np.array([[row[key] for row in rows] for rows in (shipped, held_out)]) for key in shipped[0]}


def cell(got: dict[str, Array], key: str, digits: int = 1) -> str:
    return "/".join(f"{mean:.{digits}f}" for mean in got[key].mean(axis=1))


def measure() -> str:
    fits, tasks, reaches = fits_without(BUILDINGS), [], []
    for task, keys in TASKS.items():
        got = {name: compared(partial(moving, task, name), fits) for name in ("plain", "crowd")}
        for key in keys:
            title, digits = FIGURES[key]
            tasks.append({"What": f"{task}: {title}"} | {name: cell(got[name], key, digits) for name in got})
    for label, reach in REACHES.items():
        got = compared(partial(standing, reach), fits)
        worst = got["found"][0].argmin()
        reaches.append(
            {"Standing, with a reach of": label, "Found, %": cell(got, "found")}
            | {'Found and "tracking", %': cell(got, "sure"), "Wrong, %": cell(got, "wrong")}
            | {"Least found, shipped": f"{BUILDINGS[worst]}, {got['found'][0, worst]:.0f}%"}
        )
    return f"{table(tasks)}\n\n{table(reaches)}"
