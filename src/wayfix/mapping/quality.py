"""Whether a map can be trusted, judged from nothing but the scans that drew it."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import uniform_filter1d

from wayfix.arrays import Array
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Beams
from wayfix.mapping.drawing import draw_map
from wayfix.mapping.front_end import LEAST_FIT
from wayfix.mapping.keyframes import Keyframes
from wayfix.mapping.open_space import OpenSpace

STRETCH, MOST_EXTRA, MOST_CONFLICT = 20, 0.24, 0.36
"""Over this many key frames, the share of points that may lie in open space: above the usual, and in all."""
NEAR = 8.0
"""Metres. Further out, a lidar that pitches on rough ground sees the floor, which no map has."""
MOST_GUESSED = 0.25
"""The share of a log that may go unmatched."""
DROP, FLANK, BREAK = 0.35, 3, 0.1
"""At a kidnap the fit falls by `DROP`, and `FLANK` frames on each side conflict by `BREAK` above usual."""
FLANK_CELL = 0.1
"""Metres: coarse enough that a few scans fill the space that they saw."""
MOST_REFUSED = 3
"""Contradictions that closures may fail to mend, besides one for every two closures."""


def conflicts_with(grid: OccupancyGrid, scans: Iterable[tuple[Beams, Array]], within: float = NEAR) -> Array:
    """For each scan and its pose, the share of its points that lie in open space `within` so many metres."""
    space, shares = OpenSpace(grid), []
    for beams, pose in scans:
        points = downsample(beams).points
        shares.append(np.mean(space.holds(pose, points) & (np.hypot(*points.T) < within)))
    return np.array(shares)


def fault_of_map(elapsed: Array, conflicts: Array) -> str:
    """Why key frames at these seconds, with these conflicts, show a scrambled map; or ""."""
    stretches = uniform_filter1d(conflicts, STRETCH)
    worst = stretches.argmax()
    if stretches[worst] <= min(np.median(conflicts) + MOST_EXTRA, MOST_CONFLICT):
        return ""
    return f"around {elapsed[worst]:.0f} s, {stretches[worst]:.0%} of the points contradict the map"


def fault_of_path(frames: Keyframes, path: Array, conflicts: Array, closed: int, refused: int) -> str:
    """Why the key frames' `path` is a guess even if its map looks clean; or ""."""
    if frames.blind.mean() > MOST_GUESSED:
        return f"in {frames.blind.mean():.0%} of the scans, neither odometry nor walls show the way driven"
    if np.count_nonzero(frames.fits[1:] < LEAST_FIT) > MOST_GUESSED * len(path):
        return "too few scans overlap the ones before them"
    if refused >= MOST_REFUSED + closed / 2:
        return f"the robot came back to {refused} places that its path cannot be bent to reach"
    for frame in np.flatnonzero(np.diff(frames.fits) < -DROP) + 1:
        if _mutual_conflict(frames.beams, path, int(frame)) > BREAK + np.median(conflicts):
            elapsed = frames.times[frames.rows[frame]] - frames.times[0]
            return f"at {elapsed:.0f} s the scans change as if the robot had been carried off"
    return ""


def _mutual_conflict(beams: list[Beams], path: Array, frame: int) -> float:
    """How much the frames before and from `frame` see through each other. People do that one way only."""
    sides = [
        list(zip(beams[rows], path[rows]))
        for rows in (slice(max(frame - FLANK, 0), frame), slice(frame, frame + FLANK))
    ]
    return min(
        conflicts_with(draw_map(drawn, FLANK_CELL), tested, np.inf).mean()
        for drawn, tested in (sides, sides[::-1])
    )
