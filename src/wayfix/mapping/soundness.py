"""Whether a map can be trusted: do its scans agree with each other, and its path with the sensors?"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from wayfix.arrays import Array
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Beams
from wayfix.mapping.agreement import MapCheck, WallRays
from wayfix.mapping.front_end import LEAST_FIT
from wayfix.mapping.keyframes import Keyframes

STRETCH, MOST_CONFLICT = 20, 0.2
"""Over this many key frames, the share of the rays on long outlines that may contradict the map."""
LEAST_RAYS = 5
"""For each key frame. Where there are fewer, a share of them proves nothing."""
MOST_GUESSED = 0.25
"""The share of a log that may go unmatched."""


class Fault(NamedTuple):
    """Why a map is unsound, and the row of the scan at which that shows best, or -1 if it is all of them."""

    reason: str
    row: int = -1


def conflicts_with(grid: OccupancyGrid, beams: list[Beams], poses: Array) -> tuple[Array, Array]:
    """Around each key frame, the share of the rays on walls that contradict `grid`; and where they end."""
    rays = WallRays.of(beams).near()
    outcomes = MapCheck(grid).outcomes(rays, poses)
    wrong = outcomes.in_open_space | outcomes.through_wall
    count, total = (
        uniform_filter1d(np.bincount(rays.scans, weights, len(beams)).astype(float), STRETCH)
        for weights in (wrong, None)
    )
    return count.clip(0) / np.maximum(total, LEAST_RAYS), rays.only(wrong).points(poses)


def fault_of_scans(rows: Array, conflicts: Array) -> Fault | None:
    """Judge the key frames of these `rows` by their `conflicts`."""
    if conflicts.max() <= MOST_CONFLICT:
        return None
    return Fault(f"{conflicts.max():.0%} of the walls in view contradict the map", rows[conflicts.argmax()])


def too_few_overlap(frames: Keyframes) -> bool:
    """Whether the front end failed to match too many key frames."""
    return int(np.sum(frames.fits[frames.rows[1:]] < LEAST_FIT)) > MOST_GUESSED * len(frames.rows)


def fault_of_path(frames: Keyframes) -> Fault | None:
    """Why the path of one part is a guess, or disagrees with the sensors, even if its map looks clean."""
    if frames.blind.mean() > MOST_GUESSED:
        share, row = frames.blind.mean(), int(frames.blind.argmax())
        return Fault(f"in {share:.0%} of the scans, neither odometry nor walls show the way driven", row)
    if too_few_overlap(frames):
        return Fault("too few scans overlap the ones before them")
    return None
