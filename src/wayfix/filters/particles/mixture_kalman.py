"""Rao-Blackwellization: the mixture Kalman filter (Chen and Liu 2000).

Part of the state is sampled. Given that part, the rest is linear and Gaussian, so each particle carries a
Kalman filter for it. A particle's state is the sampled entries and then the Kalman mean; its payload is
the Kalman covariance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.contracts import angles_of
from wayfix.filters.gaussian import Gaussian
from wayfix.filters.noise import standard_normal
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.kalman_rows import corrected, propagated, roots, row_times

Conditional = ArrayLike | Callable[..., ArrayLike]
"""An array for all particles, or a function of their sampled entries (n, k) that gives one for each."""


class KalmanParticles(Particles):
    """Particles whose last entries are Gaussian, with the covariances (n, size, size) in `payload`."""

    @property
    def sampled(self) -> Array:
        """(n, k), the entries that are points."""
        return self.states[:, : -self.payload.shape[1]]

    @property
    def linear(self) -> Array:
        """(n, size), the Kalman means."""
        return self.states[:, -self.payload.shape[1] :]

    @property
    def covariance(self) -> Array:
        total, size = super().covariance.copy(), self.payload.shape[1]
        total[-size:, -size:] += np.einsum("n,nij->ij", self.weights, self.payload)
        return frozen(total)

    def sample(self, count: int, seed: int | np.random.Generator = 0) -> Array:
        rng, size = np.random.default_rng(seed), self.payload.shape[1]
        rows = self.draw_rows(count, rng)
        states = self.states[rows]
        states[:, -size:] += row_times(standard_normal(rng, (count, size)), roots(self.payload[rows]))
        return states


@dataclass(frozen=True)
class ConditionalPrior:
    """`sampled` is anything with `sample(count, rng)`, and `linear` the start of every Kalman filter."""

    sampled: Any
    linear: Gaussian

    def sample(self, count: int, rng: np.random.Generator) -> KalmanParticles:
        points = np.reshape(self.sampled.sample(count, rng), (count, -1))
        states = np.hstack([points, np.tile(self.linear.mean, (count, 1))])
        return KalmanParticles(states, payload=frozen(np.tile(self.linear.covariance, (count, 1, 1))))


@dataclass(frozen=True)
class ConditionalMotion:
    """`sampled` moves the sampled entries s. Then linear = F linear + offset + noise of covariance Q.

    A function among `F`, `Q` and `offset` is called as f(new s, u, dt).
    """

    sampled: Any
    F: Conditional
    Q: Conditional
    offset: Conditional = 0.0

    @property
    def angles(self) -> Sequence[int]:
        return angles_of(self.sampled)

    def advance(self, particles: KalmanParticles, u: Any, dt: float, rng: np.random.Generator) -> Particles:
        linear, size = _checked(particles).linear, particles.payload.shape[1]
        sampled = self.sampled.sample(np.array(particles.sampled), u, dt, rng)
        F = _given(self.F, "F", (size, size), sampled, u, dt)
        Q = checks.covariances(_given(self.Q, "Q", (size, size), sampled, u, dt), "Q")
        linear = row_times(linear, F.transpose(0, 2, 1)) + _given(
            self.offset, "offset", (size,), sampled, u, dt
        )
        return particles.moved(np.hstack([sampled, linear]), frozen(propagated(particles.payload, F, Q)))


@dataclass(frozen=True)
class ConditionalSensor:
    """z = H linear + offset + noise of covariance R. A function among them is called as f(s, *args)."""

    H: Conditional
    R: Conditional
    offset: Conditional = 0.0

    def weigh(self, particles: KalmanParticles, z: Any, *args: Any) -> Particles:
        if z is None:
            return particles
        sampled, linear, z = _checked(particles).sampled, particles.linear, checks.measurement(z, np.size(z))
        H = _given(self.H, "H", (len(z), linear.shape[1]), sampled, *args)
        R = checks.covariances(_given(self.R, "R", (len(z), len(z)), sampled, *args), "R")
        offset = _given(self.offset, "offset", z.shape, sampled, *args)
        expected = row_times(linear, H.transpose(0, 2, 1)) + offset
        linear, covariances, scores = corrected(linear, particles.payload, z - expected, H, R)
        return particles.moved(np.hstack([sampled, linear]), frozen(covariances)).weighed(scores)


def _checked(particles: Particles) -> KalmanParticles:
    if not isinstance(particles, KalmanParticles):
        raise InputError("conditional models need a Kalman filter in each particle: use a ConditionalPrior")
    return particles


def _given(value: Conditional, name: str, shape: tuple[int, ...], sampled: Array, *args: Any) -> Array:
    """A stack of arrays of `shape`: one for each row of `sampled`, or one for all."""
    array = checks.finite(floats(value(sampled, *args) if callable(value) else value, name), name)
    if callable(value) and array.shape[:1] == (len(sampled),) and array[0].size == np.prod(shape):
        return array.reshape(-1, *shape)
    if len(shape) == 1:
        return checks.vector(np.full(shape, array) if array.ndim == 0 else array, name, shape[0])[None]
    if name in ("Q", "R"):
        return checks.covariance(array, name, shape[0])[None]
    return checks.matrix(array, name, *shape)[None]
