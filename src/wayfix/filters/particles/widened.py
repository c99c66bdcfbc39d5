"""Proposals that draw the motion's noise from a wider or narrower law, and correct for it in the weights."""

import math
from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.filters.contracts import CovarianceMotion
from wayfix.filters.noise import standard_normal
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.kalman_rows import roots, row_times
from wayfix.filters.particles.parts import Part, Step, require


def _scaled(step: Step, scales: Array | float, rng: np.random.Generator) -> tuple[Particles, Array, Array]:
    """The parents moved with `scales` times the noise, its squared lengths, and its degrees of freedom."""
    means, covariances = step.transition.moments(step.parents.states)
    root = roots(covariances)
    noisy = np.diagonal(root, axis1=1, axis2=2) > 0
    noise = standard_normal(rng, means.shape) * noisy * np.reshape(scales, (-1, 1))
    moved = step.parents.moved(step.parents.wrapped(means + row_times(noise, root)))
    return moved, (noise**2).sum(axis=1), noisy.sum(axis=1)


@dataclass
class HeavyTailed(Part):
    """Student's t in place of the motion's Gaussian noise, so that some particles follow a jump."""

    freedom: float = 2.0
    motion_needs = (CovarianceMotion,)

    def __post_init__(self) -> None:
        require(self.freedom >= 1, "freedom", self.freedom, "at least 1")

    def __call__(self, step: Step, rng: np.random.Generator) -> Particles:
        scales = np.sqrt(self.freedom / rng.chisquare(self.freedom, len(step.parents)))
        moved, squares, sizes = _scaled(step, scales, rng)
        ratios = -squares / 2 - student_log_shape(squares, sizes, self.freedom)
        return moved.weighed(step.log_likelihood(moved.states) + ratios)


def student_log_shape(squares: Array, sizes: Array | int, freedom: float) -> Array:
    """Student's log-density at points of these squared lengths, less the standard normal's at its peak."""
    from scipy.special import gammaln

    half = (freedom + sizes) / 2
    constant = gammaln(half) - math.lgamma(freedom / 2) - sizes / 2 * math.log(freedom / 2)
    return constant - half * np.log1p(squares / freedom)


@dataclass
class Adaptive(Part):
    """Widens or narrows with how well it has covered the posterior (after Beeson, Murarka and Kuipers 2006).

    `scale` multiplies the motion's noise. After each update it moves by `rate` toward the size of the noise
    that the posterior kept. Under 0.71 the weights would have no finite variance, hence `narrowest`.
    """

    rate: float = 0.3
    narrowest: float = 0.8
    widest: float = 20.0
    motion_needs = (CovarianceMotion,)

    def __post_init__(self) -> None:
        require(0 < self.rate <= 1, "rate", self.rate, "above 0 and at most 1")
        require(0 < self.narrowest <= self.widest, "narrowest", self.narrowest, "above 0 and at most widest")

    def start(self) -> None:
        self.scale = min(max(1.0, self.narrowest), self.widest)

    def __call__(self, step: Step, rng: np.random.Generator) -> Particles:
        moved, squares, sizes = _scaled(step, self.scale, rng)
        ratios = 0.5 * squares * (self.scale**-2 - 1) + sizes * math.log(self.scale)
        posterior = moved.weighed(step.log_likelihood(moved.states) + ratios)
        if sizes.any():
            needed = np.sum(posterior.weights * squares) / sizes.max()
            variance = (1 - self.rate) * self.scale**2 + self.rate * needed
            self.scale = min(max(math.sqrt(variance), self.narrowest), self.widest)
        return posterior
