"""Scans as short straight patches, which measure the step between two scans finer than any grid."""

import math
from collections.abc import Sequence

import numpy as np
from numba.extending import register_jitable

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.lidar.scan import RANGE, Beams
from wayfix.poses.graph import Edges, steps_between

PATCH_RADIUS = 0.15
"""Metres. A patch is fitted to the points this near, and at least to a point's two neighbours."""
MAX_PATCHES = 400
"""For each scan. Denser points still smooth the patches."""
STEEPEST = 0.1
"""The cosine of the flattest angle at which a beam meets a true surface rather than the edge of a shadow."""
THICKEST = 0.1
"""The most variance across a patch, as a share of that along it."""
ROUGHNESS = 0.01
"""Metres by which even a straight patch may be off."""
NORMAL_NOISE = 0.07
"""Radians by which a patch may be turned."""
SAME_FACING = 0.85
"""The cosine of the angle within which two patches can be one surface. It keeps a wall's two faces apart."""
BEARINGS = 1024
"""Bins in a scan's table from a bearing to the patch seen there."""
X, Y, NORMAL_X, NORMAL_Y, VARIANCE, HALF_LENGTH = range(6)
"""The columns of an array of patches."""


class Patches:
    """The patches of every one of `scans`, each in its own base frame."""

    def __init__(self, scans: Sequence[Beams]) -> None:
        patches = [fit_patches(scan) for scan in scans]
        self._patches = np.concatenate(patches)
        self._starts = np.cumsum([0, *map(len, patches)])
        self._lidars = np.array([scan.rays[:, :2].mean(axis=0) for scan in scans])
        self._seen = np.array([_by_bearing(own, lidar) for own, lidar in zip(patches, self._lidars)])

    def measure(self, poses: Array, pairs: Array, tolerance: float) -> tuple[Edges, Array]:
        """For each pair of scans, the step that lays the second's patches on the first's, from near `poses`.

        Patches more than `tolerance` metres apart lose their say. Also returns the share of the second
        scan's patches that the first one saw too.
        """
        steps = steps_between(poses, pairs)
        sums, shared = np.zeros((len(pairs), 3, 4)), np.zeros(len(pairs))
        _compare(self._patches, self._starts, self._lidars, self._seen, pairs, steps, tolerance, sums, shared)
        # A very weak prior keeps the step as it is along a direction that the patches say nothing about.
        information = sums[:, :, :3] + 1e-3 * np.eye(3)
        steps -= np.linalg.solve(information, sums[:, :, 3:])[..., 0]
        return Edges(pairs, steps, _without_noise(information)), shared


def _without_noise(information: Array) -> Array:
    """Take out what noisy normals claim to know along a corridor."""
    strengths, axes = np.linalg.eigh(information[:, :2, :2])
    coupling = information[:, :, :2] @ axes[:, :, :1]
    share = np.minimum(NORMAL_NOISE**2 * strengths[:, 1] / strengths[:, 0], 1.0)
    return information - (share / strengths[:, 0])[:, None, None] * (coupling @ coupling.swapaxes(1, 2))


@register_jitable
def _bin(x: Array, y: Array) -> Array:
    """A number from 0 to `BEARINGS` that rises with the bearing, and costs less than an arc tangent."""
    return (2 + np.copysign(1 - x / (np.abs(x) + np.abs(y) + 1e-12), y)) * (BEARINGS / 4)


def _by_bearing(patches: Array, lidar: Array) -> Array:
    if not len(patches):
        return np.zeros(BEARINGS, np.int16)
    bins = _bin(*(patches[:, :2] - lidar).T)
    order = np.argsort(bins)
    borders = (bins[order[1:]] + bins[order[:-1]]) / 2
    return order[np.searchsorted(borders, np.arange(BEARINGS) + 0.5)].astype(np.int16)


def fit_patches(beams: Beams) -> Array:
    """A line through each point's neighbourhood, by principal components. The columns are named above."""
    points, rays = beams.points(), beams.rays[np.isfinite(beams.rays[:, RANGE])]
    rows = np.arange(1, len(points) - 1, len(points) // (MAX_PATCHES + 1) + 1)
    moments = np.zeros((len(rows), 6))
    _sum_neighbours(points, rows, moments)
    count, (x, y, xx, xy, yy) = moments[:, 0], moments[:, 1:].T / moments[:, 0]
    xx, xy, yy = xx - x * x, xy - x * y, yy - y * y
    spread, angle = np.hypot(xx - yy, 2 * xy), np.arctan2(2 * xy, xx - yy) / 2
    along, across = (xx + yy + spread) / 2, np.maximum(xx + yy - spread, 0) / 2
    facing = np.sin(angle) * rays[rows, 2] - np.cos(angle) * rays[rows, 3]
    normal = np.sign(facing) * [-np.sin(angle), np.cos(angle)]
    before, after = (np.hypot(*(points[rows + side] - points[rows]).T) for side in (-1, 1))
    even = np.maximum(before, after) < 2 * np.minimum(before, after) + PATCH_RADIUS / 2
    variance = ROUGHNESS**2 + across * count / (count - 2)
    patches = np.column_stack([points[rows] + np.column_stack([x, y]), *normal, variance, np.sqrt(3 * along)])
    return patches[even & (np.abs(facing) > STEEPEST) & (across < THICKEST * along)]


@kernel
def _sum_neighbours(points: Array, rows: Array, moments: Array) -> None:
    """The count and the sums of x, y, xx, xy and yy over each row's neighbours, from its own point."""
    for patch, row in enumerate(rows):
        moments[patch, 0] = 1
        for side in range(-1, 2, 2):
            other = row + side
            while 0 <= other < len(points):
                x, y = points[other, 0] - points[row, 0], points[other, 1] - points[row, 1]
                if other != row + side and x * x + y * y > PATCH_RADIUS**2:
                    break
                for column, term in enumerate((1.0, x, y, x * x, x * y, y * y)):
                    moments[patch, column] += term
                other += side


@kernel
def _compare(
    patches: Array,
    starts: Array,
    lidars: Array,
    seen: Array,
    pairs: Array,
    steps: Array,
    tolerance: float,
    sums: Array,
    shared: Array,
) -> None:
    """Add up each pair's robust normal equations, as [Hessian | gradient] in `sums`."""
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        if starts[first] == starts[first + 1]:
            continue
        cos, sin = math.cos(steps[pair, 2]), math.sin(steps[pair, 2])
        for own in range(starts[second], starts[second + 1]):
            arm_x = cos * patches[own, X] - sin * patches[own, Y]
            arm_y = sin * patches[own, X] + cos * patches[own, Y]
            x, y = steps[pair, 0] + arm_x, steps[pair, 1] + arm_y
            bearing = min(int(_bin(x - lidars[first, 0], y - lidars[first, 1])), BEARINGS - 1)
            other = starts[first] + seen[first, bearing]
            normal_x, normal_y = patches[other, NORMAL_X], patches[other, NORMAL_Y]
            x, y = x - patches[other, X], y - patches[other, Y]
            gap, slide = normal_x * x + normal_y * y, normal_x * y - normal_y * x
            if abs(gap) > 3 * tolerance or abs(slide) > patches[other, HALF_LENGTH] + tolerance:
                continue
            own_x = cos * patches[own, NORMAL_X] - sin * patches[own, NORMAL_Y]
            own_y = sin * patches[own, NORMAL_X] + cos * patches[own, NORMAL_Y]
            if own_x * normal_x + own_y * normal_y < SAME_FACING:
                continue
            inlier = 1 / (1 + (gap / tolerance) ** 2) ** 2  # Geman-McClure
            weight = inlier / (patches[own, VARIANCE] + patches[other, VARIANCE])
            row = (normal_x, normal_y, normal_y * arm_x - normal_x * arm_y, gap)
            for i in range(3):
                for j in range(4):
                    sums[pair, i, j] += weight * row[i] * row[j]
            shared[pair] += inlier / (starts[second + 1] - starts[second])
