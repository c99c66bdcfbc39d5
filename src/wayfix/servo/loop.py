"""The position-based visual servo: observe, predict, plan the hand's velocity, and ask for joint speeds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from wayfix.arm.controller import Controller
from wayfix.arm.reaching import check_joints
from wayfix.arrays import Array
from wayfix.servo.calibration import HandEyeCalibration
from wayfix.servo.drive import AbortError, Drive
from wayfix.servo.hand_control import HandControl
from wayfix.servo.interception import Goal
from wayfix.servo.observer import TargetObserver
from wayfix.servo.plan import STILL, Plan
from wayfix.servo.robot import Frame, Reading, Robot, RobotError
from wayfix.servo.station import Station
from wayfix.servo.warm_up import warm_up
from wayfix.servo.workspace import MOST_TILT
from wayfix.vision import Detector

STALE = 0.3
"""Seconds: the newest frame may be this old. A healthy one is 0.06 to 0.1 s old."""
SHIFT_RATE = 0.4
"""The weight of one outside observation in the hand's shift from its URDF."""
EMPTY_GRIP = 0.05
"""Fingers that are less than this share open hold nothing."""
CLOSED_ON_NOTHING, PASSED_BY = "the hand closed on nothing", "the target was out of reach, or too fast"


@dataclass(frozen=True, eq=False)
class Tick:
    """What the servo believed and asked for at one command. `target` and `goal` are NaN if it had none."""

    time: float
    phase: str
    q: Array
    speeds: Array
    fingers: Array
    target: Array
    goal: Array


@dataclass(frozen=True)
class Attempt:
    """`stopped` says why it failed, and is empty if the hand closed, lifted, and is not known to be empty."""

    ticks: tuple[Tick, ...]
    stopped: str
    holding: bool | None = None
    """Whether something keeps the lifted fingers apart. None if they never closed, or have no encoder."""


def grasp(
    robot: Robot,
    controller: Controller,
    station: Station,
    *,
    calibration: HandEyeCalibration | None = None,
    detector: Detector | None = None,
    predict: bool = True,
    wait: float = 20.0,
) -> Attempt:
    """Wait up to `wait` seconds for a target, and try once to pick it up. The arm is left stopped.

    Without a `calibration`, the robot's camera and the station's arm are taken to be exact.
    """
    check_joints(station.arm, controller)
    camera = robot.camera.at(calibration.camera_pose) if calibration else robot.camera
    station = calibration.corrected(station) if calibration else station
    warm_up(controller, station, camera, detector)
    drive = Drive(robot, station, controller.limits)
    observer = TargetObserver(station, camera, detector, predict)
    servo = Servo(robot, drive, controller, station, observer, calibration.delay if calibration else 0.0)
    ticks: list[Tick] = []
    try:
        with drive:
            deadline = drive.go_to_ready().time + wait
            while servo.plan.phase != "done":
                ticks.append(servo.tick(reading := drive.read()))
                if servo.plan.choosing and reading.time > deadline:
                    raise AbortError(PASSED_BY if servo.plan.passed_by else "no target was seen")
    except (AbortError, RobotError) as reason:
        return Attempt(tuple(ticks), str(reason))
    holding = None if reading.grip is None else reading.grip > EMPTY_GRIP
    return Attempt(tuple(ticks), CLOSED_ON_NOTHING if holding is False else "", holding)


class Servo:
    """One attempt, a command at a time. A frame was exposed `delay` seconds before its stamp."""

    def __init__(
        self,
        robot: Robot,
        drive: Drive,
        controller: Controller,
        station: Station,
        observer: TargetObserver,
        delay: float,
    ) -> None:
        self._robot, self._drive, self._station, self._observer = robot, drive, station, observer
        self._control = HandControl(controller, station, drive, robot.period)
        self.plan = Plan(station, observer, drive)
        self._delay, self._newest_frame, self._shift = delay, math.nan, np.zeros(3)
        self._ready = station.tool.at(station.ready)
        self._yaw: float | None = None

    def tick(self, reading: Reading) -> Tick:
        """From the encoders and the newest frame to one command."""
        time, q, tool = reading.time, reading.q, self._station.tool.at(reading.q)
        if reading.hand is not None:
            observed = reading.hand + tool.offset - tool.position
            self._shift = self._shift + SHIFT_RATE * (observed - self._shift)
            tool = replace(tool, position=tool.position + self._shift)
        target = np.full(3, np.nan)
        if self.plan.choosing or self.plan.phase == "approach":
            target = self._observe(time, q)
        if self.plan.choosing:
            self._yaw = self._observer.yaw

        goal = self.plan.goal(time, tool)
        if goal is None and self._yaw is not None and self._ready.tilt < MOST_TILT:
            goal = Goal(self._ready.position + self._shift, STILL)  # fingers that face down can turn already
        wanted = np.zeros_like(q) if goal is None else self._control.speeds(q, tool, goal, self._yaw)
        speeds = self._drive.command(q, wanted, goal is not None and goal.closed)
        aim = np.full(3, np.nan) if goal is None else goal.position
        return Tick(time, self.plan.phase, q, speeds, tool.position, target, aim)

    def _observe(self, time: float, q: Array) -> Array:
        """The target's position now, which is later than any frame."""
        self._observer.add_posture(time, q, self._shift)
        frame = self._robot.frame()
        if frame is not None or math.isnan(self._newest_frame):
            self._newest_frame = time if frame is None else frame.time
        if not (age := time - self._newest_frame) < STALE:
            raise AbortError(f"the frames are stale: the newest is {age:.2f} s old")
        if frame is not None:
            self._observer.add_frame(Frame(frame.time - self._delay, frame.image), self.plan.choosing)
        target = self._observer.target
        return np.full(3, np.nan) if target is None else target.at(time)[0]
