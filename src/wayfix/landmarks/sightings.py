"""Landmarks, and what a robot saw of them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.errors import InputError

UNKNOWN = -1
"""The identity of a landmark that looks like any other."""
CONFIRMED = 3
"""Sightings that put a landmark with no identity on a map."""
MOST_IDENTITY = 2**53
"""Larger whole numbers do not survive being read as floats."""


@dataclass(frozen=True, eq=False)
class Sightings:
    """Sighting i, at `times[i]`, put a landmark `ranges[i]` metres away and `bearings[i]` radians left.

    They are kept in order of time. `identities` are whole numbers from 0, and NaN or -1 where unknown.
    """

    times: Array
    ranges: Array
    bearings: Array
    identities: Array

    def __post_init__(self) -> None:
        columns = {name: floats(getattr(self, name), name) for name in ("times", "ranges", "bearings")}
        for name, column in columns.items():
            if column.shape != (columns["times"].size,) or not np.isfinite(column).all():
                raise InputError(f"{name} must be one finite number for each sighting, not {column!r:.80}")
        if (columns["ranges"] <= 0).any():
            raise InputError(f"ranges must be above 0, not {columns['ranges'].min()}")
        columns["identities"] = _identities(self.identities, len(columns["times"]))
        order = np.argsort(columns["times"], kind="stable")
        for name, column in columns.items():
            object.__setattr__(self, name, frozen(column[order]))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Array | slice) -> "Sightings":
        return Sightings(self.times[rows], self.ranges[rows], self.bearings[rows], self.identities[rows])

    def known_to(self, landmarks: "LandmarkMap") -> "Sightings":
        """The same sightings, without the identities that are not in the map."""
        known = landmarks.rows(self.identities) >= 0
        return replace(self, identities=np.where(known, self.identities, UNKNOWN))

    def anonymous(self) -> "Sightings":
        """The same sightings, with their identities forgotten."""
        return replace(self, identities=np.full(len(self), UNKNOWN))


@dataclass(frozen=True, eq=False)
class LandmarkMap:
    """(n, 2) positions in metres and, if the landmarks can be told apart, their identities."""

    positions: Array
    identities: Array

    def __init__(self, positions: ArrayLike, identities: ArrayLike | None = None) -> None:
        points = floats(positions, "positions")
        if points.shape[1:] != (2,) or not np.isfinite(points).all():
            raise InputError(f"positions must be a finite x and y for each landmark, not {positions!r:.80}")
        names = _identities(np.full(len(points), UNKNOWN) if identities is None else identities, len(points))
        known, counts = np.unique(names[names != UNKNOWN], return_counts=True)
        if (counts > 1).any():
            raise InputError(f"two landmarks have the identity {known[counts.argmax()]}: give each its own")
        object.__setattr__(self, "positions", frozen(points))
        object.__setattr__(self, "identities", frozen(names))

    def __len__(self) -> int:
        return len(self.positions)

    def rows(self, identities: Array) -> Array:
        """The row of the landmark with each identity, and -1 where there is none."""
        rows = {name: row for row, name in enumerate(self.identities.tolist()) if name != UNKNOWN}
        return np.array([rows.get(name, -1) for name in identities.tolist()], np.int64)


def confirmed_map(positions: Array, identities: Array, support: Array) -> LandmarkMap:
    """The landmarks whose `support`, in sightings, shows them not to be clutter, in order of identity."""
    rows = np.flatnonzero((identities != UNKNOWN) | (support >= CONFIRMED))
    rows = rows[np.argsort(identities[rows], kind="stable")]
    return LandmarkMap(positions[rows], identities[rows])


def _identities(given: ArrayLike, count: int) -> Array:
    names = floats(given, "identities")
    names[np.isnan(names)] = UNKNOWN
    if names.shape != (count,):
        raise InputError(f"identities must have shape ({count},), not {names.shape}")
    if (wrong := (names != np.rint(names)) | (names < UNKNOWN) | (names > MOST_IDENTITY)).any():
        raise InputError(f"an identity must be a whole number from 0, not {names[wrong.argmax()]:g}")
    return names.astype(np.int64)
