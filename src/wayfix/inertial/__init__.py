"""Attitude and position from an IMU, position fixes and wheel speed."""

from wayfix.inertial.geodesy import east_north_up
from wayfix.inertial.live import AttitudeFilter, NavigationFilter
from wayfix.inertial.models import ATTITUDE, NAVIGATION, ImuNoise, PositionFix, Strapdown, WheelSpeed
from wayfix.inertial.recordings import InertialStates, attitude, navigate

__all__ = [
    "ATTITUDE",
    "NAVIGATION",
    "AttitudeFilter",
    "ImuNoise",
    "InertialStates",
    "NavigationFilter",
    "PositionFix",
    "Strapdown",
    "WheelSpeed",
    "attitude",
    "east_north_up",
    "navigate",
]
