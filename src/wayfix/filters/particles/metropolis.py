"""Markov chain Monte Carlo on the latest state of each particle."""

from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import checks
from wayfix.filters.contracts import DensityMotion, MotionModel, SensorModel, offers
from wayfix.filters.gaussian import normal_draws, root_of
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.parts import Part, Step

# A random walk's steps, as multiples of the particles' spread. Each particle draws its own from this range,
# since one mode of several is far narrower than all of them together.
SHORTEST, LONGEST = 0.03, 2.0


def metropolis(
    particles: Particles,
    origins: Array,
    scores: Array,
    step: Step,
    power: float,
    sweeps: int,
    rng: np.random.Generator,
) -> tuple[Particles, Array]:
    """Steps that leave p(state | origin) p(readings | state)^power as it is.

    `scores` are the particles' log-likelihoods, and the new ones are returned. Fresh draws from the motion
    model take turns with a random walk, if the model has a `log_density`.
    """
    transition, states = step.transition, particles.states
    for sweep in range(sweeps):
        if sweep % 2 and offers(transition.motion, DensityMotion):
            lengths = SHORTEST * (LONGEST / SHORTEST) ** rng.random((len(states), 1))
            walk = lengths * normal_draws(root_of(particles.covariance), len(states), rng)
            tries = particles.wrapped(states + walk)
            new_prior, old_prior = (transition.log_density(each, origins) for each in (tries, states))
        else:  # the motion's density cancels, since the tries are drawn from it
            tries, new_prior, old_prior = transition.sample(origins, rng), np.zeros(1), np.zeros(1)
        offered, slack = step.log_likelihood(tries), rng.standard_exponential(len(states))
        accepted = power * offered + new_prior + slack > power * scores + old_prior
        states, scores = np.where(accepted[:, None], tries, states), np.where(accepted, offered, scores)
    return particles.moved(states), scores


@dataclass
class Metropolis(Part):
    """Resample-move (Gilks and Berzuini 2001): part the copies by `sweeps` steps that keep the posterior."""

    sweeps: int = 2
    motion_needs, sensor_needs = (MotionModel,), (SensorModel,)

    def __post_init__(self) -> None:
        checks.count(self.sweeps, "sweeps")

    def __call__(self, particles: Particles, step: Step, rng: np.random.Generator) -> Particles:
        if particles.origins is None or step.transition.motion is None:  # the prior has no density to keep
            return particles
        scores = step.log_likelihood(particles.states)
        return metropolis(particles, particles.origins, scores, step, 1.0, self.sweeps, rng)[0]
