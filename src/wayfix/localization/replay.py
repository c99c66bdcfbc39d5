"""Run a localizer over a recording, keeping every estimate and a bounded number of snapshots."""

import math
import time
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.cloud import Cloud
from wayfix.clouds.map import CloudMap
from wayfix.geometry.planar import Pose
from wayfix.localization.comparison import Comparison, RecordedPose
from wayfix.localization.localizer import Localizer
from wayfix.localization.rates import RateLog
from wayfix.localization.snapshots import RECENT, ScanSnapshot, Snapshots
from wayfix.odometry.measurements import Measurement
from wayfix.poses.estimate import REASONS, STATUSES, Estimate
from wayfix.poses.events import Event

READ_AHEAD = 128
"""Measurements. Reading and localizing by turns of this many spares the processor's caches, and saves 8%."""


@dataclass(frozen=True, eq=False)
class Replay:
    """A row for each scan, in log order, and `snapshots` of some of the rows."""

    times: Array
    poses: Array
    covariances: Array
    statuses: Array
    reasons: Array
    seconds: Array
    """How long each update took."""
    snapshots: dict[int, ScanSnapshot]
    events: Sequence[Event] = ()
    recorded: Array | None = None
    """The poses of the localizer that ran on the robot, NaN where it had none."""
    rates: dict[str, Array] = field(default_factory=dict)
    """For each sensor, rows of a time, the forward speed and the turn rate that it reported."""
    fits: Array = field(default_factory=lambda: np.empty((0, 2)))
    """A few rows a second: a time, and the share of the scan that lies on the map's walls."""
    spatial: tuple[Array, Array] | None = None
    """On a point-cloud map, the poses and covariances with all six entries."""

    @property
    def whole(self) -> tuple[Array, Array]:
        """`spatial`, or else the planar poses and covariances."""
        return self.spatial or (self.poses, self.covariances)

    @property
    def tracking(self) -> Array:
        """True for each row whose pose is more than a guess."""
        return self.statuses == "tracking"


class _Columns:
    """Estimates packed as plain numbers, which take a fifth of the memory of the objects."""

    def __init__(self, size: int = 3) -> None:
        self._numbers, self._codes, self._size = array("d"), array("B"), size
        self._unknown = np.full((size + 1, size), np.nan).tobytes()

    def append(self, estimate: Estimate) -> None:
        pose, covariance = estimate.whole
        self._numbers.frombytes(
            pose.tobytes() + covariance.tobytes() if len(pose) == self._size else self._unknown
        )
        self._codes.extend((STATUSES.index(estimate.status), REASONS.index(estimate.reason)))

    def arrays(self) -> dict[str, Any]:
        numbers = np.frombuffer(self._numbers).reshape(-1, self._size + 1, self._size)
        codes = np.frombuffer(self._codes, np.uint8)
        statuses, reasons = np.array(STATUSES, object)[codes[::2]], np.array(REASONS, object)[codes[1::2]]
        return {
            "poses": numbers[:, 0, :3],
            "covariances": numbers[:, 1:4, :3],
            "spatial": (numbers[:, 0], numbers[:, 1:]) if self._size > 3 else None,
            "statuses": statuses,
            "reasons": reasons,
        }


class _Recorder:
    """Collects a `Replay`, scan by scan."""

    def __init__(self, localizer: Localizer, error: Callable[[float, Array], float] | None) -> None:
        self._localizer, self._error, self._status = localizer, error, ""
        self._times, self._seconds, self._recorded, self._fits = (array("d") for _ in range(4))
        self._columns, self._rates = _Columns(6 if isinstance(localizer.grid, CloudMap) else 3), RateLog()
        self._snapshots, self._comparison = Snapshots(localizer), Comparison(localizer.fit)

    def add(self, estimate: Estimate, seconds: float, recorded: Pose | None) -> None:
        row, snapshots = len(self._times), self._snapshots
        self._times.append(estimate.time)
        self._seconds.append(seconds)
        self._columns.append(estimate)
        snapshots.add(estimate.time, estimate.status != self._status)
        self._status = estimate.status
        if self._rates.add(self._localizer.motion) and self._localizer.beams.returns:
            fit = math.nan if math.isnan(estimate.pose[0]) else self._localizer.fit(estimate.pose)
            self._fits.extend((estimate.time, fit))
            snapshots.rank("fit", 1 - fit)
        if self._error and estimate.status == "tracking":
            snapshots.rank("error", self._error(estimate.time, estimate.pose))
        if recorded:
            self._recorded.extend((row, *recorded))
            snapshots.rank("recorded", self._comparison.add(estimate, recorded))
        if (row + 1) % (RECENT // 2) == 0:
            self._events()

    def finish(self, smoothed: Iterable[Estimate] | None) -> Replay:
        columns, recorded, events = self._columns, None, self._events()
        if smoothed is not None:
            columns = _Columns()
            for estimate in smoothed:
                columns.append(estimate)
        if self._recorded:
            rows, recorded = (
                np.frombuffer(self._recorded).reshape(-1, 4),
                np.full((len(self._times), 3), np.nan),
            )
            recorded[rows[:, 0].astype(int)] = rows[:, 1:]
        return Replay(
            np.frombuffer(self._times),
            **columns.arrays(),
            seconds=np.frombuffer(self._seconds),
            snapshots=self._snapshots.by_row(),
            events=events,
            recorded=recorded,
            rates=self._rates.by_sensor(),
            fits=np.frombuffer(self._fits).reshape(-1, 2),
        )

    def _events(self) -> list[Event]:
        """All so far. The scans at the new ones are kept, before they are forgotten."""
        events = sorted(self._localizer.events + self._comparison.events)
        self._snapshots.keep([event.time for event in events])
        return events


def replay(
    localizer: Localizer,
    measurements: Iterable[Measurement | RecordedPose],
    smooth: bool = False,
    error: Callable[[float, Array], float] | None = None,
) -> Replay:
    """Localize every scan. With `smooth`, later scans settle earlier ones.

    `error` measures a pose at a time against a reference, only so that the worst scans get snapshots.
    """
    smoother, recorder, recorded = None, _Recorder(localizer, error), None
    if smooth:
        from wayfix.localization.smoothing import Smoother

        smoother = Smoother(localizer)
    add = (smoother or localizer).add
    for measurement in _read_ahead(measurements):
        if isinstance(measurement, RecordedPose):
            recorded = measurement.pose
            continue
        began = time.perf_counter()
        if (estimate := add(measurement)) is not None:
            recorder.add(estimate, time.perf_counter() - began, recorded)
            recorded = None
    return recorder.finish(smoother.estimates() if smoother else None)


def _read_ahead(measurements: Iterable[Any]) -> Iterator[Any]:
    held = []
    for measurement in measurements:
        held.append(measurement)
        if len(held) == READ_AHEAD or isinstance(measurement, Cloud):  # too large to hold many
            yield from held
            held.clear()
    yield from held
