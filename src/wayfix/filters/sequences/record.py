"""The arrays that a pass over a recording fills."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters.consistency import Innovation
from wayfix.filters.gaussian import Belief, Gaussian

KEEP = ("means", "beliefs", "all")


class Record(NamedTuple):
    """Axes are (track, step, ...). What is not kept has one step, which each step overwrites.

    Row 0 of the means and covariances is the prior, so step k ends in row k + 1.
    """

    means: Array
    covariances: Array
    innovations: Array
    innovation_covariances: Array
    nis: Array
    log_likelihoods: Array
    inflations: Array
    """As in an `Innovation`, or zero. They are kept only under a gate."""
    refusals: Array
    """(track, n): the measurements of each entry that the gate has refused in a row."""

    @classmethod
    def start(
        cls, priors: Sequence[Belief], tracks: int, steps: int, m: int, keep: str, gate: float | None
    ) -> "Record":
        """Room for a run from one prior for each track, or one for all."""
        if keep not in KEEP:
            raise InputError(f"keep must be one of {', '.join(KEEP)}, not {keep!r}")
        n, rows = priors[0].size, 0 if keep == "means" else steps
        record = cls(
            np.empty((tracks, steps + 1, n)),
            np.empty((tracks, rows + 1, n, n)),
            np.empty((tracks, max(rows, 1), m)),
            np.empty((tracks, max(steps, 1) if keep == "all" else 1, m, m)),
            np.empty((tracks, max(rows, 1))),
            np.zeros(tracks),
            np.zeros((tracks, 1 if gate is None else max(rows, 1), n)),
            np.zeros((tracks, n)),
        )
        moments = np.array([_moments(prior) for prior in priors])
        record.means[:, 0], record.covariances[:, 0] = moments[:, -1], moments[:, :-1]
        return record

    def last_belief(self) -> Gaussian:
        """Where the last track ended."""
        return Gaussian.from_arrays(self.means[-1, -1], self.covariances[-1, -1])

    def write(self, track: int, k: int, belief: Belief, innovation: Innovation) -> None:
        """Keep the outcome of step `k`."""
        moments = _moments(belief)
        self.means[track, k + 1] = moments[-1]
        for array, row, value in (
            (self.covariances, k + 1, moments[:-1]),
            (self.innovations, k, innovation.residual),
            (self.innovation_covariances, k, innovation.covariance),
            (self.nis, k, innovation.nis),
            (self.inflations, k, 0.0 if innovation.inflation is None else innovation.inflation),
        ):
            array[track, min(row, array.shape[1] - 1)] = value
        self.log_likelihoods[track] += innovation.log_likelihood if innovation.accepted else 0.0


class Smoothed(NamedTuple):
    """Rows as in a `Record`. The covariance of row k + 1 with row k is `covariances[k + 1] @ gains[k]`."""

    means: Array
    covariances: Array
    gains: Array


def _moments(belief: Belief) -> Array:
    """The covariance and then the mean, or NaN if the belief has none."""
    if belief.proper:
        return belief.collapse().moments
    return np.full((belief.size + 1, belief.size), np.nan)
