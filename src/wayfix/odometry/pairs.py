"""Scans that each carry one odometry pose, as a CARMEN log or a simulator gives them, as measurements."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

from wayfix.geometry.planar import Pose
from wayfix.geometry.spatial import Transform, planar
from wayfix.lidar.scan import Scan
from wayfix.odometry.measurements import LONGEST_DELAY, Measurement, OdometryReading


def measurements_of(pairs: Iterable[tuple[Scan, Pose | None]]) -> Iterator[Measurement]:
    """Each scan comes after the odometry that reaches `LONGEST_DELAY` past its last beam.

    Where a stamp does not rise, time cannot tell which odometry belongs to which scan. So the scans
    before it come first, and it follows its own odometry at once.
    """
    waiting: deque[Scan] = deque()
    latest = -math.inf
    for scan, odometry in pairs:
        in_order, latest = scan.time > latest, scan.time
        while waiting and not in_order:
            yield waiting.popleft()
        if odometry is not None:
            yield OdometryReading(
                scan.time, planar(odometry), odometry if isinstance(odometry, Transform) else None
            )
        waiting.append(scan)
        while waiting and (
            not in_order or scan.time >= waiting[0].time + waiting[0].duration + LONGEST_DELAY
        ):
            yield waiting.popleft()
    yield from waiting
