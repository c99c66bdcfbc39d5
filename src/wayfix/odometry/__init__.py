"""How did the robot move? Wheels, gyro and lidar, which check and calibrate each other with no map.

Each scan is matched to a key scan, which is renewed every half metre or half radian, and that motion is
compared with the wheels' and the gyro's.

- Wheels that disagree are set aside until they agree with the lidar from one key scan to the next.
- While they agree and the pose on a map is trusted, a lidar faster than 27 Hz is matched to the key scan only
  ten times a second, or when its ranges suddenly change.
- The scans' delay, the mount, the scales, the gyro's bias and a tail that slides in bends are the states of
  one extended Kalman filter. The delay and the mount are applied once they are nine times likelier wrong than
  as stated, and their deviation then widens the pose's.
- Returns that keep their range through a turn, or within 0.3 m through a drive, are from the robot itself.
"""

from wayfix.odometry.measurements import ImuReading, OdometryReading, PoseFix
from wayfix.odometry.motion import ScanMotion
from wayfix.odometry.odometry import Odometry

__all__ = ["ImuReading", "Odometry", "OdometryReading", "PoseFix", "ScanMotion"]
