"""What every source of frames gives, and checks."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.formats.frame_times import USUAL_RATE

Item = TypeVar("Item")


class VideoFrame(NamedTuple):
    """`picture` has 8 or 16 bits, or is None if it could not be decoded. `place` names it in a message."""

    time: float
    picture: Array | None
    place: str


class Footage(ABC):
    """Iterate for (seconds, uint8 grey or BGR picture). Times rise, and pictures have one shape.

    `count` is the number of frames that the source claims, `files` what is read, and `notes` what the user
    should know once the frames are through.
    """

    live = False
    topic = ""
    calibrated = False
    """Whether it is a bag that also holds this camera's calibration."""

    def __init__(self, name: str, rate: float | None) -> None:
        self.name, self._forced_rate = name, rate
        self.rate = rate or USUAL_RATE
        self.count: int | None = None
        self.files: list[Path] = []
        self.notes: list[str] = []

    @abstractmethod
    def _frames(self) -> Iterator[VideoFrame]:
        """The frames as they are stored, with the source's own times."""

    def __iter__(self) -> Iterator[tuple[float, Array]]:
        shape, last, bits = None, -math.inf, 8
        skipped: Counter[str] = Counter()
        first: dict[str, str] = {}
        for index, (time, picture, place) in enumerate(self._frames()):
            time = index / self._forced_rate if self._forced_rate else time
            if picture is None or time <= last:
                why = "damaged" if picture is None else "no later than the frame before (see --fps)"
                skipped[why] += 1
                first.setdefault(why, place)
                continue
            shape, last = shape or picture.shape, time
            if picture.itemsize == 2:  # cameras fill 10 to 16 of the bits
                bits = max(bits, int(picture.max()).bit_length())
                picture = (picture >> (bits - 8)).astype(np.uint8)
            yield time, _like(shape, picture, place)
        if shape is None:
            raise InputError(f"{self.name} has no frame that can be decoded: it is empty or damaged")
        for why, count in skipped.items():
            self.note(f"Frames left out as {why}: {count:,}, first {first[why]}.")

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def _like(shape: tuple[int, ...], picture: Array, place: str) -> Array:
    """The picture in grey or in colour, as the first frame's `shape` says."""
    if picture.shape[:2] != shape[:2]:
        raise InputError(
            f"{place} is {picture.shape[1]} x {picture.shape[0]}, but the frames before it are "
            f"{shape[1]} x {shape[0]}: all frames must have one size"
        )
    if picture.ndim == len(shape):
        return picture
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY if picture.ndim == 3 else cv2.COLOR_GRAY2BGR)


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Fetch the next item on another thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def decode(data: Array) -> Array | None:
    """The bytes of a JPEG, PNG or the like as a grey or BGR picture of 8 or 16 bits, or None."""
    try:
        picture = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
        if picture is None or picture.dtype in (np.uint8, np.uint16):
            return picture
        return cv2.imdecode(data, cv2.IMREAD_ANYCOLOR)
    except cv2.error:  # no bytes at all, or a size past OpenCV's limit
        return None
