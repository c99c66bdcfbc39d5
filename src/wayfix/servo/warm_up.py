"""Run the servo's compiled parts once on made-up input, so that none compiles while a real arm moves."""

from copy import deepcopy

import cv2
import numpy as np

from wayfix.arm.controller import Controller
from wayfix.servo.observer import TargetObserver
from wayfix.servo.robot import Frame
from wayfix.servo.station import Station
from wayfix.vision import Camera, Detector

FRAMES, EMPTY_FRAMES, RATE = 10, 3, 30
GREY, YELLOW = 100, (0, 255, 255)

_warm: set[type] = set()
"""The kinds of detector that this process has run."""


def warm_up(controller: Controller, station: Station, camera: Camera, detector: Detector | None) -> None:
    """Take one step, and watch a disc cross a grey picture with a copy of the detector."""
    controller.step(station.arm.middle, np.zeros(controller.axes), np.zeros(len(controller.names)))
    station.tool.at(station.ready).inverse(0.0)
    if type(detector) in _warm:
        return
    observer, (width, height) = TargetObserver(station, camera, deepcopy(detector)), camera.size
    observer.add_posture(0.0, station.ready, np.zeros(3))
    for index in range(FRAMES):
        image = np.full((height, width, 3), GREY, np.uint8)
        if index >= EMPTY_FRAMES:
            centre = round(width * (0.25 + index / RATE)), 3 * height // 4
            cv2.circle(image, centre, width // 16, YELLOW, cv2.FILLED)
        observer.add_frame(Frame(index / RATE, image))
    _warm.add(type(detector))
