"""The part of a log between two times."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from wayfix.errors import InputError
from wayfix.formats.clock import LogClock
from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Scan
from wayfix.localization.comparison import RecordedPose
from wayfix.odometry.measurements import ImuReading, OdometryReading, PoseFix

if TYPE_CHECKING:
    from wayfix.formats.logs import Log

MARGIN = 1.0
"""Seconds of odometry and IMU readings that are kept on either side, for the first and the last scan."""
SAMPLE = 50
"""Scans that give the rate, and that must come in a row past the end: one stamp may be wild."""


def excerpt(log: "Log", since: str | float | None, until: str | float | None) -> "Log":
    """An `Excerpt` or, if neither time is given, the log itself."""
    return log if since is None and until is None else Excerpt(log, since, until)


class Excerpt:
    """A `Log` of the scans between two times, as `LogClock.stamp` takes them. `count` is an estimate."""

    def __init__(self, log: "Log", since: str | float | None, until: str | float | None) -> None:
        self.whole, self.files, self.notes = log, log.files, log.notes
        stamps = [scan.time for scan, _ in islice(log, SAMPLE)] or [0.0]
        self.clock = clock = LogClock(stamps[0])
        self.recording_start = clock.start
        self._since = -math.inf if since is None else clock.stamp(since, "--from")
        after = None if since is None else self._since
        self._until = math.inf if until is None else clock.stamp(until, "--to", after)
        if self._until <= self._since:
            raise InputError(f"--to {until} is not after --from {since}")
        period = (stamps[-1] - stamps[0]) / max(len(stamps) - 1, 1)
        seconds = min(self._until, clock.start + period * log.count) - max(self._since, clock.start)
        self.count = max(round(seconds / period), 1) if period > 0 else log.count

    def __iter__(self) -> Iterator[tuple[Scan, Pose | None]]:
        return self._within((scan, (scan, odometry)) for scan, odometry in self.whole)

    def measurements(self, recorded: bool = False) -> Iterator[Any]:
        return self._within((each, each) for each in self.whole.measurements(recorded))

    def _within(self, rows: Iterable[tuple[Any, Any]]) -> Iterator[Any]:
        kept, past, last = 0, 0, self.clock.start
        for measurement, row in rows:
            margin = MARGIN if isinstance(measurement, OdometryReading | ImuReading) else 0.0
            if inside := self._since - margin <= measurement.time <= self._until + margin:
                yield row
            if not margin and not isinstance(measurement, PoseFix | RecordedPose):
                kept, last = kept + inside, measurement.time
                past = past + 1 if last > self._until else 0
                if kept and past >= SAMPLE:
                    return
        if not kept:
            first = self.clock.label(self.clock.start)
            began = f" ({self.clock.began:%Y-%m-%d %Z})" if self.clock.began else ""
            raise InputError(
                f"no scan lies between --from and --to: the log runs from {first}{began}"
                f" to {self.clock.label(last)}, which is {last - self.clock.start:,.1f} s"
            )
