"""A frame near the robot, in which coordinates stay small though the map's are millions of metres."""

import math
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose, axes, compose
from wayfix.geometry.spatial import to_matrix
from wayfix.poses.algebra import (
    PoseStep,
    between_one,
    compose_one,
    compose_spatial,
    congruent,
    predict,
    row_of,
    transform_of,
)
from wayfix.poses.estimate import Estimate, Reason, Status


class LocalFrame:
    """`origin` is its planar pose in the map frame."""

    def __init__(self, origin: Pose) -> None:
        self._origin, self._axes = origin, axes(origin[2])

    def to_local(self, pose: Any, covariance: Array, height: float = 0.0) -> tuple[Array, Array]:
        """From the map frame."""
        x, y, yaw = map(float, pose)
        return np.array(between_one(self._origin, (x, y, yaw))), self._axes.T @ covariance @ self._axes

    def to_map(self, poses: Array) -> Array:
        """The x, y and yaw of each."""
        return np.column_stack(compose(self._origin, poses.T))

    def estimate(
        self, pose: Array, covariance: Array, status: Status, time: float, reason: Reason, followed: bool
    ) -> Estimate:
        """In the map frame."""
        planar: Any = compose_one(self._origin, tuple(pose.tolist()))  # which `Estimate` makes an array
        if self._origin[2]:
            covariance = congruent(self._axes, covariance)
        return Estimate(planar, covariance, status, time, reason, followed)


class SpatialFrame:
    """The same for poses of six entries. It is level, though the map frame may not be."""

    def __init__(self, origin: tuple[float, ...]) -> None:
        self._shift = np.array(origin) * (1, 1, 0, 1, 0, 0)
        self._turn = np.array(origin) - self._shift
        turn = transform_of(self._turn)
        self._back, self._up = np.array(row_of(turn.inverse())), to_matrix(turn)[:3, 2]

    def to_local(self, pose: Any, covariance: Array, height: float = 0.0) -> tuple[Array, Array]:
        """From the map frame. A planar pose stays one, and stands level at this `height` in this frame."""
        if len(pose) == 6:
            return _turned(self._back, pose - self._shift, covariance)
        (x, y, yaw), (a, b, c) = pose - self._shift[:3], self._up
        pitch = math.atan2(a * math.cos(yaw) + b * math.sin(yaw), c)
        whole = np.array([x, y, yaw, (height - a * x - b * y) / c, pitch, 0.0])
        local, covariance = _turned(self._back, whole, np.pad(covariance, (0, 3)))
        return local[:3], covariance[:3, :3].copy()

    def to_map(self, poses: Array) -> Array:
        """The x, y and yaw of each."""
        turned = np.reshape([compose_spatial(self._turn, pose) for pose in poses], (-1, 6))
        return turned[:, :3] + self._shift[:3]

    def estimate(
        self, pose: Array, covariance: Array, status: Status, time: float, reason: Reason, followed: bool
    ) -> Estimate:
        """In the map frame."""
        pose, covariance = _turned(self._turn, pose, covariance)
        pose += self._shift
        return Estimate(pose[:3], covariance[:3, :3], status, time, reason, followed, (pose, covariance))


def frame_at(origin: Any) -> LocalFrame | SpatialFrame:
    """For an origin of three entries or of six."""
    return LocalFrame(origin) if len(origin) == 3 else SpatialFrame(origin)


def _turned(turn: Array, pose: Array, covariance: Array) -> tuple[Array, Array]:
    poses, covariances = predict(turn[None], np.zeros((1, 6, 6)), PoseStep(tuple(pose.tolist()), covariance))
    return poses[0], covariances[0]
