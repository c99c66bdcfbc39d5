"""Bring an old map up to date: clear what is gone, draw what is new, and leave every other cell as it was."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy import ndimage

from wayfix.arrays import Array
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid, check_size
from wayfix.lidar.scan import Beams
from wayfix.mapping.agreement import CLEARANCE, MapCheck
from wayfix.mapping.drawing import draw_map
from wayfix.mapping.finishing import driven_cells
from wayfix.mapping.result import MapChange

EPOCH = 20
"""Drawn scans that count as one observation of a place: a few metres of driving."""
LEAST_MAJORITY = 0.75
"""The share of the epochs that saw a cell which must agree on a change."""
LEAST_CROSSED = 0.82
"""The share of the cells around an obstacle, and in it, that beams must have crossed for it to be gone."""
PERSON, LEAST_EPOCHS = 0.65, 3
"""Anything under this many metres across may be someone standing, unless so many epochs saw it."""
DOOR_WIDTHS, DOOR_THICKNESS = (0.5, 1.3), 0.05
"""A door leaf's metres of width, less the `CLEARANCE` at its ends, and its most deviation from a line."""
LEAST_LISTED, LEAST_ADDED = 0.3, 1.0
"""A change is listed if it is this many metres across, and new ground if it has this many square metres."""
_AROUND = np.ones((3, 3), bool)


class EpochCounts:
    """Counts, for each cell of `old`, the epochs that saw a wall there and those that saw open space.

    Poses are in the frame of the old map's origin, so that all the grids share their cells.
    """

    def __init__(self, old: OccupancyGrid) -> None:
        self._resolution = old.resolution
        self.occupied, self.open = np.zeros((2, *old.cells.shape), np.uint16)

    def watch(self, scans: Iterable[tuple[Beams, Array]]) -> Iterator[tuple[Beams, Array]]:
        """Pass the scans on, and count them on the way."""
        epoch = []
        for scan in scans:
            epoch.append(scan)
            if len(epoch) == EPOCH:
                self._count(epoch)
                epoch = []
            yield scan
        self._count(epoch)

    def _count(self, epoch: list[tuple[Beams, Array]]) -> None:
        grid = draw_map(epoch, self._resolution)
        there, here = _overlap(self.open.shape, grid)
        if grid.cells[here].size:
            check = MapCheck(OccupancyGrid(grid.cells[here], grid.resolution))
            self.occupied[there] += check.near_wall
            self.open[there] += check.open_space


def updated(
    old: OccupancyGrid, seen: OccupancyGrid, counts: EpochCounts, path: Array
) -> tuple[OccupancyGrid, list[MapChange]]:
    """`old`, grown by whole cells as far as needed, with what is `seen` from `path` in its origin's frame."""
    left, bottom = _corner(seen)
    (height, width), (rows, columns) = old.cells.shape, seen.cells.shape
    pad = (max(-bottom, 0), max(bottom + rows - height, 0)), (max(-left, 0), max(left + columns - width, 0))
    check_size(width + sum(pad[1]), height + sum(pad[0]))
    cells = np.pad(old.cells, pad, constant_values=UNKNOWN)
    window = np.s_[max(bottom, 0) : max(bottom, 0) + rows, max(left, 0) : max(left, 0) + columns]
    occupied, open_ = (
        np.pad(count, pad)[window].astype(np.float32) for count in (counts.occupied, counts.open)
    )
    kinds = _differences(cells[window], seen, occupied, open_, driven_cells(seen, path))
    cells[window][kinds["gone"] | kinds["added"]] = FREE
    cells[window][kinds["new"]] = OCCUPIED

    kinds["new"] &= np.pad(old.cells == FREE, pad)[window]  # the walls of new ground are no changes
    changes = []
    for kind, mask in kinds.items():
        pieces, _ = ndimage.label(ndimage.maximum_filter(mask, 3), _AROUND)
        for piece, (up, across) in enumerate(ndimage.find_objects(pieces * mask), 1):
            size = old.resolution * (across.stop - across.start), old.resolution * (up.stop - up.start)
            area = np.count_nonzero(mask[up, across] & (pieces[up, across] == piece)) * old.resolution**2
            if area >= LEAST_ADDED if kind == "added" else max(size) >= LEAST_LISTED:
                x, y, _ = old.to_world(
                    (left + (across.start + across.stop) / 2, bottom + (up.start + up.stop) / 2, 0)
                )
                changes.append(MapChange(kind, float(x), float(y), *size))  # type: ignore[arg-type]

    # Grow only by what was drawn, so that a map updated many times stays the same size.
    used = np.pad(np.ones(old.cells.shape, bool), pad) | (cells != UNKNOWN)
    up, across = ndimage.find_objects(used.view(np.int8))[0]
    shift = across.start - pad[1][0], up.start - pad[0][0], 0.0
    grid = OccupancyGrid(cells[up, across], old.resolution, old.to_world(shift) if any(shift) else old.origin)
    return grid, sorted(changes, key=lambda change: -max(change.width, change.height))


def _differences(
    before: Array, seen: OccupancyGrid, occupied: Array, open_: Array, driven: Array
) -> dict[str, Array]:
    """The cells of each kind of change. Walls within `CLEARANCE` of each other are the same wall."""
    now, reach = MapCheck(seen), max(round(CLEARANCE / seen.resolution), 1)
    walls, crossed = before == OCCUPIED, seen.cells == FREE

    def near(mask: Array, cells: int = reach) -> Array:
        return ndimage.maximum_filter(mask, 2 * cells + 1)

    # A wall that is drawn thick is confirmed from either face.
    gone = walls & crossed & ~ndimage.binary_dilation(walls & now.near_wall, _AROUND, reach, mask=walls)
    gone &= (open_ >= LEAST_MAJORITY * (open_ + occupied)) | (occupied < LEAST_EPOCHS - 1)
    # Beams graze a wall that stands, on one side. Where it is gone, they have crossed the cells on both.
    missed, core = ~ndimage.binary_closing(crossed, _AROUND), gone.copy()
    for cells in (np.ones_like(walls), before != FREE):
        some, of = (
            ndimage.uniform_filter(mask.astype(np.float32), 2 * reach + 3) for mask in (cells & missed, cells)
        )
        core &= some < (1 - LEAST_CROSSED) * of
    gone = ndimage.binary_dilation(core, _AROUND, 2 * reach, mask=gone)
    # What stood against a wall is cleared right up to it.
    gone = ndimage.binary_dilation(gone, _AROUND, 2 * reach, mask=walls & crossed)
    kept = walls & ~gone
    drawn = (seen.cells == OCCUPIED) & (occupied >= LEAST_MAJORITY * (open_ + occupied))
    new = drawn & ~near(kept)
    new &= ~_pieces(
        new & (before == FREE), lambda points, rows: _is_person(points, occupied[rows]), seen.resolution
    )

    leaves = [
        _pieces(mask, lambda points, _: _is_leaf(points), seen.resolution)
        for mask in (new & (before == FREE), gone)
    ]
    doors = _doors(leaves[0], leaves[1], near(kept, reach + 2), near(before == UNKNOWN, 1), reach)
    passed = ndimage.binary_propagation(
        gone & near(driven, round(DOOR_WIDTHS[0] / seen.resolution)), _AROUND, gone
    )
    new &= ~doors
    gone &= passed | ~doors  # a door that the robot drove through must not stay shut
    # A new wall runs right up to the old one that it meets.
    new = ndimage.binary_dilation(new, _AROUND, reach, mask=drawn & ~walls)
    added = crossed & (before == UNKNOWN) & ~near(walls & ~gone, 1)
    return {"gone": gone, "new": new, "added": added, "door": doors}


def _pieces(mask: Array, test: Callable[[Array, Any], bool], resolution: float) -> Array:
    """The connected pieces of `mask` that pass `test(points in metres, their indices)`."""
    pieces, _ = ndimage.label(ndimage.maximum_filter(mask, 3), _AROUND)
    passed = np.zeros_like(mask)
    for rows in ndimage.value_indices(pieces * mask, ignore_value=0).values():
        passed[rows] = test(np.column_stack(rows) * resolution, rows)
    return passed


def _is_person(points: Array, counts: Array) -> bool:
    return bool(np.ptp(points, axis=0).max() < PERSON and counts.max() < LEAST_EPOCHS)


def _is_leaf(points: Array) -> bool:
    centred = points - points.mean(axis=0)
    across, along = (centred @ np.linalg.eigh(centred.T @ centred)[1]).T
    return bool(DOOR_WIDTHS[0] <= np.ptp(along) <= DOOR_WIDTHS[1] and across.std() < DOOR_THICKNESS)


def _doors(new: Array, gone: Array, by_wall: Array, by_unknown: Array, reach: int) -> Array:
    """The `new` and `gone` leaves that share a hinge on a wall, and new ones that shut a doorway."""
    doors = np.zeros_like(new)
    pieces, _ = ndimage.label(ndimage.maximum_filter(new | gone, 4 * reach + 1), _AROUND)
    for piece, window in enumerate(ndimage.find_objects(pieces), 1):
        own = (pieces[window] == piece) & (new | gone)[window]
        _, jambs = ndimage.label(ndimage.maximum_filter(own & by_wall[window], 2 * reach + 1), _AROUND)
        swung = jambs and (own & gone[window]).any()
        shut = jambs > 1 and by_unknown[window][own].mean() < 0.5
        if (own & new[window]).any() and (swung or shut):
            doors[window] |= own
    return doors


def _corner(grid: OccupancyGrid) -> tuple[int, int]:
    return round(grid.origin[0] / grid.resolution), round(grid.origin[1] / grid.resolution)


def _overlap(shape: tuple[int, ...], grid: OccupancyGrid) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The cells that `grid` shares with an array at the origin: as that array's, and as its own."""
    corner = np.array(_corner(grid)[::-1])
    first, stop = corner.clip(0, shape), (corner + grid.cells.shape).clip(0, shape)
    return tuple(map(slice, first, stop)), tuple(
        map(slice, (first - corner).clip(0), (stop - corner).clip(0))
    )
