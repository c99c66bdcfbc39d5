"""A weighted sum of Gaussians: the belief of every filter that keeps several hypotheses."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.factors import square_root
from wayfix.filters.fixed import subtract
from wayfix.filters.gaussian import Belief, Gaussian, Seed, normal_draws, normal_log_densities, root_of
from wayfix.filters.stacks import angle_mask, wrapped
from wayfix.geometry.angles import wrap

ENTROPY_DRAWS = 4096
"""For each component. They measure only the overlap between components, to about 0.01 nats."""


class GaussianMixture(Belief):
    """k components: `weights` (k,), scaled to sum to 1, `means` (k, n) and `covariances` (k, n, n).

    `angles` lists the entries of the state that wrap.
    """

    __slots__ = ("angles", "covariances", "means", "weights")

    def __init__(
        self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike, angles: Iterable[int] = ()
    ) -> None:
        self.weights = frozen(checks.distribution(checks.vector(weights, "weights"), "weights"))
        self.means = frozen(checks.matrix(means, "means", len(self.weights)))
        count, size = self.means.shape
        stack = floats(covariances, "covariances")
        if stack.shape != (count, size, size) and (size, stack.shape) != (1, (count,)):
            raise InputError(f"covariances must have shape {count, size, size}, not {stack.shape}")
        self.covariances = frozen(checks.covariances(stack.reshape(count, size, size), "covariances"))
        self.angles = checks.indices(angles, "angles", size)

    @classmethod
    def of(
        cls, weights: Array, components: Sequence[Belief], angles: tuple[int, ...] = ()
    ) -> "GaussianMixture":
        """A mixture of beliefs that are already made."""
        moments = np.array([each.collapse().moments for each in components])
        shares = checks.vector(weights, "weights", len(moments))
        listed = shares.tolist()  # quicker than NumPy to rule out the need for the full check
        if min(listed) < 0 or not 0 < sum(listed) < math.inf:
            shares = checks.distribution(shares, "weights")
        return cls.from_arrays(shares, moments[:, -1].copy(), moments[:, :-1].copy(), angles)

    @classmethod
    def from_arrays(
        cls, weights: Array, means: Array, covariances: Array, angles: tuple[int, ...]
    ) -> "GaussianMixture":
        """Take over the arrays unchecked. For what a filter has computed."""
        mixture = object.__new__(cls)
        mixture.weights, mixture.angles = frozen(weights / math.fsum(weights.tolist())), angles
        mixture.means, mixture.covariances = frozen(means), frozen(covariances)
        return mixture

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, index: int) -> Gaussian:
        return Gaussian.from_arrays(self.means[index], self.covariances[index])

    def __iter__(self) -> Iterator[Gaussian]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"GaussianMixture(weights={self.weights.tolist()}, means={self.means.tolist()})"

    @property
    def size(self) -> int:
        return self.means.shape[1]

    @property
    def mean(self) -> Array:
        return self.collapse().mean

    @property
    def covariance(self) -> Array:
        return self.collapse().covariance

    @property
    def entropy(self) -> float:
        """It has no closed form: this is exact for components far apart or equal, and estimated between."""
        total, rng = 0.0, np.random.default_rng(0)
        for k in np.flatnonzero(self.weights).tolist():
            if (own := self[k].entropy) == -math.inf:
                return own
            table = self._joint_log_densities(self[k].sample(ENTROPY_DRAWS, rng))
            overlap = np.mean(np.logaddexp.reduce(table) - table[k])
            total += self.weights[k] * (own - math.log(self.weights[k]) - overlap)
        return float(total)

    def sample(self, count: int, seed: Seed = 0) -> Array:
        rng = np.random.default_rng(seed)
        which = rng.choice(len(self), count, p=self.weights)
        states = self.means[which]
        for k in range(len(self)):
            chosen = np.flatnonzero(which == k)
            states[chosen] += normal_draws(root_of(self.covariances[k]), len(chosen), rng)
        return wrapped(states, self.angles)

    def collapse(self) -> Gaussian:
        moments = np.empty((self.size + 1, self.size))
        moment_match(*self._arrays(), moments[-1], moments[:-1])
        return Gaussian.from_moments(moments)

    def mixed(self, flows: Array) -> "GaussianMixture":
        """A mixture with a component for each row of `flows`, which holds the weight that each gives it."""
        means, covariances = mix(np.array(flows, np.float64, order="C"), *self._arrays()[1:])
        return self.from_arrays(flows.sum(axis=1), means, covariances, self.angles)

    def prune(self, min_weight: float = 0.0, most: int | None = None) -> "GaussianMixture":
        """The `most` heaviest components of at least `min_weight`, heaviest first. One always stays."""
        count = len(self) if most is None else checks.count(most, "most")
        order = np.argsort(-self.weights, kind="stable")[:count]
        kept = order[: max(np.count_nonzero(self.weights[order] >= min_weight), 1)]
        return self.from_arrays(self.weights[kept], self.means[kept], self.covariances[kept], self.angles)

    def groups(self, distance: float) -> Array:
        """For each component, the index of the one that `merge` would join it to, which may be itself."""
        order = np.argsort(-self.weights, kind="stable")
        return group_components(*self._arrays()[1:], order, float(distance))

    def merge(self, distance: float) -> "GaussianMixture":
        """Join components that are alike, as in `merge_components`. The mean and covariance stay."""
        return self.from_arrays(*merge_components(*self._arrays(), 0.0, float(distance)), self.angles)

    def _arrays(self) -> tuple[Array, Array, Array, Array]:
        """Weights, means, covariances and which entries are angles, as the kernels take them."""
        is_angle = angle_mask(self.angles, self.size)
        return self.weights.copy(), self.means.copy(), self.covariances.copy(), is_angle

    def _log_densities(self, states: Array) -> Array:
        return np.logaddexp.reduce(self._joint_log_densities(states))

    def _joint_log_densities(self, states: Array) -> Array:
        angles, pairs = np.array(self.angles, np.int64), zip(self.means[:, None].copy(), self.covariances)
        table = np.array([normal_log_densities(states, mean, root_of(P), angles) for mean, P in pairs])
        with np.errstate(divide="ignore"):
            return np.log(self.weights)[:, None] + table


def merge_components(
    weights: Array, means: Array, covariances: Array, is_angle: Array, min_weight: float, distance: float
) -> tuple[Array, Array, Array]:
    """New weights, means and covariances, from unchecked arrays. The weights are not scaled.

    Components that weigh no more than `min_weight` are dropped. From the heaviest down, each of the rest
    takes in those whose means lie within `distance` standard deviations, by the covariances of both.
    """
    order = (-weights).argsort(kind="stable")[: np.count_nonzero(weights > min_weight)]
    leaders = group_components(means, covariances, is_angle, order, distance)
    kept = order[leaders[order] == order]
    merged = weights[kept], means[kept], covariances[kept]
    if len(kept) < len(order):
        _join(weights, means, covariances, is_angle, leaders, kept, *merged)
    return merged


@kernel
def group_components(
    means: Array, covariances: Array, is_angle: Array, order: Array, distance: float
) -> Array:
    """For each component, its leader: the first in `order` that is near it. -1 if it is not in `order`."""
    size = means.shape[1]
    leaders, offset, root = np.full(len(means), -1), np.empty(size), np.empty((size, size))
    for place, k in enumerate(order):
        if leaders[k] >= 0:
            continue
        leaders[k] = k
        for other in order[place + 1 :]:
            near = leaders[other] < 0
            for i in range(size):
                if not near:
                    break
                apart = means[other, i] - means[k, i]
                offset[i] = wrap(apart) if is_angle[i] else apart
                near = offset[i] ** 2 <= distance**2 * min(covariances[k, i, i], covariances[other, i, i])
            if near and _distance(offset, covariances[k], root) <= distance:
                leaders[other] = k if _distance(offset, covariances[other], root) <= distance else -1
    return leaders


@kernel
def _distance(offset: Array, P: Array, root: Array) -> float:
    """Mahalanobis's, over the directions in which P has variance."""
    square_root(P, root)
    rest, total = offset.copy(), 0.0
    for i in range(len(rest)):
        score = rest[i] / root[i, i] if root[i, i] > 0 else 0.0
        subtract(rest, score, root[i])
        total += score * score
    return math.sqrt(total)


@kernel
def _join(
    weights: Array,
    means: Array,
    covariances: Array,
    is_angle: Array,
    leaders: Array,
    kept: Array,
    totals: Array,
    centres: Array,
    spreads: Array,
) -> None:
    """Fill `totals`, `centres` and `spreads` for each of the `kept` leaders."""
    shares = np.empty(len(weights))
    for row, leader in enumerate(kept):
        members, totals[row] = 0, 0.0
        for k in range(len(weights)):
            shares[k] = weights[k] if leaders[k] == leader else 0.0
            members += leaders[k] == leader
            totals[row] += shares[k]
        if members > 1:
            moment_match(shares, means, covariances, is_angle, centres[row], spreads[row])


@kernel
def mix(flows: Array, means: Array, covariances: Array, is_angle: Array) -> tuple[Array, Array]:
    """A mean and covariance for each row of `flows`, which weighs the components. Rows need not sum to 1.

    This is the mixing step of interacting multiple models. A row of zeros keeps the component at its own
    place, so that a mode with no probability left still has its own estimate.
    """
    count, size = len(flows), means.shape[1]
    centres, spreads = np.empty((count, size)), np.empty((count, size, size))
    for j in range(count):
        first = 0 if flows[j].any() else j * len(means) // count
        moment_match(flows[j][first:], means[first:], covariances[first:], is_angle, centres[j], spreads[j])
    return centres, spreads


@kernel
def moment_match(
    weights: Array, means: Array, covariances: Array, is_angle: Array, mean: Array, P: Array
) -> None:
    """Fill `mean` and `P` with a mixture's moments. Angles are measured from the heaviest component's.

    If nothing has any weight, the first component stands in.
    """
    size, total, heaviest = len(mean), 0.0, 0
    for k in range(len(weights)):
        total += weights[k]
        heaviest = k if weights[k] > weights[heaviest] else heaviest
    shift, offset = np.zeros(size), np.empty(size)
    for i in range(size):
        for j in range(size):
            P[i, j] = 0.0 if total > 0 else covariances[0, i, j]
    for k in range(len(weights)):
        if weights[k] > 0:
            share = weights[k] / total
            for i in range(size):
                apart = means[k, i] - means[heaviest, i]
                offset[i] = wrap(apart) if is_angle[i] else apart
                shift[i] += share * offset[i]
                for j in range(i + 1):
                    P[i, j] += share * (covariances[k, i, j] + offset[i] * offset[j])
    for i in range(size):
        mean[i] = wrap(means[heaviest, i] + shift[i]) if is_angle[i] else means[heaviest, i] + shift[i]
        for j in range(i + 1):
            P[i, j] = P[j, i] = P[i, j] - shift[i] * shift[j]
