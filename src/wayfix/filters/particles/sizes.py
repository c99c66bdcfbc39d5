"""How many particles to use."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wayfix.filters import checks
from wayfix.filters.contracts import MotionModel, SensorModel
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.bins import label_cells, lengths_for
from wayfix.filters.particles.parts import Part, Step, require

MOST_PARTICLES = 100_000_000  # gigabytes, even for the smallest state
Z_99 = 2.326348  # the standard normal's 99% quantile
# Each try has at least this many times the particles of the last, so that all tries cost a few of the last.
GROWTH = 1.25


def kld_bound(bins: int, error: float = 0.01, z: float = Z_99) -> int:
    """The draws that bring a histogram of `bins` cells within a divergence `error` of its source.

    `z` is the normal quantile of the confidence. This is Wilson and Hilferty's chi-square quantile.
    """
    if bins < 2:
        return 1
    ninth = 2 / (9 * (bins - 1))
    return math.ceil((bins - 1) / (2 * error) * (1 - ninth + math.sqrt(ninth) * z) ** 3)


@dataclass
class KLD(Part):
    """KLD sampling (Fox 2003): enough particles for the number of bins that the prediction covers.

    `bin_size` is one length, or one for each entry of the state. It resamples at every step.
    """

    bin_size: ArrayLike
    minimum: int = 100
    maximum: int = 100_000
    error: float = 0.01
    z: float = Z_99

    def __post_init__(self) -> None:
        _check_limits(self.minimum, self.maximum)
        require(self.error > 0, "error", self.error, "positive")

    def urgent(self) -> bool:
        return True

    def __call__(self, predict: Callable[[int], Particles]) -> int:
        count = self.minimum
        while count < self.maximum:
            wanted = kld_bound(self._bins(predict(count)), self.error, self.z)
            if wanted <= count:
                break
            count = min(max(wanted, math.ceil(GROWTH * count)), self.maximum)
        return count

    def _bins(self, particles: Particles) -> int:
        states = particles.wrapped(particles.states.copy())
        return int(label_cells(states / lengths_for(particles, self.bin_size, "bin_size")).max()) + 1


@dataclass
class LikelihoodSized(Part):
    """A proposal that draws until the likelihoods sum to exp(`log_total`) (Koller and Fratkina 1998).

    A surprising reading so gets more particles. For n particles on a usual reading, `log_total` is log(n)
    plus that reading's `log_evidence`.
    """

    log_total: float
    minimum: int = 100
    maximum: int = 100_000
    motion_needs, sensor_needs = (MotionModel,), (SensorModel,)
    resamples = True

    def __post_init__(self) -> None:
        _check_limits(self.minimum, self.maximum)

    def __call__(self, step: Step, rng: np.random.Generator) -> Particles:
        batches, count, total = [], 0, 0.0
        while total < 1 and count < self.maximum:
            more = min(max(count, self.minimum), self.maximum - count)
            rows = step.parents.draw_rows(more, rng)
            states = step.transition.sample(step.parents.states[rows], rng)
            scores = step.log_likelihood(states)
            sums = total + np.exp(np.minimum(scores - self.log_total, 0)).cumsum()
            batches.append((rows, states, scores, sums))
            count, total = count + more, sums[-1]
        rows, states, scores, sums = (np.concatenate(column) for column in zip(*batches))
        enough = slice(max(int(np.searchsorted(sums, 1)) + 1, self.minimum))
        return step.parents.take(rows[enough]).moved(states[enough]).weighed(scores[enough])


def _check_limits(minimum: int, maximum: int) -> None:
    minimum, maximum = checks.count(minimum, "minimum"), checks.count(maximum, "maximum")
    require(minimum <= maximum <= MOST_PARTICLES, "maximum", maximum, f"from {minimum} to {MOST_PARTICLES:,}")
