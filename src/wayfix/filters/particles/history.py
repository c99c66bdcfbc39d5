"""What a particle filter believed at each step of a recording."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.parts import Transition
from wayfix.filters.particles.recording import RunInputs, Summary
from wayfix.filters.particles.smoothing import Paths, draw_paths


class ParticleHistory:
    """Read-only arrays with one row for each step.

    No particles are kept, so a run needs the memory of one step. What needs them plays the run again from
    a copy of the filter as it began, with the same random numbers.
    """

    def __init__(self, summary: Summary, start: Any, recording: RunInputs) -> None:
        self._summary, self._start, self.recording = Summary(*map(frozen, summary)), start, recording

    def __len__(self) -> int:
        return len(self.recording)

    def __repr__(self) -> str:
        return f"ParticleHistory(means of shape {self.means.shape})"

    @property
    def means(self) -> Array:
        """(steps, d), each after its step's update."""
        return self._summary.means

    @property
    def covariances(self) -> Array:
        """(steps, d, d)."""
        return self._summary.covariances

    @property
    def effective_sizes(self) -> Array:
        """(steps,). Near 1, one particle had all the weight."""
        return self._summary.effective_sizes

    @property
    def log_likelihood(self) -> float:
        """The estimate of log p(all the measurements)."""
        return float(self._summary.log_evidences.sum())

    def beliefs(self) -> Iterator[Particles]:
        """The particles after each step's update."""
        return (belief for belief, _ in self._replay(self._start.copy()))

    def surviving_ancestors(self) -> Array:
        """(steps,): how many of each step's particles have a descendant at the end."""
        lineage = [belief.ancestors for belief in self.beliefs()]
        counts = np.empty(len(lineage), int)
        alive: Array | slice = slice(None)
        for k in reversed(range(len(lineage))):
            parents = lineage[k][alive]
            counts[k], alive = len(parents), np.unique(parents)
        return counts

    def smooth(self, paths: int | None = None, sweeps: int = 8) -> Paths:
        """Whole paths given all the measurements: by default as many as the last step has particles."""
        particle_filter = self._start.copy()
        first, steps = particle_filter.belief, list(self._replay(particle_filter))
        return draw_paths(first, steps, paths, sweeps, particle_filter.rng)

    def _replay(self, particle_filter: Any) -> Iterator[tuple[Particles, Transition]]:
        for k in range(len(self)):
            self.recording.play(particle_filter, k)
            yield particle_filter.belief, particle_filter.step.transition
