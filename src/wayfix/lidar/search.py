"""Whole-map search from one scan: every pose on a coarse lattice, then the matcher on the best few thousand.

The scan becomes probes. A point asks how far the nearest obstacle is. The middle of an open space asks
how much room the map has there, which rules out the cluttered corners that fit any points. For one
heading, a probe's cost at every position is a shifted copy of a byte table, so a vector instruction
scores 32 poses. The lattice is cut into parts of equal work, so that a caller can spread a search.
"""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.geometry.angles import TURN
from wayfix.lidar.correspondences import TYPICAL, RangeErrors
from wayfix.lidar.distance import map_distance
from wayfix.lidar.downsampling import DownsampledScan, evenly
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid, once_per_grid
from wayfix.lidar.matcher import COARSE, match
from wayfix.lidar.surfaces import surfaces_of
from wayfix.poses.mixture import distinct

STEP = 0.4
"""Metres between lattice positions: the matcher converges from half of that. Tables are twice as fine."""
HEADINGS, SECTORS = 120, 8
"""Headings tried at each position. The best one in each sector is kept."""
PROBE_RANGE = 40.0
"""Metres. Farther points move too much between headings to help."""
POINT_PROBES, SPACE_PROBES = 40, 20
UNIT, CAP = 0.05, 6
"""Costs are counted in this many metres, and capped for each probe, so that 42 probes fit in a byte."""
EDGE = 100
"""The room table's value at the edge of free space. It falls inside, and rises outside."""
BLOCK = 1024
"""Positions scored together, within the first-level cache."""
PART_BLOCKS = 100
"""Blocks in one part: about 25 ms of work."""
STARTS, START_POINTS = 3000, 32
"""Lattice poses that are matched in each part, and the points that they are matched with."""
KEY_COST, BARRED = 128, 0xFFFF
"""A pose's 16-bit key is `cost * KEY_COST + heading`, or `BARRED` where no robot can stand."""


class LatticeSearch:
    """The search tables of one map. Poses are in the frame of the grid's origin. Use `search_of`."""

    def __init__(self, grid: OccupancyGrid) -> None:
        self._surfaces = surfaces_of(grid)
        pool = max(1, round(STEP / 2 / grid.resolution))
        self._cell = pool * grid.resolution
        self._pad = math.ceil(PROBE_RANGE / self._cell / 2) + 1
        occupied, free = _pooled(grid.cells, pool)
        if not free.any():
            free = ~occupied
        near = self._distance(occupied, EDGE)
        room = EDGE + self._distance(free | occupied, 2 * CAP) - self._distance(occupied | ~free, EDGE // 2)
        self._tables = np.concatenate([self._phases(table, 255) for table in (near, room)])
        # The robot may stand in free space, or just off it, where the map shows something that has gone.
        barred = self._phases(self._distance(free, 2 * CAP) > CAP, 1)[0]
        self._barred = np.where(barred, BARRED, 0).astype(np.uint16)
        self.area = np.count_nonzero(~barred) * (2 * self._cell) ** 2
        """Square metres in which the robot may stand."""
        self._width = -(-free.shape[1] // 2) + self._pad
        blocks = np.flatnonzero(~barred.reshape(-1, BLOCK).all(axis=1)) * BLOCK
        self._parts = np.array_split(blocks, -(-len(blocks) // PART_BLOCKS))

    @property
    def parts(self) -> int:
        """How many calls of `candidates` cover the map."""
        return len(self._parts)

    def candidates(
        self,
        scan: DownsampledScan,
        most: int,
        part: int | None = None,
        errors: RangeErrors = TYPICAL,
        starts: int = STARTS,
    ) -> Array:
        """Up to `most` distinct poses, roughly matched and best first, from one part or the whole map."""
        probes, points = self._probes(scan), scan.sparse(START_POINTS)
        chosen = self._parts if part is None else [self._parts[part]]
        starts = max(starts // len(chosen), starts // 2)
        found = [self._match_lattice(blocks, probes, points, errors, starts) for blocks in chosen]
        poses, scores = (np.concatenate(column) for column in zip(*found))
        return poses[distinct(poses, np.argsort(-scores, kind="stable"), most)]

    def _match_lattice(
        self, blocks: Array, probes: tuple[Array, Array], points: Array, errors: RangeErrors, most: int
    ) -> tuple[Array, Array]:
        best = np.empty((len(blocks), SECTORS, BLOCK), np.uint16)
        _correlate(self._tables.ravel(), self._barred, blocks, *probes, best)
        cheapest = _cheapest(best.ravel(), most)
        block, _, place = np.unravel_index(cheapest, (len(blocks), SECTORS, BLOCK))
        row, column = np.divmod(blocks[block] + place - BLOCK, self._width)
        cost, heading = np.divmod(best.flat[cheapest], KEY_COST)
        x, y = (2 * column + 0.5) * self._cell, (2 * (row - self._pad) + 0.5) * self._cell
        starts = np.column_stack([x, y, heading * (TURN / HEADINGS)])
        matched = match(self._surfaces, points, starts, errors=errors, scales=COARSE)
        return matched.poses, matched.fits - cost / (CAP * (len(probes[1]) + 1))

    def _probes(self, scan: DownsampledScan) -> tuple[Array, Array]:
        """Where each probe lies in the tables, for each heading; and the value that it allows for free."""
        points = scan.sparse(POINT_PROBES)
        points = points[np.hypot(*points.T) < PROBE_RANGE]
        spaces, room = _open_spaces(scan.rays, evenly(np.arange(len(scan.rays)), SPACE_PROBES))
        x, y = np.concatenate([points, spaces]).T
        slack = STEP / 4 + np.hypot(x, y) * TURN / HEADINGS / 4
        allowed = np.concatenate([np.zeros(len(points)), EDGE - room / UNIT]) + slack / UNIT
        turned = np.exp(1j * np.arange(HEADINGS) * TURN / HEADINGS)[:, None] * (x + 1j * y) / self._cell
        columns, rows = np.rint(turned.real).astype(np.int64), np.rint(turned.imag).astype(np.int64)
        table = 4 * (np.arange(len(x)) >= len(points)) + 2 * (rows & 1) + (columns & 1)
        shifts = table * self._tables.shape[1] + (rows >> 1) * self._width + (columns >> 1)
        return shifts, np.rint(allowed).astype(np.uint8)

    def _distance(self, mask: Array, limit: int) -> Array:
        """The distance to `mask` in cost units, up to `limit`."""
        units = np.sqrt(np.arange(math.ceil(limit * UNIT / self._cell) ** 2 + 1)) * self._cell / UNIT
        return map_distance(mask, np.minimum(np.rint(units), limit).astype(np.uint8))

    def _phases(self, table: Array, outside: int) -> Array:
        """The four ways to take every second row and column, each laid out in one line.

        Padding takes the farthest probe from any position, and a spare block at each end its block's others.
        """
        rows, columns = -(-table.shape[0] // 2), -(-table.shape[1] // 2)
        padded = np.full((4, rows + 2 * self._pad, columns + self._pad), outside, table.dtype)
        for phase in range(4):
            part = table[phase // 2 :: 2, phase % 2 :: 2]
            padded[phase, self._pad : self._pad + len(part), : part.shape[1]] = part
        lines = padded.reshape(4, -1)
        return np.pad(lines, [(0, 0), (BLOCK, 2 * BLOCK - lines.shape[1] % BLOCK)], constant_values=outside)


search_of = once_per_grid(LatticeSearch)


def _cheapest(keys: Array, most: int) -> Array:
    """The indices of the `most` least costs. Among equals they are spread evenly, to favour no region."""
    last = min(most, len(keys) - 1)
    tie = int(np.partition(keys, last)[last]) // KEY_COST * KEY_COST
    chosen = np.flatnonzero(keys < min(tie + KEY_COST, BARRED))
    cheaper, tied = chosen[keys[chosen] < tie], chosen[keys[chosen] >= tie]
    return np.concatenate([cheaper, evenly(tied, max(most - len(cheaper), 1))])


def _pooled(cells: Array, pool: int) -> tuple[Array, Array]:
    """For each square of `pool` cells a side: does it hold an occupied cell, and does it hold a free one?"""
    shape = -(-cells.shape[0] // pool), -(-cells.shape[1] // pool)
    masks = np.zeros((2, shape[0], shape[1] * pool), bool)
    for shift in range(pool):
        rows = cells[shift::pool]
        masks[0, : len(rows), : cells.shape[1]] |= rows == OCCUPIED
        masks[1, : len(rows), : cells.shape[1]] |= rows == FREE
    occupied, free = np.logical_or.reduce([masks[:, :, shift::pool] for shift in range(pool)])
    return occupied, free


def _open_spaces(rays: Array, chosen: Array) -> tuple[Array, Array]:
    """A point part of the way along each chosen ray, and its distance from the edge of what the scan saw."""
    starts, ends = rays[:, 0] + 1j * rays[:, 1], rays[:, 2] + 1j * rays[:, 3]
    share = np.resize([0.7, 0.4], len(chosen))
    spaces = starts[chosen] + share * (ends[chosen] - starts[chosen])
    spaces = spaces[np.abs(spaces) < PROBE_RANGE]
    # The edge runs from end to end, and back to the lidar across any gap in the sweep.
    gaps = np.flatnonzero(np.abs(np.angle(np.roll(ends - starts, -1) * np.conj(ends - starts))) > 0.5)
    corners = np.insert(ends, gaps + 1, starts[gaps])
    sides, apart = np.roll(corners, -1) - corners + 1e-9, spaces[:, None] - corners
    room = np.abs(apart - np.clip((apart / sides).real, 0, 1) * sides).min(axis=1, initial=EDGE // 2 * UNIT)
    return np.column_stack([spaces.real, spaces.imag]), room


@kernel
def _correlate(
    tables: Array, barred: Array, blocks: Array, shifts: Array, allowed: Array, best: Array
) -> None:
    """For each position and sector, `best` gets the least key."""
    costs = np.empty((2, BLOCK), np.uint8)
    for block in range(len(blocks)):
        off_limits = barred[blocks[block] :]
        for heading in range(HEADINGS):
            costs.fill(0)
            for probe in range(len(allowed)):
                values, total = tables[blocks[block] + shifts[heading, probe] :], costs[probe & 1]
                least = allowed[probe]
                for place in range(BLOCK):
                    total[place] += min(np.uint8(max(values[place], least) - least), np.uint8(CAP))
            sector, even, odd = best[block, heading * SECTORS // HEADINGS], costs[0], costs[1]
            if heading % (HEADINGS // SECTORS) == 0:
                sector.fill(BARRED)
            for place in range(BLOCK):
                key = np.uint16((even[place] + odd[place]) * KEY_COST + heading) | off_limits[place]
                sector[place] = min(sector[place], key)
