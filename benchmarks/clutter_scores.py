"""Refit the scores in `wayfix.lidar.clutter_model.OUTCOMES`: `python -m benchmarks.clutter_scores`.

For scans of six sites, a multinomial logistic regression picks the true pose from among a search's
wrong candidates and "none of them", which scores 0 and is the right answer on another building's map.
It also prints the scores with each building left out in turn, which `benchmarks.held_out` tries.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

import wayfix
from benchmarks.harness import data_folder
from benchmarks.referee import BUILDINGS, load_referee
from wayfix.arrays import Array
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import between
from wayfix.lidar.clutter_model import OUTCOMES, ClutterModel
from wayfix.lidar.correspondences import RangeErrors
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.matcher import FINE, match
from wayfix.lidar.search import search_of
from wayfix.lidar.surfaces import surfaces_of

CONDITIONS = ("plain", "crowd", "cheap", "changed", "rough", "foreign")
"""The referee's, and two more: warped scans on a map that calls unknown space free, and the wrong map."""
SETS = [(name, condition) for name in BUILDINGS for condition in CONDITIONS] + [("campus", "plain")] * 2
SCANS, RIVALS = 50, 100
ERRORS = RangeErrors(noise=0.012, shared=0.01, depth=0.25)


def map_of(name: str, condition: str) -> str:
    return BUILDINGS[BUILDINGS.index(name) - 1] if condition == "foreign" else name


def cases(name: str, condition: str, seed: int) -> Iterator[tuple[Array, bool]]:
    """Tallies for "none", the true pose and the rivals, NaN where absent; and whether the truth is there."""
    referee, rng, folder = load_referee(), np.random.default_rng([99, seed]), data_folder() / "buildings"
    run = referee.degrade_run(referee.read_run(folder / name), condition, rng)
    mapped = folder / map_of(name, condition)
    with tempfile.TemporaryDirectory() as scratch:
        grid = wayfix.read_map(referee.write_map(mapped, condition, Path(scratch), rng))
    rough = condition == "rough"
    grid = wayfix.OccupancyGrid(np.maximum(grid.cells, 0 if rough else -1), grid.resolution, grid.origin)
    model, angles = ClutterModel(grid), referee.beam_angles(run.ranges.shape[1])
    for row in rng.choice(len(run.truth), SCANS, replace=False):
        stretch, skew = 1 + rough * rng.normal(0, 0.01, 2)
        layout = {"angle_min": angles[0] * skew, "angle_increment": (angles[1] - angles[0]) * skew}
        view = downsample(wayfix.Scan(run.ranges[row] * stretch, **layout, range_max=run.range_max).beams())
        if len(view.points):
            truth = between(grid.origin, run.truth[row])
            starts = np.vstack([truth, search_of(grid).candidates(view, RIVALS, errors=ERRORS)])
            poses = match(surfaces_of(grid), view.points, starts, errors=ERRORS, scales=FINE).poses
            same = (np.hypot(*(poses - truth)[:, :2].T) < 0.5) & (np.abs(wrap(poses[:, 2] - truth[2])) < 0.2)
            same[0] = condition == "foreign"
            tallies = np.full((RIVALS + 2, len(OUTCOMES)), np.nan)
            tallies[0], tallies[1:][np.flatnonzero(~same)] = 0, model.tallies(view, poses[~same], ERRORS)[0]
            yield tallies, condition != "foreign"


def fit(tallies: Array, answers: Array) -> Array:
    """The scores under which the right answers are most likely."""
    absent, tallies = np.where(np.isnan(tallies[..., 0]), -np.inf, 0), np.nan_to_num(tallies)
    rows = np.arange(len(answers))

    def loss(scores: Array) -> tuple[float, Array]:
        logs = log_softmax(tallies @ scores + absent, axis=1)
        expected = np.einsum("ij,ijk->k", np.exp(logs), tallies)
        return -logs[rows, answers].sum(), expected - tallies[rows, answers].sum(axis=0)

    return minimize(loss, np.zeros(len(OUTCOMES)), jac=True, method="L-BFGS-B").x


def fits_without(buildings: tuple[str, ...]) -> dict[str, Array]:
    """For each building, the scores fitted with neither its scans nor its map."""
    found = [
        (name, map_of(name, condition), *case)
        for seed, (name, condition) in enumerate(SETS)
        for case in cases(name, condition, seed)
    ]
    driven, mapped, tallies, answers = map(np.array, zip(*found))
    others = {name: (driven != name) & (mapped != name) for name in buildings}
    return {name: fit(tallies[rows], answers[rows].astype(int)) for name, rows in others.items()}


if __name__ == "__main__":
    fits = list(fits_without(("", *BUILDINGS)).values())
    print(f"{'':24} {'in use':>8} {'all':>8}  without", *BUILDINGS)
    for (fate, score), row in zip(OUTCOMES.items(), np.transpose(fits)):
        print(f"{fate:24}", *(f"{value:8.2f}" for value in (score, *row)))
