"""Monte Carlo localization that learns its motion model from its own corrections (after Milstein 2006)."""

import math
from dataclasses import replace

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose, between, compose
from wayfix.lidar.scan import Beams
from wayfix.localization.classic.driving import POSITION_FLOOR, YAW_FLOOR
from wayfix.localization.classic.monte_carlo import MonteCarlo
from wayfix.poses.estimate import Estimate
from wayfix.wheels.calibration import OdometryCalibration

CALIBRATION_INTERVAL = 0.5
"""Metres or radians of motion that make one observation."""


class SelfCalibrating(MonteCarlo):
    """`calibration` corrects each step and sets its noise. A reset starts it afresh."""

    def reset(self, start: Pose | None, covariance: Array) -> None:
        super().reset(start, covariance)
        self.calibration = OdometryCalibration()
        self._anchor: Estimate | None = None
        self._driven = IDENTITY

    def update(self, beams: Beams | None, step: Pose | None) -> Estimate:
        if step is not None:
            position, yaw = self.calibration.variances(step)
            position_floor, yaw_floor = math.sqrt(position + POSITION_FLOOR**2), math.sqrt(yaw + YAW_FLOOR**2)
            self._driving.motion = replace(
                self._driving.motion, alphas=(0,) * 5, position_floor=position_floor, yaw_floor=yaw_floor
            )
        estimate = super().update(beams, None if step is None else self.calibration.correct(step))
        if step is None or estimate.status != "tracking":
            self._anchor = None
        elif beams is None:
            self._driven = compose(self._driven, step)
        else:
            self._learn(step, estimate)
        return estimate

    def _learn(self, step: Pose, estimate: Estimate) -> None:
        if self._anchor is not None:
            self._driven = x, y, yaw = compose(self._driven, step)
            if max(math.hypot(x, y), abs(yaw)) < CALIBRATION_INTERVAL:
                return
            variances = (self._anchor.covariance + estimate.covariance).diagonal()
            self.calibration.observe(self._driven, between(self._anchor.pose, estimate.pose), variances)
        self._anchor, self._driven = estimate, IDENTITY
