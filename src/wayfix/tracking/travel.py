"""Whether a new target travels. Leaves and flicker give lasting blobs too, but stay where they are."""

import math
from collections.abc import Sequence

import numpy as np

from wayfix.arrays import Array
from wayfix.tracking.blobs import BlobHistory
from wayfix.tracking.grouping import beside_larger, corners
from wayfix.vision import Blob

SWAY = 0.02
"""Of the picture's diagonal: how far leaves move from side to side."""
NEIGHBOURHOOD, MOST_NEIGHBOURS = 0.15, 6
"""Unconfirmed targets within this share of the diagonal, up to so many, are taken for a field of clutter.
A smaller one counts by its share of the area."""
STEADY_BLOBS = 15
"""One that has had this many blobs is no longer counted among them."""
PARTED_SWAY = 0.25
"""Of SWAY: how far a blob that has parted from a confirmed target must go to show that it is no ghost."""
WALK, WALK_FRAMES = 2.5, 30
"""Standard deviations of a random walk that a target must exceed, and the frames that it is summed over."""
PARALLAX = 0.5
"""Of the picture's shift under a moving camera: how far perspective may move still things besides."""
CLEARANCE, CLEARING_TIME = 3.5, 1.5
"""Radii, or seconds, that a small target is given to come wholly into view."""
FEWEST_BLOBS = 4
"""To confirm a small target. Any three points fit a constant acceleration, so the fourth is a test."""


class Travel:
    """How far the target of this `history` has gone. It may have `parted` from a confirmed one."""

    def __init__(self, history: BlobHistory, parted: bool) -> None:
        self._history, self._parted, self._born = history, parted, history.last_seen
        self._origin, self._first_cuts = corners([history.blob])[0], history.cuts
        self.camera_shift = np.zeros(2)
        """Pixels that the camera's own motion has moved it by."""
        self._centroid, self._step, self._walk = history.blob.centroid, np.zeros(2), 0.0

    def add(self) -> None:
        """Note the history's last blob. Steps that differ add to the variance of a random walk."""
        centroid = self._history.blob.centroid - self.camera_shift
        step = centroid - self._centroid
        if self._history.count > 2:
            self._walk += math.dist(step, self._step) ** 2 / 4 - self._walk / WALK_FRAMES
        else:
            self._walk = 0.0
        self._centroid, self._step = centroid, step

    def exceeds(self, clutter: Sequence[BlobHistory], blobs: list[Blob]) -> bool:
        """Whether it has gone further than the `clutter` near it would, and is no part of other `blobs`."""
        history, distance = self._history, self._distance()
        if distance <= self._needed(0):
            return False
        centroid, reach = history.blob.centroid, NEIGHBOURHOOD * math.hypot(*history.size)
        near = (
            each
            for each in clutter
            if each is not history and math.dist(each.blob.centroid, centroid) < reach
        )
        neighbours = min(sum(min(each.area / history.area, 1) for each in near), MOST_NEIGHBOURS)
        if history.count < FEWEST_BLOBS * history.is_small + int(neighbours):  # some line up by chance
            return False
        return distance > self._needed(neighbours) and not beside_larger(history.blob, blobs)

    def _distance(self) -> float:
        """How far its opposite edges have both moved, which does not depend on its size or on its growing."""
        shifts: Array = corners([self._history.blob])[0] - self._origin - np.tile(self.camera_shift, 2)
        left, top, right, bottom = shifts.tolist()
        free = [not (now or first) for now, first in zip(self._history.cuts, self._first_cuts)]
        return math.hypot(_along(left, right, *free[::2]), _along(top, bottom, *free[1::2]))

    def _needed(self, neighbours: float) -> float:
        """Clutter sways, and hops at random among its neighbours."""
        history, sways = self._history, PARTED_SWAY if self._parted else 1 + neighbours
        needed = math.hypot(sways * SWAY * math.hypot(*history.size), WALK * math.sqrt(self._walk))
        needed += PARALLAX * math.hypot(*self.camera_shift)
        if any(history.cuts) and history.is_small and history.last_seen - self._born < CLEARING_TIME:
            return max(needed, CLEARANCE * math.sqrt(2 * history.blob.spread.trace()))
        return needed


def _along(low: float, high: float, low_free: bool, high_free: bool) -> float:
    """How far a box has moved along an axis, by the shifts of those edges that are not cut off."""
    if low_free != high_free:
        return abs(low if low_free else high)
    return min(abs(low), abs(high)) if low * high > 0 else 0.0
