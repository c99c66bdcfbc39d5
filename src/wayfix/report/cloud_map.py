"""A point-cloud map seen from above, as a grid to draw on."""

import math

import numpy as np
from scipy import ndimage

from wayfix.arrays import Array
from wayfix.clouds.map import CloudMap
from wayfix.clouds.surfels import NORMAL
from wayfix.clouds.top_view import UPRIGHT
from wayfix.geometry.spatial import to_matrix
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from wayfix.report.map_view import MAX_PIXELS, MAX_SIDE

AROUND = 150.0
"""Metres from the path within which the map is drawn."""
STACKED = 3
"""Upright surfels in a cell that make it an obstacle, where one may be a leaf or noise."""


def from_above(site: CloudMap, poses: Array) -> OccupancyGrid:
    """Upright surfaces are occupied and other ones free, around these (n, 6) poses if there are any.

    A tilted map is seen along the vertical, so that walls stay thin, and is placed at the poses' height.
    """
    origin, surfels = to_matrix(site.origin), site.levels[0].rows
    places = (poses[:, [0, 1, 3]] - origin[:3, 3]) @ origin[:3, :3]
    height = float(np.median(places[:, 2])) if len(poses) else 0.0
    xy = surfels[:, :2] @ origin[:2, :2].T.astype(np.float32)
    corner = origin[:2, 3] + height * origin[:2, 2]
    low, high = np.percentile(xy[:: len(xy) // 100_000 + 1], [0.02, 99.98], axis=0) + np.array([[-1], [1]])
    if len(poses):
        path = poses[:, :2] - corner
        low, high = np.maximum(low, path.min(0) - AROUND), np.minimum(high, path.max(0) + AROUND)
    size = np.maximum(high - low, 1)
    cell = max(site.levels[0].cell / 3, math.sqrt(size.prod() / MAX_PIXELS), size.max() / MAX_SIDE)
    shape, at = (size / cell).astype(int) + 1, np.floor((xy - low) / cell).astype(np.int64)
    inside = (at[:, 0] >= 0) & (at[:, 1] >= 0) & (at[:, 0] < shape[0]) & (at[:, 1] < shape[1])
    pixels, upright = (at @ (1, shape[0]))[inside], np.abs(surfels[inside, NORMAL + 2]) < UPRIGHT
    seen, stacked = (
        np.bincount(each, minlength=shape.prod()).reshape(shape[::-1]) for each in (pixels, pixels[upright])
    )
    left, bottom = corner + low
    cells = np.where(ndimage.maximum_filter(seen > 0, 3), FREE, UNKNOWN)
    return OccupancyGrid(np.where(stacked >= STACKED, OCCUPIED, cells), cell, (left, bottom, 0.0))
