"""How one motion carries probability from cell to cell."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters.discrete.histogram import Cells
from wayfix.filters.gaussian import root_of
from wayfix.filters.motions import GaussianMotion

REACH = 8.0
"""Standard deviations of noise that are followed: beyond, the density is under 1e-13 of its peak."""
NARROW = 0.7
"""In cells. A Gaussian narrower than this, read at whole cells, has too small a variance."""
DRAWS, FEWEST_DRAWS = 200_000, 16
"""For a motion known only by its samples: draws in all, and for each cell at the least."""


class Flow(Protocol):
    """A linear map on arrays of the grid's shape."""

    def forward(self, probabilities: Array) -> Array:
        """Where the probability goes. What leaves the grid is lost."""

    def backward(self, values: Array) -> Array:
        """The transpose: for each cell, the mean of `values` over where it goes."""


class TableFlow:
    """Row i of `table` leads from state i."""

    def __init__(self, table: Array) -> None:
        self.table = table

    def forward(self, probabilities: Array) -> Array:
        return (probabilities.ravel() @ self.table).reshape(probabilities.shape)

    def backward(self, values: Array) -> Array:
        return (self.table @ values.ravel()).reshape(values.shape)


class GridFlow:
    """A motion model on a grid, from the cells listed in `sources`.

    Each centre is moved, and shared among the cells around where it lands, so that a move of less than a
    cell still counts. Gaussian noise is then a blur. Any other noise is sampled.
    """

    def __init__(self, cells: Cells, sources: Array, motion: Any, u: Any, dt: float, seed: Any) -> None:
        self.cells, self.blurs = cells, []
        if isinstance(motion, GaussianMotion) and motion.noise is None and not motion.manifold.rotations:
            self.sources, self.share = sources, 1.0
            landed = motion.expected(cells.centres[sources], u, dt)
            root = root_of(motion.steady_noise(len(cells.shape), dt)) / cells.widths
            self.blurs = [_taps(direction, cells) for direction in root if direction.any()]
        else:
            draws = max(DRAWS // len(sources), FEWEST_DRAWS)
            self.sources, self.share = np.repeat(sources, draws), 1 / draws
            landed = motion.sample(cells.centres[self.sources], u, dt, np.random.default_rng(seed))
        if landed.shape != (len(self.sources), len(cells.shape)) or not np.isfinite(landed).all():
            raise InputError(f"the motion must give {len(cells.shape)} finite numbers for each state")
        self.places = (landed - cells.low) / cells.widths - 0.5

    def forward(self, probabilities: Array) -> Array:
        carried = probabilities.ravel()[self.sources]
        moved = sum(np.bincount(flat, carried * share, self.cells.count) for flat, share in self._landings())
        out = np.reshape(moved, self.cells.shape)
        for taps in self.blurs:
            out = _blurred(out, taps, self.cells)
        return out

    def backward(self, values: Array) -> Array:
        for taps in reversed(self.blurs):  # each is symmetric
            values = _blurred(values, taps, self.cells)
        gathered = sum(values.ravel()[flat] * share for flat, share in self._landings())
        return np.bincount(self.sources, gathered, self.cells.count).reshape(self.cells.shape)

    def _landings(self) -> Iterator[tuple[Array, Array]]:
        for corners, shares in _corners(self.places):
            flat, inside = self.cells.flat_index(corners)
            yield flat, shares * inside * self.share


def _corners(places: Array) -> Iterator[tuple[Array, Array]]:
    """The whole-number points around each row of `places`, with the shares that keep its mean."""
    below = np.floor(places)
    sides = np.stack((1 - (places - below).T, (places - below).T))
    for corner in itertools.product((0, 1), repeat=places.shape[1]):
        shares = math.prod(sides[side, axis] for axis, side in enumerate(corner))
        if np.any(shares):
            yield below + corner, np.asarray(shares)


def _taps(direction: Array, cells: Cells) -> tuple[Array, Array]:
    """The offsets and weights of Gaussian noise along a line. `direction` is one deviation, in cells."""
    spread = np.abs(direction).max()
    if spread < NARROW:
        steps, weights = np.arange(-1, 2), np.array([spread**2 / 2, 1 - spread**2, spread**2 / 2])
    else:
        reach = math.ceil(min(REACH * spread, REACH * max(cells.shape)))
        steps = np.arange(-reach, reach + 1)
        weights = np.exp(-0.5 * (steps / spread) ** 2)
    corners, shares = zip(*_corners(np.outer(steps, direction / spread)))
    offsets = np.concatenate(corners).astype(int)
    weights = (np.array(shares) * weights / weights.sum()).ravel()
    counts, wraps = np.array(cells.shape), np.isin(np.arange(len(direction)), cells.wrap)
    offsets = np.where(wraps, (offsets + counts // 2) % counts - counts // 2, offsets)
    useful = (weights > 0) & (np.abs(offsets) < counts).all(axis=1)
    return offsets[useful], weights[useful]


def _blurred(values: Array, taps: tuple[Array, Array], cells: Cells) -> Array:
    offsets, weights = taps
    margins, padded, out = np.abs(offsets).max(axis=0), values, np.zeros_like(values)
    for axis, margin in enumerate(margins):
        widths = [(margin, margin) if other == axis else (0, 0) for other in range(values.ndim)]
        padded = np.pad(padded, widths, "wrap") if axis in cells.wrap else np.pad(padded, widths)
    for starts, weight in zip((margins - offsets).tolist(), weights):
        window = tuple(slice(start, start + count) for start, count in zip(starts, cells.shape))
        out += weight * padded[window]
    return out
