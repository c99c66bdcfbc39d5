"""The sparse solver of every graph: the Gauss-Newton step, and draws from the posterior around it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from wayfix.arrays import Array
from wayfix.filters.noise import standard_normal


class Factors(NamedTuple):
    """n terms of the cost, each with d residuals of unit variance that depend on k of the unknowns."""

    residuals: Array
    """(n, d)."""
    jacobians: Array
    """(n, d, k)."""
    columns: Array
    """(n, k): which unknowns."""

    def weighted(self, weights: Array) -> "Factors":
        """The same terms, each counting for as much as its weight."""
        roots = np.sqrt(weights)[:, None]
        return Factors(self.residuals * roots, self.jacobians * roots[:, None], self.columns)


def differences(function: Callable[[Array], Array], sizes: Array, value: Array) -> Array:
    """The (n, d, k) Jacobian of an (n, d) function of k changes, from one change of each size."""
    return np.stack([(function(change) - value) / change.sum() for change in np.diag(sizes)], axis=-1)


def factorize(information: sparse.spmatrix, reorder: bool = True) -> SuperLU:
    """The factors of a positive definite matrix, whose diagonal pivots are safe and keep them sparse.

    With `reorder`, unknown i is eliminated at turn `perm_c[i]`, chosen by minimum degree.
    """
    order = "MMD_AT_PLUS_A" if reorder else "NATURAL"
    return splu(sparse.csc_matrix(information), order, diag_pivot_thresh=0.0, options={"SymmetricMode": True})


class Posterior:
    """The Gaussian that linearized factors give over a change to the unknowns.

    `order` lists the first unknowns in the order in which to eliminate them. Given only their number, minimum
    degree chooses it. The `shared` ones after those are in most factors. They would fill a sparse
    factorization, so they go through their Schur complement.
    """

    def __init__(self, groups: Sequence[Factors], order: Array | int, shared: int = 0) -> None:
        turns = np.arange(order) if isinstance(order, int) else np.argsort(order)
        self._places = np.concatenate([turns, len(turns) + np.arange(shared)])
        self._shapes = [group.residuals.shape for group in groups]
        self._residuals = np.concatenate([group.residuals.ravel() for group in groups])
        self._jacobian = sparse.vstack([_matrix(group, self._places) for group in groups], "csr")
        local, dense = self._jacobian[:, : len(turns)], self._jacobian[:, len(turns) :].toarray()
        self._local, coupling = factorize(local.T @ local, reorder=isinstance(order, int)), local.T @ dense
        self._response = self._local.solve(coupling)
        self._schur = dense.T @ dense - coupling.T @ self._response

    def best_change(self) -> Array:
        """The Gauss-Newton step."""
        return self._fit(-self._residuals)[self._places]

    def log_determinant(self) -> float:
        """Of the information matrix."""
        return float(np.log(abs(self._local.U.diagonal())).sum() + np.linalg.slogdet(self._schur)[1])

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, list[Array]]:
        """Fit `count` sets of pure noise (Papandreou and Yuille 2010).

        Returns the (unknowns, count) fits, which have the posterior's covariance, and for each group the mean
        square of what they leave: the (n, d) share of each residual's variance that no fit can absorb.
        """
        noise = standard_normal(rng, (len(self._residuals), count))
        fits = self._fit(noise)
        left = np.mean((noise - self._jacobian @ fits) ** 2, axis=1)
        parts = np.split(left, np.cumsum([rows * width for rows, width in self._shapes])[:-1])
        return fits[self._places], [part.reshape(shape) for part, shape in zip(parts, self._shapes)]

    def _fit(self, targets: Array) -> Array:
        local, shared = np.split(self._jacobian.T @ targets, [len(self._response)])
        shared = np.linalg.solve(self._schur, shared - self._response.T @ local)
        return np.concatenate([self._local.solve(local) - self._response @ shared, shared])


def _matrix(group: Factors, places: Array) -> sparse.csr_matrix:
    count, width, reach = group.jacobians.shape
    columns = np.repeat(places[group.columns], width, axis=0).ravel()
    starts = np.arange(count * width + 1) * reach
    return sparse.csr_matrix((group.jacobians.ravel(), columns, starts), (count * width, len(places)))
