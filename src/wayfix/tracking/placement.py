"""From the picture to a target's state in the world: on a plane, by its known size, or in free flight."""

import math
from collections.abc import Callable, Sequence
from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters import Gaussian
from wayfix.filters.stacks import transposed
from wayfix.tracking.contracts import ImageObservation, StateEstimator
from wayfix.tracking.flight import FlightEstimator
from wayfix.tracking.modes import Mixtures, MotionMode, MultipleModelFilter
from wayfix.vision import Camera

MODES = (
    MotionMode(0.0, 1e-4, 1.0, 0.014),  # a load on a conveyor
    MotionMode(0.0, 3e-3, 1.0, 0.08),
    MotionMode(0.0, 0.1, 1.0, 0.45),
    MotionMode(0.0, 3.0, 1.0, 2.5),
    MotionMode(1.0, 3.0, 1.0, 14.0),  # a throw and its bounces
    MotionMode(0.0, 100.0, 1.0, 14.0),  # a waving hand
)
"""Their scale is the length that the picture's diagonal spans at the target. White acceleration explains a
jolt, which then leaves no lasting acceleration for a hidden target to fly off with."""
SWITCH_RATE = 0.1
"""Per second: how often a target moves on to the next mode, up or down."""
RATES = SWITCH_RATE * (np.eye(len(MODES), k=1) + np.eye(len(MODES), k=-1))
_FIRST = np.zeros(1, np.int64)
Projection = Callable[[ArrayLike], Array]


class TargetPlacement:
    """How a camera's targets are placed: on the plane z = `height`, or in space if `size` or `ballistic`."""

    def __init__(self, camera: Camera, height: float, size: float | None, ballistic: bool) -> None:
        if not math.isfinite(height):
            raise InputError(f"height must be finite, not {height}")
        if size is not None and not 0 < size < math.inf:
            raise InputError(f"a target's size must be a positive number of metres, not {size}")
        self.camera, self._height, self._size, self._ballistic = camera, height, size, ballistic
        self.axes = 3 if size or ballistic else 2
        self.shake = np.eye(3)
        """The map from the camera's pixels to those of the last frame."""
        self._filter = MultipleModelFilter(self.axes, MODES, RATES)

    @property
    def projection(self) -> Projection:
        """`pixels`, for this view even after the camera has moved."""
        return copy(self).pixels

    def pixels(self, positions: ArrayLike) -> Array:
        """Where positions (n, axes) are in the last frame."""
        positions = np.reshape(positions, (-1, self.axes))
        if self.axes == 2:
            positions = np.column_stack([positions, np.full(len(positions), self._height)])
        return self.camera.project(positions) @ self.shake[:2, :2].T + self.shake[:2, 2]

    def move(self, camera: Camera, shake: Array, estimators: Sequence[StateEstimator | None]) -> Array:
        """Take a new view. Returns how many pixels that shifts each estimator's target, or 0 if not known."""
        positions = [each.position if each else np.full(self.axes, np.nan) for each in estimators]
        before, self.camera, self.shake = self.pixels(positions), camera, shake
        return np.nan_to_num(self.pixels(positions) - before)

    def observe(self, pixels: Array, spreads: Array) -> list[ImageObservation | None]:
        """For each target, its observation, or None if its ray misses the plane or is beyond the lens.

        A spread is the 2 x 2 covariance of a target's pixels, as if it were a ball.
        """
        if not len(pixels):
            return []
        pixels = np.linalg.solve(self.shake[:2, :2], (pixels - self.shake[:2, 2]).T).T
        jacobians, pose = np.zeros((len(pixels), self.axes, 3)), self.camera.pose
        if self.axes == 2:
            values, jacobians[:, :, :2] = self.camera.on_plane(pixels, self._height)
        else:
            points, slopes = self.camera.undistort(pixels)
            # Perspective and motion blur stretch a ball along one axis only, so the other gives its width.
            variances = np.linalg.eigvalsh(np.nan_to_num(slopes @ spreads @ transposed(slopes)))[:, 0]
            widths = 4 * np.sqrt(np.where(variances > 0, variances, np.nan))
            values, jacobians[:, :2, :2] = np.column_stack([points, widths]), slopes
            jacobians[:, 2, 2] = 1 / self.camera.matrix[0, 0]
            if self._size and not self._ballistic:
                values, jacobians = _in_space(values, jacobians, self._size, pose)
        sides = np.nan_to_num(jacobians[:, :, :2])
        scales = math.hypot(*self.camera.size) * np.abs(np.linalg.det(transposed(sides) @ sides)) ** 0.25
        return [
            ImageObservation(value, jacobian, pose, scale) if math.isfinite(value.sum()) else None
            for value, jacobian, scale in zip(values, jacobians, scales.tolist())
        ]

    def estimator(self, time: float) -> StateEstimator:
        """For a target that is first seen at `time`."""
        return (
            FlightEstimator(time, self._size) if self._ballistic else ManoeuvreEstimator(time, self._filter)
        )


def _in_space(values: Array, jacobians: Array, size: float, pose: Array) -> tuple[Array, Array]:
    """From points and widths on the optical plane z = 1 to the world: depth is size over width."""
    depths = size / values[:, 2:]
    local = depths * np.column_stack([values[:, :2], np.ones(len(values))])
    slopes = depths[:, :, None] * np.diag([1.0, 1.0, 0.0])
    slopes[:, :, 2] = -local / values[:, 2:]
    return local @ pose[:3, :3].T + pose[:3, 3], pose[:3, :3] @ slopes @ jacobians


class ManoeuvreEstimator:
    """A `StateEstimator` for observations that are positions."""

    def __init__(self, time: float, motion: MultipleModelFilter) -> None:
        self._time, self._motion, self._scales = time, motion, np.zeros(0)
        self._beliefs: Mixtures

    def predict(self, time: float) -> None:
        self._motion.predict(self._beliefs, self._scales, time - self._time)
        self._time = time

    def update(self, observation: ImageObservation, noise: Array, bias: Array) -> None:
        value, jacobian = observation.value[None], observation.jacobian
        covariance, self._bias = (jacobian @ noise @ jacobian.T)[None], jacobian @ bias @ jacobian.T
        self._origin = observation.pose[:3, 3]
        if len(self._scales):
            self._motion.update(self._beliefs, _FIRST, value, covariance)
        else:
            self._scales = np.array([observation.scale])
            self._beliefs = self._motion.start(value, covariance, self._scales)

    @property
    def position(self) -> Array:
        return self._beliefs.means[0, -1, : self._motion.axes]

    def estimate(self) -> tuple[Gaussian, Array]:
        axes, (weights, means, covariances) = self._motion.axes, self._beliefs
        mean, covariance = means[0, -1], covariances[0, -1].copy()
        covariance[:axes, :axes] += self._bias
        if axes == 3:  # a depth that is off by some share scales the velocity and acceleration too
            share = self._bias.trace() / math.dist(mean[:3], self._origin) ** 2
            covariance[3:, 3:] += 2 * share * np.outer(mean[3:], mean[3:])
        densities = self._scales[0] ** 2 * weights[0] @ self._motion.densities
        return Gaussian.from_arrays(mean, covariance), densities
