"""Moves that recover from a kidnapping, by replacing particles when the readings fit badly."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.filters.contracts import SamplingSensor
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.parts import Part, Step, require


class _Replacing(Part, ABC):
    share = 0.0
    """The chance that each particle is replaced at the next resampling."""

    def start(self) -> None:
        self.share = 0.0

    def urgent(self) -> bool:
        return self.share > 0

    def observe(self, step: Step, posterior: Particles) -> None:
        # A missing reading has an evidence of 1 in any units, which says nothing about the fit.
        if not step.readings[-1].missing:
            self.share = self.share_after(posterior.log_evidence)
        elif all(reading.missing for reading in step.readings):
            self.share = 0.0

    @abstractmethod
    def share_after(self, log_evidence: float) -> float:
        """The `share` that a reading with this evidence calls for."""

    @abstractmethod
    def fresh(self, count: int, step: Step, rng: np.random.Generator) -> Array | None:
        """`count` new states, if there are any to be had."""

    def __call__(self, particles: Particles, step: Step, rng: np.random.Generator) -> Particles:
        count = rng.binomial(len(particles), self.share)
        fresh = self.fresh(count, step, rng) if count else None
        if fresh is None:
            return particles
        states = particles.states.copy()
        states[rng.choice(len(states), count, replace=False)] = fresh
        return particles.moved(states)


@dataclass
class RandomInjection(_Replacing):
    """Augmented MCL (Thrun, Burgard and Fox 2005): scatter particles when the evidence falls under its past.

    `source(count, rng)` draws states from anywhere the robot may be. `slow` and `fast` are the rates of two
    running means of the evidence. It is first raised to `power`: 1 / beams keeps a scan's from swinging
    by orders of magnitude.
    """

    source: Callable[[int, np.random.Generator], Array]
    slow: float = 0.001
    fast: float = 0.1
    power: float = 1.0

    def __post_init__(self) -> None:
        require(0 < self.slow < self.fast < 1, "slow and fast", (self.slow, self.fast), "0 < slow < fast < 1")

    def start(self) -> None:
        super().start()
        self._updates, self._log_means = 0, np.full(2, -np.inf)

    def share_after(self, log_evidence: float) -> float:
        self._updates += 1
        # Plain means at first, so that the first reading does not dominate for 1 / slow steps.
        return self._update_means(np.maximum([self.slow, self.fast], 1 / self._updates), log_evidence)

    def _update_means(self, rates: Array, log_evidence: float) -> float:
        """Move the slow and the fast mean by these `rates`, and return 1 - fast / slow, or 0."""
        with np.errstate(divide="ignore"):
            kept, added = np.log1p(-rates), np.log(rates)
        self._log_means = np.logaddexp(self._log_means + kept, self.power * log_evidence + added)
        slow, fast = self._log_means
        return -math.expm1(fast - slow) if fast < slow else 0.0

    def fresh(self, count: int, step: Step, rng: np.random.Generator) -> Array:
        return self.source(count, rng)


@dataclass
class SensorResetting(_Replacing):
    """Sensor resetting (Lenser and Veloso 2000): draw states from a reading that fits badly.

    The share replaced is 1 - evidence / threshold. `log_threshold` is the log-likelihood under which a
    reading is suspect.
    """

    log_threshold: float
    sensor_needs = (SamplingSensor,)

    def share_after(self, log_evidence: float) -> float:
        return -math.expm1(min(log_evidence - self.log_threshold, 0.0))

    def fresh(self, count: int, step: Step, rng: np.random.Generator) -> Array | None:
        present = [reading for reading in step.readings if not reading.missing]
        return present[-1].sample(count, rng)
