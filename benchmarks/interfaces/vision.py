"""Vision and tracking. Frames are 320 x 240 colour unless the row counts pixels."""

import math
import tempfile
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.interfaces import Case, each, minor
from benchmarks.tracking import CATCHER, random_throw
from wayfix.arrays import Array
from wayfix.formats.video import VideoWriter, read_video
from wayfix.sim.crowd import RATE, crowd
from wayfix.sim.tabletop import CAMERA, RADIUS, Ball, film, film_throw
from wayfix.tracking import BoxTracker, PointTracker, Tracker
from wayfix.vision import Detector, MotionDetector, ViBe

Call = Callable[[], object]
SCRATCH = tempfile.TemporaryDirectory()
SMALL = CAMERA.resized((320, 240))
FISHEYE = replace(CAMERA, distortion=np.array([0.05, -0.01, 0.002, 0.0]), fisheye=True)
LAP = 60
"""Frames in which each ball rolls once round its circle."""


@cache
def lap() -> list[Array]:
    balls = [Ball((0.0, y), 0.0, speed=0.2, turn=math.pi) for y in (-0.15, 0.05)]
    return [frame for _, frame in film(balls, LAP / 30, SMALL, seed=7)]


def frames(count: int) -> list[Array]:
    return [lap()[index % LAP] for index in range(count)]


def new(name: str) -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH.name), name)


def detecting(kind: Callable[[], Detector], pictures: list[Array]) -> Call:
    return lambda: deque(map(kind().apply, pictures), 0)


def enlarged(kind: Callable[[], Detector], pixels: int) -> Call:
    size = round(math.sqrt(pixels * 4 / 3)), round(math.sqrt(pixels * 3 / 4))
    return detecting(kind, [cv2.resize(frame, size) for frame in frames(15)])


def dots(count: int, shift: int = 0) -> Array:
    """A grid of white squares on black."""
    side = math.ceil(math.sqrt(count))
    cells = np.pad(np.arange(side * side).reshape(side, side) < count, 1)
    return np.roll(np.kron(cells, np.pad(np.full((8, 8), 255, np.uint8), 12)), shift, axis=1)


def tracking(pictures: list[Array], *camera: object) -> Call:
    def run() -> None:
        tracker = Tracker(*camera)
        for index, picture in enumerate(pictures):
            for track in tracker.update(picture, index / 30):
                track.predict(0.2)

    return run


def dotted(count: int) -> Call:
    return tracking([0 * dots(count), *(dots(count, shift) for shift in range(-20, 20, 2))])


def walkers(count: int, scans: int = 20, smooth: bool = False) -> Call:
    seen = [boxes for boxes, _ in crowd(count, scans)]

    def run() -> object:
        tracker = BoxTracker(smooth=smooth)
        for index, boxes in enumerate(seen):
            tracker.update(boxes, index / RATE)
        return smooth and list(tracker.smoothed())

    return run


def points(count: int) -> Call:
    seen = [boxes[:, :2] / 50 for boxes, _ in crowd(count, 20)]

    def run() -> None:
        tracker = PointTracker()
        for index, places in enumerate(seen):
            tracker.update(places, 0.002, index / RATE)

    return run


def throws(count: int) -> Call:
    throw = random_throw(np.random.default_rng(7))
    flight = list(film_throw(throw, CATCHER))

    def catch() -> object:
        tracker = Tracker(CATCHER, throw.radius, ballistic=True)
        return [
            track.landing(throw.radius) for time, frame in flight for track in tracker.update(frame, time)
        ]

    return lambda: [catch() for _ in range(count)]


def placing(count: int) -> Call:
    pixels = np.random.default_rng(0).uniform(0, CAMERA.size, (count, 2))
    return lambda: [camera.project(camera.on_plane(pixels)[0] @ np.eye(2, 3)) for camera in (CAMERA, FISHEYE)]


def write(path: Path, pictures: list[Array]) -> Path:
    with VideoWriter(path, 30) as writer:
        for picture in pictures:
            writer.write(picture)
    return path


def folder(count: int) -> Path:
    path, packed = new(""), [cv2.imencode(".jpg", frame)[1] for frame in lap()]
    for index in range(count):
        packed[index % LAP].tofile(path / f"{index}.jpg")
    return path


def reading(path: Path) -> Call:
    return lambda: deque(read_video(path), 0)


CASES = [
    *minor(
        Case("`MotionDetector`, 15 frames", 307_200, "pixels", partial(enlarged, MotionDetector)),
        Case("`ViBe`, 15 frames", 307_200, "pixels", partial(enlarged, ViBe)),
        Case("`Camera`, barrel and fisheye", 10_000, "pixels", placing),
        Case("`Tracker`", 60, "frames", lambda n: tracking(frames(n), SMALL, RADIUS)),
        Case("`Tracker`, 21 frames", 10, "targets", dotted),
    ),
    Case("`Tracker`, `ballistic`, 640 x 480", 1, "throw", throws),
    Case("`BoxTracker`, 20 frames", 100, "targets", walkers),
    Case("... 20 targets, smoothed", 200, "frames", partial(walkers, 20, smooth=True)),
    Case("`PointTracker`, 20 scans", 100, "targets", points),
    *minor(
        Case("`VideoWriter`, WebM", 10, "frames", lambda n: partial(write, new("a.webm"), frames(n))),
        Case(
            "`read_video`: MP4, JPEGs",
            *(60, "frames"),
            each(lambda n: reading(write(new("a.mp4"), frames(n))), lambda n: reading(folder(n))),
        ),
    ),
]
