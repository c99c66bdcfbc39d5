"""A robust sparse pose graph: the poses that best agree with measured steps between them."""

from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import between
from wayfix.poses.least_squares import Factors, Posterior

OUTLIER = 11.3
"""The chi-square that 1% of good edges pass. There a `robust` edge has half its weight."""
SETTLED = 1e-4
"""Metres or radians: iteration stops once no pose moves further."""
GAUGE = Factors(np.zeros((1, 3)), 1e3 * np.eye(3)[None], np.arange(3)[None])
"""Holds the first pose. Edges say nothing of where the whole graph lies, so any weight holds it exactly."""


class Edges(NamedTuple):
    """m measurements: pose `pairs[:, 1]` lies at (m, 3) `steps` from pose `pairs[:, 0]`.

    `information` (m, 3, 3) is the inverse covariance of each step.
    """

    pairs: Array
    steps: Array
    information: Array

    @classmethod
    def along(cls, poses: Array, information: Array) -> "Edges":
        """The steps from each pose to the next."""
        pairs = np.arange(len(poses) - 1)[:, None] + np.array([0, 1])
        return cls(pairs, steps_between(poses, pairs), information)

    def plus(self, other: "Edges") -> "Edges":
        """Both sets of edges."""
        return Edges(*map(np.concatenate, zip(self, other)))

    def only(self, rows: Array) -> "Edges":
        """Some of the edges."""
        return Edges(*(field[rows] for field in self))

    def weighted(self, weights: Array | float) -> "Edges":
        """The same edges, each counting for as much as its weight."""
        return self._replace(information=self.information * np.reshape(weights, (-1, 1, 1)))

    def errors(self, poses: Array) -> Array:
        """(m, 3): the steps that `poses` make, less the measured ones."""
        errors = steps_between(poses, self.pairs) - self.steps
        errors[:, 2] = wrap(errors[:, 2])
        return errors

    def chi_squares(self, poses: Array) -> Array:
        """(m,): each error's squared Mahalanobis length."""
        errors = self.errors(poses)
        return np.einsum("mi,mij,mj->m", errors, self.information, errors)

    def factors(self, poses: Array, roots: Array) -> Factors:
        """The edges, linearized at `poses` and whitened by the `square_roots` of their information."""
        columns = (3 * self.pairs[:, :, None] + np.arange(3)).reshape(-1, 6)
        residuals = np.einsum("mij,mj->mi", roots, self.errors(poses))
        return Factors(residuals, roots @ jacobians(poses, self.pairs), columns)

    def square_roots(self) -> Array:
        """(m, 3, 3): each R has R.T @ R equal to its edge's information, which may be singular."""
        values, vectors = np.linalg.eigh(self.information)
        return np.sqrt(values.clip(0))[..., None] * vectors.swapaxes(1, 2)


NO_EDGES = Edges(np.empty((0, 2), np.int64), np.empty((0, 3)), np.empty((0, 3, 3)))


def steps_between(poses: Array, pairs: Array) -> Array:
    """(m, 3): the second pose of each pair in the frame of the first."""
    return np.column_stack(between(poses[pairs[:, 0]].T, poses[pairs[:, 1]].T))


def optimize(poses: Array, trusted: Edges, robust: Edges = NO_EDGES, iterations: int = 20) -> Array:
    """Gauss-Newton from (n, 3) `poses`, of which the first stays. The `trusted` edges must join them all.

    A `robust` edge has a Cauchy loss, so one that the rest contradict loses its weight.
    """
    poses, edges = poses.copy(), trusted.plus(robust)
    roots, weights = edges.square_roots(), np.ones(len(edges.pairs))
    for _ in range(iterations if len(poses) > 1 else 0):
        weights[len(trusted.pairs) :] = 1 / (1 + robust.chi_squares(poses) / OUTLIER)
        posterior = Posterior([edges.factors(poses, roots).weighted(weights), GAUGE], poses.size)
        change = posterior.best_change().reshape(-1, 3)[1:]
        poses[1:] += change
        if np.abs(change).max() < SETTLED:
            break
    poses[:, 2] = wrap(poses[:, 2])
    return poses


def cost(poses: Array, trusted: Edges, robust: Edges) -> float:
    """What `optimize` lowers: the chi-square of the edges, with the Cauchy loss on the robust ones."""
    return trusted.chi_squares(poses).sum() + OUTLIER * np.log1p(robust.chi_squares(poses) / OUTLIER).sum()


def jacobians(poses: Array, pairs: Array) -> Array:
    """(m, 3, 6): how each pair's step changes with its first pose and its second."""
    x, y, _ = steps_between(poses, pairs).T
    cos, sin = np.cos(poses[pairs[:, 0], 2]), np.sin(poses[pairs[:, 0], 2])
    zero, one = np.zeros(len(pairs)), np.ones(len(pairs))
    rows = [
        [-cos, -sin, y, cos, sin, zero],
        [sin, -cos, -x, -sin, cos, zero],
        [zero, zero, -one, zero, zero, one],
    ]
    return np.moveaxis(np.array(rows), 2, 0)
