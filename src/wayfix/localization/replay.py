"""Run a localizer over a recording, keeping every estimate and a bounded number of snapshots."""

import time
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Scan
from wayfix.localization.localizer import Localizer
from wayfix.poses.estimate import STATUSES, Estimate, Status

MAX_EVEN_SNAPSHOTS, MAX_EVENT_SNAPSHOTS = 400, 80
"""Snapshots spread over the run, and those at a change of status: enough for a slider's every stop."""
MAX_POINTS, MAX_POSES = 360, 150
"""Of the scan and of the belief, in one snapshot."""


class Snapshot(NamedTuple):
    """At one scan: its (n, 2) `points` in the base frame, and (m, 3) poses from the belief."""

    points: Array
    belief: Array


@dataclass(frozen=True, eq=False)
class Replay:
    """A row for each scan, in log order, and `snapshots` of some of the rows."""

    times: Array
    poses: Array
    covariances: Array
    statuses: Array
    seconds: Array
    """How long each update took."""
    snapshots: dict[int, Snapshot]

    @property
    def tracking(self) -> Array:
        """True for each row whose pose is more than a guess."""
        return self.statuses == "tracking"


class _Columns:
    """Estimates packed as plain numbers, which take a fifth of the memory of the objects."""

    def __init__(self) -> None:
        self._numbers, self._codes = array("d"), array("B")

    def append(self, estimate: Estimate) -> None:
        self._numbers.frombytes(estimate.pose.tobytes() + estimate.covariance.tobytes())
        self._codes.append(STATUSES.index(estimate.status))

    def arrays(self) -> dict[str, Array]:
        numbers = np.frombuffer(self._numbers).reshape(-1, 4, 3)
        statuses = np.array(STATUSES, object)[np.frombuffer(self._codes, np.uint8)]
        return {"poses": numbers[:, 0], "covariances": numbers[:, 1:], "statuses": statuses}


class _Album:
    """Snapshots of a run of unknown length. When it is full, every other one goes."""

    def __init__(self, localizer: Localizer) -> None:
        self._localizer, self._stride, self._status = localizer, 1, ""
        self.even: dict[int, Snapshot] = {}
        self.events: dict[int, Snapshot] = {}

    def consider(self, row: int, status: Status) -> None:
        if status != self._status and len(self.events) < MAX_EVENT_SNAPSHOTS:
            self.events[row] = self._snapshot()
        elif row % self._stride == 0:
            self.even[row] = self._snapshot()
        if len(self.even) > MAX_EVEN_SNAPSHOTS:
            self._stride *= 2
            self.even = {row: shot for row, shot in self.even.items() if row % self._stride == 0}
        self._status = status

    def _snapshot(self) -> Snapshot:
        points, poses = self._localizer.beams.points(), self._localizer.belief.poses
        return Snapshot(_at_most(points, MAX_POINTS), _at_most(poses, MAX_POSES))


def _at_most(rows: Array, count: int) -> Array:
    return rows[:: len(rows) // (count + 1) + 1][:count].copy()


def replay(localizer: Localizer, log: Iterable[tuple[Scan, Pose | None]], smooth: bool = False) -> Replay:
    """Localize every scan of `log`. With `smooth`, later scans settle earlier ones."""
    smoother = None
    if smooth:
        from wayfix.localization.smoothing import Smoother

        smoother = Smoother(localizer)
    update = (smoother or localizer).update
    times, seconds, columns, album = array("d"), array("d"), _Columns(), _Album(localizer)
    for row, (scan, odometry) in enumerate(log):
        began = time.perf_counter()
        estimate = update(scan, odometry)
        seconds.append(time.perf_counter() - began)
        times.append(scan.time)
        columns.append(estimate)
        album.consider(row, estimate.status)
    if smoother:
        columns = _Columns()
        for estimate in smoother.estimates():
            columns.append(estimate)
    snapshots = dict(sorted((album.even | album.events).items()))
    return Replay(
        np.frombuffer(times), seconds=np.frombuffer(seconds), snapshots=snapshots, **columns.arrays()
    )
