"""Moves that part the copies after resampling by perturbing them. Each gives up the exact posterior."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.filters import checks
from wayfix.filters.contracts import SensorModel, angles_of
from wayfix.filters.gaussian import normal_draws, root_of
from wayfix.filters.noise import standard_normal
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.bins import lengths_for
from wayfix.filters.particles.parts import Part, Step, require

# A child lies this far either way from its parents' midpoint, in units of their distance: the one range
# for which crossover neither shrinks nor swells the covariance.
BLEND = math.sqrt(3) / 2


def _bandwidth(particles: Particles) -> float:
    """Silverman's width for a Gaussian kernel, as a share of the particles' own spread."""
    count, size = particles.states.shape
    return min((4 / (count * (size + 2))) ** (1 / (size + 4)), 1.0)


def _kernel_noise(particles: Particles, spread: ArrayLike | None, rng: np.random.Generator) -> Array:
    if spread is None:
        return _bandwidth(particles) * normal_draws(root_of(particles.covariance), len(particles), rng)
    return lengths_for(particles, spread, "spread") * standard_normal(rng, particles.states.shape)


@dataclass(frozen=True)
class Regularize:
    """The regularized filter (Musso, Oudjane and Le Gland 2001): draw from a kernel around each copy.

    The kernel follows the particles' covariance, and they shrink toward their mean so as to keep it (Liu
    and West 2001). That smears separate modes together: for those, give the kernel's deviations as `spread`.
    """

    spread: ArrayLike | None = None

    def __call__(self, particles: Particles, step: Step, rng: np.random.Generator) -> Particles:
        states = particles.states + _kernel_noise(particles, self.spread, rng)
        if self.spread is None:
            shrinkage = 1 - math.sqrt(1 - _bandwidth(particles) ** 2)
            states -= shrinkage * particles.wrapped(particles.states - particles.mean)
        return particles.moved(particles.wrapped(states))


@dataclass(frozen=True)
class Genetic:
    """Crossover and mutation after resampling (Kwok, Fang and Zhou 2005), each with the given chance.

    `spread` is a mutation's deviation, by default a kernel's as in `Regularize`.
    """

    crossover: float = 0.3
    mutation: float = 0.1
    spread: ArrayLike | None = None

    def __post_init__(self) -> None:
        require(0 <= self.crossover <= 1, "crossover", self.crossover, "from 0 to 1")
        require(0 <= self.mutation <= 1, "mutation", self.mutation, "from 0 to 1")

    def __call__(self, particles: Particles, step: Step, rng: np.random.Generator) -> Particles:
        return particles.moved(self.breed(particles, rng))

    def breed(self, particles: Particles, rng: np.random.Generator) -> Array:
        """The next generation's states."""
        states, count = particles.states, len(particles)
        crossed, mutated = rng.random((2, count, 1)) < np.reshape([self.crossover, self.mutation], (2, 1, 1))
        to_partners = particles.wrapped(states[particles.draw_rows(count, rng)] - states)
        children = states + crossed * rng.uniform(0.5 - BLEND, 0.5 + BLEND, (count, 1)) * to_partners
        return particles.wrapped(children + mutated * _kernel_noise(particles, self.spread, rng))


@dataclass(frozen=True)
class GeneticMotion:
    """A motion model whose only noise is crossover and mutation (Higuchi 1997), for when Q is not known.

    The states first follow `motion` without its noise, if one is given.
    """

    motion: Any = None
    operators: Genetic = Genetic()

    @property
    def angles(self) -> Sequence[int]:
        return angles_of(self.motion)

    def advance(self, particles: Particles, control: Any, dt: float, rng: np.random.Generator) -> Particles:
        """Breed `particles`, with partners drawn by weight."""
        if self.motion is not None:
            particles = particles.moved(self.motion.expected(particles.states, control, dt))
        return particles.moved(self.operators.breed(particles, rng))

    def sample(self, states: Array, control: Any, dt: float, rng: np.random.Generator) -> Array:
        """Breed `states` as equals."""
        return self.advance(Particles(states, angles=self.angles), control, dt, rng).states


@dataclass
class Tournament(Part):
    """Evolutionary programming (Mo and Xiao 2005): each copy has a mutant, and the fitter half goes on.

    Fitness is the number of wins, by the latest likelihood, against `rivals` others drawn at random.
    """

    rivals: int = 10
    spread: ArrayLike | None = None
    sensor_needs = (SensorModel,)

    def __post_init__(self) -> None:
        checks.count(self.rivals, "rivals")

    def __call__(self, particles: Particles, step: Step, rng: np.random.Generator) -> Particles:
        count = len(particles)
        mutants = particles.wrapped(particles.states + _kernel_noise(particles, self.spread, rng))
        pool = np.concatenate([particles.states, mutants])
        scores = step.log_likelihood(pool)
        wins = rng.random(2 * count)  # breaks ties
        for _ in range(self.rivals):
            wins += scores > scores[rng.integers(2 * count, size=2 * count)]
        winners = np.sort(np.argpartition(wins, count)[count:])
        return particles.take(winners % count).moved(pool[winners])
