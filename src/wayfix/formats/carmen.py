"""CARMEN logs, plain or gzipped: one message on each line, in the old dialect (FLASER) or the new."""

import gzip
import math
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.formats.choices import Choices
from wayfix.formats.spelling import decimal_marks
from wayfix.geometry.planar import IDENTITY, Pose, between
from wayfix.geometry.spatial import MAX_DISTANCE
from wayfix.lidar.scan import MAX_BEAMS, Scan
from wayfix.odometry.measurements import Measurement
from wayfix.odometry.pairs import measurements_of

MAX_LINE = 32 * MAX_BEAMS
"""Characters: room for a range and a remission for each beam."""
NO_RETURN = 50.0
"""Metres: CARMEN's default for `robot_front_laser_max`. A SICK reports no return as 81.9."""

# A log may hold each scan in every dialect. The first that it has is read.
_DIALECTS = (("ROBOTLASER0", "ROBOTLASER1", "ROBOTLASER2"), ("FLASER", "RLASER"), ("RAWLASER1",))
_SETTINGS = ("robot_front_laser_max", "robot_frontlaser_offset", "robot_rearlaser_offset")
_STAMPS = 3
"""The words that end each message: its stamp, the host and the logger's stamp."""


class CarmenLog:
    """A `Log` of a CARMEN file. `lidars` counts the messages that are read, by name."""

    def __init__(self, path: Path, choices: Choices) -> None:
        self.path, self.files, self.notes = path, [path], []
        self._with_odometry = choices.odom_topic != "none"
        if choices not in (Choices(), Choices(odom_topic="none")):
            self.notes.append("A CARMEN log has no topics or frames to choose from, and gives its own mount.")
        self.messages = Counter(line.split(None, 1)[0][:20] for _, line in self._lines())
        names = next((names for names in _DIALECTS if any(map(self.messages.get, names))), ())
        self.lidars = {name: self.messages[name] for name in names if name in self.messages}
        self.count = sum(self.lidars.values())
        if not self.count:
            raise InputError(
                f"{path} holds no scans: it is not a ROS bag, and has no CARMEN line that starts with "
                "FLASER, ROBOTLASER1 or RAWLASER1"
            )

    def measurements(self, recorded: bool = False) -> Iterator[Measurement]:
        return measurements_of(self)

    def __iter__(self) -> Iterator[tuple[Scan, Pose | None]]:
        settings: dict[str, Any] = {}
        wheels: Pose | None = None
        wanted = ("PARAM", *self.lidars, *(["ODOM"] if "RAWLASER1" in self.lidars else []))
        for at, line in self._lines():
            if not line.startswith(wanted):
                continue
            name, *words = line.split()
            may_be_cut = not line.endswith("\n") and self.count > 1
            try:
                if may_be_cut and name in self.lidars and decimal_marks(words[-2]):
                    raise IndexError  # a number in the host's place: the last words are not the stamps
                if name == "PARAM" and words[0] in _SETTINGS:
                    settings[words[0]] = float(words[1])
                elif name == "ODOM":
                    wheels = _pose(np.array(words[:3], float))
                elif name in self.lidars:
                    read = _old_scan if name in _DIALECTS[1] else _new_scan
                    values = np.array(words[:-_STAMPS], float)
                    scan, odometry = read(name, values, float(words[-_STAMPS]), settings)
                    yield scan, (odometry or wheels) if self._with_odometry else None
            except (ValueError, IndexError, OverflowError) as error:
                if may_be_cut:
                    self._note_cut()
                    return
                cause = "it ends too soon" if isinstance(error, IndexError) else f"{error}"[:120]
                raise InputError(f"{self.path}, line {at}: bad {name} ({cause}): mend or delete it") from None

    def _lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not empty, with their numbers."""
        with open(self.path, "rb") as file:
            opener = gzip.open if file.read(2) == b"\x1f\x8b" else open
        try:
            with opener(self.path, "rt", encoding="utf-8-sig", errors="replace") as text:
                for at, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
                    if len(line) == MAX_LINE:
                        raise InputError(
                            f"{self.path}, line {at}: over the limit of {MAX_BEAMS:,} beams, or not a log"
                        )
                    if line := line.rstrip("\0").lstrip():  # a power loss can leave zeros
                        yield at, line
        except EOFError:
            self._note_cut()
        except (zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.path} is damaged ({error}): copy it again") from None

    def _note_cut(self) -> None:
        if (note := f"{self.path} is cut off. It was read up to the cut.") not in self.notes:
            self.notes.append(note)


def _old_scan(name: str, values: Array, time: float, settings: dict[str, Any]) -> tuple[Scan, Pose | None]:
    """The count, the ranges, the laser's pose and the odometry. The beams span half a turn."""
    ranges, poses = _counted(values)
    if len(poses) != 6:
        raise ValueError(f"{len(ranges)} ranges and 6 pose values should follow the count")
    # A corrected log holds a SLAM result as the laser's pose, so the mount cannot be taken from it.
    if name == "RLASER":
        mount = (-abs(settings.get("robot_rearlaser_offset", 0.0)), 0.0, math.pi)
    else:
        mount = _front_mount(settings)
    scan = Scan(
        ranges,
        angle_min=-math.pi / 2,
        angle_increment=math.pi / max(len(ranges) - len(ranges) % 2, 1),  # 180 beams lack the last of 181
        range_max=settings.get("robot_front_laser_max", NO_RETURN),
        time=time,
        mount=mount,
        lidar=name,
    )
    return scan, _pose(poses[3:])


def _new_scan(name: str, values: Array, time: float, settings: dict[str, Any]) -> tuple[Scan, Pose | None]:
    """Seven values about the laser, ranges, remissions and, unless raw, the laser's and the robot's pose."""
    ranges, rest = _counted(values[7:])
    _, angle_min, _, angle_increment, range_max, accuracy = values[:6].tolist()
    mount, odometry = settings.get(name, _front_mount(settings)), None
    if name != "RAWLASER1":
        _, poses = _counted(rest)
        odometry = _pose(poses[3:])
        if np.abs(poses[:6]).max() < MAX_DISTANCE:  # faulty odometry says nothing of the mount
            mount = settings[name] = between(odometry, _pose(poses))
    scan = Scan(
        ranges,
        angle_min=angle_min,
        angle_increment=angle_increment,
        range_max=min(range_max - accuracy, settings.get("robot_front_laser_max", NO_RETURN)),
        time=time,
        mount=mount,
        lidar=name,
    )
    return scan, odometry


def _counted(values: Array) -> tuple[Array, Array]:
    """The list that the first value counts, and what follows it."""
    count = int(values[0])
    if not 0 <= count < len(values):
        raise ValueError(f"it has fewer values than its count of {count}")
    return values[1 : count + 1], values[count + 1 :]


def _front_mount(settings: dict[str, Any]) -> Pose:
    offset = settings.get("robot_frontlaser_offset")
    return (offset, 0.0, 0.0) if offset else IDENTITY


def _pose(values: Array) -> Pose:
    return float(values[0]), float(values[1]), float(values[2])
