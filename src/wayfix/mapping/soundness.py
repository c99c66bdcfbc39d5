"""Whether a map can be trusted: do its scans agree with each other, and its path with the sensors?"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import label, uniform_filter1d

from wayfix.arrays import Array
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Beams
from wayfix.mapping.agreement import NEAR, MapCheck, WallRays
from wayfix.mapping.front_end import LEAST_FIT
from wayfix.mapping.keyframes import Keyframes

STRETCH, MOST_CONFLICT = 20, 0.2
"""Over this many key frames, the share of the rays on long outlines that may contradict the map."""
LEAST_RAYS = 20
"""For each key frame. Where there are fewer, a share of them proves nothing."""
MOST_GUESSED = 0.25
"""The share of a log that may go unmatched."""
LONGEST_GUESS = 5.0
"""Seconds for which the last velocity may stand in for a measured one."""


class Fault(NamedTuple):
    """Why a map is unsound, and the row of the scan at which that shows best, or -1 if it is all of them."""

    reason: str
    row: int = -1


def conflicts_with(grid: OccupancyGrid, beams: list[Beams], poses: Array) -> tuple[Array, Array]:
    """Around each key frame, the share of the rays on walls that contradict `grid`; and where they end."""
    rays = WallRays.of(beams)
    outcomes = MapCheck(grid).outcomes(rays, poses)
    wrong = (outcomes.in_open_space | outcomes.through_wall) & (rays.ranges < NEAR)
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
    return int(np.sum(frames.checks["fit"][frames.rows[1:]] < LEAST_FIT)) > MOST_GUESSED * len(frames.rows)


def fault_of_path(frames: Keyframes) -> Fault | None:
    """Why the path of one part is a guess, or disagrees with the sensors, even if its map looks clean."""
    checks = frames.checks
    if checks["mount_in_doubt"].mean() > MOST_GUESSED:
        causes = [event.message for event in frames.odometry.current_events if event.kind == "mount"]
        return Fault(" ".join(["the lidar does not move as the wheels say.", *reversed(causes)]).rstrip("."))
    if (share := checks["frozen"].mean()) > MOST_GUESSED:
        reason = f"the lidar starts to repeat its ranges while the robot drives, for {share:.0%} of the scans"
        return Fault(reason, int(checks["frozen"].argmax()))
    if too_few_overlap(frames):
        return Fault("too few scans overlap the ones before them")
    stretches, _ = label(checks["guessed"])
    seconds = np.bincount(
        stretches, np.diff(frames.times, prepend=frames.times[0]).clip(0) * checks["guessed"]
    )
    if seconds.max() > LONGEST_GUESS or checks["guessed"].mean() > MOST_GUESSED:
        reason = f"neither odometry nor walls show the way driven, for {seconds.max():.0f} s at a stretch"
        return Fault(reason, int(np.argmax(stretches == seconds.argmax())))
    return None
