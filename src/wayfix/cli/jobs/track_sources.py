"""The inputs of `wayfix track`, as a stream of tracked frames."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.cli.signals import on_stop
from wayfix.cli.terminal import note
from wayfix.errors import InputError
from wayfix.formats.detections import DetectionFile
from wayfix.formats.video import Footage
from wayfix.formats.video.footage import decode
from wayfix.report.tracks import TrackedFrame
from wayfix.tracking import BoxTracker, PointTracker, Tracker

Pictures = Iterable[tuple[float, Array]]


def pictures_of(footage: Footage) -> Generator[tuple[float, Array], None, None]:
    """The frames. Ctrl-C or `kill` is how a live camera's run ends, so it loses nothing."""
    stop = Event()
    with ExitStack() as stack:
        if footage.live:
            note("Recording. Press Ctrl-C to finish.")
            stack.enter_context(on_stop(lambda *_: stop.set()))
        for frame in footage:
            yield frame
            if stop.is_set():
                return


def read_ignored(path: Path, size: tuple[int, int] | None) -> Array:
    """The pixels of a picture of the frames' size that are over half as bright as its brightest."""
    picture = decode(np.fromfile(path, np.uint8))
    if picture is None:
        raise InputError(f"{path} is not a picture: --ignore takes one that is white where to ignore")
    if size and picture.shape[1::-1] != size:
        raise InputError(
            "{} is {} x {}, but the frames are {} x {}".format(path, *picture.shape[1::-1], *size)
        )
    brightness = np.atleast_3d(picture).max(axis=2)
    ignored = brightness > brightness.max() / 2
    if ignored.all() or not ignored.any():
        raise InputError(f"{path} is all one shade: it must be white where to ignore, and black elsewhere")
    return ignored


def moving_things(tracker: Tracker, pictures: Pictures, ignored: Array | None) -> Iterator[TrackedFrame]:
    for index, (time, picture) in enumerate(pictures):
        tracks = tracker.update(picture, time, ignored)
        counts = len(tracker.blobs), tracker.off_plane, tracker.withheld
        yield TrackedFrame(index, time, tracks, tracker.pixels, *counts, picture, tracker.mask)


def points(tracker: PointTracker, found: DetectionFile) -> Iterator[TrackedFrame]:
    for index, time, rows in found:
        tracks = tracker.update(
            rows[:, : found.axes], rows[:, found.axes :].reshape(-1, found.axes, found.axes), time
        )
        yield TrackedFrame(index, time, tracks, _no_pixels, len(rows))


def _no_pixels(positions: ArrayLike) -> Array:
    return np.full((len(np.asarray(positions)), 2), np.nan)


def boxes(
    tracker: BoxTracker,
    frames: Iterable[tuple[int, float, Array | None, Array | None]],
    ignored: Array | None,
) -> Iterator[TrackedFrame]:
    """`frames` gives each one's index, time, boxes and picture. Boxes of None mean that it was skipped."""
    for index, time, rows, picture in frames:
        if rows is None:
            yield TrackedFrame(index, time, None, tracker.pixels, picture=picture)
            continue
        if ignored is not None:
            centres = (
                ((rows[:, :2] + rows[:, 2:4]) / 2).clip(0, np.subtract(ignored.shape[::-1], 1)).astype(int)
            )
            rows = rows[~ignored[centres[:, 1], centres[:, 0]]]
        tracks = tracker.update(rows, time)
        yield TrackedFrame(index, time, tracks, tracker.pixels, len(rows), tracker.off_plane, picture=picture)


def with_pictures(
    found: DetectionFile, pictures: Pictures, rate: float
) -> Iterator[tuple[int, float, Array | None, Array | None]]:
    """Each picture with its boxes: by frame number, or else by time, on its clock or from its start."""
    waiting, offset = iter(found), None
    entry = next(waiting, None)
    for index, (time, picture) in enumerate(pictures):
        if offset is None:
            offset = time if found.times[-1] < time else 0.0
        rows = None
        while entry and (entry[0] <= index if found.numbered else entry[1] + offset < time + 0.5 / rate):
            rows, entry = entry[2], next(waiting, None)
        yield index, time, rows, picture
    if entry:
        where = f"frame {entry[0] + found.first:,}" if found.numbered else f"{entry[1]:,.2f} s"
        found.notes.append(f"The detections from {where} on are past the video's end, and were left out.")
