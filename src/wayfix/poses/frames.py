"""A frame near the robot, in which coordinates stay small though the map's are millions of metres."""

import math
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose
from wayfix.poses.algebra import between_one, compose_one, congruent
from wayfix.poses.estimate import Estimate, Reason, Status


class LocalFrame:
    """`origin` is its planar pose in the map frame. Poses have three entries or six."""

    def __init__(self, origin: Pose) -> None:
        cos, sin = math.cos(origin[2]), math.sin(origin[2])
        self._origin, self._axes = origin, np.eye(6)
        self._axes[:2, :2] = (cos, -sin), (sin, cos)

    def to_local(self, pose: Any, covariance: Array) -> tuple[Array, Array]:
        """From the map frame."""
        x, y, yaw, *rest = map(float, pose)
        axes = self._axes[: len(covariance), : len(covariance)]
        return np.array([*between_one(self._origin, (x, y, yaw)), *rest]), axes.T @ covariance @ axes

    def estimate(
        self, pose: Array, covariance: Array, status: Status, time: float, reason: Reason, followed: bool
    ) -> Estimate:
        """In the map frame."""
        x, y, yaw, *rest = pose.tolist()
        planar = np.array(compose_one(self._origin, (x, y, yaw)))
        if self._origin[2]:
            covariance = congruent(self._axes[: len(pose), : len(pose)].copy(), covariance)
        spatial = (np.array([*planar, *rest]), covariance.copy()) if rest else None
        return Estimate(planar, covariance[:3, :3], status, time, reason, followed, spatial)
