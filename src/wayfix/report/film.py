"""A film of one simulated attempt to grasp."""

from pathlib import Path

import cv2
import numpy as np

from wayfix.arm import nao
from wayfix.arrays import Array
from wayfix.formats.video import VideoWriter
from wayfix.sim.grasp.trials import Trial

FILM, FILM_SIZE = "grasp.webm", (480, 360)
"""The size is that of each of the film's two views."""
LEAD, LONGEST = 1.0, 10
"""Seconds of the film before the target is found, and in all."""
_MARK, _INK = (0, 140, 255), (255, 255, 255)


def film(folder: Path, trial: Trial) -> None:
    """Write a video of the scene beside the robot's own view."""
    ticks = trial.attempt.ticks
    found = next((tick.time for tick in ticks if np.isfinite(tick.target[0])), 0.0)
    last = len(trial.robot.exposures)
    first = max(0, round((found - LEAD) * nao.FRAME_RATE), last - LONGEST * nao.FRAME_RATE)
    with VideoWriter(folder / FILM, nao.FRAME_RATE) as video:
        for index in range(first, last):
            video.write(still(trial, index))


def still(trial: Trial, index: int) -> Array:
    """One exposure from both cameras, with a cross where the servo believed the target to be."""
    robot, time = trial.robot, index / nao.FRAME_RATE
    seen = robot.view(index)  # its noise would double the time to encode, and treble the file
    seen = cv2.resize(seen if seen.ndim == 3 else cv2.cvtColor(seen, cv2.COLOR_GRAY2BGR), FILM_SIZE)
    scene = robot.draw(index, "onlooker", FILM_SIZE)
    if tick := min(trial.attempt.ticks, key=lambda tick: abs(tick.time - time), default=None):
        camera = robot.camera.at(trial.calibration.camera_pose) if trial.calibration else robot.camera
        pixel = camera.resized(FILM_SIZE).project(tick.target)
        if np.abs(pixel).max() < FILM_SIZE[0]:
            cv2.drawMarker(seen, pixel.round().astype(int).tolist(), _MARK, cv2.MARKER_CROSS, 18, 2)
        caption = f"simulation  {time:.1f} s  {tick.phase}"
        cv2.putText(scene, caption, (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.6, _INK, 1, cv2.LINE_AA)
    return np.hstack([scene, seen])
