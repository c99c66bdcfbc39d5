"""Updating and merging maps.

To update, each building's *changed* map loses one half, and `all.log.gz` mends it; the RMSE has no
alignment, and `run.log.gz` is then tracked on the result. To merge, the log is cut at 0 to 40%, 30 to 70%
and 60 to 100%, and the parts are shuffled, with fresh odometry. The twenty updates are of a simulated
office with four people, from its exact map.
"""

import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import wayfix
from benchmarks.harness import Figure, data_folder, figures
from benchmarks.mapping import rmse
from benchmarks.referee import BUILDINGS, load_referee
from wayfix.evaluation.pose_error import absolute_errors, associate, root_mean_square
from wayfix.formats.maps import write_map
from wayfix.formats.trajectories import read_trajectory
from wayfix.geometry.planar import between
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from wayfix.mapping.slam import build_map
from wayfix.sim.lidar import Lidar, building, drive

SEED = 11


def folder_of(name: str) -> Path:
    return data_folder() / "buildings" / name


@cache
def log_of(name: str) -> list:
    return list(wayfix.read_log(folder_of(name) / "all.log.gz"))


def reference_at(name: str, times: np.ndarray) -> np.ndarray:
    return associate(times, *read_trajectory(folder_of(name) / "reference.tum"))


def outdated_map(name: str) -> OccupancyGrid:
    rng = np.random.default_rng([SEED, BUILDINGS.index(name)])
    with tempfile.TemporaryDirectory() as scratch:
        grid = wayfix.read_map(load_referee().write_map(folder_of(name), "changed", Path(scratch), rng))
    along = np.indices(grid.cells.shape)[rng.integers(2)] * rng.choice([-1, 1])
    return replace(grid, cells=np.where(along > np.median(along[grid.cells == FREE]), UNKNOWN, grid.cells))


def thirds(name: str) -> list[list]:
    log, order = log_of(name), np.random.default_rng([SEED, BUILDINGS.index(name)]).permutation(3)
    parts = [log[3 * part * len(log) // 10 : (3 * part + 4) * len(log) // 10] for part in order]
    return [[(scan, between(part[0][1], odometry)) for scan, odometry in part] for part in parts]


def scores(name: str) -> tuple[float, float, float, float]:
    referee, old = load_referee(), outdated_map(name)
    updated, merged = build_map(log_of(name), update=old), build_map(*thirds(name))
    error = 100 * root_mean_square(absolute_errors(updated.poses, reference_at(name, updated.times)).position)
    boxes = (old.cells == OCCUPIED) & (wayfix.read_map(folder_of(name) / "map.yaml").cells == FREE)
    left, bottom = (round(corner) for corner in updated.grid.to_cells(old.origin)[:2])
    rows, columns = np.nonzero(boxes)
    with tempfile.TemporaryDirectory() as scratch:
        write_map(path := Path(scratch, "map.yaml"), updated.grid)
        ((_, tracking, _),) = referee.localize_with_wayfix(path, [referee.read_run(folder_of(name))], True)
    return (
        np.inf if updated.fault else error,
        np.mean(updated.grid.cells[rows + bottom, columns + left] == FREE),
        tracking.mean(),
        np.inf if merged.fault or merged.others else rmse(merged.poses, reference_at(name, merged.times)),
    )


def false_merges() -> Figure:
    pairs = list(zip(BUILDINGS, np.roll(BUILDINGS, 1)))
    count = sum(not build_map(thirds(a)[0], thirds(b)[0], particles=2).others for a, b in pairs)
    return Figure("Pairs of different buildings that merge", f"{count} of {len(pairs)}", "", "0", count == 0)


def wall_cells(grid: OccupancyGrid, frame: OccupancyGrid) -> set[tuple[int, ...]]:
    """Their rows and columns in `frame`, since an update may extend a map."""
    corner = np.rint(frame.to_cells(grid.origin)[1::-1]).astype(int)
    return set(map(tuple, (np.argwhere(grid.cells == OCCUPIED) + corner).tolist()))


def twenty_updates() -> Figure:
    scene = building(SEED, 2, 2, visits=4)
    first = grid = scene.world.grid()
    for seed in range(20):
        samples = drive(scene.world, scene.route, Lidar(rate=4), people=4, seed=seed)
        grid = build_map([sample[:2] for sample in samples], update=grid).grid
    before, after = wall_cells(first, first), wall_cells(grid, first)
    lost, gained = len(before - after), len(after - before)
    figure = f"{lost} cleared and {gained} added, of {len(before):,}"
    return Figure("Wall cells after twenty updates", figure, "", "none moved or thickened", not lost + gained)


def measure() -> str:
    updated, cleared, tracked, merged = np.array([scores(name) for name in BUILDINGS]).T
    rows = [
        Figure(
            "Updated: mean RMSE",
            f"{updated.mean():.1f} cm, worst {updated.max():.1f}",
            "",
            "20 cm",
            updated.mean() <= 20,
        ),
        Figure(
            "False boxes cleared",
            f"{cleared.min():.0%} to {cleared.max():.0%}",
            "",
            "70%",
            cleared.min() >= 0.7,
        ),
        Figure(
            "Scans then tracked",
            f"{tracked.min():.1%} to {tracked.max():.1%}",
            "",
            "98%",
            tracked.min() >= 0.98,
        ),
        Figure(
            "Merged: RMSE", f"{merged.min():.1f} to {merged.max():.1f} cm", "", "20 cm", merged.max() <= 20
        ),
    ]
    return figures([*rows, false_merges(), twenty_updates()])
