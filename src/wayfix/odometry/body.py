"""Returns from the robot's own body: those that keep their range while the robot moves."""

import math

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.compiled import kernel
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Scan
from wayfix.poses.algebra import evidence_between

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
        if (self._pose and evidence_between(self._pose, pose) < INTERVAL) or not len(scan.ranges):
            return
        limits = max(float(scan.range_min), 0.0), float(scan.range_max)
        known = _observe(scan.ranges, limits, pose, self._ranges, self._poses, self._known)
        self._pose, self.share = pose, known / SECTORS
        self._limits = self._limits[:0] if known else self._limits


@kernel
def _observe(
    scan: Array, limits: tuple[float, float], pose: Pose, held: Array, poses: Array, known: Array
) -> int:
    """Renew what each sector has `held`, and count those that are `known`."""
    first, last_range, farthest, count = 0, 0.0, 0.0, 0
    seen = np.zeros(SECTORS, np.bool_)
    for sector in range(SECTORS + 1):
        reading = scan[(2 * sector + 1) * len(scan) // (2 * SECTORS)] if sector < SECTORS else math.inf
        if sector < SECTORS and not limits[0] < reading < limits[1]:
            continue
        if abs(reading - last_range) > EDGE:
            # A piece of outline ends. If all of it is near the lidar, it is no wall of a corridor.
            for its in range(first, sector if farthest < FARTHEST else first):
                driven = math.hypot(pose[0] - poses[its, 0], pose[1] - poses[its, 1]) > DRIVEN
                turned = abs(wrap(pose[2] - poses[its, 2])) > TURNED
                known[its] |= seen[its] and (turned or (driven and held[its] < INSIDE))
            first, farthest = sector, 0.0
        last_range, farthest = reading, max(farthest, reading)
        if sector < SECTORS:
            # A nearer return may be someone in the way. A farther one shows that nothing is there.
            if reading > held[sector] + SAME_RANGE or (
                reading < held[sector] - SAME_RANGE and not known[sector]
            ):
                held[sector], known[sector] = reading, False
                poses[sector, 0], poses[sector, 1], poses[sector, 2] = pose
            seen[sector] = True
    for sector in range(SECTORS):
        count += known[sector]
    return count


def _sectors(count: int, among: int) -> Array:
    """For each of `count` even parts of a scan, the one of `among` parts that holds its middle."""
    return np.arange(1, 2 * count, 2) * among // (2 * count)
