"""What a robot's sensors report between scans. Each has a `time`, in seconds."""

from typing import NamedTuple

from wayfix.arrays import Array
from wayfix.clouds.cloud import Cloud
from wayfix.geometry.planar import Pose
from wayfix.geometry.spatial import Transform
from wayfix.lidar.scan import Scan

LONGEST_DELAY = 0.3
"""Seconds, either way, by which the scans' stamps may be off against the odometry's."""


class OdometryReading(NamedTuple):
    """The base's x, y and yaw in the odometry's frame and, where it is known, its whole pose."""

    time: float
    pose: Pose
    spatial: Transform | None = None


class ImuReading(NamedTuple):
    """About and along the base's axes, in radians a second and metres a second squared. None if absent."""

    time: float
    rates: tuple[float, float, float] | None
    acceleration: tuple[float, float, float] | None = None


class PoseFix(NamedTuple):
    """The base's x, y and yaw in the map frame from outside, as from a tag or GNSS, with a 3 x 3 covariance.

    A position alone has a yaw of NaN.
    """

    time: float
    pose: Pose
    covariance: Array


Reading = OdometryReading | ImuReading
Measurement = Scan | Cloud | Reading | PoseFix
