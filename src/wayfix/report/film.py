"""Videos of simulated attempts to grasp."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from wayfix.arm import nao
from wayfix.arrays import Array
from wayfix.formats.video import VideoWriter
from wayfix.report.annotation import label
from wayfix.sim.grasp.trials import Trial

FILMS = ("grasp.webm", "failure.webm")
"""Of the first trial and, if that is another, of the first that failed."""
FILM_SIZE = (480, 360)
"""Of each of a film's two views."""
LEAD, LONGEST, RESULT = 1.0, 10, 0.5
"""Seconds of a film before the target is found, in all, and for which its end shows the result."""
_MARK = (0, 140, 255)


def film(folder: Path, shown: Mapping[int, Trial]) -> None:
    """Write a video of each trial: the scene beside the robot's own view."""
    for name, trial in zip(FILMS, shown.values()):
        found = next((tick.time for tick in trial.attempt.ticks if np.isfinite(tick.target[0])), 0.0)
        last = len(trial.robot.exposures)
        first = max(0, round((found - LEAD) * nao.FRAME_RATE), last - LONGEST * nao.FRAME_RATE)
        with VideoWriter(folder / name, nao.FRAME_RATE) as video:
            for index in range(first, last):
                video.write(_frame(trial, index, ending=last - index <= RESULT * nao.FRAME_RATE))


def _frame(trial: Trial, index: int, ending: bool) -> Array:
    """One exposure from both cameras, with a cross where the servo believed the target to be."""
    robot, time = trial.robot, index / nao.FRAME_RATE
    seen = robot.view(index)  # its noise would double the time to encode, and treble the file
    seen = cv2.resize(seen if seen.ndim == 3 else cv2.cvtColor(seen, cv2.COLOR_GRAY2BGR), FILM_SIZE)
    scene = robot.draw(index, "onlooker", FILM_SIZE)
    state = "grasped" if trial.score.grasped else "not grasped"
    if tick := min(trial.attempt.ticks, key=lambda tick: abs(tick.time - time), default=None):
        camera = robot.camera.at(trial.calibration.camera_pose) if trial.calibration else robot.camera
        pixel = camera.resized(FILM_SIZE).project(tick.target)
        if np.abs(pixel).max() < FILM_SIZE[0]:
            cv2.drawMarker(seen, pixel.round().astype(int).tolist(), _MARK, cv2.MARKER_CROSS, 18, 2)
        state = state if ending else tick.phase
    label(scene, f"simulation, {time:.1f} s: {state}")
    label(seen, "the robot's camera")
    return np.hstack([scene, seen])
