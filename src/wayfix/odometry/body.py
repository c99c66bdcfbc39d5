"""Returns from the robot's own body: those that keep their range while the robot moves."""

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Scan
from wayfix.poses.algebra import between_one, new_evidence

SECTORS = 360
FARTHEST, INSIDE = 1.2, 0.3
"""Metres. No part of the robot is beyond the first from its lidar, and no wall stays within the second."""
SAME_RANGE, EDGE = 0.04, 0.2
"""Metres within which a range holds, and by which it jumps where one piece of outline ends."""
TURNED, DRIVEN = 0.8, 0.6
"""Radians over which a range must hold, since a wall holds its own beside a robot that drives straight.
Within `INSIDE`, this many metres of driving will do."""
INTERVAL = 0.2
"""Metres or radians between observations."""


class Body:
    """For one lidar. `share` of its beams are known to meet the robot."""

    def __init__(self) -> None:
        self.share = 0.0
        self._pose: Pose | None = None
        # For each sector of the scan: the range that it has held, and the pose at which that began.
        self._ranges, self._poses = np.full(SECTORS, np.inf), np.zeros((SECTORS, 3))
        self._known, self._limits = np.zeros(SECTORS, bool), np.zeros(0)

    def restarted(self) -> "Body":
        """With what is known, and nothing that rests on an earlier pose."""
        fresh = Body()
        fresh.share, fresh._known, fresh._ranges = (
            self.share,
            self._known.copy(),
            np.where(self._known, self._ranges, np.inf),
        )
        return fresh

    def without(self, scan: Scan) -> Scan:
        """`scan`, with no reading where it met the robot."""
        if not self.share:
            return scan
        if len(self._limits) != len(scan.ranges):
            limits = np.where(self._known, self._ranges + 2 * SAME_RANGE, 0.0)
            widened = np.max([np.roll(limits, shift) for shift in (-1, 0, 1)], axis=0)  # an edge flickers
            self._limits = widened[_sectors(len(scan.ranges), SECTORS)]
        return scan.altered(ranges=frozen(np.where(scan.ranges < self._limits, np.nan, scan.ranges)))

    def observe(self, scan: Scan, pose: Pose) -> None:
        """Learn from a scan at `pose`, in any fixed frame."""
        if (self._pose and new_evidence(between_one(self._pose, pose)) < INTERVAL) or not len(scan.ranges):
            return
        self._pose, ranges = pose, scan.ranges[_sectors(SECTORS, len(scan.ranges))]
        seen = (ranges > max(scan.range_min, 0)) & (ranges < scan.range_max)
        if not self.share and not (seen & (ranges < FARTHEST)).any():
            self._ranges.fill(np.inf)
            return
        detached = _detached(ranges, np.flatnonzero(seen))
        ranges = np.where(ranges < FARTHEST, ranges, np.inf)
        # A nearer return, or none, may be someone in the way. A farther one shows that nothing is there.
        nearer = (ranges < self._ranges - SAME_RANGE) & ~self._known
        changed = seen & (nearer | (ranges > self._ranges + SAME_RANGE))
        self._ranges[changed], self._poses[changed], self._known[changed] = ranges[changed], pose, False
        held = detached[~changed[detached]]
        if len(held):
            x, y, yaw = (pose - self._poses[held]).T
            inside = (self._ranges[held] < INSIDE) & (np.hypot(x, y) > DRIVEN)
            self._known[held] |= inside | (np.abs(wrap(yaw)) > TURNED)
        self.share, self._limits = int(self._known.sum()) / SECTORS, np.zeros(0)


def _detached(ranges: Array, seen: Array) -> Array:
    """Those of the `seen` sectors whose piece of outline ends near the lidar, as no wall of a corridor
    does.
    """
    if not len(seen):
        return seen
    met = ranges[seen]
    begins = np.concatenate([[True], np.abs(np.diff(met)) > EDGE])
    return seen[(np.maximum.reduceat(met, np.flatnonzero(begins)) < FARTHEST)[np.cumsum(begins) - 1]]


def _sectors(count: int, among: int) -> Array:
    """For each of `count` even parts of a scan, the one of `among` parts that holds its middle."""
    return np.arange(1, 2 * count, 2) * among // (2 * count)
