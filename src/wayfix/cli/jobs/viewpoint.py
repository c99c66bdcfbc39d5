"""From the camera options of `wayfix track` to a camera and a plane."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wayfix.arrays import Array
from wayfix.cli.start import parse_numbers
from wayfix.cli.terminal import note
from wayfix.errors import InputError, errors_in
from wayfix.formats.cameras import read_camera
from wayfix.vision import Camera, body_pose
from wayfix.vision.camera import OPTICAL

NAO_CAMERAS = {"nao-top": "top", "nao-bottom": "bottom"}
NARROWEST = math.pi
"""Degrees. A field of view under this was surely meant in radians."""


@dataclass(frozen=True)
class Viewpoint:
    """The options, as typed."""

    calibration: Path | None = None
    fov: str | None = None
    pose: str | None = None
    distance: float | None = None
    head: str | None = None
    robot: str = "nao-top"
    link: str | None = None
    height: float = 0.0

    @property
    def metric(self) -> bool:
        """Whether the camera is placed, so that tracks are in metres."""
        return any(option is not None for option in (self.pose, self.distance, self.head))

    def camera(self, size: tuple[int, int] | None, topic: str = "", bag: Path | None = None) -> Camera | None:
        """The camera for pictures of this size, which sees the targets on the plane z = `height`.

        A placed camera that was given no lens takes the `bag`'s calibration for the images on `topic`.
        With no size, the pictures are taken to be those of the calibration.
        """
        if sum(option is not None for option in (self.pose, self.distance, self.head)) > 1:
            raise InputError("give only one of --pose, --distance and --head")
        if self.height and not self.metric:
            raise InputError("--height needs the camera's place: give --pose, --distance or --head")
        camera = self._lens(size, topic)
        if camera is None and self.metric and bag:
            camera = _calibrated(bag, size, topic)
        if camera is None:
            if self.metric:
                raise InputError("a placed camera needs a lens too: give --camera FILE or --fov DEGREES")
            return None
        if self.metric:
            return camera.at(self._pose())
        note("Tracks are in undistorted pixels. For metres, give --pose, --distance or --head.")
        pose = np.eye(4)  # one focal length from the plane z = 0, on which a pixel is then one unit
        pose[:3, 3] = *camera.matrix[:2, 2], -camera.matrix[0, 0]
        return camera.at(pose)

    def _lens(self, size: tuple[int, int] | None, topic: str) -> Camera | None:
        if self.calibration and self.fov:
            raise InputError("give only one of --camera and --fov")
        if self.calibration:
            return _calibrated(self.calibration, size, topic)
        if size is None:
            if self.fov or self.head:
                raise InputError(
                    "the pictures' size is not known: give the video, a seqinfo.ini or --camera FILE"
                )
            return None
        if self.fov:
            angles = parse_numbers(self.fov, "--fov", "ACROSS or ACROSS,DOWN", (1, 2))
            degrees = [angle.value for angle in angles]
            if not all(NARROWEST < value < 180 for value in degrees):
                raise InputError(
                    f"--fov is in degrees, from {NARROWEST:.1f} to 180, and cannot be {self.fov}"
                )
            return Camera.from_fov(size, *map(math.radians, degrees))
        if self.head is not None and self.robot in NAO_CAMERAS:
            from wayfix.arm import nao

            return Camera.from_fov((640, 480), *nao.FIELD_OF_VIEW).resized(size)
        return None

    def _pose(self) -> Array:
        if self.pose is not None:
            x, y, z, *angles = parse_numbers(self.pose, "--pose", "X,Y,Z,ROLL,PITCH,YAW", (6,))
            return body_pose((x.value, y.value, z.value), *(angle.radians() for angle in angles))
        if self.distance is not None:
            if not 0 < self.distance < math.inf:
                raise InputError(f"--distance must be a positive number of metres, not {self.distance}")
            return body_pose((0, 0, self.height + self.distance), 0, math.pi / 2, math.pi / 2)
        if self.robot in NAO_CAMERAS:
            from wayfix.arm import nao

            yaw, pitch = self._head_angles(["YAW", "PITCH"])
            return nao.camera_pose(yaw, pitch, NAO_CAMERAS[self.robot])
        if not self.link:
            raise InputError(f"--robot must be {', '.join(NAO_CAMERAS)}, or a URDF with the camera's --link")
        from wayfix.formats.urdf import read_arm

        neck = read_arm(self.robot, hand=self.link)
        pose = neck.pose(self._head_angles(neck.names))
        return pose if "optical" in self.link.lower() else pose @ OPTICAL

    def _head_angles(self, joints: Sequence[str]) -> list[float]:
        angles = parse_numbers(self.head or "", "--head", ",".join(joints), (len(joints),))
        return [angle.radians() for angle in angles]


def _calibrated(path: Path, size: tuple[int, int] | None, topic: str) -> Camera:
    camera = read_camera(path, size, topic)
    if size is None:
        return camera
    with errors_in(path):
        scaled = camera.resized(size)
    if camera.size != size:
        note("The calibration is for {} x {}, and was scaled to {} x {}.".format(*camera.size, *size))
    return scaled
