"""The motion model that needs no tuning, and what stands in for it when there is no odometry."""

from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Beams
from wayfix.odometry import ScanMotion
from wayfix.wheels.odometry import DifferentialOdometry, OdometryModel, OmnidirectionalOdometry

MODELS: dict[str, type[DifferentialOdometry | OmnidirectionalOdometry]] = {
    "differential": DifferentialOdometry,
    "omnidirectional": OmnidirectionalOdometry,
}
ALPHAS = (0.02, 0.005, 0.01, 0.005, 0.005)
"""Poor wheels: they miss by 14% of each turn and 10% of each drive, and veer 4 degrees a metre."""
POSITION_FLOOR, YAW_FLOOR = 0.03, 0.015
"""Metres and radians in every step, so that a robot at rest can still correct its start."""
SLIP = 6.0
"""Enough to cover wheels that spin in place, or that report reversing as driving ahead."""
BLIND = OmnidirectionalOdometry((0.1, 0.02, 0.1, 0.02, 0.05), position_floor=0.08, yaw_floor=0.05, slip=SLIP)
"""The error of a step that is found by matching one scan to the next."""


def untuned_motion(name: str | None) -> OdometryModel:
    """The model called `name`. The default is the omnidirectional one, which suits any drive."""
    return MODELS[name or "omnidirectional"](ALPHAS, POSITION_FLOOR, YAW_FLOOR, SLIP)


def control_of(motion: ScanMotion, wheels: OdometryModel) -> tuple[OdometryModel, Pose]:
    """The model for this step, which is `wheels` if they gave it, and the step."""
    x, y, yaw = motion.step.mean
    return wheels if motion.by_wheels else BLIND, (x, y, yaw)


def usable_beams(motion: ScanMotion) -> Beams | None:
    """None for a scan that is of no use."""
    return motion.beams if motion.beams.returns else None
