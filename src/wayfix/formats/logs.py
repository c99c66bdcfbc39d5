"""A robot's recording, whatever its format, as a stream of scans with their odometry."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from wayfix.formats.bags.log import open_bag_log
from wayfix.formats.bags.recording import is_bag
from wayfix.formats.carmen import CarmenLog
from wayfix.formats.choices import Choices
from wayfix.formats.clock import LogClock
from wayfix.formats.excerpt import Excerpt, excerpt
from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Scan


class Log(Protocol):
    """A recording. Each iteration reads it anew, and holds only a few seconds of it in memory."""

    files: list[Path]
    """What it is read from, which no result may replace."""
    count: int
    """How many scans to expect."""
    notes: list[str]
    """What the user should know, such as a cut-off end. The list is whole after one iteration."""

    def __iter__(self) -> Iterator[tuple[Scan, Pose | None]]:
        """Each scan in log order, with the base's pose in the odometry frame at its stamp, if known."""

    def measurements(self, recorded: bool = False) -> Iterator[Any]:
        """All that the sensors said, in one pass: each a `Measurement` for `Localizer.add`.

        A scan has no `sweep`, and comes after the odometry and the IMU readings that reach `LONGEST_DELAY`
        past its last beam, or after all that came in time. With `recorded`, a `RecordedPose` comes before
        each scan for which the robot's own localizer had a pose.
        """


def read_log(
    path: Path | str, *, since: str | float | None = None, until: str | float | None = None, **choices: Any
) -> Log:
    """Open a ROS 1 bag, a ROS 2 bag (its folder, or a `.db3` or `.mcap` file) or a CARMEN log.

    `choices` are the fields of `Choices`. `since` and `until` are seconds from the first scan, or times of
    day such as "14:02".
    """
    path = Path(path)
    return excerpt((open_bag_log if is_bag(path) else CarmenLog)(path, Choices(**choices)), since, until)


def clock_of(log: Log, first_stamp: float) -> LogClock:
    """The clock of a log whose first scan had this stamp. An excerpt keeps that of the whole."""
    return log.clock if isinstance(log, Excerpt) else LogClock(first_stamp)
