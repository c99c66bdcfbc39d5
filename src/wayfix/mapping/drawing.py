"""Drawing scans into a map."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import between
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Beams, Scan
from wayfix.mapping.motions import beams_of
from wayfix.mapping.tiles import TiledMaps
from wayfix.odometry import Odometry

FRESH_SHIFT, FRESH_TURN, FRESH_TIME = 0.1, 0.05, 1.0
"""Metres, radians or seconds after which a scan is worth drawing.

While the robot stands, the seconds double each time. Otherwise a person beside it would become a wall.
"""


def draw_map(scans: Iterable[tuple[Beams, Array]], resolution: float) -> OccupancyGrid:
    """The map of beams, each seen from its pose (x, y, yaw)."""
    maps = TiledMaps(resolution)
    for beams, pose in scans:
        maps.draw(np.reshape(pose, (1, 3)), beams)
    return maps.grid()


def worth_drawing(
    scans: Iterable[Scan], poses: Array, sweeps: Array, odometry: Odometry
) -> Iterator[tuple[Beams, Array]]:
    """What `draw_map` takes, from each scan's pose and its step during the sweep."""
    drawn: dict[str, tuple[Array, float, float]] = {}
    for scan, pose, sweep in zip(scans, poses, sweeps):
        if not np.isfinite(pose).all():
            continue
        before, time, wait = drawn.get(scan.lidar, (pose, math.inf, FRESH_TIME))
        x, y, yaw = between(before, pose)
        standing = math.hypot(x, y) < FRESH_SHIFT and abs(yaw) < FRESH_TURN
        if standing and abs(scan.time - time) < wait:
            continue
        beams = beams_of(scan, tuple(sweep.tolist()), odometry)
        if beams.returns:
            drawn[scan.lidar] = pose, scan.time, 2 * wait if standing else FRESH_TIME
            yield beams, pose
