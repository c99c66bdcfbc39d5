"""Recognize a place on the map of an earlier visit. In doubt, give no answer: a wrong one ruins the map."""

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import between, compose
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.grid import OCCUPIED, OccupancyGrid
from wayfix.lidar.matcher import match
from wayfix.lidar.scan import Beams
from wayfix.lidar.search import LatticeSearch
from wayfix.lidar.surfaces import surfaces_of
from wayfix.mapping.agreement import MapCheck

SHIFT_SLACK, SHIFT_DRIFT = 1.0, 0.05
TURN_SLACK, TURN_DRIFT = 0.2, 0.003
"""How wrong a loop's end may be: metres and radians at any length, and more for each metre around it."""
CANDIDATES, FINALISTS = 200, 30
"""Poses taken from the search, and of those within the drift, how many are matched in full."""
LEAST_FIT = 0.35
"""The share of the points that must lie on walls. The rest may be where the earlier visit did not look."""
MOST_CONFLICT = 0.15
"""Of the points on ground that both visits saw, the share that may lie in open space."""
MARGIN, ELSEWHERE = 0.08, 0.5
"""The share of the points by which the best pose must lead any that is this many metres away."""


def elsewhere(poses: Array, pose: Array) -> Array:
    """Whether a pose, or each of (n, 3), is another place than `pose`, or turned as many radians, or NaN."""
    x, y, yaw = (poses - pose).T
    return ~((np.hypot(x, y) < ELSEWHERE) & (np.abs(wrap(yaw)) < ELSEWHERE))


def recognize(
    grid: OccupancyGrid, beams: Beams, context: Array, expected: Array, length: float
) -> Array | None:
    """The pose of `beams` on `grid`, if just one fits within the drift of `length` metres from `expected`.

    `expected` has a row for each guess. `context` is (n, 2) points around the robot, which must all agree.
    """
    if OCCUPIED not in grid.cells:
        return None
    expected = np.column_stack(between(grid.origin, expected.T))
    starts = np.vstack([expected, LatticeSearch(grid).candidates(downsample(beams), CANDIDATES)])
    x, y, yaw = (starts[:, None] - expected).T
    near = np.hypot(x, y) < SHIFT_SLACK + SHIFT_DRIFT * length
    near &= np.abs(wrap(yaw)) < TURN_SLACK + TURN_DRIFT * length
    found = match(surfaces_of(grid), context, starts[near.any(axis=0)][:FINALISTS])
    poses = np.column_stack(compose(grid.origin, found.poses.T))
    conflicts = MapCheck(grid).in_open_space(poses.T[..., None], context).mean(axis=1)
    scores = found.fits - conflicts
    best = scores.argmax()
    rivals = np.hypot(*(poses - poses[best])[:, :2].T) > ELSEWHERE
    unique = scores[best] > scores[rivals].max(initial=0) + MARGIN
    clear = conflicts[best] < MOST_CONFLICT * (found.fits[best] + conflicts[best])
    return poses[best] if found.fits[best] > LEAST_FIT and clear and unique else None
