"""The validation gate, which refuses outliers, and covariance inflation, which keeps it from refusing all."""

import math
from functools import lru_cache

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import jitable
from wayfix.filters.consistency import chi_square_quantile
from wayfix.filters.equations import term_sizes
from wayfix.filters.fixed import blank

MOST_REFUSALS = 3
"""Measurements of one entry that may be refused in a row. After that, it is the belief that is wrong."""
OBSERVED = 0.01
"""A measurement observes the entries of the state that give it at least this share of its variance."""


@lru_cache(maxsize=256)
def gate_limits(gate: float | None, size: int) -> Array:
    """The largest NIS that passes the gate, for 0 to `size` entries present."""
    return np.full(size + 1, np.inf) if gate is None else chi_square_quantile(np.arange(size + 1), gate)


def gate_limit(gate: float | None, z: Array) -> float:
    """The largest NIS that passes the gate, for this measurement."""
    return gate_limits(gate, len(z)).item(len(z) - sum(map(math.isnan, z.tolist())))


def passed_gate(gate: float | None, nis: Array, innovations: Array) -> Array:
    """Whether each of many measurements passed, from its NIS (...) and its innovation (..., m)."""
    present = np.count_nonzero(~np.isnan(innovations), axis=-1)
    return ~(nis > gate_limits(gate, innovations.shape[-1])[present])


@jitable
def locked_out(P: Array, innovation: Array, H: Array, refused: bool, refusals: Array) -> bool:
    """Count `refusals` in a row for each entry of the state, and say whether there are too many.

    They are counted by entry so that one sensor's accepted readings do not hide another's lock-out, unless
    they observe the same thing, and so show that the refused sensor is at fault.
    """
    locked, terms = False, blank(len(innovation))
    term_sizes(P, H, terms)
    for j in range(len(P)):
        observed = False
        for i in range(len(innovation)):
            observed |= not math.isnan(innovation[i]) and H[i, j] ** 2 * P[j, j] > OBSERVED * terms[i]
        if observed:
            refusals[j] = refusals[j] + 1 if refused else 0
            locked |= refusals[j] > MOST_REFUSALS
    return locked


@jitable
def inflate(P: Array, innovation: Array, H: Array, inflation: Array) -> None:
    """Add to each variance its `inflation`: the square of the error that the innovation implies in it.

    That error is the regression of the entry on each measured one, so unrelated entries stay as they are.
    """
    cross = H @ P
    spread = cross @ H.T
    for j in range(len(P)):
        inflation[j] = 0.0
        for i in range(len(innovation)):
            if spread[i, i] > 0 and not math.isnan(innovation[i]):
                inflation[j] += (cross[i, j] / spread[i, i] * innovation[i]) ** 2
        P[j, j] += inflation[j]
