"""How well each detection fits each target near it: a log-likelihood ratio against clutter or a birth."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import inlined, kernel
from wayfix.filters.kernels import scorer
from wayfix.filters.steps import named

GATE = 5.0
"""Standard deviations along an axis, beyond which a mode is not tried."""
SLACK = 10.0
"""Nor is a mode whose peak density is so many times too low to beat clutter. A good size makes up no more."""
UNLIKELY = 0.5
"""The log of how much less likely a detection is for a target that is unconfirmed, or was just missed."""
SIZE_TAILS = 4.0
"""The degrees of freedom of Student's t for a size, since a partly hidden target is far too small."""
CUT_VARIANCE = 0.5
"""Of the logarithm of a size that the picture's edge cuts off, which may double in a frame."""
CUT_MATCH = 0.05
"""Being cut at the same edge is as good a match as agreeing in size to within this variance."""
EDGE_SHIFT = 0.5
"""A box that is wider than expected has its centre off by half of that, if only one of its edges is wrong."""

_score_2d, _score_3d = scorer(6, 2), scorer(9, 3)


class Detections(NamedTuple):
    """What a sensor reports at one time, with a row for each detection."""

    positions: Array
    covariances: Array
    sizes: Array
    """Width and height."""
    size_variances: Array
    """Of their logarithms. 0 where the size is assumed, and CUT_VARIANCE where it is cut off."""
    evidence: Array
    """The log-likelihood ratio of target to clutter, by the detection's looks alone."""


@inlined
def position_noise(covariance: Array, size: Array, expected: Array, noise: Array) -> None:
    """Fill `noise` with a detection's covariance, widened where its size is not the expected one."""
    for row in range(len(noise)):
        for column in range(len(noise)):
            noise[row, column] = covariance[row, column]
    for axis in range(2):
        noise[axis, axis] += (EDGE_SHIFT * (size[axis] - expected[axis])) ** 2


@inlined
def size_innovation(size: float, expected: float, variance: float) -> tuple[float, float]:
    """The log of a size's ratio to the expected one, and its NIS."""
    innovation = math.log(size / expected)
    return innovation, innovation * innovation / variance


@cache
def pair_scorer(axes: int) -> Callable[..., tuple[Array, Array, Array, Array]]:
    """The kernel that lists the pairs whose log-likelihood ratio is positive: target, detection and ratio.

    It also gives, for each target, the largest share of it that one detection covers. `log_clutter` is the
    log-density of false and new detections, and `order` sorts the detections by x.
    """

    def score_pairs(
        weights: Array,
        means: Array,
        covariances: Array,
        targets: Array,
        log_clutter: float,
        found: Detections,
        order: Array,
    ) -> tuple[Array, Array, Array, Array]:
        rows, columns, ratios, covered = [0][:0], [0][:0], [0.0][:0], np.zeros(len(targets))
        H, R, innovation = np.eye(axes, 3 * axes), np.empty((axes, axes)), np.empty(axes)
        xs, margin, reach = np.empty(len(order)), np.zeros(2), np.empty(2)
        for at, j in enumerate(order):
            xs[at] = found.positions[j, 0]
            for axis in range(2):
                spread = GATE * math.sqrt(found.covariances[j, axis, axis])
                margin[axis] = max(margin[axis], spread, found.sizes[j, axis] / 2)
        for i in range(len(targets)):
            centre, size = means[i, -1], targets[i].size
            threshold = log_clutter
            if targets[i].size_variance[0]:  # a detector gives no more than one box in a box's own area
                threshold = min(threshold, -math.log(size[0] * size[1]))
            threshold += UNLIKELY * ((targets[i].id == 0) + (targets[i].detection < 0))
            for axis in range(2):
                reach[axis] = 0.0
                for k in range(weights.shape[1]):
                    variance = covariances[i, k, axis, axis]
                    if weights[i, k] > variance ** (axes / 2) * math.exp(threshold) / SLACK:
                        apart = abs(means[i, k, axis] - centre[axis])
                        reach[axis] = max(reach[axis], apart + GATE * math.sqrt(variance))
                reach[axis] += margin[axis] + size[axis] / 2
            for at in range(np.searchsorted(xs, centre[0] - reach[0]), len(xs)):
                j = order[at]
                if xs[at] > centre[0] + reach[0]:
                    break
                if abs(found.positions[j, 1] - centre[1]) > reach[1]:
                    continue
                ratio, share, density = -threshold, 1.0, 0.0
                for axis in range(2 if found.size_variances[j, 0] else 0):
                    own, seen = size[axis], found.sizes[j, axis]
                    variance = targets[i].size_variance[axis] + found.size_variances[j, axis]
                    nis = size_innovation(seen, own, variance)[1]
                    spread = CUT_MATCH if found.size_variances[j, axis] == CUT_VARIANCE else variance
                    ratio -= (math.log(spread) + (SIZE_TAILS + 1) * math.log1p(nis / SIZE_TAILS)) / 2
                    overlap = (own + seen) / 2 - abs(found.positions[j, axis] - centre[axis])
                    share *= max(min(overlap, own, seen), 0.0) / own
                if found.size_variances[j, 0]:
                    covered[i] = max(covered[i], share)
                position_noise(found.covariances[j], found.sizes[j], size, R)
                for k in range(weights.shape[1]):
                    for axis in range(axes):
                        innovation[axis] = found.positions[j, axis] - means[i, k, axis]
                    P = covariances[i, k]
                    if axes == 2:
                        density += weights[i, k] * math.exp(_score_2d(P, innovation, H, R)[1])
                    else:
                        density += weights[i, k] * math.exp(_score_3d(P, innovation, H, R)[1])
                if ratio + math.log(density) > 0:
                    rows.append(i)
                    columns.append(j)
                    ratios.append(ratio + math.log(density))
        return np.array(rows), np.array(columns), np.array(ratios), covered

    return kernel(named(score_pairs, axes))
