"""The Gaussian belief in canonical form, which can also say that nothing is known."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.factors import invert
from wayfix.filters.gaussian import Belief, Gaussian, Seed, root_of
from wayfix.filters.manifolds import Manifold
from wayfix.filters.stacks import symmetric

CANCELLED = 1e-11
"""A sum this small beside its terms is a zero that rounding has blurred."""


class Information(Belief):
    """`matrix` is the inverse of the covariance, and `vector` is `matrix @ mean`.

    The matrix may be singular. Then the belief is not `proper`: the directions in `unknown` have no
    information at all, and there is no mean or covariance yet.
    """

    centre: Array
    """A most likely state. It is kept in place of the vector, which would lose digits far from zero."""

    def __init__(self, vector: ArrayLike, matrix: ArrayLike) -> None:
        vector = checks.vector(vector, "vector")
        self.matrix = frozen(checks.covariance(matrix, "matrix", len(vector)))
        self.centre = frozen(self.known_covariance @ vector)

    @classmethod
    def nothing(cls, size: int) -> "Information":
        """No knowledge of a state with `size` entries."""
        return cls(np.zeros(checks.count(size, "size")), np.zeros(size))

    @classmethod
    def of(cls, belief: Belief) -> "Information":
        """The canonical form with a belief's mean and covariance."""
        if isinstance(belief, Information):
            return belief
        known = cls.from_gaussian(belief.collapse())
        known.matrix = frozen(inverse(known.covariance, "the prior's covariance"))
        return known

    @classmethod
    def from_gaussian(cls, gaussian: Gaussian) -> "Information":
        """Keep the moments, and invert them only if `matrix` is asked for: each inversion costs digits."""
        belief = object.__new__(cls)
        belief.gaussian, belief.centre, belief.known_covariance = gaussian, gaussian.mean, gaussian.covariance
        belief._split = np.empty((gaussian.size, 0)), list(range(gaussian.size))
        return belief

    @classmethod
    def around(cls, centre: Array, matrix: Array) -> "Information":
        """Take over a most likely state and a matrix unchecked. For what a filter has computed."""
        belief = object.__new__(cls)
        belief.centre, belief.matrix = frozen(centre), frozen(matrix)
        return belief

    def plus(self, matrix: Array, gradient: Array, manifold: Manifold) -> "Information":
        """With `matrix` added to the matrix and `matrix @ centre + gradient` to the vector."""
        if not self.proper:
            total = symmetric(self.matrix + matrix)
            P = self.around(self.centre, total).known_covariance
            return self.around(manifold.plus(self.centre, P @ gradient), total)
        root = root_of(self.known_covariance)  # with P = U'U, the sum's inverse is U' (I + U matrix U')⁻¹ U
        P = symmetric(root.T @ inverse(np.eye(self.size) + root @ matrix @ root.T, "the sum") @ root)
        return self.from_gaussian(Gaussian.from_arrays(manifold.plus(self.centre, P @ gradient), P))

    @cached_property
    def matrix(self) -> Array:
        """The information matrix."""
        return frozen(inverse(self.known_covariance, "the covariance"))

    @property
    def vector(self) -> Array:
        """The information vector."""
        return self.matrix @ self.centre

    @property
    def size(self) -> int:
        return len(self.centre)

    @property
    def unknown(self) -> Array:
        """(n, k): a basis of the directions with no information."""
        return self._split[0]

    @property
    def proper(self) -> bool:  # type: ignore[override]
        return not self.unknown.size

    @cached_property
    def known_covariance(self) -> Array:
        """The covariance if the unknown directions were pinned at `centre`."""
        known, covariance = np.ix_(self._split[1], self._split[1]), np.zeros_like(self.matrix)
        covariance[known] = inverse(self.matrix[known], "the information matrix")
        return frozen(covariance)

    @cached_property
    def gaussian(self) -> Gaussian:
        """The same belief in moment form."""
        if not self.proper:
            count = self.unknown.shape[1]
            raise InputError(
                f"{count} of the state's directions are still unknown: check belief.proper first"
            )
        return Gaussian.from_arrays(self.centre, self.known_covariance)

    @property
    def mean(self) -> Array:
        return self.gaussian.mean

    @property
    def covariance(self) -> Array:
        return self.gaussian.covariance

    @property
    def entropy(self) -> float:
        return self.gaussian.entropy if self.proper else np.inf

    def sample(self, count: int, seed: Seed = 0) -> Array:
        return self.gaussian.sample(count, seed)

    def collapse(self) -> Gaussian:
        return self.gaussian

    def _log_densities(self, states: Array) -> Array:
        return self.gaussian.log_density(states)

    @cached_property
    def _split(self) -> tuple[Array, list[int]]:
        return null_space(self.matrix)

    def __repr__(self) -> str:
        if "matrix" not in vars(self):
            return f"Information.of({self.gaussian})"
        return f"Information(vector={self.vector.tolist()}, matrix={self.matrix.tolist()})"


def inverse(matrix: Array, name: str) -> Array:
    """The inverse of a symmetric, positive matrix."""
    result = matrix.copy()
    if not invert(result):
        raise InputError(
            f"{name} is singular, and the information form cannot hold a certainty: use KalmanFilter"
        )
    return result


def exact_product(left: Array, right: Array) -> Array:
    """`left @ right`, with exact zeros where the terms cancel."""
    product = left @ right
    return np.where(np.abs(product) > CANCELLED * (np.abs(left) @ np.abs(right)), product, 0.0)


def null_space(rows: Array) -> tuple[Array, list[int]]:
    """A basis of the x with `rows @ x = 0`, as columns, and the entries of x that the other entries fix.

    This is elimination that judges zeros by cancellation, not by size, so units do not matter.
    """
    basis, free, fixed = np.eye(rows.shape[1]), list(range(rows.shape[1])), []
    for row in rows:
        seen = exact_product(row, basis)
        if seen.any():
            pivot = int(np.argmax(np.abs(seen) / np.where(seen == 0, 1, np.abs(row) @ np.abs(basis))))
            mixing = np.eye(len(seen))
            mixing[pivot] = -seen / seen[pivot]
            basis = exact_product(basis, np.delete(mixing, pivot, axis=1))
            fixed.append(free.pop(pivot))
    return basis, fixed
