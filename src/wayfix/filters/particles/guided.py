"""Proposals that steer each particle's motion noise toward the reading, by a Kalman update.

A next state is mean + noise @ root, with standard normal noise. Proposing the noise, not the state, needs
no motion density and works when Q is singular.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters.contracts import CovarianceMotion, RefiningSensor, ResidualSensor, offers
from wayfix.filters.noise import standard_normal
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.kalman_rows import corrected, roots, row_times
from wayfix.filters.particles.parts import Part, Step, require
from wayfix.filters.sensors import LinearSensor

Linearized = tuple[Array, Array, Array]
"""A reading as a linear one of the noise: innovations (n, m), slopes (n, m, d) and covariances (n, m, m)."""

TANGENT_STEP = 1e-3  # deviations of the motion noise: short enough for a tangent, long enough for rounding


@dataclass
class _GuidedProposal(Part, ABC):
    defence: float = 0.1
    """The share of draws left unsteered. It bounds the weights where a Gaussian misses a mode or a tail."""
    motion_needs = (CovarianceMotion,)

    def __post_init__(self) -> None:
        require(0 <= self.defence < 1, "defence", self.defence, "at least 0 and under 1")

    @abstractmethod
    def linearize(self, step: Step, means: Array, root: Array) -> Linearized:
        """The reading, near each of the motion's `means` (n, d), whose noise has the stack `root`."""

    def __call__(self, step: Step, rng: np.random.Generator) -> Particles:
        means, covariances = step.transition.moments(step.parents.states)
        root, size = roots(covariances), means.shape[1]
        reading = self.linearize(step, means, root)
        centres, spreads, _ = corrected(np.zeros_like(means), np.eye(size), *reading)
        exact = isinstance(step.readings[-1].sensor, LinearSensor)
        noise, log_ratios = _draw(centres, roots(spreads), 0.0 if exact else self.defence, rng)
        states = step.parents.wrapped(means + row_times(noise, root))
        return step.parents.moved(states).weighed(step.log_likelihood(states) + log_ratios)


def _draw(centres: Array, root: Array, defence: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Noise from N(centre, root' root), or by chance `defence` N(0, I); and log N(0, I) over that mixture."""
    scores = standard_normal(rng, centres.shape)
    noise, free = centres + row_times(scores, root), rng.random(len(centres)) < defence
    noise[free] = scores[free]
    scores[free] = np.linalg.solve(root[free].transpose(0, 2, 1), (noise - centres)[free, :, None])[..., 0]
    log_ratio = (0.5 * (noise**2 - scores**2) - np.log(np.diagonal(root, axis1=1, axis2=2))).sum(axis=1)
    return noise, -np.logaddexp(log_ratio + math.log1p(-defence), math.log(defence) if defence else -math.inf)


class Optimal(_GuidedProposal):
    """p(state | parent, reading), which gives the weights their least variance (Doucet et al. 2000).

    Exact for a `LinearSensor`. Any other must be a `RefiningSensor`, such as a scan matcher.
    """

    def check(self, motion: Any, sensor: Any) -> None:
        super().check(motion, sensor)
        if sensor is not None and not (offers(sensor, RefiningSensor) or isinstance(sensor, LinearSensor)):
            raise InputError(
                f"Optimal needs a LinearSensor or a sensor with `refine`, and {type(sensor).__name__} is "
                "neither: use ExtendedProposal or UnscentedProposal"
            )

    def linearize(self, step: Step, means: Array, root: Array) -> Linearized:
        sensor, z, args = step.readings[-1]
        if not offers(sensor, RefiningSensor):
            innovations = _innovations(step, sensor.expected(means, *args))
            return innovations, sensor.H @ root.transpose(0, 2, 1), sensor.R
        modes, information = sensor.refine(step.predicted.states, z, *args)
        H = roots(information)
        innovations = row_times(step.parents.wrapped(modes - means), H.transpose(0, 2, 1))
        return innovations, H @ root.transpose(0, 2, 1), np.eye(means.shape[1])


class ExtendedProposal(_GuidedProposal):
    """An extended Kalman update for each particle (Doucet et al. 2000; van der Merwe et al. 2000)."""

    sensor_needs = (ResidualSensor,)

    def linearize(self, step: Step, means: Array, root: Array) -> Linearized:
        centre, slopes, _ = _differences(step, means, root, TANGENT_STEP)
        return _innovations(step, centre), slopes, step.readings[-1].sensor.R


class UnscentedProposal(_GuidedProposal):
    """An unscented Kalman update for each particle (van der Merwe et al. 2000).

    The paper also carries a covariance from step to step. Here a particle is a point, as its weight assumes.
    """

    sensor_needs = (ResidualSensor,)

    def linearize(self, step: Step, means: Array, root: Array) -> Linearized:
        spread = max(means.shape[1], 3)  # 3 matches a Gaussian's kurtosis, and d keeps the weights positive
        centre, slopes, hessian = _differences(step, means, root, math.sqrt(spread))
        shift = hessian.sum(axis=2)
        unexplained = spread * hessian @ hessian.transpose(0, 2, 1) - shift[:, :, None] * shift[:, None, :]
        return _innovations(step, centre + shift), slopes, step.readings[-1].sensor.R + unexplained


def _innovations(step: Step, expected: Array) -> Array:
    sensor, z, _ = step.readings[-1]
    return sensor.residual(z, expected)


def _differences(step: Step, means: Array, root: Array, reach: float) -> tuple[Array, Array, Array]:
    """The expected readings (n, m), and their slopes and half curvatures (n, m, d) along each noise."""
    sensor, _, args = step.readings[-1]
    centre = sensor.expected(means, *args)

    def changes(offsets: Array) -> Array:
        rows = (sensor.expected(means + offsets[:, axis], *args) for axis in range(means.shape[1]))
        return np.stack([-sensor.residual(np.zeros(len(sensor.R)), row - centre) for row in rows], axis=2)

    ahead, behind = changes(reach * root), changes(-reach * root)
    return centre, (ahead - behind) / (2 * reach), (ahead + behind) / (2 * reach**2)
