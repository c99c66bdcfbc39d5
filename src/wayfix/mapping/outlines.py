"""Which points of a scan to match, so that a match does not favour standing still.

A wall met at a slant is a row of scattered points. Matched as they are, they draw the next scan's points
onto the same spots, and hold the robot back in a corridor.
"""

import numpy as np

from wayfix.arrays import Array
from wayfix.lidar.downsampling import KIND, OPEN, downsample, evenly
from wayfix.lidar.scan import RANGE, Beams
from wayfix.mapping.patches import HALF_LENGTH, MAX_PATCHES, PATCH_RADIUS, fit_patches

RIM = 0.7
"""Metres: a little more than from one key frame to the next."""


def _solid(beams: Beams) -> Beams:
    """Without scattered points. What stays has a neighbour close by or, like a pole, stands out from both."""
    rays = beams.rays[np.isfinite(beams.rays[:, RANGE])]
    rises = np.diff(rays[:, RANGE], prepend=0, append=0)
    gaps = np.hypot(*np.diff(beams.points(), axis=0, prepend=np.inf, append=np.inf).T)
    keep = (np.minimum(gaps[:-1], gaps[1:]) < PATCH_RADIUS) | ((rises[:-1] < 0) & (rises[1:] > 0))
    return Beams(rays[keep], int(keep.sum()), beams.range_max) if keep.any() else beams


def outline(beams: Beams, spacing: float) -> Array:
    """(n, 2) points to match against: the solid ones, and one every `spacing` metres along slanted walls."""
    patches = fit_patches(beams)
    patches = patches[patches[:, HALF_LENGTH] > PATCH_RADIUS]
    counts = np.ceil(patches[:, HALF_LENGTH] / spacing).astype(int)
    x, y, normal_x, normal_y, _, half = np.repeat(patches, counts, axis=0).T
    along = spacing * (np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)) - half / 2
    filling = np.column_stack([x - along * normal_y, y + along * normal_x])
    return np.concatenate([evenly(_solid(beams).points(), 2 * MAX_PATCHES), filling])


def inner_points(beams: Beams, spacing: float) -> Array:
    """(n, 2) points to match, without those at the lidar's limit, which no earlier scan can have seen."""
    rays = downsample(beams, spacing).rays
    returned = rays[:, KIND] != OPEN
    inner = returned & (np.hypot(*(rays[:, 2:4] - rays[:, :2]).T) < beams.range_max - RIM)
    return rays[inner if 2 * inner.sum() > returned.sum() else returned, 2:4]
