"""Learning a lidar's errors against a map, from the residuals of trusted matches."""

import math

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.lidar.correspondences import (
    WORKSPACE,
    RangeErrors,
    end_of_wall,
    find_correspondences,
    load_points,
)
from wayfix.lidar.surfaces import Surfaces

MEMORY = 30
"""Views over which the figures are averaged."""
NOISE_LIMITS, SHARED_LIMITS = (0.002, 0.15), (0.001, 0.05)
"""Metres. No lidar and map agree better, and past the upper limits it is the pose that is wrong."""
DEPTH_LIMITS = (0.0, 1.2)
"""From the middle of a wall's cells to just outside them."""
MIN_POINTS = 10
"""A view with fewer points is not learned from."""
TRIMMED = 0.62
"""The share of a Gaussian's variance that is left under the matcher's robust weights."""


class RangeCalibration:
    """`errors` is the current estimate. It starts at what a map of this cell size suggests."""

    def __init__(self, surfaces: Surfaces) -> None:
        self._surfaces, self.scans = surfaces, 0
        self.errors = RangeErrors(noise=0.02, shared=surfaces.grain / math.sqrt(12), depth=0.4)

    def observe(self, points: Array, pose: Array) -> None:
        """Learn from (n, 2) points in the base frame, matched at `pose`."""
        if len(points) < MIN_POINTS:
            return
        within, between, shift = _residuals(self._surfaces, WORKSPACE.pairs, points, pose, self.errors)
        self.scans += 1
        rate = max(3 / (self.scans + 4), 1 / MEMORY)
        noise, shared, depth = self.errors
        self.errors = RangeErrors(
            _clip(noise * math.sqrt(1 + rate * (within / TRIMMED - 1)), NOISE_LIMITS),
            _clip(shared * math.sqrt(1 + rate * (min(between, 4) - 1)), SHARED_LIMITS),
            _clip(depth + min(2 * rate, 1) * shift, DEPTH_LIMITS),
        )


def _clip(value: float, limits: tuple[float, float]) -> float:
    return min(max(value, limits[0]), limits[1])


@kernel
def _residuals(
    surfaces: Surfaces, scratch: Array, scan: Array, pose: Array, errors: RangeErrors
) -> tuple[float, float, float]:
    """The variance within walls and between them, each over what `errors` expects; and the depth's error."""
    pairs = scratch[0]
    load_points(pairs, scan)
    find_correspondences(surfaces, pairs, pose[0], pose[1], pose[2], errors, 0.0)
    within = points = between = weights = squared_weights = gradient = curvature = 0.0
    first = 0
    while first < pairs.size:
        stop = end_of_wall(pairs, first)
        total = offset = squares = thickness = count = 0.0
        for i in range(first, stop):
            weight = pairs.weight[i]
            total += weight
            offset += weight * pairs.residual[i]
            squares += weight * pairs.residual[i] ** 2
            thickness += weight * (surfaces.grain / 2 + pairs.spread[i])
            count += pairs.inlier[i]
        if count > 2:
            offset, thickness, variance = offset / total, thickness / total, errors.shared**2 + 1 / total
            within, points = within + squares - total * offset**2, points + count - 1
            between += count * offset**2 / variance
            weights, squared_weights = weights + count, squared_weights + count**2
            gradient, curvature = (
                gradient + offset * thickness / variance,
                curvature + thickness**2 / variance,
            )
        first = stop
    # Long walls count most, and the match has used up two of them. One more is a prior of "as expected".
    walls = weights**2 / (squared_weights + 1e-9)
    between, freedom = between * walls / (weights + 1e-9), max(walls - 2, 0.0)
    return (
        (within + TRIMMED) / (points + 1),
        (between * (freedom > 0) + 1) / (freedom + 1),
        gradient / (curvature + 1),
    )
