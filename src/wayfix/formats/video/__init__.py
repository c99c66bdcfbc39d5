"""Timed frames from a video file, a folder of pictures, a webcam or a bag."""

from pathlib import Path

from wayfix.errors import needs_extra

with needs_extra("vision"):
    import cv2  # noqa: F401

from wayfix.formats.bags.recording import is_bag
from wayfix.formats.frame_times import check_rate
from wayfix.formats.video.bags import BagFootage
from wayfix.formats.video.captures import VideoFile, Webcam
from wayfix.formats.video.folders import FrameFolder, holds_frames
from wayfix.formats.video.footage import Footage
from wayfix.formats.video.writer import VideoWriter

__all__ = ["Footage", "VideoWriter", "read_video"]


def read_video(source: Path | str | int, *, rate: float | None = None, topic: str | None = None) -> Footage:
    """Open a video file, a folder of frames, a bag, or a webcam by its number or device.

    `rate`, in frames per second, replaces the source's own times. `topic` picks among a bag's images.
    """
    check_rate(rate)
    path = Path(str(source))
    if isinstance(source, int) or (str(source).isdecimal() and not path.exists()):
        return Webcam(int(str(source)), rate)
    if path.is_char_device():
        return Webcam(str(path), rate)
    if path.is_dir() and holds_frames(path):
        return FrameFolder(path, rate)
    return BagFootage(path, rate, topic) if is_bag(path) else VideoFile(path, rate)
