"""The algebra around a scan match: where to start it, and the Gaussian that it leaves (Laplace's method)."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.geometry.angles import wrap
from wayfix.poses.algebra import invert, product

SPAN = 2.2
"""Standard deviations that the starts cover, to either side."""
STARTS_PER_BASIN, MOST_STARTS, ALL_STARTS = 2, 200, 2000
"""For each further basin's volume of prior, for one hypothesis, and for all together."""
# Steps of the additive recurrence that fills a cube most evenly: powers of the root of x⁴ = x + 1.
_LATTICE = 1.2207440846057596 ** -np.arange(1, 4)


@kernel
def scatter(
    means: Array, covariances: Array, basin: Array, points: Array, chance: float
) -> tuple[Array, Array, Array]:
    """Poses to start matching from, which cover each prior evenly in x, y and yaw and begin with its mean.

    Returns the index of each start's prior, the starts, and the priors' information matrices.
    """
    most, size = max(min(MOST_STARTS, ALL_STARTS // len(means)), 1), means.shape[1]
    parents, starts = np.empty(most * len(means), np.int64), np.empty((most * len(means), size))
    information, count, reach = covariances.copy(), 0, 0.0
    for i in range(len(points)):
        reach += math.sqrt(points[i, 0] ** 2 + points[i, 1] ** 2) / len(points)
    turn_basin = min(basin[2], 2 * basin[0] / reach)  # a turn moves far points far
    for prior in range(len(means)):
        invert(information[prior])
        P = covariances[prior]  # its Cholesky factor is [[a, 0, 0], [b, c, 0], [d, e, f]]
        a = math.sqrt(P[0, 0])
        b, d = P[1, 0] / a, P[2, 0] / a
        c = math.sqrt(abs(P[1, 1] - b * b)) + 1e-12
        e = (P[2, 1] - b * d) / c
        f = math.sqrt(abs(P[2, 2] - d * d - e * e))
        basins = max(a / basin[0], 1.0) * max(c / basin[1], 1.0) * max(f / turn_basin, 1.0)
        for turn in range(int(min(STARTS_PER_BASIN * (basins - 1) + 2 - 1e-9, 1.0 * most))):
            span, place, start = SPAN * (turn > 0), turn + 1000 * chance, starts[count]
            u, v, w = (
                place * _LATTICE[0] % 1 - 0.5,
                place * _LATTICE[1] % 1 - 0.5,
                place * _LATTICE[2] % 1 - 0.5,
            )
            for entry in range(size):
                start[entry] = means[prior, entry]
            for entry in range(3, size):  # height and tilt get no starts of their own
                start[entry] += (
                    2 * span * math.sqrt(P[entry, entry]) * (place * math.sqrt(entry + 2) % 1 - 0.5)
                )
            start[0] += 2 * span * a * u
            start[1] += 2 * span * (b * u + c * v)
            start[2] += 2 * span * (d * u + e * v + f * w)
            parents[count], count = prior, count + 1
    return parents[:count], starts[:count], information


@kernel
def log_densities(poses: Array, parents: Array, means: Array, covariances: Array, basin: Array) -> Array:
    """Of each pose under its parent, up to a constant.

    The parent is widened by the `basin`: the scorer cannot tell closer poses apart, so nor may a prior.
    """
    out, size, last = np.empty(len(poses)), len(basin), -1
    inverse, offset, log_determinant = np.empty((size, size)), np.empty(size), 0.0
    for i in range(len(poses)):
        if parents[i] != last:
            last, inverse = parents[i], _widened(covariances[parents[i]], basin)
            log_determinant = invert(inverse)
        out[i] = -log_determinant / 2
        for entry in range(size):
            offset[entry] = poses[i, entry] - means[last, entry]
        offset[2] = wrap(offset[2])
        for row in range(size):
            for column in range(size):
                out[i] -= offset[row] * inverse[row, column] * offset[column] / 2
    return out


@kernel
def posterior(priors: Array, scans: Array, share: float, basin: Array) -> tuple[Array, Array]:
    """Each prior's information plus its scan's, as a covariance and the log of its volume.

    A map's errors do not average out by looking again, so only this `share` of a scan counts in full. The
    rest counts by K³(2K - 1), where K is the Kalman gain: wholly if the prior knows nothing, and hardly at
    all once it knows as much as the scan.
    """
    covariances, log_volumes, size = priors.copy(), np.empty(len(priors)), len(basin)
    for i in range(len(priors)):
        prior, scan, total = priors[i], scans[i], covariances[i]
        for row in range(size):
            for column in range(size):
                total[row, column] += scan[row, column]
        invert(total)
        gain = product(total, scan)
        cubed = product(product(product(scan, gain), gain), gain)
        fourth = product(cubed, gain)
        for row in range(size):
            for column in range(row + 1):
                repeated = 2 * fourth[row, column] - cubed[row, column]
                total[row, column] = prior[row, column] + share * scan[row, column] + (1 - share) * repeated
                total[column, row] = total[row, column]
        invert(total)
        log_volumes[i] = invert(_widened(total, basin)) / 2
    return covariances, log_volumes


@kernel
def _widened(covariance: Array, basin: Array) -> Array:
    wider = covariance.copy()
    for entry in range(len(basin)):
        wider[entry, entry] += basin[entry] ** 2
    return wider
