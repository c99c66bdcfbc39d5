"""What a robot has measured of its own camera and arm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wayfix.arm.kinematics import Arm
from wayfix.arm.skeleton import Joint
from wayfix.arrays import Array, floats, frozen
from wayfix.errors import InputError
from wayfix.servo.station import Station
from wayfix.vision import Camera

SHIFT, TURN, DELAY, JOINTS = slice(0, 3), slice(3, 6), 6, 7
"""Places in a calibration's covariance. From JOINTS on come the n offsets, and then the n link scales."""


class CalibrationError(RuntimeError):
    """The robot could not calibrate itself. The message says why."""


@dataclass(frozen=True, eq=False)
class HandEyeCalibration:
    """For the n joints `names`, in metres, radians and seconds."""

    names: tuple[str, ...]
    camera_pose: Array
    """The optical frame in the base's frame, 4 x 4."""
    delay: float
    """How long before its stamp a frame was exposed."""
    offsets: Array
    """Where each joint is when its encoder reads zero."""
    link_scales: Array
    """The length of the link that leads to each joint, over its length in the URDF."""
    covariance: Array
    """Of the camera's position, its rotation about the base's axes, the delay, the offsets and the scales."""
    residual: float = 0.0
    """The median distance, in pixels, from the arm's outline in the pictures to the calibrated model's."""

    def __post_init__(self) -> None:
        count, unknowns = len(self.names), JOINTS + 2 * len(self.names)
        shapes = {"camera_pose": (4, 4), "offsets": (count,), "link_scales": (count,)}
        for name, shape in (shapes | {"covariance": (unknowns, unknowns)}).items():
            value = frozen(floats(getattr(self, name), name))
            if value.shape != shape or not np.isfinite(value).all():
                raise InputError(f"{name} must hold {' x '.join(map(str, shape))} finite numbers")
            object.__setattr__(self, name, value)
        Camera((1, 1), np.eye(3), pose=self.camera_pose)  # which checks that the pose is rigid
        if not (abs(self.delay) < 1 and (np.abs(self.link_scales - 1) < 0.5).all()):
            raise InputError("the delay must be under a second, and each link scale from 0.5 to 1.5")

    @property
    def deviations(self) -> Array:
        """The standard deviations, in the covariance's order."""
        return np.sqrt(np.abs(self.covariance.diagonal()))

    def corrected(self, station: Station) -> Station:
        """The station with its arm as measured."""
        arm = station.arm
        if self.names != arm.names:
            raise InputError(
                f"the calibration is of another arm, with joints {', '.join(self.names)}. "
                f"This arm has {', '.join(arm.names)}: calibrate it"
            )
        joints = with_errors(station.joints, self.names, self.offsets, self.link_scales)
        return replace(station, arm=Arm(joints, arm.base, arm.hand), joints=joints)


def with_errors(joints: Sequence[Joint], names: Sequence[str], offsets: Array, scales: Array) -> list[Joint]:
    """The joints, with an offset and a scale of the link before it for each of those that are named."""
    changed = {joint.name: joint for joint in joints}
    for name, offset, scale in zip(names, offsets.tolist(), scales.tolist()):
        (x, y, z), joint = changed[name].xyz, changed[name]
        changed[name] = replace(joint, offset=joint.offset + offset, xyz=(scale * x, scale * y, scale * z))
    return list(changed.values())
