"""A whole log localized in one call, as columns."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.clouds.map import CloudMap
from wayfix.errors import InputError
from wayfix.evaluation.pose_error import MAX_GAP, SAME_STAMP, absolute_errors, associate
from wayfix.formats.choices import Choices
from wayfix.formats.logs import Log, clock_of, read_log
from wayfix.formats.maps import read_map
from wayfix.formats.trajectories import COVARIANCE_ENTRIES, Trajectory, read_trajectory, spatial_columns
from wayfix.localization.localizer import Localizer
from wayfix.localization.replay import Replay, replay

_LOG_OPTIONS = ("since", "until", *(field.name for field in fields(Choices)))


class LocalizedLog(dict[str, Array]):
    """A dict of columns with a row for each scan, which `pandas.DataFrame` takes.

    Beside them stand the run's `events`, what was `learned`, and `notes` on the input.
    """

    def __init__(self, localizer: Localizer, log: Log, run: Replay, reference: Trajectory | None) -> None:
        self.grid, self.run, self.skipped = localizer.grid, run, localizer.skipped
        self.clock, self.events = clock_of(log, run.times[0]), list(run.events)
        self.notes, self.fault = [*log.notes, *localizer.notes], localizer.motion.fault
        self.learned, self.changes = localizer.learned, localizer.changes() if run.tracking.any() else None
        self.reference = self.errors = None
        super().__init__(time=run.times, **dict(zip(("x", "y", "yaw"), run.poses.T)))
        self.update(status=run.statuses, reason=run.reasons)
        self.update({name: run.covariances[:, i, j] for name, (i, j) in COVARIANCE_ENTRIES.items()})
        self.update(spatial_columns(*run.whole))
        if run.recorded is not None:
            self.update(zip(("recorded_x", "recorded_y", "recorded_yaw"), run.recorded.T))
        if reference:
            self.reference = associate(run.times, *reference)
            self.errors = absolute_errors(np.where(run.tracking[:, None], run.poses, np.nan), self.reference)
            self.update(position_error=self.errors.position, yaw_error=self.errors.yaw)


def localize(
    site: Any,
    log: Log | str | PathLike[str],
    start: ArrayLike | None = None,
    *,
    reference: Trajectory | str | PathLike[str] | None = None,
    smooth: bool = False,
    progress: Callable[[Iterable[Any]], Iterable[Any]] = iter,
    **options: Any,
) -> LocalizedLog:
    """Localize a log on the map `site`. Each is a path, or what `read_map` and `read_log` give.

    `options` go to `read_log` or to `Localizer`. The `reference` only scores the result.
    """
    choices = {name: options.pop(name) for name in _LOG_OPTIONS if name in options}
    site = read_map(Path(site)) if isinstance(site, str | PathLike) else site
    if isinstance(log, str | PathLike):
        log = read_log(Path(log), **{"clouds": isinstance(site, CloudMap)} | choices)
    elif choices:
        raise InputError(f"the log is already open: give {', '.join(choices)} to read_log")
    if isinstance(reference, str | PathLike):
        reference = read_trajectory(Path(reference), log.notes)
    localizer = Localizer(site, start, **options)
    run = replay(
        localizer, progress(log.measurements(recorded=True)), smooth, reference and _error_from(reference)
    )
    if not len(run.times):
        raise InputError("the log holds no scan that can be read")
    return LocalizedLog(localizer, log, run, reference)


def _error_from(reference: Trajectory) -> Callable[[float, Array], float]:
    """One pose's distance from the reference, or 0 where that has a gap. `associate` is slow for one."""
    times, places = reference.times.tolist(), (reference.poses[:, 0] + 1j * reference.poses[:, 1]).tolist()

    def error(time: float, pose: Array) -> float:
        after = min(bisect_left(times, time - SAME_STAMP), len(times) - 1)
        before = after if times[after] <= time + SAME_STAMP else max(after - 1, 0)
        if max(abs(times[after] - time), abs(time - times[before])) > MAX_GAP:
            return 0.0
        share = (time - times[before]) / (times[after] - times[before]) if before < after else 0
        return abs(places[before] + share * (places[after] - places[before]) - complex(pose[0], pose[1]))

    return error
