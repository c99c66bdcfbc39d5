"""Breaks in a log: moments after which the robot is somewhere else, and its odometry does not say where."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from wayfix.arrays import Array
from wayfix.mapping.agreement import NEAR, MapCheck, WallRays
from wayfix.mapping.drawing import draw_map
from wayfix.mapping.front_end import GOOD_FIT, LOCAL_FRAMES
from wayfix.mapping.keyframes import Keyframes, select_keyframes
from wayfix.mapping.motions import measurements_in, motions_of
from wayfix.mapping.result import Progress, Scans, seconds_into
from wayfix.mapping.soundness import too_few_overlap
from wayfix.odometry import Odometry

DROP = 0.3
"""The fall in fit from one scan to the next at which the robot may have been carried off."""
PAUSE, USUAL_PAUSES = 5.0, 10.0
"""The clock jumps if two scans are this many seconds apart, and this many times the usual interval."""
RIDE, AT_REST = 3.0, 0.1
"""A robot that stays this many seconds within this many metres and radians may be in a lift."""
FLANKS, FLANK_CELL = (3, 30), 0.1
"""Key frames to each side of a suspect moment that are compared, in cells of so many metres."""
MOST_CONFLICT, LEAST_RAYS = 0.2, 20
"""The share of the rays on common ground that may conflict both ways, and the fewest that prove anything."""
CARRIED = "the scans change as if the robot had been carried off"


class _Break(NamedTuple):
    """A new part starts at the scan of this `row`, `elapsed` seconds into the log."""

    row: int
    elapsed: float
    cause: str


def split_at_breaks(log: Scans, index: int, progress: Progress) -> list[Keyframes]:
    """The front end's parts of the log of this `index`.

    It goes over the log again if the calibration has changed on the way, and once more if there are breaks.
    """

    def follow(odometry: Odometry, starts: list[_Break], doing: str) -> list[Keyframes]:
        motions, parts = motions_of(measurements_in(log, progress, doing), odometry), []
        for (row, elapsed, cause), stop in zip(starts, [*(start.row for start in starts[1:]), None]):
            part = select_keyframes(islice(motions, stop and stop - row), odometry)
            parts.append(replace(part, log=index, first=row, start=elapsed, cause=cause))
        before = seconds_into(log, parts[0].times[0]) if len(parts[0].times) else 0.0
        return [replace(part, start=before + part.start) for part in parts]

    start = _Break(0, 0.0, "")
    (whole,) = follow(Odometry(), [start], "Matching scans")
    if _recalibrated(whole):
        (whole,) = follow(whole.odometry.restarted(), [start], "Matching calibrated scans")
    if len(whole.rows) and not too_few_overlap(whole) and (breaks := _find_breaks(whole)):
        return follow(whole.odometry.restarted(), [start, *breaks], "Matching each part")
    return [whole] if len(whole.times) else []


def _recalibrated(frames: Keyframes) -> bool:
    """Whether any scans were read otherwise than the first, even by a correction that was later dropped."""
    learned = frames.odometry.learned
    reversed_beams = (learned["sweep_time_s"] or 0.0) < 0
    reported = any(event.kind in ("clock", "mount") for event in frames.odometry.events)
    return bool(frames.checks["corrected"].any() or reported or reversed_beams or learned["body_share"])


def _find_breaks(frames: Keyframes) -> list[_Break]:
    """Moments are suspect if the clock jumps, the fit drops or the robot stands. The scans then decide."""
    fits = frames.checks["fit"]
    intervals, drops = np.diff(frames.times, prepend=frames.times[0]), -np.diff(fits, prepend=0)
    jumps = np.abs(intervals) > max(PAUSE, USUAL_PAUSES * np.median(intervals))
    suspects = dict.fromkeys(_stops(frames, drops), "the robot stands, and is then elsewhere, as in a lift")
    for row in np.flatnonzero(drops > DROP).tolist():
        suspects.setdefault(row, CARRIED)
    suspects |= {row: f"the clock jumps by {intervals[row]:,.0f} s" for row in np.flatnonzero(jumps).tolist()}

    found = []
    for row, cause in suspects.items():
        frame = int(np.searchsorted(frames.rows, row))
        if 0 < frame < len(frames.rows):
            unmeasured = jumps[row] and fits[row] < GOOD_FIT and not frames.checks["by_wheels"][row]
            reach = NEAR if cause == CARRIED else np.inf
            conflict = max(
                float(unmeasured), *(_mutual_conflict(frames, frame, flank, reach) for flank in FLANKS)
            )
            if conflict > MOST_CONFLICT:
                found.append((conflict + jumps[row] + drops[row], frame, row, cause))
    # Around a break the front end is confused, and other suspects there share its conflict.
    kept: dict[int, _Break] = {}
    elapsed = np.where(jumps, 0, intervals).cumsum()
    for _, frame, row, cause in sorted(found, reverse=True):
        if all(abs(frame - other) > (0 if jumps[row] else max(LOCAL_FRAMES, *FLANKS)) for other in kept):
            kept[frame] = _Break(row, float(elapsed[row]), cause)
    return sorted(kept.values())


def _stops(frames: Keyframes, drops: Array) -> list[int]:
    """Of each long stop, the row at which the scans change most."""
    later = np.searchsorted(np.maximum.accumulate(frames.times), frames.times + RIDE).clip(max=len(drops) - 1)
    resting = np.abs(frames.poses[later] - frames.poses).max(axis=1) < AT_REST
    stops = ndimage.find_objects(ndimage.label(resting)[0])
    return [rows.start + int(drops[rows.start : later[rows.stop - 1] + 1].argmax()) for (rows,) in stops]


def _mutual_conflict(frames: Keyframes, frame: int, flank: int, reach: float) -> float:
    """How far the frames before and from `frame` contradict each other's map, within `reach`."""
    poses = frames.poses[frames.rows]
    sides = (slice(max(frame - flank, 0), frame), slice(frame, frame + flank))
    shares = []
    for drawn, tested in (sides, sides[::-1]):
        check = MapCheck(draw_map(zip(frames.beams[drawn], poses[drawn]), FLANK_CELL))
        rays = WallRays.of(frames.beams[tested])
        outcomes = check.outcomes(rays, poses[tested])
        conflicts = np.count_nonzero(outcomes.conflicts & (rays.ranges < reach))
        shares.append(conflicts / (np.count_nonzero(outcomes.conflicts | outcomes.on_wall) + LEAST_RAYS))
    return min(shares)
