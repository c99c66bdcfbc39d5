"""The Gaussian belief in moment form, and the normal density that the models share."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy import frombuffer, ndarray
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.equations import LOG_TWO_PI
from wayfix.filters.factors import square_root
from wayfix.filters.manifolds import VECTORS, Manifold
from wayfix.filters.noise import standard_normal
from wayfix.geometry.angles import wrap

Seed = int | np.random.Generator
FLOAT = np.dtype(np.float64)
NO_ANGLES = np.empty(0, np.int64)
BLOCK = 256
"""Points whose densities are worked out together, in vector instructions."""
OFF_SUPPORT = 1e-9
"""A point is off a singular Gaussian if it misses by more than this share of the numbers involved."""


class Belief(ABC):
    """A probability distribution over states. It never changes."""

    __slots__ = ()
    proper = True
    """False if some direction is wholly unknown, so that there is no mean or covariance."""

    @property
    @abstractmethod
    def mean(self) -> Array:
        """Shape (n,)."""

    @property
    @abstractmethod
    def covariance(self) -> Array:
        """Shape (n, n)."""

    @property
    @abstractmethod
    def entropy(self) -> float:
        """In nats."""

    @abstractmethod
    def sample(self, count: int, seed: Seed = 0) -> Array:
        """States drawn at random, with shape (count, n)."""

    @abstractmethod
    def _log_densities(self, states: Array) -> Array:
        """One for each row."""

    @property
    def size(self) -> int:
        """n, the number of entries in a state."""
        return len(self.mean)

    def collapse(self) -> "Gaussian":
        """The Gaussian with the same mean and covariance."""
        return Gaussian.from_arrays(self.mean, self.covariance)

    def log_density(self, x: ArrayLike) -> Any:
        """The log-density at one state, or at each state along the last axis of `x`."""
        states, size = checks.finite(floats(x, "x"), "x"), self.size
        if size == 1 and states.shape[-1:] != (1,):
            states = states[..., None]
        if states.shape[-1:] != (size,):
            raise InputError(f"x must have shape ({size},) or (..., {size}), not {states.shape}")
        return self._log_densities(states.reshape(-1, size)).reshape(states.shape[:-1])[()]

    def density(self, x: ArrayLike) -> Any:
        """The density at one state, or at each state along the last axis of `x`."""
        return np.exp(self.log_density(x))


class Gaussian(Belief):
    """A normal distribution. `covariance` may be singular, and a vector stands for its diagonal.

    On a `manifold`, it is the step from the mean that is normal.
    """

    __slots__ = ("manifold", "moments")
    moments: Array
    """Read-only, (n + 1, n): the covariance and then the mean, which is how kernels take a belief."""

    def __init__(self, mean: ArrayLike, covariance: ArrayLike, manifold: Manifold | None = None) -> None:
        centre = checks.vector(mean, "mean")
        spread = checks.covariance(covariance, "covariance", len(centre))
        self.moments = frozen(np.concatenate((spread, centre[None])))
        self.manifold = Manifold.of(manifold, (), len(centre))

    @staticmethod
    def from_moments(moments: Array, manifold: Manifold = VECTORS) -> "Gaussian":
        """Take over `moments` unchecked. For what a filter has computed."""
        belief = object.__new__(Gaussian)
        belief.moments, belief.manifold = frozen(moments), manifold
        return belief

    @classmethod
    def from_arrays(cls, mean: Array, covariance: Array, manifold: Manifold = VECTORS) -> "Gaussian":
        """Copy a mean and a covariance, likewise unchecked."""
        return cls.from_moments(np.concatenate((covariance, mean[None])), manifold)

    def part(self, name: str) -> "Gaussian":
        """The belief about one part of the manifold."""
        entries = self.manifold.entries(name)
        own = Manifold(**{name: self.manifold.parts[name]})
        return self.from_arrays(self.mean[entries], self.covariance[entries, entries], own)

    @property
    def mean(self) -> Array:
        return self.moments[-1]

    @property
    def covariance(self) -> Array:
        return self.moments[:-1]

    def collapse(self) -> "Gaussian":
        return self

    @property
    def entropy(self) -> float:
        with np.errstate(divide="ignore"):
            return float(self.size * (1 + LOG_TWO_PI) / 2 + np.log(root_of(self.covariance).diagonal()).sum())

    def sample(self, count: int, seed: Seed = 0) -> Array:
        steps = normal_draws(root_of(self.covariance), count, np.random.default_rng(seed))
        return self.manifold.plus(self.mean, steps)

    def _log_densities(self, states: Array) -> Array:
        centre = self.mean[None].copy()
        if self.manifold.kinds.size:
            states, centre = self.manifold.minus(states, centre), np.zeros_like(centre)
        return normal_log_densities(states, centre, root_of(self.covariance), NO_ANGLES)

    def __repr__(self) -> str:
        return f"Gaussian(mean={self.mean.tolist()}, covariance={self.covariance.tolist()})"


class PackedGaussian(Gaussian):
    """A filter's belief, with its moments as bytes: a read-only array takes longer to make than a small
    step does. Whoever makes one fills its slots.
    """

    __slots__ = ("data", "layout")
    __init__ = object.__init__  # type: ignore[assignment]
    data: bytes
    layout: tuple[tuple[int, int], slice]

    @staticmethod
    def layout_of(size: int) -> tuple[tuple[int, int], slice]:
        """The shape of the moments, and which of their bytes are the mean."""
        return (size + 1, size), slice(size * size * FLOAT.itemsize, None)

    @property
    def moments(self) -> Array:  # type: ignore[override]
        return ndarray(self.layout[0], FLOAT, self.data)

    @property
    def mean(self) -> Array:
        return frombuffer(self.data[self.layout[1]])

    def __reduce__(self) -> tuple[Any, ...]:
        return Gaussian.from_moments, (self.moments, self.manifold)


def root_of(covariance: Array) -> Array:
    """An upper triangular matrix with root' root = covariance."""
    root = np.empty(covariance.shape)
    square_root(np.array(covariance, order="C"), root)
    return root


def normal_draws(root: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` rows of noise with the covariance root' root."""
    return np.dot(standard_normal(rng, (count, len(root))), root)


@kernel
def normal_log_densities(points: Array, centres: Array, root: Array, angles: Array) -> Array:
    """log N(point; centre, root' root) for each pair of rows. Either side may be a single row.

    A singular Gaussian has its density within its own subspace, and none outside. A NaN entry of a
    point is passed over if its row and column of the covariance are zero.
    """
    count, size = max(len(points), len(centres)) if len(points) and len(centres) else 0, len(root)
    out, rest, peak = np.empty(count), np.empty((size, min(count, BLOCK))), 0.0
    for i in range(size):
        peak -= 0.5 * LOG_TWO_PI + math.log(root[i, i]) if root[i, i] > 0 else 0.0
    a, b = np.uint64(len(points) > 1), np.uint64(len(centres) > 1)  # the stride of each side, in rows
    for start in range(0, count, BLOCK):
        block = out[start : start + BLOCK]
        for k in range(len(block)):
            block[k] = peak
        for i in range(size):
            for k in range(len(block)):
                rest[i, k] = points[a * np.uint64(start + k), i] - centres[b * np.uint64(start + k), i]
        for i in angles:
            for k in range(len(block)):
                rest[i, k] = wrap(rest[i, k])
        for i in range(size):
            if root[i, i] > 0:
                scale = 1 / root[i, i]
                for k in range(len(block)):
                    block[k] -= 0.5 * (rest[i, k] * scale) ** 2
                for j in range(i + 1, size):
                    share = root[i, j] * scale
                    for k in range(len(block)):
                        rest[j, k] -= share * rest[i, k]
            else:
                for k in range(len(block)):
                    row = np.uint64(start + k)
                    if abs(rest[i, k]) > OFF_SUPPORT * (abs(points[a * row, i]) + abs(centres[b * row, i])):
                        block[k] = -math.inf
    return out
