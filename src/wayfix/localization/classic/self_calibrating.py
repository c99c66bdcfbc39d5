"""Monte Carlo localization that learns its motion model from its own corrections (after Milstein 2006)."""

import math
from dataclasses import replace

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose, between, compose
from wayfix.localization.classic.driving import POSITION_FLOOR, YAW_FLOOR, usable_beams
from wayfix.localization.classic.monte_carlo import MonteCarlo
from wayfix.odometry import ScanMotion
from wayfix.odometry.calibration import Calibration, travel_of
from wayfix.poses.estimate import Estimate

CALIBRATION_INTERVAL = 0.5
"""Metres or radians of motion that make one observation."""


class SelfCalibrating(MonteCarlo):
    """`calibration` corrects each step and sets its noise. A reset starts it afresh."""

    def reset(self, start: Pose | None, covariance: Array) -> None:
        super().reset(start, covariance)
        self.calibration = Calibration()
        self._anchor: Estimate | None = None
        self._driven = IDENTITY

    def update(self, motion: ScanMotion) -> Estimate:
        x, y, yaw = motion.step.mean
        step, beams = (x, y, yaw) if motion.by_wheels else None, usable_beams(motion)
        if step is not None:
            motion = motion._replace(step=self.calibration.correct(travel_of(step)).step)
            position, _, turn = motion.step.covariance.diagonal()
            floors = math.sqrt(position + POSITION_FLOOR**2), math.sqrt(turn + YAW_FLOOR**2)
            self._wheels = replace(
                self._wheels, alphas=(0,) * 5, position_floor=floors[0], yaw_floor=floors[1]
            )
        estimate = super().update(motion)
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
            self.calibration.observe(
                travel_of(self._driven), between(self._anchor.pose, estimate.pose), np.diag(variances)
            )
        self._anchor, self._driven = estimate, IDENTITY
