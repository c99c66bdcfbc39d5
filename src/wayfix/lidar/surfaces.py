"""What a lidar can hit, as short line segments, with a table that finds the nearest one at once.

Fitting lines takes the staircase out of a slanted wall, and tells a matcher that a wall says nothing
about the position along it. Everything here is in metres in the points' own frame, which for a grid
is that of its origin, so that float32 is exact enough however far out the map lies.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel, kernel
from wayfix.errors import InputError
from wayfix.lidar.grid import NO_OBSTACLES, OCCUPIED, OccupancyGrid, once_per_grid

CELL = 0.05
"""Metres. The table of a finer map is made about this coarse, so that `REACH` stays a useful distance."""
COARSEST = 1.0
"""Metres. A map that says it is coarser has its resolution in other units."""
REACH = 12
"""Cells. A point farther than this from every surface has no nearest one."""
FIT_RADIUS = 3.5
"""Cells around a segment that its line is fitted to."""
FAR_FACE = 2.5
"""Cells. Points this far across a line belong to the other face of a thick wall."""
ALIGNED = math.cos(0.01)
"""A normal with an entry past this follows an axis."""
OFFSETS = 1.6
"""So many independent offsets, in effect, have the parallel walls in one view."""
ID_BITS = 24
ID_MASK = (1 << ID_BITS) - 1
TOUCHING = REACH**2 + 1
"""The closeness of a cell that holds a surface. Closeness falls by the squared distance in cells."""


class Surfaces(NamedTuple):
    """Build one with `surfaces_of` or `fit_surfaces`."""

    segments: Array
    """Rows of x, y, the unit normal (zero for a pole or a corner) and the spread along it, from row 1."""
    table: Array
    """For each cell, `closeness << ID_BITS | segment` for the nearest segment, or 0."""
    cell: float
    left: float
    bottom: float
    """The side of a cell, and the outer corner of cell (0, 0)."""
    grain: float
    """The side of the cells that the points came from, or 0 if they are exact."""


@once_per_grid
def surfaces_of(grid: OccupancyGrid) -> Surfaces:
    """The outlines of a grid's obstacles, in the frame of the grid's origin."""
    if grid.resolution > COARSEST:
        raise InputError(
            f"a resolution of {grid.resolution:g} is too coarse to localize on: it is metres a cell"
        )
    cell = grid.resolution * max(1, round(CELL / grid.resolution))
    outline = np.flatnonzero(_outline(grid.cells))
    if not len(outline):
        raise InputError(NO_OBSTACLES)
    rows, columns = np.divmod(outline, grid.cells.shape[1])
    return fit_surfaces((np.column_stack([columns, rows]) + 0.5) * grid.resolution, cell, grid.resolution)


@once_per_grid
def rounding_variance(grid: OccupancyGrid) -> float:
    """Square metres by which a grid misplaces a robot, along either axis, through its walls that follow them.

    A slanted wall crosses its cells at every offset, so a line through them finds it. One along a row is off
    by the same part of a cell all along, and so are all that are a whole number of cells away.
    """
    normals = np.abs(surfaces_of(grid).segments[1:, 2:4])
    aligned = float(np.sum(normals.max(axis=1) > ALIGNED) / (np.sum(normals.any(axis=1)) + 1e-9))
    return aligned * grid.resolution**2 / 12 / OFFSETS


def fit_surfaces(points: Array, cell: float = CELL, grain: float = 0.0) -> Surfaces:
    """Fit segments to (n, 2) points, such as a scan's or a submap's. Memory is touched only near them."""
    margin = REACH + 2
    left, bottom = ((math.floor(axis.min() / cell) - margin) * cell for axis in points.T)
    scaled = np.ascontiguousarray((points - (left, bottom)) / cell)
    table = np.zeros([int(axis.max()) + margin for axis in scaled.T[::-1]], np.uint32)
    centres = _gather(scaled, table)
    if len(centres) > ID_MASK:
        raise InputError(f"the map's obstacles have more than {ID_MASK:,} cells of outline: is it noise?")
    segments = _fit_lines(centres, table)
    stamp_segments(centres, table, _CLOSENESS)
    segments *= np.array([cell, cell, 1, 1, cell], np.float32)
    segments[:, :2] += np.array([left, bottom], np.float32)
    return Surfaces(segments, table, float(cell), float(left), float(bottom), float(grain))


@kernel
def _outline(cells: Array) -> Array:
    """The occupied cells that share a side with a cell that is not."""
    rows, columns = cells.shape
    outline = np.empty((rows, columns), np.bool_)
    for row in range(rows):
        below, here, above, out = (
            cells[max(row - 1, 0)],
            cells[row],
            cells[min(row + 1, rows - 1)],
            outline[row],
        )
        for left in range(columns - 2):
            buried = (below[left + 1] == OCCUPIED) & (above[left + 1] == OCCUPIED)
            buried &= (here[left] == OCCUPIED) & (here[left + 2] == OCCUPIED)
            out[left + 1] = (here[left + 1] == OCCUPIED) & (not buried)
        out[0] = here[0] == OCCUPIED and here[min(1, columns - 1)] != OCCUPIED
        out[-1] = here[-1] == OCCUPIED and here[max(columns - 2, 0)] != OCCUPIED
    return outline


@kernel
def _gather(points: Array, table: Array) -> Array:
    """Number the cells that hold points, from 1, and give the mean point and the count of each."""
    centres, count = np.zeros((len(points) + 1, 3)), 0
    for point in range(len(points)):
        row, column = int(points[point, 1]), int(points[point, 0])
        if table[row, column] == 0:
            count += 1
            table[row, column] = count
        centre = centres[table[row, column]]
        centre[2] += 1
        for axis in range(2):
            centre[axis] += (points[point, axis] - centre[axis]) / centre[2]
    return centres[: count + 1]


@fast_kernel
def _fit_lines(centres: Array, table: Array) -> Array:
    """A weighted total-least-squares line through each centre's neighbours, in cells."""
    segments, window = np.zeros((len(centres), 5), np.float32), int(FIT_RADIUS)
    near = np.empty((2 * window + 1) ** 2, np.uint32)
    for index in range(1, len(centres)):
        x, y, count = centres[index, 0], centres[index, 1], 0
        for row in range(int(y) - window, int(y) + window + 1):
            for column in range(int(x) - window, int(x) + window + 1):
                near[count] = found = table[np.uint32(row), np.uint32(column)]
                count += found != 0
        normal_x = normal_y = mean_x = mean_y = across = along = 0.0
        for _ in range(2):  # the first normal tells the second fit which points are on the far face
            total = mean_x = mean_y = xx = xy = yy = 0.0
            for other in range(count):
                dx, dy = centres[near[other], 0] - x, centres[near[other], 1] - y
                weight = max(1 - (dx * dx + dy * dy) / FIT_RADIUS**2, 0.0)
                weight *= abs(dx * normal_x + dy * normal_y) < FAR_FACE
                total, mean_x, mean_y = total + weight, mean_x + weight * dx, mean_y + weight * dy
                xx, xy, yy = xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy
            mean_x, mean_y = mean_x / total, mean_y / total
            xx, xy, yy = xx / total - mean_x**2, xy / total - mean_x * mean_y, yy / total - mean_y**2
            across, along, normal_x, normal_y = principal_axes(xx, xy, yy)
        segment = segments[index]
        if along > 0.5 and across < 0.5 * along:
            segment[0], segment[1], segment[2], segment[3] = x + mean_x, y + mean_y, normal_x, normal_y
            segment[4] = math.sqrt(max(across, 0.0))
        else:
            segment[0], segment[1], segment[4] = x, y, 0.5
    return segments


@register_jitable
def principal_axes(xx: float, xy: float, yy: float) -> tuple[float, float, float, float]:
    """The lesser and greater eigenvalue of a symmetric 2 x 2 matrix, and the lesser one's direction."""
    middle, half_gap = (xx + yy) / 2, math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    x, y = (xy, middle - half_gap - xx) if xx > yy else (middle - half_gap - yy, xy)
    length = math.sqrt(x * x + y * y)
    x, y = (x / length, y / length) if length > 0 else (1.0, 0.0)
    return middle - half_gap, middle + half_gap, x, y


def closeness_within(reach: int) -> Array:
    """A disc of table entries, `reach` cells in radius, without their segment."""
    squares = np.arange(-reach, reach + 1) ** 2
    return np.maximum(reach**2 + 1 - squares[:, None] - squares, 0).astype(np.uint32) << ID_BITS


_CLOSENESS = closeness_within(REACH)


@kernel
def stamp_segments(centres: Array, table: Array, closeness: Array) -> None:
    """Stamp a disc around every segment. The greatest entry wins, and that is the nearest segment's."""
    size = len(closeness)
    for index in range(1, len(centres)):
        row, column = int(centres[index, 1]) - size // 2, int(centres[index, 0]) - size // 2
        for step in range(size):
            line, stamp = table[row + step, column:], closeness[step]
            for place in range(size):
                line[place] = max(line[place], np.uint32(stamp[place] | np.uint32(index)))
