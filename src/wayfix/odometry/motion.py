"""What the odometry part says of each scan."""

from typing import Any, Literal, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.downsampling import DownsampledCloud
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.lidar.downsampling import DownsampledScan
from wayfix.lidar.scan import Beams
from wayfix.poses.algebra import PoseStep

Continuity = Literal["confirmed", "unknown", "changed", "broken"]
"""A scan fits the one before at its step; or cannot tell; or suddenly fits it less; or should, and does
not."""
NO_BEAMS = Beams(np.empty((0, 6)), 0, 0.0)
NO_STEP = PoseStep(IDENTITY, np.zeros((3, 3)))


class Sources(NamedTuple):
    """Each sensor's own account of a step, calibrated, or None where it gave none."""

    wheels: Pose | None = None
    gyro: float | None = None
    lidar: Pose | None = None


class ScanMotion(NamedTuple):
    """The base's `step` from the last scan to the one at `time`, and that scan as seen from there."""

    time: float
    step: PoseStep
    beams: Beams = NO_BEAMS
    """De-skewed and calibrated, without the robot's own body. Empty if the scan is of no use."""
    scan: Any = None
    """As it was given."""
    downsampled: DownsampledScan | None = None
    """`beams`, if they have been downsampled already."""
    by_wheels: bool = True
    """False if the wheels were absent or set aside."""
    continuity: Continuity = "unknown"
    alternatives: tuple[PoseStep, ...] = ()
    """What a sensor that was set aside says."""
    sweep_deviations: Array | None = None
    """Of the x, y and yaw of the motion that de-skewed the beams, if any did."""
    calibration_covariance: Array | None = None
    """What the learned delay and mount add to the covariance of a pose, in the base frame."""
    fault: Literal["", "scans", "mount"] = ""
    """Why no pose that these beams give is to be trusted."""
    sources: Sources = Sources()
    cloud: DownsampledCloud | None = None
    """For a point-cloud map, where `step` has six entries."""
    reckoned: PoseStep | None = None
    """The step without this scan's help, unless the wheels are absent or were refuted by a close scan.
    Whoever matches the scan to a map should predict by this one, or the scan would count twice."""
    skipped: int = 0
    """Scans in a row, up to this one, that only resemble the last: the wheels alone gave their steps."""
