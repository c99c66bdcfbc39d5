"""Arithmetic on stacks of vectors and matrices, whose leading axes count tracks, steps or components."""

from collections.abc import Collection, Iterable

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.geometry.angles import wrap


def times(matrices: Array, vectors: Array) -> Array:
    """Each matrix times its vector."""
    return np.einsum("...ij,...j->...i", matrices, vectors)


def transposed(matrices: Array) -> Array:
    """Each matrix transposed."""
    return np.swapaxes(matrices, -1, -2)


def symmetric(matrix: Array) -> Array:
    """The mean of a matrix and its transpose, which rounding may have made differ."""
    return 0.5 * (matrix + matrix.T)


def wrapped(vectors: Array, angles: Iterable[int]) -> Array:
    """`vectors`, with the entries in `angles` wrapped in place."""
    for entry in angles:
        vectors[..., entry] = wrap(vectors[..., entry])
    return vectors


def angle_mask(angles: Collection[int], size: int) -> Array:
    """Whether each entry of a vector is one of the `angles`."""
    return np.array([entry in angles for entry in range(size)])


def shared(array: Array) -> Array:
    """Contiguous and read-only: the one kind of array that the compiled loops take, so they compile once."""
    return frozen(np.ascontiguousarray(array).view())


def whitening(P: Array, least: float = 1e-14) -> Array:
    """For each covariance a W such that W P W' is I, but 0 in directions that have next to no variance.

    That is under `least` of the greatest, judged on correlations so that units do not matter.
    """
    spread = np.sqrt(np.abs(np.diagonal(P, axis1=-2, axis2=-1)))
    spread = np.where(spread > 0, spread, 1.0)[..., None, :]
    variances, axes = np.linalg.eigh(np.nan_to_num(P / spread / transposed(spread), copy=False))
    variances[variances <= least * variances[..., -1:]] = np.inf
    return transposed(axes) / np.sqrt(variances)[..., None] / spread


def generalized_inverse(P: Array) -> Array:
    """Invert covariances (..., n, n) over the directions in which they have variance."""
    whiten = whitening(P)
    return transposed(whiten) @ whiten
