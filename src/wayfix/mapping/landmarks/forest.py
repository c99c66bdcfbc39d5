"""FastSLAM's maps: one tree for each particle, which share every node that they have in common.

Each is a digital search tree. A node holds one landmark, and the bits of its key, lowest first, say which
way to go at each depth. So landmarks with one key lie along one path, of a length near log2(landmarks).
Nothing is ever changed: a new version of a landmark copies the path to it (Montemerlo and others 2002).
The key is a hash of the identity or, for a landmark with none, of the square that it was first seen in.
"""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.filters.noise import split_mix

EMPTY = 0
"""The root of a tree with no landmarks. Row 0 is no node, so its links count the nodes and the depth."""
USED, DEEPEST = 0, 1
KEY, IDENTITY, SUPPORT = 2, 3, 4
"""Columns of `links`, after the two children. Support is the sightings for a landmark less those against."""
CELL = 2.0
"""Metres: the side of those squares, near the uncertainty of where a reading puts its landmark."""


class Forest:
    """`links` (n, 5) and `moments` (n, 3, 2) describe the nodes: a covariance, and under it the mean."""

    def __init__(self) -> None:
        self.links, self.moments = np.zeros((1, 5), np.int64), np.zeros((1, 3, 2))
        self.links[EMPTY, USED] = 1

    def make_room(self, roots: Array, changes: int) -> Array:
        """Ensure that each tree can take so many changes. Returns the roots, which may have moved."""
        used, deepest = self.links[EMPTY, :2].tolist()
        needed = len(roots) * changes * (deepest + changes + 1)
        if used + needed <= len(self.links):
            return roots
        # Keep the living, and leave as much room again: so a node costs a constant time to collect.
        living, moved = _reachable(self.links, roots)
        links, moments = self.links[living], self.moments[living]
        links[:, :2] = moved[links[:, :2]]
        size = 2 * len(living) + 4 * needed
        self.links, self.moments = np.empty((size, 5), np.int64), np.empty((size, 3, 2))
        self.links[EMPTY] = len(living) + 1, deepest, 0, 0, 0
        self.links[1 : len(living) + 1], self.moments[1 : len(living) + 1] = links, moments
        return moved[roots]

    def nodes(self, root: int) -> Array:
        """The rows of one tree's landmarks."""
        return _reachable(self.links, np.array([root]))[0]


@kernel
def key_of(first: int, second: int) -> int:
    """A hash of two whole numbers."""
    return np.int64(split_mix(second, first))  # type: ignore[return-value]


@kernel
def cell_of(metres: float) -> int:
    """Which square, along one axis."""
    return math.floor(metres / CELL)


@kernel
def turn(key: int, depth: int) -> int:
    """Which child to go to."""
    return (key >> (depth & 63)) & 1


@kernel
def copy_path(links: Array, moments: Array, root: int, key: int, depth: int) -> tuple[int, int]:
    """A new tree like that at `root`, and a node of its own for the caller to fill in.

    It copies the node `depth` down the path of `key`. With a depth of -1, it is a new one at the path's end.
    """
    new_root, old, level = links[EMPTY, USED], root, 0
    while True:
        new = links[EMPTY, USED]
        links[EMPTY, USED] += 1
        if old == EMPTY:
            links[new, 0], links[new, 1], links[new, KEY] = EMPTY, EMPTY, key
            links[EMPTY, DEEPEST] = max(links[EMPTY, DEEPEST], level)
            return new_root, new
        for column in range(5):
            links[new, column] = links[old, column]
        for row in range(3):
            moments[new, row, 0], moments[new, row, 1] = moments[old, row, 0], moments[old, row, 1]
        if level == depth:
            return new_root, new
        side = turn(key, level)
        old, links[new, side], level = links[old, side], new + 1, level + 1


@kernel
def _reachable(links: Array, roots: Array) -> tuple[Array, Array]:
    """The nodes of these trees, and for every node its place among those from 1, or 0 (Cheney 1970)."""
    found, places = np.empty(links[EMPTY, USED], np.int64), np.zeros(links[EMPTY, USED], np.int64)
    count, visit = 0, 0
    while visit < len(roots) + 2 * count:
        edge = visit - len(roots)
        node = roots[visit] if edge < 0 else links[found[edge // 2], edge % 2]
        if node != EMPTY and not places[node]:
            found[count], places[node], count = node, count + 1, count + 1
        visit += 1
    return found[:count], places
