"""What makes a drawn map ready to use: walls along its axes, no stray rays, and no spare margin."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from wayfix.arrays import Array
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from wayfix.lidar.scan import Beams
from wayfix.mapping.patches import HALF_LENGTH, NORMAL_X, NORMAL_Y, fit_patches
from wayfix.mapping.tiles import BORDER, extent

BANDWIDTHS = np.radians([4.0, 2.0, 1.0, 1.0])
"""Of the kernel, at each step toward the commonest direction of the walls."""
LEAST_ALONG_AXES = 0.2
"""The share of the walls within the first of them for a building to have axes. Round walls give 0.09."""
WINDOW, LEAST_SEEN = 0.35, 0.8
"""Free space is more than stray rays where beams crossed this share of a square of so many metres."""
GAP, POCKET = 0.21, 2.0
"""Metres that no robot passes through, and the square metres of a pocket, as under a table."""


def wall_direction(beams: list[Beams], poses: Array) -> float:
    """The angle, within 45 degrees of zero, that most walls follow or are square to; 0 if there is none."""
    each = [fit_patches(own) for own in beams]
    yaws, patches = np.repeat(poses[:, 2], [len(own) for own in each]), np.concatenate(each)
    angles = np.arctan2(patches[:, NORMAL_Y], patches[:, NORMAL_X]) + yaws
    lengths = patches[:, HALF_LENGTH]
    counts, edges = np.histogram(angles % (np.pi / 2), 90, (0, np.pi / 2), weights=lengths)
    counts = ndimage.convolve1d(counts, np.ones(2 * round(np.degrees(BANDWIDTHS[0]))), mode="wrap")
    if counts.max() <= LEAST_ALONG_AXES * lengths.sum():
        return 0.0
    direction = edges[counts.argmax() + 1]
    for width in np.repeat(BANDWIDTHS, 3):
        offsets = _within_eighth(angles - direction)
        direction += np.average(offsets, weights=lengths * np.exp(-((offsets / width) ** 2) / 2))
    return float(_within_eighth(direction))


def _within_eighth(angles: Array) -> Array:
    return (angles + np.pi / 4) % (np.pi / 2) - np.pi / 4


def without_stray_rays(grid: OccupancyGrid, path: Array) -> OccupancyGrid:
    """Keep the free space that was seen as an area, and that the (n, 3) `path` is connected to."""
    window = 2 * max(round(WINDOW / grid.resolution) // 2, 1) + 1
    driven = ndimage.maximum_filter(driven_cells(grid, path), window)
    floor = ndimage.uniform_filter((grid.cells != UNKNOWN) * np.uint8(100), window) >= 100 * LEAST_SEEN
    floor = (grid.cells == FREE) & ndimage.maximum_filter(floor | driven, window)
    # Through a gap that no robot passes, as beside a pane, only a pocket counts as connected.
    clear = floor & ~ndimage.maximum_filter(grid.cells == OCCUPIED, 2 * int(GAP / 2 / grid.resolution) + 1)
    beyond = _unreached(clear, driven, POCKET / grid.resolution**2)
    floor &= ~ndimage.maximum_filter(beyond, window) | clear & ~beyond
    del clear, beyond  # a large map has tens of millions of cells
    floor &= ~_unreached(floor, driven)
    return replace(grid, cells=np.where((grid.cells == FREE) & ~floor, UNKNOWN, grid.cells))


def driven_cells(grid: OccupancyGrid, path: Array) -> Array:
    """The cells that hold a pose of the (n, 3) `path`."""
    (columns, rows, _), driven = np.array(grid.to_cells(path.T), int), np.zeros(grid.cells.shape, bool)
    driven[rows.clip(0, len(driven) - 1), columns.clip(0, grid.cells.shape[1] - 1)] = True
    return driven


def _unreached(mask: Array, seeds: Array, least: float = 0) -> Array:
    """The connected pieces of `mask` that hold none of the `seeds`, and have more than `least` cells."""
    pieces, count = ndimage.label(mask)
    bands = np.array_split(pieces, 64)  # `bincount` widens to 64 bits, so take a few rows at a time
    chosen = np.asarray(sum(np.bincount(band.ravel(), minlength=count + 1) for band in bands)) > least
    chosen[0] = chosen[pieces[seeds]] = False
    return chosen[pieces]


def cropped(grid: OccupancyGrid) -> OccupancyGrid:
    """Cut down to the free space and the walls that are joined to it, with a border."""
    free, border = grid.cells == FREE, math.ceil(BORDER / grid.resolution)
    if not free.any():
        return grid
    # The far wall of a hall may be seen only by stray rays. It stays if it is more than a few dots.
    near = ndimage.maximum_filter(free | (grid.cells == OCCUPIED), border)
    rows, columns = extent(near & ~_unreached(near, free) & (grid.cells != UNKNOWN))
    x, y, yaw = grid.to_world((columns.start - border, rows.start - border, 0.0))
    cells = np.pad(grid.cells[rows, columns], border, constant_values=UNKNOWN)
    return OccupancyGrid(cells, grid.resolution, (round(x, 9), round(y, 9), yaw))
