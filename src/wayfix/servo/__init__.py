"""The control loop that reaches for a moving target, and the calibration that it needs."""

from wayfix.servo.calibration import CalibrationError, HandEyeCalibration
from wayfix.servo.loop import Attempt, grasp
from wayfix.servo.robot import Frame, Reading, Robot, RobotError
from wayfix.servo.self_calibration import calibrate
from wayfix.servo.station import Station, nao_station

__all__ = [
    "Attempt",
    "CalibrationError",
    "Frame",
    "HandEyeCalibration",
    "Reading",
    "Robot",
    "RobotError",
    "Station",
    "calibrate",
    "grasp",
    "nao_station",
]
