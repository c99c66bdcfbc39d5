"""The particle filter's belief: weighted samples."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.compiled import in_threads
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.particles.resamplers import systematic
from wayfix.filters.particles.weights import EVEN, gather, moments, reweigh
from wayfix.filters.stacks import angle_mask, wrapped

THREAD_ROWS = 16_384
"""Particles worth copying in a thread of their own."""


class Particles:
    """Weighted states. Immutable: every method returns new particles.

    `states` is (n, d). `log_weights` (n,) may be off by any constant, and are even if not given. `angles`
    lists the entries of a state that wrap. `payload` is whatever else each particle carries, such as a
    map: anything that `payload[rows]` resamples, as it does an array.
    """

    __slots__ = (
        "_ancestors",
        "_angles",
        "_evidence",
        "_moments",
        "_origins",
        "_payload",
        "_states",
        "_weighting",
    )
    _weighting: tuple[Array, Array, float] | None  # weights, their logs and the effective size; None if even
    _ancestors: Array | None  # None while each particle is its own
    _origins: Array | None
    _moments: tuple[Array, Array] | None  # None until asked for

    def __init__(
        self,
        states: ArrayLike,
        log_weights: ArrayLike | None = None,
        angles: Sequence[int] = (),
        payload: Any = None,
    ) -> None:
        rows = checks.finite(floats(states, "states"), "states")
        rows = rows.reshape(-1, 1) if rows.ndim == 1 else rows
        if rows.ndim != 2 or not rows.size:
            raise InputError(f"states must have a row for each particle, not shape {rows.shape}")
        self._states, self._angles = frozen(rows), checks.indices(angles, "angles", rows.shape[1])
        self._payload, self._evidence = payload, 0.0
        self._weighting = self._ancestors = self._origins = self._moments = None
        if log_weights is not None:
            self._weighting = self.weighed(floats(log_weights, "log_weights"))._weighting
            if self._weighting is None:
                raise InputError("log_weights are all -inf: at least one particle needs some weight")

    def __len__(self) -> int:
        return len(self._states)

    def __repr__(self) -> str:
        return f"Particles({len(self)}, effective_size={self.effective_size:.4g}, mean={self.mean})"

    @property
    def states(self) -> Array:
        """(n, d)."""
        return self._states

    @property
    def angles(self) -> tuple[int, ...]:
        return self._angles

    @property
    def payload(self) -> Any:
        return self._payload

    @property
    def weights(self) -> Array:
        """(n,), summing to one."""
        return self._weighting[0] if self._weighting else frozen(np.full(len(self), 1 / len(self)))

    @property
    def log_weights(self) -> Array:
        """(n,), the logarithms of `weights`, which stay finite where a weight underflows to zero."""
        return self._weighting[1] if self._weighting else frozen(np.full(len(self), -math.log(len(self))))

    @property
    def effective_size(self) -> float:
        """1 / sum(weights²): how many even particles these are worth."""
        return self._weighting[2] if self._weighting else float(len(self))

    @property
    def log_evidence(self) -> float:
        """The log of what the weights summed to. After an update, it is log p(reading | earlier ones)."""
        return self._evidence

    @property
    def ancestors(self) -> Array:
        """(n,), the row of each particle's ancestor in the belief that the last `predict` started from."""
        return frozen(np.arange(len(self))) if self._ancestors is None else self._ancestors

    @property
    def origins(self) -> Array | None:
        """(n, d), where each particle was before the last `predict`. Kept only by a filter that has moves."""
        return self._origins

    @property
    def mean(self) -> Array:
        """(d,)."""
        return self._mean_and_covariance()[0]

    @property
    def covariance(self) -> Array:
        """(d, d)."""
        return self._mean_and_covariance()[1]

    def sample(self, count: int, seed: int | np.random.Generator = 0) -> Array:
        """`count` states drawn by weight, as (count, d)."""
        return self._states[self.draw_rows(count, np.random.default_rng(seed))]

    def draw_rows(self, count: int, rng: np.random.Generator) -> Array:
        """`count` rows drawn by weight, in random order."""
        return rng.permutation(systematic(self.weights, count, rng))

    def wrapped(self, states: Array) -> Array:
        """`states`, or differences of states, with their angles wrapped in place."""
        return wrapped(states, self._angles)

    def take(self, rows: ArrayLike, log_weights: Array | None = None) -> "Particles":
        """Copies of the particles in `rows`, with their payloads. Weights are even unless given.

        Given weights should sum to one on average. Their actual sum multiplies the evidence.
        """
        rows = np.array(rows, np.int64)
        states = np.empty((rows.size, self._states.shape[1]))

        def copy_rows(first: int, stop: int) -> None:
            if rows.ndim != 1 or not stop or not gather(self._states, rows[first:stop], states[first:stop]):
                raise InputError(f"a resampler must return at least one row, each from 0 to {len(self) - 1}")

        in_threads(copy_rows, rows.size, grain=THREAD_ROWS)
        taken = self._twin()
        taken._states, taken._weighting = frozen(states), None
        taken._ancestors = frozen(rows if self._ancestors is None else self._ancestors[rows])
        taken._payload = None if self._payload is None else self._payload[rows]
        taken._origins = None if self._origins is None else frozen(self._origins[rows])
        return taken if log_weights is None else taken.weighed(log_weights + math.log(len(rows)))

    def moved(self, states: Array, payload: Any = None) -> "Particles":
        """The same weights at new `states`, which become read-only. A `payload` replaces the old one."""
        states = np.ascontiguousarray(states, np.float64)
        if states.shape != self._states.shape:
            raise InputError(f"the moved states must have shape {self._states.shape}, not {states.shape}")
        moved = self._twin()
        moved._states, moved._payload = frozen(states), self._payload if payload is None else payload
        return moved

    def weighed(self, log_factors: Array) -> "Particles":
        """Bayes' rule: each weight times its factor. If no particle survives that, the weights stay."""
        count, factors = len(self._states), np.ascontiguousarray(log_factors, np.float64)
        if factors.shape != (count,):
            raise InputError(f"log-likelihoods must have shape ({count},), not {factors.shape}")
        weights, logs, weighed = np.empty(count), np.empty(count), self._twin()
        log_total, size = reweigh(self._weighting[1] if self._weighting else EVEN, factors, logs, weights)
        if math.isnan(log_total):
            raise InputError(
                "a log-likelihood is NaN or +inf: check what the motion and sensor models return"
            )
        if log_total > -math.inf:
            weighed._weighting = frozen(weights), frozen(logs), size
        weighed._evidence += log_total
        return weighed

    def as_ancestors(self) -> "Particles":
        """The same particles at the start of a step: their own ancestors, with no evidence counted."""
        twin = self._twin()
        twin._ancestors, twin._evidence = None, 0.0
        return twin

    def as_origins(self) -> "Particles":
        """The same particles, whose descendants will remember these states as their `origins`."""
        twin = self._twin()
        twin._origins = self._states
        return twin

    def with_evidence(self, log_evidence: float) -> "Particles":
        """The same particles, with another `log_evidence`."""
        twin = self._twin()
        twin._evidence = log_evidence
        return twin

    def _twin(self) -> "Particles":
        twin = object.__new__(type(self))
        twin._states, twin._angles, twin._payload = self._states, self._angles, self._payload
        twin._weighting, twin._evidence, twin._moments = self._weighting, self._evidence, None
        twin._ancestors, twin._origins = self._ancestors, self._origins
        return twin

    def _mean_and_covariance(self) -> tuple[Array, Array]:
        if self._moments is None:
            size = self._states.shape[1]
            mean, covariance = np.empty(size), np.empty((size, size))
            moments(self._states, self.weights, angle_mask(self._angles, size), mean, covariance)
            self._moments = frozen(mean), frozen(covariance)
        return self._moments
