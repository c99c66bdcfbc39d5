"""Proposals that draw states from the reading, and weigh them by the motion (Thrun, Fox and Burgard 2000)."""

import math
from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import checks
from wayfix.filters.contracts import DensityMotion, SamplingSensor
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.parts import Part, Step, require


@dataclass
class Mixture(Part):
    """Mixture MCL: a `share` of the particles comes from the reading, and the rest from the motion model.

    A state from the reading is weighed by its motion density from `candidates` parents. Each group alone
    is a sample of the posterior, so they may be mixed in any proportion. The one that explains the
    reading better gets more, which is what recovers from a kidnapping.
    """

    share: float = 0.1
    candidates: int = 8
    motion_needs = (DensityMotion,)
    sensor_needs = (SamplingSensor,)

    def __post_init__(self) -> None:
        require(0 < self.share <= 1, "share", self.share, "above 0 and at most 1")
        checks.count(self.candidates, "candidates")

    def __call__(self, step: Step, rng: np.random.Generator) -> Particles:
        parents, scores = step.parents, step.log_likelihood(step.predicted.states)
        usual = step.predicted.weighed(scores)
        states = step.readings[-1].sample(math.ceil(self.share * len(parents)), rng)
        if states is None:
            return usual
        rows, densities = self._find_parents(states, step, rng)
        dual = Particles(states).weighed(densities)
        log_weights = dual.log_weights
        if others := len(parents) - len(dual):
            kept = usual.draw_rows(others, rng)
            mass = self._mass(_mean(dual, step.log_likelihood(dual.states)) - _mean(usual, scores))
            rest = np.full(others, math.log((1 - mass) / others))
            rows, states = np.concatenate([rows, kept]), np.concatenate([states, usual.states[kept]])
            log_weights = np.concatenate([log_weights + math.log(mass), rest])
        # Draws from a reading are known only up to a constant, so the evidence is the motion model's.
        return parents.take(rows, log_weights).moved(states).with_evidence(usual.log_evidence)

    def _find_parents(self, states: Array, step: Step, rng: np.random.Generator) -> tuple[Array, Array]:
        """A parent's row for each state, and its log-density under the prediction, up to a constant."""
        shape = len(states), self.candidates
        rows = step.parents.draw_rows(math.prod(shape), rng)
        repeated = np.repeat(states, self.candidates, axis=0)
        densities = step.transition.log_density(repeated, step.parents.states[rows]).reshape(shape)
        chosen = np.argmax(densities + rng.gumbel(size=shape), axis=1)
        return rows.reshape(shape)[np.arange(len(states)), chosen], np.logaddexp.reduce(densities, axis=1)

    def _mass(self, advantage: float) -> float:
        """The dual group's weight. It tends to `share`, and leaves the other group enough to come back."""
        log_odds = math.log(self.share / (1 - self.share)) + np.nan_to_num(advantage)
        return min(1 / (1 + math.exp(min(-log_odds, 700))), max(self.share, 1 - self.share))


@dataclass
class Dual(Mixture):
    """Dual MCL: every particle comes from the reading. It suits a sensor far sharper than the motion."""

    share: float = 1.0


def _mean(particles: Particles, scores: Array) -> float:
    return float(np.sum(particles.weights * np.where(particles.weights > 0, scores, 0)))
