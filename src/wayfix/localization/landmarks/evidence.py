"""What a reading says of a pose when it may be of any of several landmarks, or of none."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.geometry.planar import IDENTITY, Pose, compose
from wayfix.landmarks.geometry import GATE, place, place_variance
from wayfix.landmarks.sightings import UNKNOWN, LandmarkMap

OUTLIERS = 0.15
"""The chance that a reading is of no landmark, or names the wrong one."""
RECENT = 30
"""The readings that a new one is compared with."""


class Candidates:
    """The landmarks that a reading may be of."""

    def __init__(self, landmarks: LandmarkMap) -> None:
        order = np.argsort(landmarks.positions[:, 0])
        self._points, names = landmarks.positions[order], landmarks.identities[order].tolist()
        self._rows = {name: row for row, name in enumerate(names) if name != UNKNOWN}
        self._extent = np.ptp(self._points, axis=0).tolist()

    def of(self, identity: int) -> Array:
        """The (k, 2) positions: the one with that identity, or else all, in order of x."""
        row = self._rows.get(identity)
        return self._points if row is None else self._points[row : row + 1]

    def chance_density(self, distance: float, count: int) -> float:
        """The density, by range and bearing, of `count` landmarks seen at `distance` from a random pose."""
        return count * distance / math.prod(side + 2 * distance for side in self._extent)


class Repeats:
    """Counts recent readings of one landmark. Their errors are alike, so they are not fresh evidence."""

    def __init__(self) -> None:
        self._pose, self._count = IDENTITY, 0
        self._recent = np.full((RECENT, 3), np.nan)

    def move(self, step: tuple[float, ...]) -> None:
        """Follow the odometry, in whose frame the readings are compared."""
        self._pose = compose(self._pose, step)

    def count(self, reading: Array, noise: Array, identity: int) -> int:
        """How many recent readings, this one included, had this identity and pointed at this spot."""
        self._count += 1
        return _repeats(self._recent, self._count % RECENT, self._pose, reading, noise, identity)


@kernel
def _repeats(recent: Array, slot: int, pose: Pose, reading: Array, noise: Array, identity: int) -> int:
    x, y = place(pose, reading)
    recent[slot, 0], recent[slot, 1], recent[slot, 2] = x, y, identity
    reach, count = GATE * (noise[0, 0] + reading[0] ** 2 * noise[1, 1]), 0
    for row in range(len(recent)):
        count += recent[row, 2] == identity and (recent[row, 0] - x) ** 2 + (recent[row, 1] - y) ** 2 < reach
    return count


@kernel
def within_reach(pose: Array, covariance: Array, reading: Array, noise: Array, points: Array) -> Array:
    """The rows of `points`, which are in order of x, that are near where the reading puts its landmark."""
    x, y = place(pose, reading)
    reach = math.sqrt(2 * GATE * place_variance(covariance, reading, noise))
    first, stop = _first_past(points, x - reach), _first_past(points, x + reach)
    rows, count = np.empty(stop - first, np.int64), 0
    for row in range(first, stop):
        rows[count] = row
        count += abs(points[row, 1] - y) < reach
    return rows[:count]


@kernel
def _first_past(points: Array, x: float) -> int:
    low, high = 0, len(points)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if points[middle, 0] <= x else (low, middle)
    return low
