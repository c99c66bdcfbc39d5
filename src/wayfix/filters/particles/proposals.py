"""Proposals that only draw from the motion model, but choose when and from which parents."""

from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import checks
from wayfix.filters.contracts import MeanMotion, MotionModel, SensorModel
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.metropolis import metropolis
from wayfix.filters.particles.parts import Part, Step, require
from wayfix.filters.particles.resamplers import systematic
from wayfix.filters.particles.selections import by_priority

LEAST_POWER = 1e-9  # of the likelihood's power that is left
HALVINGS = 10  # of the log of that range: a layer's power is found to 2%


def from_motion(step: Step, rng: np.random.Generator) -> Particles:
    """The prior proposal: weigh the motion model's own draws by their likelihood."""
    return step.readings[-1].weigh(step.predicted)


@dataclass
class Auxiliary(Part):
    """The auxiliary filter (Pitt and Shephard 1999): favour parents whose expected state fits the reading.

    A share `defence` of the parents is drawn by weight alone, which bounds the weights if that guess is bad.
    """

    defence: float = 0.1
    motion_needs = (MeanMotion,)
    resamples = True

    def __post_init__(self) -> None:
        require(0 < self.defence < 1, "defence", self.defence, "between 0 and 1")

    def __call__(self, step: Step, rng: np.random.Generator) -> Particles:
        parents = step.parents
        ahead = parents.weighed(step.log_likelihood(step.transition.expected(parents.states)))
        priorities = np.logaddexp(
            ahead.log_weights, parents.log_weights + np.log(self.defence / (1 - self.defence))
        )
        chosen = by_priority(parents, priorities, len(parents), systematic, rng)
        return step.readings[-1].weigh(step.transition.advance(chosen, rng))


@dataclass
class Annealed(Part):
    """Annealing (Deutscher, Blake and Reid 2000): bring the likelihood in by up to `layers` rising powers.

    Each layer keeps a share `survival` of the effective particles, resamples, and spreads the copies. Where
    the paper spreads them blindly, this makes `sweeps` Metropolis steps, which keep the posterior exact.
    """

    layers: int = 10
    survival: float = 0.5
    sweeps: int = 2
    motion_needs, sensor_needs = (MotionModel,), (SensorModel,)

    def __post_init__(self) -> None:
        checks.count(self.layers, "layers")
        require(self.sweeps >= 0, "sweeps", self.sweeps, "0 or more")
        require(0 < self.survival < 1, "survival", self.survival, "between 0 and 1")

    def __call__(self, step: Step, rng: np.random.Generator) -> Particles:
        particles, origins, left = step.predicted, step.parents.states, 1.0
        scores = step.log_likelihood(particles.states)
        for _ in range(self.layers - 1):
            if self._survives(particles, left * scores):
                break
            power = self._next_power(particles, scores, left)
            particles, left = particles.weighed(power * scores), left - power
            rows = systematic(particles.weights, len(particles), rng)
            particles, origins, scores = particles.take(rows), origins[rows], scores[rows]
            particles, scores = metropolis(particles, origins, scores, step, 1 - left, self.sweeps, rng)
        return particles.weighed(left * scores)

    def _survives(self, particles: Particles, log_factors: Array) -> bool:
        return particles.weighed(log_factors).effective_size >= self.survival * particles.effective_size

    def _next_power(self, particles: Particles, scores: Array, left: float) -> float:
        low, high = LEAST_POWER * left, left
        for _ in range(HALVINGS):
            middle = (low * high) ** 0.5
            low, high = (middle, high) if self._survives(particles, middle * scores) else (low, middle)
        return low
