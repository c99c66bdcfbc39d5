"""The default localizer: held-out buildings and short lidars.

The sensor model's nine scores were fitted on the buildings above. *Held out*, each building is run with
scores fitted without its scans or its map (`benchmarks/clutter_scores.py`). The localizer's other constants
stay as shipped, and were developed on all five. Both kinds of score get the same trials, with seed 1:
one whole run of each building, and 40 trials in each of *global* and of *kidnap*.

A standing robot has no start and one scan, at 100 random places in each building. The recorded scans span
180°, and are cut to the lidar's reach. *Found* is within 0.5 m and 10°, whatever the status.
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
    return " / ".join(f"{mean:.{digits}f}" for mean in got[key].mean(axis=1)) if key in got else ""


def measure() -> str:
    fits, tasks, reaches = fits_without(BUILDINGS), [], []
    for task in ("track", "global", "kidnap"):
        for condition in ("plain", "crowd"):
            got = compared(partial(moving, task, condition), fits)
            tasks.append(
                {"Task": f"{task}, {condition}", "Median, cm": cell(got, "median", 2)}
                | {"Lost, %": cell(got, "lost", 2), "Found by scan 1, %": cell(got, "in1")}
                | {"By scan 3, %": cell(got, "in3"), "Wrong, %": cell(got, "wrong", 2)}
                | {"Unsure, %": cell(got, "unsure")}
            )
    for label, reach in REACHES.items():
        got = compared(partial(standing, reach), fits)
        worst = got["found"][0].argmin()
        reaches.append(
            {"Standing, with a reach of": label, "Found, %": cell(got, "found")}
            | {'Found and "tracking", %': cell(got, "sure"), "Wrong, %": cell(got, "wrong")}
            | {"Least found, shipped": f"{BUILDINGS[worst]}, {got['found'][0, worst]:.0f}%"}
        )
    return "\n\n".join(
        ["Means over the five buildings, as shipped / held out:", table(tasks), table(reaches)]
    )
