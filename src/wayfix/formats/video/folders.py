"""A folder with one picture for each frame."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.formats.frame_times import RATE_GUESSED, check_time_unit
from wayfix.formats.tables import TIME_HEADINGS, read_table
from wayfix.formats.video.footage import Footage, VideoFrame, decode, read_ahead

PICTURES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp"}
BAGS = {".bag", ".db3", ".mcap", ".zstd"}
TIME_FILES = ("times.txt", "times.csv", "timestamps.txt", "timestamps.csv")
UNIX_TIME = re.compile(r"(?<![\d.])(1\d{9})(?:[._](\d+)|(\d{3}|\d{6}|\d{9}))$")
"""A name that ends in a time since 1970, in seconds with a fraction or in whole ms, µs or ns."""
SECONDS = re.compile(r"(\d+)\.(\d+)()")
"""A name that is only a decimal number, with the same three groups."""
LONGEST_GAP = 30
"""Frame numbers that leap further are not a count with some frames lost."""


def holds_frames(folder: Path) -> bool:
    """Whether the folder is to be read as pictures, and not as a bag."""
    return not any(path.suffix.lower() in BAGS for path in folder.iterdir())


class FrameFolder(Footage):
    """Times come from a table beside the pictures, else from their names, else from the frame rate."""

    def __init__(self, folder: Path, rate: float | None) -> None:
        super().__init__(str(folder), None)
        inside = [path for path in folder.iterdir() if not path.name.startswith(".")]
        pictures = sorted((path for path in inside if path.suffix.lower() in PICTURES), key=_in_order)
        folders = sorted(str(path) for path in inside if path.is_dir())
        if not pictures or (folders and len(pictures) < 3):
            instead = f"one of {', '.join(folders):.300}" if folders else "a video, or a folder of pictures"
            raise InputError(f"{folder} holds no run of frames and no bag: give {instead}")
        self.files, self.count = list(pictures), len(pictures)
        table = next((path for path in inside if path.name.lower() in TIME_FILES), None)
        times = None if rate else self._listed_times(table) if table else _stamps(pictures)
        if times is None:
            self.rate = rate or self.rate
            times = _frame_numbers(pictures) / self.rate
            if not rate:
                self.note(RATE_GUESSED)
        elif np.ptp(times) > 0:
            self.rate = (len(times) - 1) / np.ptp(times)
        self._timed = sorted(zip(times.tolist(), pictures), key=lambda pair: pair[0])

    def _frames(self) -> Iterator[VideoFrame]:
        return read_ahead(
            VideoFrame(time, decode(np.fromfile(path, np.uint8)), str(path)) for time, path in self._timed
        )

    def _listed_times(self, path: Path) -> Array:
        self.files.append(path)
        table = read_table(path)
        column = table.find(*TIME_HEADINGS)
        if column is None:
            column, *others = table.filled() or [0]
            if column == table.find("frame", "index", "id") and not others:
                raise InputError(f"{path} numbers the frames, but has no column `time`")
            if others:
                raise InputError(f"{path} has several columns: head the one with the frames' times `time`")
        times = table.numbers(column)[:, 0] * table.unit(column)
        if len(times) != self.count:
            raise InputError(
                f"{path} has {len(times):,} times for {self.count:,} pictures: it needs one for each"
            )
        table.refuse(np.diff(times, prepend=-np.inf) <= 0, "each time must be later than the one before")
        check_time_unit(table, column, np.diff(times))
        return times


def _in_order(path: Path) -> list[str | int]:
    """frame9 comes before frame10."""
    return [
        int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name.lower()))
    ]


def _stamps(pictures: list[Path]) -> Array | None:
    """The times that the names give, or None unless all of them do."""
    matches = [UNIX_TIME.search(path.stem) or SECONDS.fullmatch(path.stem) for path in pictures]
    found = [match for match in matches if match]
    if len(found) < len(pictures):
        return None
    # After an underscore comes a count, of nanoseconds say, whose leading zeros are often left out.
    width = max(len(match[2] or "") for match in found)
    fractions = [match[2].zfill(width) if "_" in match[0] else match[2] or match[3] for match in found]
    return np.array([float(f"{match[1]}.{fraction}") for match, fraction in zip(found, fractions)])


def _frame_numbers(pictures: list[Path]) -> Array:
    """From 0. Where the names count up by one, a missing number is a frame that was lost."""
    steps = np.diff([float(re.findall(r"\d{1,15}", f"0 {path.stem}")[-1]) for path in pictures])
    counted = len(steps) and steps.min() == np.median(steps) == 1 and steps.max() <= LONGEST_GAP
    return np.cumsum([0, *(steps if counted else np.ones(len(steps)))])
