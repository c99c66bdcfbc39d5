"""From the frame that a lidar's beams are in to the base at the scan's stamp.

The two differ by the lidar's delay and by the error of its mount. Steps are found in the first, so that
what is learned never disturbs them, and are given out in the second.
"""

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.lidar.downsampling import downsample
from wayfix.odometry.fusion import Fusion
from wayfix.odometry.model import displacement
from wayfix.odometry.motion import ScanMotion
from wayfix.odometry.reckoning import DeadReckoning
from wayfix.poses.algebra import PoseStep, between_one, compose_one, congruent, linearize


class Stamping:
    """Remembers where the base was in the lidar's frame at the last scan."""

    def __init__(self) -> None:
        self.base: Pose = IDENTITY

    def at_stamp(
        self, motion: ScanMotion, reckoning: DeadReckoning, fusion: Fusion, time: float, calibrated: bool
    ) -> ScanMotion:
        """`motion` for the base. The mount of a lidar that is not `calibrated` is taken as stated."""
        calibration, before = reckoning.calibration, self.base
        if calibration.applied is None and before == IDENTITY:
            return motion
        delay, x, y, yaw = calibration.applied or (0.0, 0.0, 0.0, 0.0)
        reckoned = reckoning.step(time, time + delay) if delay and not fusion.wheels_aside else None
        late = reckoned.step if reckoned else fusion.coast(time, time + delay)
        frame = displacement(calibration.mount, (x, y, yaw))
        self.base = base = compose_one(late.mean, between_one(frame, IDENTITY))
        beams = motion.beams.seen_from(base if calibrated else late.mean)
        added = np.diag(calibration.applied_variances[1:])
        if delay:
            velocity = np.divide(late.mean, delay)
            added += calibration.applied_variances[0] * np.outer(velocity, velocity)
            added += late.covariance if reckoned else late.covariance / 4
        return motion._replace(
            step=_conjugated(before, motion.step, base),
            beams=beams,
            downsampled=motion.downsampled and downsample(beams),
            alternatives=tuple(_conjugated(before, step, base) for step in motion.alternatives),
            calibration_covariance=added,
            reckoned=motion.reckoned and _conjugated(before, motion.reckoned, base),
        )

    def in_lidar_frame(self, pose: Pose) -> Pose:
        """The pose of the latest scan's frame, given the base's."""
        return pose if self.base == IDENTITY else compose_one(pose, between_one(self.base, IDENTITY))

    def between(self, reckoning: DeadReckoning, start: float, end: float) -> PoseStep | None:
        """The base's step between two times of the odometry's clock."""
        calibration = reckoning.calibration
        shift = reckoning.readings.shift + calibration.delay
        reckoned = reckoning.step(start + shift, end + shift)
        error = (calibration.applied or (0.0, 0.0, 0.0, 0.0))[1:]
        base = between_one(displacement(calibration.mount, error), IDENTITY)
        return reckoned and _conjugated(base, reckoned.step, base)


def _conjugated(before: Pose, step: PoseStep, after: Pose) -> PoseStep:
    """The step from `before`, in the frame that `step` starts in, to `after`, in the one that it ends in."""
    pose: Array = np.array(between_one(before, IDENTITY))
    by_step, by_pose, unused = np.empty((3, 3, 3))
    linearize(pose, step.mean, unused, by_step)
    linearize(pose, after, by_pose, unused)
    return PoseStep(tuple(pose.tolist()), congruent(by_pose @ by_step, step.covariance), step.bias)
