"""The motion model that needs no tuning, and what stands in for it when there is no odometry."""

from wayfix.geometry.planar import Pose
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.scan import Beams
from wayfix.lidar.scan_odometry import ScanOdometry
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


class Driving:
    """Chooses the motion model and the control for each scan."""

    def __init__(self, motion: OdometryModel) -> None:
        self.motion, self._scans = motion, ScanOdometry()
        self._previous: tuple[Beams | None, Pose] | None = None

    def __call__(self, beams: Beams | None, step: Pose | None) -> tuple[OdometryModel, Pose]:
        if step is not None:
            self._previous = beams, step
            return self.motion, step
        if self._previous is not None:
            (before, last_step), self._previous = self._previous, None
            self._scans.skip(downsample(before) if before else None, last_step)
        return BLIND, self._scans.step(downsample(beams) if beams else None)[0]
