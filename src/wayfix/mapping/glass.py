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
from wayfix.mapping.agreement import MapCheck

WIDEST, FLATNESS = np.radians(14), 0.06
"""A glint's most radians across, and the metres by which its ranges may differ."""
EDGE = 0.2
"""Metres by which the beams beside it must reach further."""
FARTHEST = 6.0
"""Metres. Further off, anything narrow that stands still looks like a glint."""
GAP, OFFSET, TILT = 0.6, 0.04, np.radians(4)
"""Two glints on one pane: most metres apart along it and across it, and radians between their beams."""
ASIDE = 1
"""Glints from other directions that may share its place, as of people who brushed past."""
NEIGHBOURS = 8
"""Of a glint's nearest, those that it may be linked to."""
SHORTEST, FEWEST = 0.6, 5
"""A pane's least metres from glint to glint, and its fewest glints."""
UNFRAMED, FRAME = 2.0, 0.1
"""A pane under so many metres may be someone beside the robot, unless a wall is this far past each end."""
PATH_CLEARANCE = 0.2
"""Metres. Glass that the robot came nearer to than this is a door, and it was open."""


def glints_of(beams: Beams, pose: Array) -> Array:
    """(n, 4): where each glint of a scan lies in the map frame, the direction of its beam, and its width."""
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
    widths = (nearest * np.abs(directions[stop - 1] - directions[first]))[kept]
    return np.column_stack(
        [*transform(pose, x + ends.real, y + ends.imag), np.angle(sums[kept]) + pose[2], widths]
    )


def _panes(grid: OccupancyGrid, glints: Array, path: Array) -> Array:
    """(n, 2, 2): short lines along and between the glints of each pane, clear of the (m, 3) `path`."""
    glints = glints[KDTree(path[:, :2]).query(glints[:, :2])[0] > PATH_CLEARANCE]
    # One glint for each few centimetres, or a pane that is passed often would have no distant neighbours.
    glints = glints[np.unique(glints[:, :3] // (2 * OFFSET, 2 * OFFSET, TILT), axis=0, return_index=True)[1]]
    glints = glints[~_seen_from_aside(glints)]
    places, normals = glints[:, 0] + 1j * glints[:, 1], np.exp(1j * glints[:, 2])
    scaled = np.column_stack([glints[:, :2], normals.view(float).reshape(-1, 2) * GAP / TILT / 2])
    distances, nearest = KDTree(scaled).query(scaled, NEIGHBOURS + 1, distance_upper_bound=GAP)
    first, second = np.nonzero(np.isfinite(distances))[0], nearest[np.isfinite(distances)]
    apart = (places[second] - places[first]) / (normals[first] + normals[second]) * 2
    linked = (np.abs(apart.real) < OFFSET) & (np.abs(np.angle(normals[first] / normals[second])) < TILT)
    first, second = first[linked], second[linked]
    links = sparse.coo_matrix((np.ones(len(first)), (first, second)), shape=(len(glints),) * 2)
    _, groups = connected_components(links, directed=False)
    is_pane, walls = np.zeros(len(glints), bool), MapCheck(grid)
    for group in np.flatnonzero(np.bincount(groups) >= FEWEST):
        own, normal = groups == group, normals[groups == group].mean()
        along = (places[own] / normal).imag
        # Seen from a lidar that stands, someone who walks by is a row of glints too, but their beams fan out.
        fan = np.polyfit(along, np.angle(normals[own] / normal), 1)[0] if np.ptp(along) > SHORTEST else np.inf
        past = np.array([-1j, 1j]) * normal * (glints[own, 3].max() / 2 + FRAME)
        ends = places[own][[along.argmin(), along.argmax()]] + past
        framed = np.ptp(along) > UNFRAMED or walls.look_up(walls.near_wall, ends.real, ends.imag).all()
        is_pane[group] = abs(fan) < 0.5 / FARTHEST and framed
    kept = is_pane[groups[first]]
    halves = 0.5j * normals * np.minimum(glints[:, 3], GAP)
    starts = np.r_[places[first[kept]], (places - halves)[is_pane[groups]]]
    ends = np.r_[places[second[kept]], (places + halves)[is_pane[groups]]]
    return np.column_stack([starts, ends]).view(float).reshape(-1, 2, 2)


def _seen_from_aside(glints: Array) -> Array:
    """Whether each has another at its place, from another direction: then it is a chair's leg or a post."""
    first, second = KDTree(glints[:, :2]).query_pairs(2 * OFFSET, output_type="ndarray").T
    aside = np.abs(np.sin(glints[first, 2] - glints[second, 2])) > WIDEST
    return np.bincount(np.r_[first[aside], second[aside]], minlength=len(glints)) > ASIDE


def with_panes(grid: OccupancyGrid, glints: Array, path: Array) -> OccupancyGrid:
    """`grid` with the panes that the scans' `glints` show drawn as wall."""
    lines = _panes(grid, glints, path)
    along = np.linspace(lines[:, 0], lines[:, 1], round(4 * GAP / grid.resolution) + 2)
    columns, rows = np.array(grid.to_cells((along[..., 0], along[..., 1], 0.0))[:2], int)
    cells = grid.cells.copy()
    # The second mark closes the corner between two diagonal cells, where free space would leak through.
    cells[rows, columns] = cells[rows[1:], columns[:-1]] = OCCUPIED
    return OccupancyGrid(cells, grid.resolution, grid.origin)
