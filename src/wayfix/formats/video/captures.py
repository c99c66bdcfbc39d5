"""Video files and webcams, through OpenCV."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import cv2

from wayfix.errors import InputError
from wayfix.formats.video.footage import Footage, VideoFrame, read_ahead

LONGEST_DAMAGE = 100
"""Frames in a row that fail to decode, before the file is taken to have ended."""
FASTEST = 10_000
"""Frames per second. A container that claims more is giving its clock's rate."""
TEXT_AS_VIDEO = cv2.VideoWriter_fourcc(*"ansi")
"""FFmpeg would play a text file, as a terminal."""

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # FFmpeg's AV_LOG_QUIET: damage gets one note of ours


@contextmanager
def quietly() -> Iterator[None]:
    """Drop what OpenCV prints while it opens a video. Some of it goes straight to the C library's stderr."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def ffmpeg_name(path: Path) -> str:
    """The whole path, so that FFmpeg takes none of it for a protocol. OpenCV crashes unless it is UTF-8."""
    name = str(path.resolve())
    try:
        name.encode()
    except UnicodeEncodeError:
        raise InputError(f"OpenCV cannot open {name!a}, whose name is not UTF-8: rename it") from None
    return name


class VideoFile(Footage):
    """Times are the container's stamps, so a variable frame rate is followed."""

    def __init__(self, path: Path, rate: float | None) -> None:
        super().__init__(str(path), rate)
        self.files = [path]
        capture = self._open()
        self.count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        if not rate and 0 < capture.get(cv2.CAP_PROP_FPS) < FASTEST:
            self.rate = capture.get(cv2.CAP_PROP_FPS)

    def _open(self) -> cv2.VideoCapture:
        with quietly():
            capture = cv2.VideoCapture(ffmpeg_name(self.files[0]), cv2.CAP_FFMPEG)
        if not capture.isOpened() or capture.get(cv2.CAP_PROP_FOURCC) == TEXT_AS_VIDEO:
            raise InputError(
                f"{self.name} cannot be read as a video: it is another kind of file, or damaged. "
                "An MP4 or MOV that was cut off before its index was written cannot be played at all"
            )
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # as players do. OpenCV 4.11 has it off
        return capture

    def _frames(self) -> Iterator[VideoFrame]:
        return read_ahead(self._decoded())

    def _decoded(self) -> Iterator[VideoFrame]:
        capture, frames, failures, seconds = self._open(), 0, 0, -1 / self.rate
        while failures < LONGEST_DAMAGE:
            decoded, picture = capture.read()
            if not decoded:
                failures += 1
                continue
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            seconds = stamp if stamp > seconds else seconds + 1 / self.rate  # a bare stream has no stamps
            frames, failures = frames + 1, 0
            yield VideoFrame(seconds, picture, f"{self.name}, frame {frames}")
        if not frames:
            raise InputError(
                f"{self.name} has no frame that can be decoded: it is empty or damaged, or in a codec that "
                f"OpenCV {cv2.__version__} lacks, as older ones lack AV1"
            )
        if self.count and frames < self.count - 1 and seconds < (self.count - 2) / self.rate:
            self.note(
                f"{self.name} is cut short: it ends after {frames:,} of {self.count:,} frames. "
                "It was read up to the cut."
            )


class Webcam(Footage):
    """Frames come until the camera is unplugged, timed by the driver where it stamps them."""

    live = True

    def __init__(self, device: int | str, rate: float | None) -> None:
        super().__init__(f"webcam {device}", rate)
        with quietly():
            self._capture = cv2.VideoCapture(device)
        if not self._capture.isOpened():
            raise InputError(f"{self.name} cannot be opened: is it plugged in, and free of other programs?")
        self.rate = rate or max(self._capture.get(cv2.CAP_PROP_FPS), 0) or self.rate

    def _frames(self) -> Iterator[VideoFrame]:
        for number in count(1):
            delivered, picture = self._capture.read()
            if not delivered:
                self.note(f"The {self.name} stopped sending frames.")
                return
            stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if number == 1:
                stamped, start = stamp > 0, stamp if stamp > 0 else time.monotonic()
            now = stamp if stamped else time.monotonic()
            yield VideoFrame(now - start, picture, f"{self.name}, frame {number}")
