"""What mapping takes and gives."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Scan
from wayfix.poses.events import Event

Scans = Iterable[tuple[Scan, Pose | None]]
"""Each scan with the odometry at its stamp, as `wayfix.read_log` gives them."""
Progress = Callable[[Iterable[Any], str], Iterable[Any]]
"""(items, what is being done) -> the same items, perhaps under a progress bar."""


def quietly(items: Iterable[Any], doing: str) -> Iterable[Any]:
    """A `Progress` that shows nothing."""
    return items


@runtime_checkable
class PartOfRecording(Protocol):
    """Scans that are cut from a longer recording."""

    recording_start: float
    """The stamp of its first scan, from which seconds are counted."""


def seconds_into(log: Scans, first_stamp: float) -> float:
    """How far into its recording a log begins, given the stamp of its own first scan."""
    return float(first_stamp - log.recording_start) if isinstance(log, PartOfRecording) else 0.0


class LogPart(NamedTuple):
    """An unbroken stretch of the log of index `log`. It is the `rows` of its map's `times` and `poses`."""

    log: int
    rows: slice
    start: float
    """Seconds into its log."""
    cause: str = ""
    """Of the break that it starts at, or "" at the start of a log."""
    events: Sequence[Event] = ()
    learned: dict[str, float | None] | None = None
    """What the odometry's checks found in it, and the calibration, as a `Localizer` has them."""


class MapChange(NamedTuple):
    """Something that differs from the old map: its centre, and its size along the map's own axes."""

    kind: Literal["gone", "new", "added", "door"]
    """An obstacle that was cleared or drawn, ground that was unknown, or a door that was left as it was."""
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True, eq=False)
class Mapping:
    """A map, and the (m, 3) `poses` on it of the scans of its `parts`, in the order of the logs."""

    grid: OccupancyGrid
    times: Array
    poses: Array
    parts: tuple[LogPart, ...]
    keyframes: Array
    """The rows of the scans that the map was checked against."""
    conflicts: Array
    """Around each key frame, the share of the walls in view that contradict the map."""
    conflict_points: Array
    """(k, 2): where those walls were seen."""
    fault: str = ""
    """Why the map must not be trusted, or "" if it is sound."""
    fault_row: int = -1
    """The scan at which that shows best, or -1."""
    draft: Array | None = None
    """The poses by the particle filter, if the pose graph went on to better them."""
    closures: Array = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """(k, 2): the two rows that each loop closure joins."""
    changes: tuple[MapChange, ...] = ()
    """After an update, largest first."""
    others: tuple["Mapping", ...] = ()
    """The maps of the parts that could not be joined to this one."""
    apart: str = ""
    """In one of those, why not."""

    def part_of(self, row: int) -> LogPart:
        """The part that holds the scan of this row."""
        return next(part for part in self.parts if row < part.rows.stop)

    def elapsed(self, row: int) -> float:
        """Seconds from the start of its log to the scan of this row."""
        part = self.part_of(row)
        return float(part.start + self.times[row] - self.times[part.rows.start])
