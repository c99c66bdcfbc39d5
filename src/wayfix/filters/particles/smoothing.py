"""The backward smoother (Godsill, Doucet and West 2004), in linear time (Bunch and Godsill 2013).

Each path is drawn from its end. Its state one step earlier starts as the filter's own ancestor, and is then
offered others by Metropolis steps. That restores the variety that resampling took from the past.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.contracts import DensityMotion, offers
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.mixture_kalman import KalmanParticles
from wayfix.filters.particles.parts import Transition


@dataclass(frozen=True, eq=False, repr=False)
class Paths:
    """Equally likely histories of the state, given all the measurements."""

    starts: Array
    """(paths, d), before the first step."""
    states: Array
    """(steps, paths, d)."""
    angles: tuple[int, ...]

    @property
    def means(self) -> Array:
        """(steps, d)."""
        return self._moments[0]

    @property
    def covariances(self) -> Array:
        """(steps, d, d)."""
        return self._moments[1]

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        steps, _, size = self.states.shape
        means, covariances = np.empty((steps, size)), np.empty((steps, size, size))
        for k, states in enumerate(self.states):
            belief = Particles(states, angles=self.angles)
            means[k], covariances[k] = belief.mean, belief.covariance
        return frozen(means), frozen(covariances)


def draw_paths(
    first: Particles,
    steps: Sequence[tuple[Particles, Transition]],
    count: int | None,
    sweeps: int,
    rng: np.random.Generator,
) -> Paths:
    """`steps` holds each posterior with the motion that led to it, and `first` the belief before them.

    A motion with no `log_density` leaves each path with the filter's own ancestors.
    """
    if isinstance(first, KalmanParticles):
        raise InputError("the smoother needs whole states, not a Kalman filter in each particle")
    beliefs = [first, *(belief for belief, _ in steps)]
    count = len(beliefs[-1]) if count is None else checks.count(count, "paths")
    states, rows = np.empty((len(beliefs), count, first.states.shape[1])), beliefs[-1].draw_rows(count, rng)
    states[-1] = beliefs[-1].states[rows]
    for k in reversed(range(len(steps))):
        (later, transition), earlier = steps[k], beliefs[k]
        rows = later.ancestors[rows]
        if offers(transition.motion, DensityMotion):
            rows = _reconsider(rows, earlier, states[k + 1], transition, sweeps, rng)
        states[k] = earlier.states[rows]
    return Paths(frozen(states[0]), frozen(states[1:]), first.angles)


def _reconsider(
    rows: Array,
    earlier: Particles,
    after: Array,
    transition: Transition,
    sweeps: int,
    rng: np.random.Generator,
) -> Array:
    """Metropolis steps on the rows of `earlier` from which the states `after` came."""
    scores = transition.log_density(after, earlier.states[rows])
    for _ in range(sweeps):
        tries = earlier.draw_rows(len(rows), rng)
        offered = transition.log_density(after, earlier.states[tries])
        accepted = offered + rng.standard_exponential(len(rows)) > scores
        rows, scores = np.where(accepted, tries, rows), np.where(accepted, offered, scores)
    return rows
