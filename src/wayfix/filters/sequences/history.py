"""What a Gaussian filter believed at each step of a recording."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.errors import InputError
from wayfix.filters.consistency import chi_square_bounds, nees
from wayfix.filters.gating import passed_gate
from wayfix.filters.gaussian import Gaussian
from wayfix.filters.manifolds import Manifold
from wayfix.filters.sequences.record import KEEP, Record, Smoothed

Smoother = Callable[[Record, bool, Gaussian | None], Smoothed]
"""Smooths a record, keeping the gains if asked, and from another last belief if given one."""


@dataclass(frozen=True, repr=False, eq=False)
class History:
    """Read-only arrays with one row for each step, after an axis of tracks if the run had one."""

    record: Record
    many: bool
    keep: str
    gate: float | None
    manifold: Manifold
    smoother: Smoother
    smoothed: bool = False

    @property
    def means(self) -> Array:
        """(steps, n), each after its step's update."""
        return self._shown(self.record.means[:, 1:])

    @property
    def covariances(self) -> Array:
        """(steps, n, n)."""
        return self._shown(self.record.covariances[:, 1:], "beliefs")

    @property
    def log_likelihood(self) -> Any:
        """Of all the measurements that passed the gate."""
        totals = self.record.log_likelihoods
        return frozen(totals.view()) if self.many else float(totals[0])

    @property
    def innovations(self) -> Array:
        """(steps, m): each measurement less its prediction, NaN where it was missing."""
        return self._shown(self.record.innovations, "beliefs")

    @property
    def innovation_covariances(self) -> Array:
        """(steps, m, m), if the run had `keep="all"`."""
        return self._shown(self.record.innovation_covariances, "all")

    @property
    def nis(self) -> Array:
        """(steps,): the normalized innovation squared, over the entries that were present."""
        return self._shown(self.record.nis, "beliefs")

    @property
    def present(self) -> Array:
        """(steps,): how many entries were measured, which is what the NIS should average."""
        return np.count_nonzero(~np.isnan(self.innovations), axis=-1)

    @property
    def accepted(self) -> Array:
        """(steps,): False where the gate refused the measurement."""
        return passed_gate(self.gate, self.nis, self.innovations)

    def part(self, name: str) -> Array:
        """(steps, entries): the means of one part of the manifold."""
        return self.means[..., self.manifold.entries(name)]

    def columns(self) -> dict[str, Array]:
        """For `pandas.DataFrame`: the means, and their deviations and the NIS if the run kept those."""
        rows, kept = (-1, self.means.shape[-1]), self.keep != "means"
        deviations = np.sqrt(np.einsum("...ii->...i", self.covariances)).reshape(rows) if kept else None
        places = zip(("track", "step"), np.indices(self.means.shape[:-1]).reshape(2, -1)) if self.many else ()
        columns = dict(places) | self.manifold.columns(self.means.reshape(rows), deviations)
        return columns | ({"nis": self.nis.ravel(), "accepted": self.accepted.ravel()} if kept else {})

    def nis_bounds(self, probability: float = 0.95) -> tuple[Any, Any]:
        """The interval that holds `nis.mean()` with this probability, if the models are right."""
        return chi_square_bounds(self.present.mean(), self.nis.size, probability)

    def nees(self, truth: ArrayLike) -> Array:
        """(steps,): the normalized estimation error squared, which should average n."""
        errors = floats(truth, "truth")
        if errors.shape != self.means.shape:
            raise InputError(f"truth must have shape {self.means.shape}, not {errors.shape}")
        return nees(self.manifold.minus(errors, self.means), self.covariances)

    @property
    def prior(self) -> Gaussian:
        """The belief before the first step, of the first track."""
        self._require("beliefs")
        return Gaussian.from_arrays(self.record.means[0, 0], self.record.covariances[0, 0], self.manifold)

    def smooth(self, last: Gaussian | None = None) -> "History":
        """The belief at each step given all the measurements, later ones too.

        To smooth a long recording in pieces, give each piece the smoothed `prior` of the next as `last`.
        """
        if self.smoothed:
            return self
        if last is not None and (self.many or not isinstance(last, Gaussian) or last.size != self.prior.size):
            raise InputError(f"last must be a Gaussian of {self.prior.size} entries, for a single track")
        means, covariances, _ = self.backward_pass(False, last)
        return replace(self, record=self.record._replace(means=means, covariances=covariances), smoothed=True)

    def backward_pass(self, with_gains: bool, last: Gaussian | None = None) -> Smoothed:
        """The smoother's own arrays, which reach back to the prior."""
        self._require("beliefs")
        return self.smoother(self.record, with_gains, last)

    def __len__(self) -> int:
        return self.record.means.shape[1] - 1

    def __getitem__(self, index: int | tuple[int, int]) -> Gaussian:
        """The belief at a step, or at (track, step)."""
        return Gaussian.from_arrays(self.means[index], self.covariances[index], self.manifold)

    def __repr__(self) -> str:
        return f"History(means of shape {self.means.shape}, {'smoothed' if self.smoothed else 'filtered'})"

    def _shown(self, array: Array, needs: str = "means") -> Array:
        self._require(needs)
        return frozen(array[slice(None) if self.many else 0, : len(self)])

    def _require(self, keep: str) -> None:
        if KEEP.index(self.keep) < KEEP.index(keep):
            raise InputError(f'this run kept only "{self.keep}": run it with keep="{keep}"')
