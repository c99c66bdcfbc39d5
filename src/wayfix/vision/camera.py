"""A calibrated pinhole camera: from points to pixels, and from a pixel back to a plane.

The optical frame is OpenCV's and ROS's: x to the right of the picture, y down it and z along the view.
"""

import math
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.errors import InputError
from wayfix.filters import Gaussian

OPTICAL = frozen(np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]]))
"""The optical frame in a camera's body frame, whose x is along the view and whose z is up."""
LENS_TERMS = (0, 4, 5, 8, 12, 14)
"""The lengths of OpenCV's lens models."""
BATCH = 1024
"""Points given to OpenCV at once, since it also returns 30 or more derivatives of each."""
NEWTON_STEPS = 20
PIXEL_TOLERANCE = 1e-6
NUDGE = 1e-7
"""A step on the plane z = 1, for the lens's derivative."""
NUDGES = NUDGE * np.array([[0, 0], [1, 0], [0, 1]])


@dataclass(frozen=True, eq=False)
class Camera:
    """`size` is (width, height), `matrix` the 3 x 3 intrinsics and `distortion` OpenCV's coefficients."""

    size: tuple[int, int]
    matrix: Array
    distortion: Array = field(default_factory=lambda: np.zeros(0))
    _: KW_ONLY
    fisheye: bool = False
    """Whether the four coefficients are those of the equidistant model."""
    pose: Array = field(default_factory=lambda: np.eye(4))
    """The 4 x 4 transform from the optical frame to the world."""

    def __post_init__(self) -> None:
        size, matrix = floats(self.size, "size"), floats(self.matrix, "the camera matrix")
        distortion, pose = floats(self.distortion, "the distortion").ravel(), floats(self.pose, "pose")
        if size.shape != (2,) or not np.isfinite(size).all() or (size < 1).any() or (size % 1).any():
            raise InputError(f"the image size must be a width and a height in pixels, not {self.size}")
        if not _is_intrinsic(matrix):
            raise InputError(
                "the camera matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with positive focal "
                f"lengths, not {matrix.tolist()}"
            )
        lengths = (4,) if self.fisheye else LENS_TERMS
        if len(distortion) not in lengths or not np.isfinite(distortion).all():
            counts = " or ".join(map(str, lengths))
            raise InputError(f"the distortion must be {counts} finite numbers, not {distortion.tolist()}")
        if not _is_rigid(pose):
            raise InputError(f"pose must be a 4 x 4 rotation and translation, not {pose.tolist()}")
        object.__setattr__(self, "size", (int(size[0]), int(size[1])))
        for name, value in ("matrix", matrix), ("distortion", distortion), ("pose", pose):
            object.__setattr__(self, name, frozen(value))

    @classmethod
    def from_fov(cls, size: tuple[int, int], horizontal: float, vertical: float | None = None) -> "Camera":
        """An ideal lens with this field of view, in radians. Pixels are square unless `vertical` is given."""
        if not (0 < horizontal < math.pi and (vertical is None or 0 < vertical < math.pi)):
            raise InputError("a field of view must be between 0 and pi radians, which is 180 degrees")
        width, height = size
        fx = width / 2 / math.tan(horizontal / 2)
        fy = fx if vertical is None else height / 2 / math.tan(vertical / 2)
        return cls(size, np.array([[fx, 0, (width - 1) / 2], [0, fy, (height - 1) / 2], [0, 0, 1]]))

    def at(self, pose: ArrayLike) -> "Camera":
        """The same camera, with its optical frame at `pose`."""
        return replace(self, pose=floats(pose, "pose"))

    def resized(self, size: tuple[int, int]) -> "Camera":
        """The same camera, for pictures that were scaled to another size of the same shape."""
        scale = np.divide(size, self.size)
        if abs(scale[0] * self.size[1] - size[1]) > 1:
            raise InputError(
                f"the calibration is for {self.size[0]} x {self.size[1]} pictures, which is another shape "
                f"than {size[0]} x {size[1]}: calibrate the camera in the mode that it recorded in"
            )
        zoom = np.diag([*scale, 1.0])
        zoom[:2, 2] = (scale - 1) / 2
        return replace(self, size=size, matrix=zoom @ self.matrix)

    def project(self, points: ArrayLike) -> Array:
        """The pixels (..., 2) of world points (..., 3), or NaN if behind the lens or beyond its fold."""
        local = (floats(points, "points") - self.pose[:3, 3]) @ self.pose[:3, :3]
        off_axis = np.arctan2(np.hypot(local[..., :1], local[..., 1:2]), local[..., 2:])
        seen = (local[..., 2:] > 0) & (off_axis < _fold(tuple(self.distortion), self.fisheye))
        return self._through_lens(local[..., :2] / np.where(seen, local[..., 2:], np.nan))

    def contains(self, pixels: Array, margin: float = 0.0) -> Array:
        """Whether each of the pixels (..., 2) is in the picture, by so many pixels. NaN is not."""
        return np.asarray(((pixels >= margin) & (pixels + margin < self.size)).all(axis=-1))

    def undistort(self, pixels: ArrayLike) -> tuple[Array, Array]:
        """Where the rays of pixels (..., 2) cross z = 1 in the optical frame, and the derivative (..., 2, 2).

        OpenCV's own inverse stops after five rounds, short of the corners of a wide lens, so this is Newton's
        method. A pixel that the lens model cannot produce gives NaN.
        """
        pixels = floats(pixels, "pixels")
        points = (pixels - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        for _ in range(NEWTON_STEPS):
            seen = self._through_lens(points[..., np.newaxis, :] + NUDGES)
            slope = _unfolded_inverse((seen[..., 1:, :] - seen[..., :1, :]).swapaxes(-1, -2) / NUDGE)
            residual = pixels - seen[..., 0, :]
            unsolved = (np.abs(residual) > PIXEL_TOLERANCE).any(axis=-1, keepdims=True)
            if not unsolved.any():
                break
            points = points + np.einsum("...ij,...j", slope, residual)
        return np.where(unsolved | np.isnan(slope[..., 0]), np.nan, points), slope

    def on_plane(self, pixels: ArrayLike, height: float = 0.0) -> tuple[Array, Array]:
        """Where the rays of pixels (..., 2) meet the world's plane z = `height`, and the derivative.

        The result is x and y (..., 2), with NaN for a ray that misses, and metres per pixel (..., 2, 2).
        """
        points, slope = self.undistort(pixels)
        rotation, origin = self.pose[:3, :3], self.pose[:3, 3]
        rays = points @ rotation[:, :2].T + rotation[:, 2]
        climb = np.where(rays[..., 2:] * (height - origin[2]) > 0, rays[..., 2:], np.nan)
        depth, run = (height - origin[2]) / climb, rays[..., :2] / climb
        turn = rotation[:2, :2] - run[..., np.newaxis] * rotation[2, :2]
        return origin[:2] + depth * rays[..., :2], depth[..., np.newaxis] * turn @ slope

    def locate(self, pixel: ArrayLike, height: float = 0.0, noise: ArrayLike = 1.0) -> Gaussian | None:
        """A pixel's x and y on the plane z = `height`, or None if its ray misses the plane.

        `noise` is the pixel's 2 x 2 covariance, or one variance for both axes.
        """
        point, jacobian = self.on_plane(pixel, height)
        covariance = floats(noise, "noise") if np.ndim(noise) else np.multiply(noise, np.eye(2))
        return Gaussian(point, jacobian @ covariance @ jacobian.T) if np.isfinite(point).all() else None

    def _through_lens(self, points: Array) -> Array:
        """From the plane z = 1 to pixels. The matrix is applied here, since OpenCV would drop its skew."""
        if self.distortion.size and points.size:
            rays = np.concatenate([points, np.ones_like(points[..., :1])], axis=-1).reshape(-1, 1, 3)
            lens = cv2.fisheye if self.fisheye else cv2
            ideal = np.zeros(3), np.zeros(3), np.eye(3)  # no turn, no shift and no matrix
            batches = (rays[at : at + BATCH] for at in range(0, len(rays), BATCH))
            bent = [lens.projectPoints(batch, *ideal, self.distortion)[0] for batch in batches]
            points = np.concatenate(bent).reshape(points.shape)
        return points @ self.matrix[:2, :2].T + self.matrix[:2, 2]


def body_pose(position: ArrayLike, roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Array:
    """The optical pose of a camera whose body is placed as in a URDF. A positive pitch looks down."""
    from scipy.spatial.transform import Rotation

    body = np.eye(4)
    body[:3, :3], body[:3, 3] = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix(), position
    return body @ OPTICAL


def look_at(position: ArrayLike, target: ArrayLike) -> Array:
    """The optical pose of an upright camera at `position` that has `target` on its axis."""
    x, y, z = np.subtract(target, position)
    return body_pose(position, 0.0, math.atan2(-z, math.hypot(x, y)), math.atan2(y, x))


@lru_cache(maxsize=16)
def _fold(distortion: tuple[float, ...], fisheye: bool) -> float:
    """The angle from the axis, to a degree, beyond which a lens's polynomial turns back into the picture."""
    angles = np.radians(np.arange(90))
    rays = np.outer(np.tan(angles), (1, 0))
    lens = Camera((1, 1), np.eye(3), np.array(distortion), fisheye=fisheye)
    widths = (lens._through_lens(rays) - lens._through_lens(-rays))[:, 0]  # tangential terms cancel
    return float(min(angles[1:][np.diff(widths) <= 0], default=math.pi))


def _unfolded_inverse(gradient: Array) -> Array:
    """The inverses of a lens's derivatives (..., 2, 2), or NaN beyond its fold, where it mirrors the view."""
    a, b, c, d = gradient[..., 0, 0], gradient[..., 0, 1], gradient[..., 1, 0], gradient[..., 1, 1]
    upright = (a * d > b * c) & (a + d > 0)
    return np.linalg.inv(np.where(upright[..., np.newaxis, np.newaxis], gradient, np.nan))


def _is_intrinsic(matrix: Array) -> bool:
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all():
        return False
    return min(matrix[0, 0], matrix[1, 1]) > 0 and matrix[1, 0] == 0 and matrix[2].tolist() == [0, 0, 1]


def _is_rigid(pose: Array) -> bool:
    if pose.shape != (4, 4) or not np.isfinite(pose).all() or pose[3].tolist() != [0, 0, 0, 1]:
        return False
    rotation = pose[:3, :3]
    return bool(np.abs(rotation @ rotation.T - np.eye(3)).max() < 1e-3 and np.linalg.det(rotation) > 0)
