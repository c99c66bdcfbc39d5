"""Glass, which answers a beam only head-on, so that all other beams would clear it from the map.

A pane shows as a glint: a narrow, flat run of returns at the foot of the lidar's perpendicular. As the robot
drives along the pane, the glint moves with it along one straight line.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from wayfix.arrays import Array
from wayfix.geometry.planar import transform
from wayfix.lidar.grid import OCCUPIED, OccupancyGrid
from wayfix.lidar.scan import RANGE, Beams

WIDEST, FLATNESS = np.radians(14), 0.06
"""A glint's most radians across, and the metres by which its ranges may differ."""
EDGE = 0.2
"""Metres by which the beams beside it must reach further."""
FARTHEST = 6.0
"""Metres. Further off, anything narrow that stands still looks like a glint."""
GAP, OFFSET, TILT = 0.6, 0.04, np.radians(4)
"""Two glints on one pane: most metres apart along it and across it, and radians between their beams."""
NEIGHBOURS = 8
"""Of a glint's nearest, those that it may be linked to."""
SHORTEST, FEWEST = 1.0, 5
"""A pane's least metres of length, and its fewest glints."""
PATH_CLEARANCE = 0.2
"""Metres. Glass that the robot came nearer to than this is a door, and it was open."""


def glints_of(beams: Beams, pose: Array) -> Array:
    """(n, 3): where each glint of a scan lies in the map frame, and the direction of its beam."""
    ranges = np.minimum(beams.rays[:, RANGE], 2 * FARTHEST)
    steps = np.diff(ranges, prepend=np.inf, append=np.inf)
    edges = np.flatnonzero(np.abs(steps) > EDGE)
    first, stop = edges[:-1], edges[1:]
    directions = beams.rays[:, 2] + 1j * beams.rays[:, 3]
    nearest, farthest = np.minimum.reduceat(ranges, first), np.maximum.reduceat(ranges, first)
    sums = np.add.reduceat(directions, first)
    narrow = (np.abs(np.angle(directions[stop - 1] / directions[first])) < WIDEST) & (
        np.abs(sums) > (stop - first) / 2
    )
    kept = (
        narrow
        & (steps[first] < 0)
        & (steps[stop] > 0)
        & (farthest - nearest < FLATNESS)
        & (nearest < FARTHEST)
    )
    ends = (np.add.reduceat(ranges * directions, first) / (stop - first))[kept]
    x, y = beams.rays[first[kept], :2].T
    return np.column_stack([*transform(pose, x + ends.real, y + ends.imag), np.angle(sums[kept]) + pose[2]])


def panes(glints: Array, path: Array) -> Array:
    """(n, 2, 2): the ends of short lines that join the glints of each pane, clear of the (m, 3) `path`."""
    glints = glints[KDTree(path[:, :2]).query(glints[:, :2])[0] > PATH_CLEARANCE]
    # One glint for each few centimetres, or a pane that is passed often would have no distant neighbours.
    glints = glints[np.unique(glints // (2 * OFFSET, 2 * OFFSET, TILT), axis=0, return_index=True)[1]]
    places, normals = glints[:, 0] + 1j * glints[:, 1], np.exp(1j * glints[:, 2])
    scaled = np.column_stack([glints[:, :2], normals.view(float).reshape(-1, 2) * GAP / TILT / 2])
    distances, nearest = KDTree(scaled).query(scaled, NEIGHBOURS + 1, distance_upper_bound=GAP)
    first, second = np.nonzero(np.isfinite(distances))[0], nearest[np.isfinite(distances)]
    apart = (places[second] - places[first]) / (normals[first] + normals[second]) * 2
    linked = (np.abs(apart.real) < OFFSET) & (np.abs(np.angle(normals[first] / normals[second])) < TILT)
    first, second = first[linked], second[linked]
    links = sparse.coo_matrix((np.ones(len(first)), (first, second)), shape=(len(glints),) * 2)
    _, groups = connected_components(links, directed=False)
    is_pane = np.zeros(len(glints), bool)
    for group in np.flatnonzero(np.bincount(groups) >= FEWEST):
        own, normal = groups == group, normals[groups == group].mean()
        along = (places[own] / normal).imag
        # Seen from a lidar that stands, someone who walks by is a row of glints too, but their beams fan out.
        fan = np.polyfit(along, np.angle(normals[own] / normal), 1)[0] if np.ptp(along) > SHORTEST else np.inf
        is_pane[group] = abs(fan) < 0.5 / FARTHEST
    kept = is_pane[groups[first]]
    return np.stack([glints[first[kept], :2], glints[second[kept], :2]], axis=1)


def with_panes(grid: OccupancyGrid, lines: Array) -> OccupancyGrid:
    """`grid` with the lines of `panes` drawn as wall."""
    along = np.linspace(lines[:, 0], lines[:, 1], round(4 * GAP / grid.resolution) + 2)
    columns, rows = np.array(grid.to_cells((along[..., 0], along[..., 1], 0.0))[:2], int)
    cells = grid.cells.copy()
    # The second mark closes the corner between two diagonal cells, where free space would leak through.
    cells[rows, columns] = cells[rows[1:], columns[:-1]] = OCCUPIED
    return OccupancyGrid(cells, grid.resolution, grid.origin)
