"""Where the robot's own arm is, in space and in the picture."""

import math

import cv2
import numpy as np

from wayfix.arm.skeleton import Capsule, Skeleton
from wayfix.arrays import Array
from wayfix.servo.station import Station
from wayfix.vision import Camera

MARGIN = 0.005
"""Metres added all round, for the encoders' error and the time between their readings."""
WIDEST_RAY = 1.3
"""The tangent of the angle from the axis past which a lens model is not to be trusted."""
UNMOVED = 0.002
"""The last mask still serves if no joint has moved so many radians, nor the hand's shift so many metres."""


class OpenHandSkeleton(Skeleton):
    """A station's links, placed by the arm's joints, with the fingers open."""

    def __init__(self, station: Station) -> None:
        super().__init__(station.joints, station.arm.base)
        self.arm_joints = [self.names.index(name) for name in station.arm.names]
        self._angles = np.array([joint.upper for joint in self.driven])

    def place(self, angles: Array) -> None:
        self._angles[self.arm_joints] = angles
        super().place(self._angles)


class Silhouette:
    """Draws the arm, with open fingers, as spheres along its capsules."""

    def __init__(self, station: Station, camera: Camera, margin: float = MARGIN) -> None:
        self._camera, self._skeleton = camera, OpenHandSkeleton(station)
        spheres = [
            (self._skeleton.index(shape.link), centre, shape.radius + margin)
            for shape in station.shapes
            for centre in _sphere_centres(shape)
        ]
        self._links, self._centres, self._radii = map(np.array, zip(*spheres))
        self._drawn_for, self._mask = np.array(np.inf), np.empty(0)

    def draw(self, q: Array, shift: Array) -> Array:
        """A mask, 255 on the arm. `shift` is how far the hand is seen to be from where the URDF puts it."""
        if np.abs((state := np.concatenate([q, shift])) - self._drawn_for).max() < UNMOVED:
            return self._mask
        self._skeleton.place(q)
        centres = self._skeleton.points(self._links, self._centres)
        self._drawn_for, self._mask = state, np.zeros(self._camera.size[::-1], np.uint8)
        self._draw_spheres(centres)
        if shift.any():
            self._draw_spheres(centres + shift)
        return self._mask

    def _draw_spheres(self, centres: Array) -> None:
        camera = self._camera
        local = (centres - camera.pose[:3, 3]) @ camera.pose[:3, :3]
        seen = np.hypot(local[:, 0], local[:, 1]) < WIDEST_RAY * local[:, 2]
        # Off the axis a ball's image is an ellipse, and this is its longer half-axis.
        radii = (
            camera.matrix[0, 0] * (self._radii * np.linalg.norm(local, axis=1))[seen] / local[seen, 2] ** 2
        )
        circles = np.column_stack([camera.project(centres[seen]), radii]).round()
        for x, y, radius in circles[np.isfinite(circles[:, 0])].astype(int).tolist():
            cv2.circle(self._mask, (x, y), radius, 255, cv2.FILLED)


def _sphere_centres(shape: Capsule) -> Array:
    """From end to end, no farther apart than a sphere's radius."""
    gaps = math.ceil(math.dist(shape.start, shape.end) / (shape.radius + MARGIN))
    return np.linspace(shape.start, shape.end, gaps + 1)
