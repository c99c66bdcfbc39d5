"""Vision and tracking. Frames are 320 x 240 colour unless the row counts pixels, and show rolling balls."""

import math
import tempfile
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.interfaces import Case
from wayfix.arrays import Array
from wayfix.formats.cameras import read_camera, write_camera
from wayfix.formats.video import VideoWriter, read_video
from wayfix.sim.crowd import RATE, crowd
from wayfix.sim.tabletop import CAMERA, RADIUS, Ball, film
from wayfix.tracking import BoxTracker, PointTracker, Tracker
from wayfix.vision import Detector, MotionDetector, ViBe, find_blobs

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


def walkers(as_points: bool, count: int) -> Call:
    seen = [boxes for boxes, _ in crowd(count, 20)]

    def run() -> None:
        boxes, points = BoxTracker(), PointTracker()
        for index, rows in enumerate(seen):
            points.update(rows[:, :2] / 50, 0.002, index / RATE) if as_points else boxes.update(
                rows, index / RATE
            )

    return run


def placing(count: int) -> Call:
    pixels = np.random.default_rng(0).uniform(0, CAMERA.size, (count, 2))
    return lambda: [camera.project(camera.on_plane(pixels)[0] @ np.eye(2, 3)) for camera in (CAMERA, FISHEYE)]


def locating(count: int) -> Call:
    pixels = np.random.default_rng(0).uniform(0, CAMERA.size, (count, 2))
    return lambda: [CAMERA.locate(pixel) for pixel in pixels]


def calibrations(count: int) -> Call:
    path = new("camera.yaml")
    return lambda: [(write_camera(path, CAMERA), read_camera(path)) for _ in range(count)]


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
    Case("`MotionDetector`", "frames", 10, 60, lambda n: detecting(MotionDetector, frames(n))),
    Case("`MotionDetector`, 15 frames", "pixels", 19_200, 307_200, partial(enlarged, MotionDetector)),
    Case("`ViBe`", "frames", 10, 300, lambda n: detecting(ViBe, frames(n))),
    Case("`ViBe`, 15 frames", "pixels", 19_200, 307_200, partial(enlarged, ViBe)),
    Case("`find_blobs`, `Blob`", "blobs", 1, 100, lambda n: partial(find_blobs, dots(n))),
    Case("`Camera.on_plane`, `project`: barrel and fisheye", "pixels", 1, 10_000, placing),
    Case("`Camera.locate`", "calls", 1, 100, locating),
    Case("`Tracker`, `Track`", "frames", 10, 60, lambda n: tracking(frames(n), SMALL, RADIUS)),
    Case("`Tracker`, 21 frames", "targets", 1, 10, dotted),
    Case("`BoxTracker`, 20 frames", "targets", 1, 100, partial(walkers, False)),
    Case("`PointTracker`, 20 scans", "targets", 1, 100, partial(walkers, True)),
    Case("`read_camera`, `write_camera`", "files", 1, 10, calibrations),
    Case("`VideoWriter`, WebM", "frames", 3, 20, lambda n: partial(write, new("a.webm"), frames(n))),
    Case("`read_video`, `Footage`: MP4", "frames", 10, 60, lambda n: reading(write(new("a.mp4"), frames(n)))),
    Case("`read_video`: a folder of JPEGs", "frames", 10, 100, lambda n: reading(folder(n))),
]
