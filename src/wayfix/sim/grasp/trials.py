"""Seeded trials of the whole loop, scored from the physics."""

import math
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from wayfix.arm.controller import Controller
from wayfix.errors import InputError
from wayfix.servo import Attempt, CalibrationError, HandEyeCalibration, calibrate, grasp
from wayfix.sim.grasp.passes import Pass, random_pass
from wayfix.sim.grasp.robot import SimulatedRobot
from wayfix.sim.grasp.workcell import ModelErrors, Workcell, nao_workcell
from wayfix.vision import detector_named

HIGH_ENOUGH, LONG_ENOUGH = 0.03, 1.0
"""A grasp counts when the fingers hold the object so many metres up for so many seconds."""
SPEEDS, LINK_SCALES, MOST_CAMERA_ERROR = (0.01, 1.0), (0.7, 1.3), math.radians(15)
"""The least and the most that the scene has room for. The speed may also be zero."""
CAMERA_ERROR = math.radians(2)
FIRST_SECOND = 50
"""Commands, by the end of which the object lies on the table."""
TRIALS_A_ROBOT = 10
"""After so many trials the robot's errors are drawn anew, and it calibrates itself again."""


@dataclass(frozen=True)
class Conditions:
    """What a series of trials has in common: the target's speed in m/s, how it is seen, and the true arm."""

    speed: float = 0.05
    detector: str = "default"
    grey: bool = False
    predict: bool = True
    link_scale: float = 1.0
    observed: bool = False
    camera_error: float = CAMERA_ERROR
    calibrate: bool = True

    def __post_init__(self) -> None:
        if self.speed != 0 and not SPEEDS[0] <= self.speed <= SPEEDS[1]:
            raise InputError(f"the speed must be 0, or from {SPEEDS[0]} to {SPEEDS[1]}, not {self.speed}")
        if not LINK_SCALES[0] <= self.link_scale <= LINK_SCALES[1]:
            raise InputError(
                f"the link scale must be from {LINK_SCALES[0]} to {LINK_SCALES[1]}, not {self.link_scale}"
            )
        if not 0 <= self.camera_error <= MOST_CAMERA_ERROR:
            raise InputError(
                f"the camera error must be from 0 to {math.degrees(MOST_CAMERA_ERROR):.0f}deg, not "
                f"{math.degrees(self.camera_error):.0f}deg: a bare number is in radians, "
                "so write degrees as in 5deg"
            )
        detector_named(self.detector, 0)


@dataclass(frozen=True)
class Score:
    """Metres and seconds, from the physics."""

    miss: float
    """From the fingers to the object's centre as they began to close, or the least if they never did."""
    lift: float
    """The most that the object rose while they held it."""
    hold: float
    """The longest that they held it HIGH_ENOUGH up, without a break."""

    @property
    def grasped(self) -> bool:
        return self.hold >= LONG_ENOUGH


@dataclass(frozen=True)
class Trial:
    moving: Pass
    robot: SimulatedRobot
    attempt: Attempt
    score: Score
    calibration: HandEyeCalibration | None


class TrialSeries:
    """Trials under one set of conditions. A number and a seed give the same pass under all conditions.

    A `calibration` that is given stands for the robot's own, and so all trials have the first robot's errors.
    """

    def __init__(
        self,
        controller: Controller,
        conditions: Conditions,
        workcell: Workcell | None = None,
        seed: int = 0,
        calibration: HandEyeCalibration | None = None,
    ) -> None:
        self._controller, self._conditions = controller, conditions
        self._workcell, self._seed, self._given = workcell or nao_workcell(), seed, calibration
        self._calibrations: dict[int, HandEyeCalibration | CalibrationError] = {}
        """Of each robot so far."""
        self.calibration_time = 0.0
        """The most seconds of its own time that one took."""

    def run(self, number: int) -> Trial:
        """One pass and one attempt."""
        conditions, index = self._conditions, 0 if self._given else number // TRIALS_A_ROBOT
        moving = random_pass(number, conditions.speed, self._seed, self._workcell.lane)
        noise = int(np.random.SeedSequence([self._seed, number]).generate_state(1)[0])
        robot, calibration = self._robot(index, moving, noise), self._given or self._calibration(index)
        if isinstance(calibration, CalibrationError):
            robot.read()
            attempt, calibration = Attempt((), f"calibration failed: {calibration}"), None
        else:
            attempt = grasp(
                robot,
                self._controller,
                self._workcell.station,
                calibration=calibration,
                detector=detector_named(conditions.detector, noise),
                predict=conditions.predict,
                wait=moving.duration,
            )
        return Trial(moving, robot, attempt, score(robot, attempt), calibration)

    def _robot(self, index: int, moving: Pass | None, noise: int) -> SimulatedRobot:
        conditions, rng = self._conditions, np.random.default_rng([self._seed, index, 1])
        joints = len(self._workcell.station.ready)
        errors = ModelErrors.random(conditions.camera_error, joints, rng, conditions.link_scale)
        options = {"grey": conditions.grey, "observed": conditions.observed}
        return SimulatedRobot(self._workcell, moving, noise, errors=errors, **options)

    def _calibration(self, index: int) -> HandEyeCalibration | CalibrationError | None:
        if self._conditions.calibrate and index not in self._calibrations:
            robot = self._robot(index, None, self._seed + index)
            try:
                self._calibrations[index] = calibrate(robot, self._workcell.station)
            except CalibrationError as error:
                self._calibrations[index] = error
            self.calibration_time = max(self.calibration_time, robot.data.time)
        return self._calibrations.get(index)


def score(robot: SimulatedRobot, attempt: Attempt) -> Score:
    """Judge an attempt by what the simulator recorded."""
    truth, rest = robot.truth, min(now.target[2] for now in robot.truth[:FIRST_SECOND])
    closed_at = next((tick.time for tick in attempt.ticks if tick.phase == "close"), None)
    miss = min(math.dist(now.fingers, now.target) for now in truth if closed_at in (None, now.time))
    lifts = [now.target[2] - rest if now.held else 0.0 for now in truth]
    runs = [len(list(run)) - 1 for high, run in groupby(lifts, lambda lift: lift >= HIGH_ENOUGH) if high]
    return Score(miss, max(0.0, *lifts), max(runs, default=0) * robot.period)
