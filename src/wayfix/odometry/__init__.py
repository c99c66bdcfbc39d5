"""How did the robot move? Wheels, gyro and lidar, which check and calibrate each other with no map."""

from wayfix.odometry.measurements import ImuReading, OdometryReading, PoseFix
from wayfix.odometry.motion import ScanMotion
from wayfix.odometry.odometry import Odometry

__all__ = ["ImuReading", "Odometry", "OdometryReading", "PoseFix", "ScanMotion"]
