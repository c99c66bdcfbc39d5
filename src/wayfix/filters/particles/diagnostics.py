"""How many particles do I need? Independent runs answer, since they differ only by Monte Carlo error."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.filters.particles.filter import ParticleFilter
from wayfix.filters.particles.parts import require


@dataclass(frozen=True, eq=False)
class RunAgreement:
    """How far runs with different seeds agree. They can agree and all be wrong, if none finds a mode."""

    particles: int
    """In each run, at its end."""
    means: Array
    """(steps, d), over the runs."""
    errors: Array
    """(steps, d), the Monte Carlo standard error of one run's mean."""
    deviations: Array
    """(steps, d), the posterior's standard deviation as the runs themselves report it."""
    log_likelihoods: Array
    """(runs,). A standard deviation much above 1 means too few particles to compare models by."""

    @property
    def relative_error(self) -> float:
        """Monte Carlo error over posterior deviation: the root mean square over steps, in the worst entry."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = (self.errors**2).sum(axis=0) / (self.deviations**2).sum(axis=0)
        return math.sqrt(np.where(np.isnan(ratios), 0.0, ratios).max())

    def particles_needed(self, relative_error: float = 0.05) -> int:
        """The particles that would give this `relative_error`, which falls as their square root."""
        require(relative_error > 0, "relative_error", relative_error, "positive")
        require(self.relative_error < math.inf, "particles", self.particles, "enough to leave some spread")
        return max(math.ceil(self.particles * (self.relative_error / relative_error) ** 2), 1)


def compare_runs(
    make_filter: Callable[[int], ParticleFilter], zs: Any, runs: int = 10, **inputs: Any
) -> RunAgreement:
    """Run `make_filter(seed)` over `zs` with seeds 0 to `runs - 1`. `inputs` go to `run`."""
    require(runs >= 2, "runs", runs, "at least 2")
    means, variances, log_likelihoods = [], [], []
    for seed in range(runs):
        particle_filter = make_filter(seed)
        history = particle_filter.run(zs, **inputs)
        means.append(history.means)
        variances.append(np.diagonal(history.covariances, axis1=1, axis2=2))
        log_likelihoods.append(history.log_likelihood)
    belief = particle_filter.belief
    offsets = belief.wrapped(np.array(means) - means[0])
    centre, errors = belief.wrapped(means[0] + offsets.mean(axis=0)), offsets.std(axis=0, ddof=1)
    arrays = centre, errors, np.sqrt(np.mean(variances, axis=0)), np.array(log_likelihoods)
    return RunAgreement(len(belief), *map(frozen, arrays))
