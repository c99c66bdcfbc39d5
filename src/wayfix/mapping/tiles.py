"""Occupancy grids that grow as they are drawn, and share the tiles that they have in common."""

import copy
import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.geometry.planar import Pose, transform
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid, check_size
from wayfix.lidar.scan import RANGE, Beams

SHIFT = 5
SIDE = 1 << SHIFT
"""Cells along a tile's side."""
HIT, MISS = 6, -2
"""What a beam adds to the log-odds of the cell that it ends in, and of those that it crosses.

A cell is occupied if a quarter of its beams end there, since beams graze a wall without ending in it.
Both are even, which leaves the lowest bit to say that the cell was seen.
"""
CERTAIN = 30_001
"""The bound on log-odds, within 16 bits."""
MAX_RANGE = 60.0
"""Metres. A longer reading is too sparse to map with, and a stray one would blow up the grid."""
FAINT = 0.1
"""Under this share of its neighbour's log-odds, a cell is range noise behind a wall."""
BORDER = 0.5
"""Metres of unknown space around a finished map."""
_BLANK, _SHARED = 0, -1
"""The tile that nothing has drawn on, and the owner of a tile that no map may write to."""
_BLOCK = SIDE // 8
"""Cells along a block's side, so that a tile has 64 blocks."""


class _Pool:
    """The tiles of all the maps. A map writes only to tiles that it owns, and copies any other first."""

    def __init__(self) -> None:
        self.tiles = np.zeros((1, SIDE, SIDE), np.int16)
        self.owners = np.full(1, _SHARED, np.int32)
        self.spare = np.empty(0, np.int64)

    def reserve(self, count: int, tables: Array) -> None:
        """Have `count` spare tiles, by taking back those that no table names, and else by growing."""
        if len(self.spare) >= count:
            return
        used = np.zeros(len(self.tiles), bool)
        used[tables] = used[_BLANK] = True
        more = max(0, int(1.3 * used.sum()) + 2 * count - len(used))
        if more:
            self.tiles = np.pad(self.tiles, ((0, more), (0, 0), (0, 0)))
            self.owners = np.pad(self.owners, (0, more))
        self.spare = np.flatnonzero(~np.pad(used, (0, more)))


class TiledMaps:
    """`count` maps. `maps[rows]` resamples them without copying a cell, and takes the place of `maps`.

    `tables[map, row, column]` names a tile of the pool, and the table starts at tile `corner` (x, y) of the
    plane. A cell is 0 until it is seen, and then positive if occupied.
    """

    def __init__(self, resolution: float, count: int = 1) -> None:
        self.resolution, self._pool = resolution, _Pool()
        self.tables = np.zeros((count, 0, 0), np.int32)
        self.corner = (0, 0)

    def __getitem__(self, rows: Array) -> "TiledMaps":
        chosen = copy.copy(self)
        chosen.tables = self.tables[rows]
        self._pool.owners[:] = _SHARED
        return chosen

    def draw(self, poses: Array, beams: Beams) -> None:
        """Add `beams` to each map, as seen from its row of `poses`."""
        rays = beams.rays[beams.rays[:, RANGE] <= MAX_RANGE]
        if not len(rays):
            return
        reach = rays[:, RANGE].max() + 2 * np.abs(rays[:, :2]).max() + self.resolution
        xs, ys, _ = poses.T.tolist()
        self._cover(min(xs) - reach, min(ys) - reach, max(xs) + reach, max(ys) + reach)
        pool, tile = self._pool, SIDE * self.resolution
        for which, (x, y, yaw) in enumerate(poses.tolist()):
            pool.reserve(math.ceil(2 * reach / tile + 1) ** 2, self.tables)
            pose = x - tile * self.corner[0], y - tile * self.corner[1], float(yaw)
            table = self.tables[which]
            taken = _draw(pool.tiles, pool.owners, pool.spare, table, which, pose, rays, 1 / self.resolution)
            pool.spare = pool.spare[taken:]

    def obstacles_near(self, which: int, points: Array, reach: float) -> Array:
        """The centres of one map's occupied cells within about `reach` metres of (n, 2) `points`."""
        corner = SIDE * np.array(self.corner)
        cells = np.ascontiguousarray(points / self.resolution - corner)
        found = _obstacles_near(self._pool.tiles, self.tables[which], cells, reach / self.resolution)
        return (found + (corner + 0.5)) * self.resolution

    def grid(self, which: int = 0) -> OccupancyGrid:
        """One of the maps, cut down to what has been seen."""
        if not self.tables[which].any():
            return OccupancyGrid(np.full((1, 1), UNKNOWN), self.resolution)
        rows, columns = extent(self.tables[which])
        odds = self._pool.tiles[self.tables[which, rows, columns]].swapaxes(1, 2)
        odds = odds.reshape(len(odds) * SIDE, -1)
        seen, border = extent(odds), math.ceil(BORDER / self.resolution)
        x = SIDE * (self.corner[0] + columns.start) + seen[1].start - border
        y = SIDE * (self.corner[1] + rows.start) + seen[0].start - border
        origin = round(x * self.resolution, 9), round(y * self.resolution, 9), 0.0
        return OccupancyGrid(_states(np.pad(odds[seen], border)), self.resolution, origin)

    def _cover(self, *box: float) -> None:
        """Grow the tables to hold a box with these left, bottom, right and top edges, in metres."""
        left, bottom, right, top = (math.floor(edge / self.resolution / SIDE) for edge in box)
        (x, y), (_, height, width) = self.corner if self.tables.size else (left, bottom), self.tables.shape
        across = max(x - left, 0), max(right + 1 - x - width, 0)
        up = max(y - bottom, 0), max(top + 1 - y - height, 0)
        if any(across + up):
            check_size(SIDE * (width + sum(across)), SIDE * (height + sum(up)))
            self.tables, self.corner = np.pad(self.tables, ((0, 0), up, across)), (x - across[0], y - up[0])


def _states(odds: Array) -> Array:
    """Cell states from log-odds that have a border of zeros."""
    states = np.array([UNKNOWN, OCCUPIED, FREE], np.int8)[np.sign(odds).astype(np.int8)]
    rows, columns = np.nonzero(odds > 0)
    beside = np.max(
        [odds[rows + up, columns + right] for up, right in ((0, 1), (0, -1), (1, 0), (-1, 0))], axis=0
    )
    faint = odds[rows, columns] < FAINT * beside
    states[rows[faint], columns[faint]] = UNKNOWN
    return states


def extent(values: Array) -> tuple[slice, slice]:
    """The rows and columns that hold all that is not zero."""
    rows, columns = (np.flatnonzero(values.any(axis=axis)).tolist() for axis in (1, 0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


@kernel
def _draw(
    tiles: Array, owners: Array, spare: Array, table: Array, owner: int, pose: Pose, rays: Array, scale: float
) -> int:
    """Trace `rays` from `pose`, at `scale` cells to the metre. Returns how many spare tiles it took."""
    taken, place = 0, (scale * pose[0], scale * pose[1], pose[2])
    for ray in range(len(rays)):
        x, y, distance = scale * rays[ray, 0], scale * rays[ray, 1], scale * rays[ray, RANGE]
        start_x, start_y = transform(place, x, y)
        x, y = transform(place, x + distance * rays[ray, 2], y + distance * rays[ray, 3])
        # Walk back from the end, one cell along the longer axis at a time.
        length = max(abs(start_x - x), abs(start_y - y), 1.0)
        step_x, step_y, change = (start_x - x) / length, (start_y - y) / length, HIT
        for _ in range(int(length) + 1):
            row, column = np.uint32(y), np.uint32(x)
            tile = np.uint32(table[row >> SHIFT, column >> SHIFT])
            if owners[tile] != owner:
                shared, tile = tile, np.uint32(spare[taken])
                for i in range(SIDE):
                    for j in range(SIDE):
                        tiles[tile, i, j] = tiles[shared, i, j]
                table[row >> SHIFT, column >> SHIFT], owners[tile], taken = tile, owner, taken + 1
            odds = (tiles[tile, row & (SIDE - 1), column & (SIDE - 1)] | 1) + change
            tiles[tile, row & (SIDE - 1), column & (SIDE - 1)] = min(max(odds, -CERTAIN), CERTAIN)
            x, y, change = x + step_x, y + step_y, MISS
    return taken


@kernel
def _obstacles_near(tiles: Array, table: Array, points: Array, reach: float) -> Array:
    """Columns and rows. Cells are read in blocks, of which one bit each says that it has been read."""
    blocks = SIDE // _BLOCK
    read = np.zeros(table.shape, np.uint64)
    found, count = np.empty((len(points) * int(2 * reach + 2 * _BLOCK) ** 2, 2), np.int32), 0
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        bottom, top = int(y - reach) // _BLOCK, int(y + reach) // _BLOCK
        left, right = int(x - reach) // _BLOCK, int(x + reach) // _BLOCK
        for v in range(max(bottom, 0), min(top + 1, blocks * table.shape[0])):
            for u in range(max(left, 0), min(right + 1, blocks * table.shape[1])):
                bit = np.uint64(1) << np.uint64(v % blocks * blocks + u % blocks)
                if read[v // blocks, u // blocks] & bit:
                    continue
                read[v // blocks, u // blocks] |= bit
                tile = table[v // blocks, u // blocks]
                for row in range(_BLOCK * v, _BLOCK * (v + 1)):
                    for column in range(_BLOCK * u, _BLOCK * (u + 1)):
                        found[count, 0], found[count, 1] = column, row
                        count += tiles[tile, row & (SIDE - 1), column & (SIDE - 1)] > 0
    return found[:count]
