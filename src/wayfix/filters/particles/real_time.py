"""The real-time particle filter (Kwok, Fox and Meila 2003), for readings too frequent to weigh in full."""

from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import checks
from wayfix.filters.contracts import SensorModel
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.parts import Part, Step, require

PROBES = 32  # particles that see every reading, to judge the mixture by
ROUNDS = 10  # of the fixed point that fits the mixture's shares
UNWEIGHED = -50.0  # the log weight of a set whose reading is still to come: it moves, and counts for nothing


@dataclass
class RealTime(Part):
    """A proposal that splits the particles into `window` sets, and weighs each by one reading of a window.

    The belief is a mixture of the sets, in the shares that come closest to weighing by every reading. An
    update costs 1 / `window` of the likelihoods, plus those of 32 probes.
    """

    window: int = 3
    sensor_needs = (SensorModel,)
    resamples = True

    def __post_init__(self) -> None:
        checks.count(self.window, "window")

    def start(self) -> None:
        self._sets: tuple[Array, ...] = ()  # the log weights within each set weighed so far
        self._probes: tuple[Array, ...] = ()  # the probes' log weights under each reading
        self._posterior: Particles | None = None

    def __call__(self, step: Step, rng: np.random.Generator) -> Particles:
        particles, count = step.predicted, len(step.predicted)
        require(count >= self.window, "particles", count, f"at least the window of {self.window}")
        unbroken = self._posterior is not None and step.parents.states is self._posterior.states
        if not unbroken or len(self._sets) == self.window:
            particles = step.transition.advance(step.parents.take(step.parents.draw_rows(count, rng)), rng)
            self.start()
        turn = len(self._sets)
        own = particles.states[count * turn // self.window : count * (turn + 1) // self.window]
        scores = step.log_likelihood(np.concatenate([own, particles.states[:PROBES]]))
        weighed = Particles(own).weighed(scores[: len(own)])
        self._sets += (weighed.log_weights,)
        self._probes += (Particles(particles.states[:PROBES]).weighed(scores[len(own) :]).log_weights,)
        seen = np.concatenate([logs + share for logs, share in zip(self._sets, self._log_shares())])
        log_weights = np.concatenate([seen, np.full(count - len(seen), UNWEIGHED)])
        self._posterior = particles.take(np.arange(count), log_weights).with_evidence(weighed.log_evidence)
        return self._posterior

    def _log_shares(self) -> Array:
        """The shares that minimize the divergence of the mixture from the full posterior, on the probes."""
        single = np.maximum(self._probes, UNWEIGHED)
        full = np.exp(single.sum(axis=0) - single.sum(axis=0).max())
        shares, densities = np.full(len(single), 1 / len(single)), np.exp(single)
        for _ in range(ROUNDS):
            parts = shares[:, None] * densities
            shares = (parts / parts.sum(axis=0) * full).sum(axis=1) / full.sum()
        return np.log(np.maximum(shares, np.exp(UNWEIGHED)))
