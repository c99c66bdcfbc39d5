"""Run a localizer over a recording, keeping every estimate and a bounded number of snapshots."""

import time
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.localization.localizer import Localizer
from wayfix.localization.snapshots import Snapshot, Snapshots
from wayfix.poses.estimate import REASONS, STATUSES, Estimate
from wayfix.poses.events import Event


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
    snapshots: dict[int, Snapshot]
    events: Sequence[Event] = ()
    recorded: Array | None = None
    """The poses of the localizer that ran on the robot, NaN where it had none."""
    rates: dict[str, Array] = field(default_factory=dict)
    """For each sensor, rows of a time, the forward speed and the turn rate that it reported."""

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
        self._codes.extend((STATUSES.index(estimate.status), REASONS.index(estimate.reason)))

    def arrays(self) -> dict[str, Any]:
        numbers, codes = np.frombuffer(self._numbers).reshape(-1, 4, 3), np.frombuffer(self._codes, np.uint8)
        statuses, reasons = np.array(STATUSES, object)[codes[::2]], np.array(REASONS, object)[codes[1::2]]
        return {
            "poses": numbers[:, 0],
            "covariances": numbers[:, 1:],
            "statuses": statuses,
            "reasons": reasons,
        }


def replay(
    localizer: Localizer,
    log: Iterable[Any],
    smooth: bool = False,
    error: Callable[[float, Array], float] | None = None,
) -> Replay:
    """Localize every scan of `log`. With `smooth`, later scans settle earlier ones.

    `error` measures a pose at a time against a reference, only so that the worst scans get snapshots.
    """
    smoother = None
    if smooth:
        from wayfix.localization.smoothing import Smoother

        smoother = Smoother(localizer)
    update = (smoother or localizer).update
    times, seconds, columns, snapshots, status = array("d"), array("d"), _Columns(), Snapshots(localizer), ""
    for scan, odometry in log:
        began = time.perf_counter()
        estimate = update(scan, odometry)
        seconds.append(time.perf_counter() - began)
        times.append(scan.time)
        columns.append(estimate)
        snapshots.add(scan.time, estimate.status != status)
        if (status := estimate.status) == "tracking" and error:
            snapshots.rank("error", error(scan.time, estimate.pose))
    if smoother:
        columns = _Columns()
        for estimate in smoother.estimates():
            columns.append(estimate)
    return Replay(
        np.frombuffer(times), seconds=np.frombuffer(seconds), snapshots=snapshots.by_row(), **columns.arrays()
    )
