"""What a registration has really measured: the directions that something constrains, and how well."""

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import inlined, kernel
from wayfix.geometry.angles import wrap
from wayfix.poses.algebra import congruent, invert, product

SPURIOUS = 2.5
"""A direction is observed if it has this many times the information that noisy normals alone give."""
UNSEEN, LEAST_DISPERSION = 6.0, 0.5
"""The factor for errors that the residuals cannot show, since the fit took them up; and the least result."""


@kernel
def conclude(
    state: Array, mean: Array, prior: Array, normal: Array, gradients: Array, spurious: Array
) -> tuple[Array, float]:
    """Take the last step of `state`. Return the cloud's information about the pose, and its NIS by the prior.

    The arguments are one row of a registration's problem.
    """
    size = len(state)
    keep, dispersion = _observed(normal, gradients, spurious, size)
    H, gradient, offset = np.empty((size, size)), np.empty((size, 1)), np.empty((size, 1))
    for u in range(size):
        gradient[u, 0], offset[u, 0] = normal[u, size] / dispersion, mean[u] - state[u]
        for v in range(size):
            H[u, v] = normal[u, v] / dispersion
    offset[2, 0] = wrap(offset[2, 0])
    H, gradient, from_prior = congruent(keep, H), product(keep, gradient), product(prior, offset)
    total = H + prior
    invert(total)
    step = product(total, gradient + from_prior)
    for u in range(size):
        state[u] += step[u, 0]
    nis = 0.0
    for u in range(6):
        for v in range(6):
            nis += (offset[u, 0] - step[u, 0]) * prior[u, v] * (offset[v, 0] - step[v, 0])
    for last in range(size - 1, 5, -1):  # Schur's complement marginalizes the sweep, an entry at a time
        for u in range(last):
            for v in range(last):
                H[u, v] -= H[u, last] * H[last, v] / (H[last, last] + prior[last, last])
    return H[:6, :6], nis


@inlined
def _observed(normal: Array, gradients: Array, spurious: Array, size: int) -> tuple[Array, float]:
    """The projection onto the observed directions, and the factor by which their variances are too small.

    Along a tunnel, noisy normals give information N that is not there. H / (H + N) has eigenvalues under a
    half in such directions, and McWeeny's iteration takes those to 0 and the others to 1. The factor is the
    cluster-robust (sandwich) estimate over the sectors.
    """
    H, inverse, scatter = np.empty((6, 6)), np.empty((6, 6)), np.zeros((6, 6))
    for u in range(6):
        for v in range(6):
            H[u, v], inverse[u, v] = normal[u, v], normal[u, v] + SPURIOUS * spurious[u, v]
            for sector in range(len(gradients)):
                scatter[u, v] += gradients[sector, u] * gradients[sector, v]
    invert(inverse)
    gain = product(H, inverse)
    for _ in range(5):
        square = product(gain, gain)
        cube = product(square, gain)
        for u in range(6):
            for v in range(6):
                gain[u, v] = 3 * square[u, v] - 2 * cube[u, v]
    keep, scatter, total, seen = np.zeros((size, size)), product(product(inverse, gain), scatter), 0.0, 1e-9
    for u in range(size):
        keep[u, u] = 1.0
    for u in range(6):
        total, seen = total + scatter[u, u], seen + gain[u, u]
        for v in range(6):
            keep[u, v] = gain[u, v]
    return keep, max(UNSEEN * total / seen, LEAST_DISPERSION)
