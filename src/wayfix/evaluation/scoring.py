"""One run: replay a trial through a localizer, and score what it answered."""

import hashlib
import time
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numba
import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.evaluation.pose_error import absolute_errors, relative_errors, root_mean_square
from wayfix.evaluation.suite import SuiteLog, SuiteRun
from wayfix.evaluation.trials import LogTrial, choose_trial, read_trial
from wayfix.formats.maps import read_grid
from wayfix.lidar.grid import OccupancyGrid
from wayfix.localization.localizer import Localizer

Scores = dict[str, Any]
"""The `FIGURES` of a run, or only its `error` message."""

FIGURES = (
    *("scans", "capped_error", "ape_median", "ape_rmse", "ape_yaw_rmse", "rpe_rmse", "rpe_yaw_rmse"),
    *("lost", "wrong", "unsure", "found_at", "update_ms", "estimates_sha256"),
)
CAP = 1.0
"""Metres. A robot that is farther off is lost, and by how much no longer matters."""
NEAR, NEAR_YAW, WRONG_YAW = 0.5, np.radians(10), np.radians(30)
HOLD = 10
"""The robot is found once it stays near for this many scans."""
WARM_UP = 4
"""Scans that a method gets, untimed, to compile its kernels and build its tables."""


def execute(run: SuiteRun, stamp: str) -> Scores:
    """Do `run` on one thread. A worker reads the files again when their `stamp` changes."""
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        grid, whole, warm = _loaded(run.recording, stamp)
        # Other methods use the default's kernels to check their pose, so those are warmed up too.
        for each in (replace(run, method="default", settings=()), run):
            if each.variant not in warm:
                _warm_up(each, grid, whole)
                warm.add(each.variant)
        trial = choose_trial(whole, run.task, run.seed)
        poses, tracking, seconds = (column[trial.unscored :] for column in _replay(run, grid, trial))
        return score(poses, tracking, trial.truth[trial.unscored :]) | {"update_ms": 1e3 * seconds.mean()}
    except Exception as error:  # whatever one method does on one log, the others go on
        return failure(error)
    finally:
        numba.set_num_threads(threads)


def failure(error: BaseException) -> Scores:
    """The scores of a run that raised `error`."""
    return {"error": str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"}


def score(poses: Array, tracking: Array, truth: Array) -> Scores:
    """Of (n, 3) `poses`, with whether each was "tracking". Rows with no `truth` are left out."""
    digest = hashlib.sha256(poses.tobytes() + tracking.tobytes()).hexdigest()[:16]
    poses, tracking, truth = (column[np.isfinite(truth[:, 0])] for column in (poses, tracking, truth))
    absolute, relative = absolute_errors(poses, truth), relative_errors(poses, truth)
    near, guessed = absolute.position <= NEAR, np.isfinite(absolute.position)
    good = near & (absolute.yaw < NEAR_YAW)
    held = np.lib.stride_tricks.sliding_window_view(good, min(HOLD, len(good))).all(axis=1)
    return {
        "scans": len(poses),
        "capped_error": np.fmin(absolute.position, CAP).mean(),
        "ape_median": np.median(absolute.position[guessed]) if guessed.any() else np.nan,
        "ape_rmse": root_mean_square(absolute.position),
        "ape_yaw_rmse": root_mean_square(absolute.yaw),
        "rpe_rmse": root_mean_square(relative.position),
        "rpe_yaw_rmse": root_mean_square(relative.yaw),
        "lost": np.mean(~near),
        "wrong": np.mean(tracking & ~(near & (absolute.yaw < WRONG_YAW))),
        "unsure": np.mean(~tracking & near),
        "found_at": int(held.argmax()) + 1 if held.any() else np.nan,
        "estimates_sha256": digest,
    }


@lru_cache(maxsize=2)
def _loaded(recording: SuiteLog, stamp: str) -> tuple[OccupancyGrid, LogTrial, set[str]]:
    """The map, the log, and the variants that have warmed up on them."""
    return read_grid(recording.map), read_trial(recording), set()


def _warm_up(run: SuiteRun, grid: OccupancyGrid, whole: LogTrial) -> None:
    for start_known in (True, False):
        _replay(
            run, grid, LogTrial(whole.scans[:WARM_UP], whole.odometry[:WARM_UP], whole.truth, start_known)
        )


def _replay(run: SuiteRun, grid: OccupancyGrid, trial: LogTrial) -> tuple[Array, Array, Array]:
    """For each scan: the pose, whether it was "tracking", and the processor's seconds."""
    start = trial.truth[0] if trial.start_known else None
    localizer, count = Localizer(grid, start, run.seed, run.method, **dict(run.settings)), len(trial.scans)
    poses, tracking, seconds = np.empty((count, 3)), np.empty(count, bool), np.empty(count)
    for row, (scan, odometry) in enumerate(zip(trial.scans, trial.odometry)):
        began = time.thread_time()
        estimate = localizer.update(scan, odometry)
        seconds[row] = time.thread_time() - began
        poses[row], tracking[row] = estimate.pose, estimate.status == "tracking"
    return poses, tracking, seconds
