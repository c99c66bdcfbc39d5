"""Attitude and position from an IMU, position fixes and wheel speed.

Both are the extended Kalman filter on a manifold. A sample holds over the time since the one before. Its
noise grows with the rate of turn, with shocks, and with missing samples. In each second of rest, the gyro's
rate about the vertical counts as a reading of its bias.

- Attitude has orientation, velocity and gyro bias in its state, and takes the velocity to wander about zero.
  So shaking averages out, and the force that lasts is gravity.
- Navigation adds position, accelerometer bias, and the scales of the gyro and the wheels. It starts from
  several hypotheses, a good or a poor gyro and, with no start, six headings, and keeps the likeliest.
  Outlying fixes are refused, up to three in a row.
"""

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
