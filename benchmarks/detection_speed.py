"""Detection and tracking, speed.

Time per frame of `cdnet_highway`, scaled to each size, after 30 frames and with new frames in each round.
The default detector works at half size, as it does for users; ViBe and OpenCV's default MOG2 at full size.
The command has two cores and 300 frames of MPEG-4, and includes start-up and report.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2

from benchmarks.cdnet import frames
from benchmarks.harness import Figure, data_folder, duration, figures, race, speedup_cell, table
from wayfix.arrays import Array
from wayfix.formats.video import VideoWriter
from wayfix.tracking import Tracker
from wayfix.vision import MotionDetector, ViBe

FIRST, SETTLE, ROUNDS = 470, 30, 3
"""The sequence is scored from frame 470."""
SIZES = {(640, 480): 40, (1920, 1080): 12}
"""And the frames in a round."""
HD, HD_FRAMES = (1920, 1080), 300


def highway(size: tuple[int, int], count: int, grey: bool = False) -> Iterator[Array]:
    for frame in islice(frames(data_folder() / "video" / "cdnet_highway", grey), FIRST, FIRST + count):
        yield cv2.resize(frame, size)


def detectors(size: tuple[int, int], each: int, grey: bool) -> dict[str, str]:
    pictures = list(highway(size, SETTLE + (ROUNDS + 1) * each, grey))

    def runner(detector: Any) -> Any:
        masks = map(detector.apply, pictures)
        sum(1 for _ in islice(masks, SETTLE))
        return lambda: sum(1 for _ in islice(masks, each))

    racers = {"default": MotionDetector(), "ViBe": ViBe(), "MOG2": cv2.createBackgroundSubtractorMOG2()}
    seconds = race({name: runner(detector) for name, detector in racers.items()}, ROUNDS)
    row = {"Frames (target)": f"{size[0]} x {size[1]} {'grey' if grey else 'colour'}"}
    for name, target in ("default", 2), ("ViBe", 15 if grey else 6):
        pair = {"wayfix": seconds[name] / each, "MOG2": seconds["MOG2"] / each}
        row[name] = f"{speedup_cell(pair, target)} ({target}x)"
    return row


def frame_to_tracks() -> Figure:
    pictures = list(highway((320, 240), 200))

    def run() -> None:
        tracker = Tracker()
        for index, picture in enumerate(pictures):
            tracker.update(picture, index / 30)

    return Figure("Frame to tracks, 320 x 240 colour", duration(race({"run": run}, 2)["run"] / len(pictures)))


def command() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "highway.mp4")
        with VideoWriter(video, 30) as writer:
            for picture in highway(HD, HD_FRAMES):
                writer.write(picture)
        track = [sys.executable, "-m", "wayfix", "track", str(video), "--no-video", "-o", folder]
        subprocess.run([*track, "--seconds", "1"], capture_output=True)
        began = time.perf_counter()
        subprocess.run(track, capture_output=True, check=True)
        rate = HD_FRAMES / (time.perf_counter() - began)
    yield Figure("`wayfix track --no-video`, 1080p", f"{rate:.0f} frames/s", "", "30 frames/s", rate >= 30)


def measure() -> str:
    cv2.setNumThreads(1)
    rows = [detectors(size, each, grey) for size, each in SIZES.items() for grey in (True, False)]
    return f"{figures([*command(), frame_to_tracks()])}\n\n{table(rows)}"
