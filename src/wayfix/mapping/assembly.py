"""From scans with poses to a finished map: drawn, checked, cleaned, and perhaps laid over an old one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, between, transform
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Beams
from wayfix.mapping.agreement import CLEARANCE
from wayfix.mapping.drawing import draw_map
from wayfix.mapping.finishing import cropped, without_stray_rays
from wayfix.mapping.glass import glints_of, with_panes
from wayfix.mapping.result import LogPart, MapChange, Mapping
from wayfix.mapping.soundness import Fault, conflicts_with, fault_of_scans
from wayfix.mapping.updating import EpochCounts, updated


def assemble(
    scans: Iterable[tuple[Beams, Array]],
    times: Array,
    poses: Array,
    parts: tuple[LogPart, ...],
    keyframes: dict[int, Beams],
    base: OccupancyGrid | float,
    fault: Fault | None = None,
) -> Mapping:
    """Draw `scans` onto `base`, which is an old map or the resolution of a new one.

    `keyframes` has the beams of some rows of `poses`, by the time that the scans have been read.
    A `fault` that is known already goes before any that the map shows.
    """
    old = base if isinstance(base, OccupancyGrid) else None
    frame = old.origin if old else IDENTITY
    resolution = base.resolution if isinstance(base, OccupancyGrid) else base
    counts, glints = old and EpochCounts(old), [np.empty((0, 4))]

    def in_frame() -> Iterator[tuple[Beams, Array]]:
        for beams, pose in scans:
            local = np.array(between(frame, pose))
            glints.append(glints_of(beams, local))
            yield beams, local

    grid = draw_map(counts.watch(in_frame()) if counts else in_frame(), resolution)
    rows, local = np.array(list(keyframes), np.int64), np.column_stack(between(frame, poses.T))
    if not len(rows):
        blank = "no scan has enough ranges within the lidar's limits"
        return Mapping(grid, times, poses, parts, rows, np.empty(0), np.empty((0, 2)), blank)

    conflicts, points = _conflicts(grid, keyframes, local, parts)
    path = local[np.isfinite(local).all(axis=1)]
    grid = with_panes(grid, np.concatenate(glints), path)  # frees the drawn grid and its ray-casting tables
    grid = cropped(without_stray_rays(grid, path))
    changes: list[MapChange] = []
    if old and counts:
        grid, changes = updated(old, grid, counts, path)
    points = np.column_stack(transform(frame, *points.T))
    mapping = Mapping(grid, times, poses, parts, rows, conflicts, points, changes=tuple(changes))
    reason, row = fault or fault_of_scans(rows, conflicts) or Fault("")
    when = f"at {mapping.elapsed(row):,.1f} s, " if row >= 0 else ""
    return replace(mapping, fault=when + reason, fault_row=int(row))


def _conflicts(
    grid: OccupancyGrid, keyframes: dict[int, Beams], poses: Array, parts: tuple[LogPart, ...]
) -> tuple[Array, Array]:
    """Several parts are each held against their own map, since furniture moves from one day to the next."""
    found = []
    for part in parts:
        rows = [row for row in keyframes if part.rows.start <= row < part.rows.stop]
        beams = [keyframes[row] for row in rows]
        cell = min(grid.resolution, CLEARANCE)
        own = grid if len(parts) == 1 and cell == grid.resolution else draw_map(zip(beams, poses[rows]), cell)
        found.append(conflicts_with(own, beams, poses[rows]))
    conflicts, points = map(np.concatenate, zip(*found))
    return conflicts, points
