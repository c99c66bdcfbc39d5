"""Blom and Bar-Shalom's interacting multiple model (IMM) filter, for many targets at once.

A state is the position on each of two or three axes, then the velocity, then the acceleration. The modes
differ in their process noise, so the filter finds each target's own.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.filters import constant_acceleration, constant_velocity
from wayfix.filters.kernels import corrector, propagator
from wayfix.filters.mixture import mix, moment_match
from wayfix.filters.steps import named

LEAST_WEIGHT = 1e-12
"""No mode is ever ruled out."""

_correct_2d, _correct_3d = corrector(6, 2), corrector(9, 3)
_propagate_2d, _propagate_3d = propagator(6), propagator(9)
_velocity_model, _acceleration_model = cache(constant_velocity), cache(constant_acceleration)


class MotionMode(NamedTuple):
    """One way of moving, in seconds and in multiples of a length, the scale, that each target brings."""

    acceleration_density: float
    """The spectral density of white acceleration: sudden changes of velocity, as in a step or a bounce."""
    jerk_density: float
    """That of white jerk, which builds an acceleration that lasts."""
    speed: float
    acceleration: float
    """The standard deviations of a new target's velocity and acceleration."""
    prior: float = 1.0


class Mixtures(NamedTuple):
    """A belief for each target. Along the axis of modes, one more entry holds the mixture's moments."""

    weights: Array
    """(targets, modes)."""
    means: Array
    """(targets, modes + 1, state)."""
    covariances: Array


class MultipleModelFilter:
    """The filter on `axes` axes. `rates[i][j]` is how many times a second mode j gives way to mode i."""

    def __init__(self, axes: int, modes: Sequence[MotionMode], rates: ArrayLike) -> None:
        table, rates = np.array(modes, float), np.array(rates, float)
        self.axes, self.densities = axes, table[:, :2].copy()
        self._leaving, self._priors = rates.sum(axis=0), table[:, 4] / table[:, 4].sum()
        self._flows = rates / self._leaving - np.eye(len(modes))
        spreads = [np.diag(np.repeat([0, mode.speed, mode.acceleration], axes) ** 2.0) for mode in modes]
        self._spreads = np.array([*spreads, np.tensordot(self._priors, spreads, 1)])
        self._observed, self._step = np.eye(axes, 3 * axes), lru_cache(maxsize=16)(self._matrices)
        self._predict, self._update = _kernels(axes)

    def start(self, positions: Array, covariances: Array, scales: Array) -> Mixtures:
        """Targets that have been measured once."""
        spreads = np.multiply.outer(scales * scales, self._spreads)
        means, axes = np.zeros(spreads.shape[:3]), self.axes
        means[:, :, :axes], spreads[:, :, :axes, :axes] = positions[:, None], covariances[:, None]
        return Mixtures(self._priors[None].repeat(len(scales), axis=0), means, spreads)

    def predict(self, beliefs: Mixtures, scales: Array, dt: float) -> None:
        """Let each target change mode, and move it on, in place."""
        self._predict(*beliefs, scales, *self._step(round(dt, 9)))

    def update(self, beliefs: Mixtures, targets: Array, positions: Array, covariances: Array) -> None:
        """Correct the listed targets in place, and weigh each mode by its likelihood."""
        self._update(*beliefs, targets, positions, covariances, self._observed)

    def _matrices(self, dt: float) -> tuple[Array, Array, Array]:
        """The probabilities of switching, F, and each mode's Q."""
        switching = np.eye(len(self._flows)) - self._flows * np.expm1(-self._leaving * dt)
        F, noises = transition(self.axes, dt)
        return switching, F, (self.densities @ noises.reshape(2, -1)).reshape(-1, *F.shape)


@lru_cache(maxsize=32)
def transition(axes: int, dt: float) -> tuple[Array, Array]:
    """F, and the two Qs of white acceleration and white jerk, each for a spectral density of 1."""
    step, noises = _acceleration_model(axes, 1.0).at(dt), np.zeros((2, 3 * axes, 3 * axes))
    noises[0, : 2 * axes, : 2 * axes], noises[1] = _velocity_model(axes, 1.0).at(dt).Q, step.Q
    return step.F, noises


@cache
def _kernels(axes: int) -> tuple[Callable[..., None], Callable[..., None]]:
    n = 3 * axes

    def predict_modes(
        weights: Array, means: Array, covariances: Array, scales: Array, switching: Array, F: Array, Q: Array
    ) -> None:
        modes, no_angles = len(Q), np.zeros(n, np.bool_)
        flows, noise = np.empty((modes, modes)), np.empty((n, n))
        for i in range(len(weights)):
            for k in range(modes):
                for j in range(modes):
                    flows[k, j] = switching[k, j] * weights[i, j]
            mixed, spreads = mix(flows, means[i, :modes], covariances[i, :modes], no_angles)
            for k in range(modes):
                weights[i, k] = flows[k].sum()
                for row in range(n):
                    means[i, k, row] = 0.0
                    for column in range(n):
                        means[i, k, row] += F[row, column] * mixed[k, column]
                        noise[row, column] = scales[i] ** 2 * Q[k, row, column]
                if axes == 2:
                    _propagate_2d(spreads[k], F, noise, covariances[i, k])
                else:
                    _propagate_3d(spreads[k], F, noise, covariances[i, k])
            moment_match(weights[i], means[i], covariances[i], no_angles, means[i, -1], covariances[i, -1])

    def update_modes(
        weights: Array, means: Array, covariances: Array, targets: Array, z: Array, R: Array, H: Array
    ) -> None:
        modes, no_angles, innovation = weights.shape[1], np.zeros(n, np.bool_), np.empty(axes)
        for j, i in enumerate(targets):
            best, total = -math.inf, 0.0
            for k in range(modes):
                for axis in range(axes):
                    innovation[axis] = z[j, axis] - means[i, k, axis]
                if axes == 2:
                    _, likelihood = _correct_2d(means[i, k], covariances[i, k], innovation, H, R[j], math.inf)
                else:
                    _, likelihood = _correct_3d(means[i, k], covariances[i, k], innovation, H, R[j], math.inf)
                weights[i, k] = math.log(weights[i, k]) + likelihood
                best = max(best, weights[i, k])
            for k in range(modes):
                weights[i, k] = math.exp(weights[i, k] - best) + LEAST_WEIGHT
                total += weights[i, k]
            for k in range(modes):
                weights[i, k] /= total
            moment_match(weights[i], means[i], covariances[i], no_angles, means[i, -1], covariances[i, -1])

    return kernel(named(predict_modes, axes)), kernel(named(update_modes, axes))
