"""What a task replays of a recording. It depends on the seed and not the method, which pairs the runs."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.evaluation.pose_error import associate
from wayfix.evaluation.suite import TASKS, SuiteLog
from wayfix.formats.logs import read_log
from wayfix.formats.trajectories import read_trajectory
from wayfix.geometry.planar import Pose, between, compose
from wayfix.lidar.scan import Scan
from wayfix.wheels.odometer import as_reading

SEARCH_SCANS, SEARCH_METRES = 20, 10.0
"""A search lasts until it has had this many scans and this much driving, or half of the recording."""
LEAD_IN = 10
"""Scans before a kidnapping."""
JUMP, SHORTEST_JUMP = 10.0, 1.0
"""Metres. In a small place, the jump is half of the longest that is possible."""


@dataclass(frozen=True, eq=False)
class LogTrial:
    """Scans with their odometry, and the (n, 3) reference poses, which are NaN where there is none."""

    scans: list[Scan]
    odometry: list[Pose | None]
    truth: Array
    start_known: bool = True
    unscored: int = 0
    """The scans at the start that only lead in."""


def read_trial(recording: SuiteLog) -> LogTrial:
    """The recording from its first scan that has a reference pose."""
    pairs = list(islice(read_log(recording.log, **dict(recording.choices)), recording.scans))
    reference, times = read_trajectory(recording.reference), np.array([scan.time for scan, _ in pairs])
    truth = associate(times, *reference)
    if not np.isfinite(truth).any():
        raise InputError(
            f"{recording.reference} runs from {reference.times[0]:.3f} to {reference.times[-1]:.3f} s, and "
            f"has no pose at any scan of {recording.log}: both need the same clock"
        )
    first = int(np.isfinite(truth[:, 0]).argmax())
    scans, odometry = zip(*pairs[first:])
    return LogTrial(list(scans), list(map(as_reading, odometry)), truth[first:])


def choose_trial(whole: LogTrial, task: str, seed: int) -> LogTrial:
    """What `task` replays of the `whole` recording."""
    if task == "track":
        return whole
    rng = np.random.default_rng([seed, TASKS.index(task)])
    firsts, stops = _searches(whole.truth)
    if task == "global":
        chosen = rng.integers(len(firsts))
        rows = slice(firsts[chosen], stops[chosen])
        return LogTrial(whole.scans[rows], whole.odometry[rows], whole.truth[rows], start_known=False)
    lead = rng.choice(firsts)
    before = slice(lead, lead + LEAD_IN)
    seen = whole.truth[before][np.isfinite(whole.truth[before, 0])]
    jumps = np.hypot(*(whole.truth[firsts] - seen[-1])[:, :2].T)
    if jumps.max() < SHORTEST_JUMP:
        raise InputError(f"the robot moves less than {SHORTEST_JUMP:g} m, so it cannot be kidnapped")
    chosen = rng.choice(np.flatnonzero(jumps >= min(JUMP, max(jumps.max() / 2, SHORTEST_JUMP))))
    after = slice(firsts[chosen], stops[chosen])
    odometry = _joined(whole.odometry[before], whole.odometry[after])
    truth = np.concatenate([whole.truth[before], whole.truth[after]])
    return LogTrial(
        whole.scans[before] + whole.scans[after], odometry, truth, unscored=len(whole.scans[before])
    )


def _searches(truth: Array) -> tuple[Array, Array]:
    """The rows at which a whole search can begin, and the row that each stops before."""
    known = np.flatnonzero(np.isfinite(truth[:, 0]))
    driven = np.append(0, np.hypot(*np.diff(truth[known, :2], axis=0).T).cumsum())
    rows = np.arange(len(known))
    ends = np.maximum(rows + SEARCH_SCANS - 1, np.searchsorted(driven, driven + SEARCH_METRES))
    ends = np.minimum(ends, rows + len(known) // 2)
    whole = ends < len(known)
    return known[whole], known[ends[whole]] + 1


def _joined(before: list[Pose | None], after: list[Pose | None]) -> list[Pose | None]:
    """Odometry that goes on from `before` with the steps of `after`, and shows no jump between them."""
    last, first = next(filter(None, reversed(before)), None), next(filter(None, after), None)
    if last is None or first is None:
        return before + after
    return before + [pose and compose(last, between(first, pose)) for pose in after]
