"""Odometry motion models (Probabilistic Robotics, section 5.4).

The control is the odometry's step: x, y and yaw in the frame of the pose before it. Both models make it
as a turn, a drive, a slide to the side and a second turn, and differ in the noise on each.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.compiled import fast_kernel, in_threads
from wayfix.filters import Gaussian
from wayfix.filters.noise import fill_normal
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import Pose, between, compose
from wayfix.geometry.sines import sine_and_cosine

SHORTEST_DRIVE = 0.01
"""Metres. The direction of a shorter step is mostly rounding, and is not counted as a turn."""

Spread = tuple[float, float, float, float]
"""Of the first turn, the drive, the slide and the second turn."""

_BLOCK = 256
_SLIP_EVERY = 8
SLIP_SHARES = np.array([_SLIP_EVERY - 2, 1, 1]) / _SLIP_EVERY
"""Of the steps with no slip, with one in the drive, and with one in the turn."""


@dataclass(frozen=True)
class OdometryModel(ABC):
    """A motion model whose variances grow with the square of the step, by Nav2's `alpha1` to `alpha5`.

    The floors, in metres and radians, are standard deviations added to every step, even at rest.
    Wheels also slip: in one step of eight the drive's error is `slip` times as large, and in another the
    second turn's is.
    """

    alphas: tuple[float, float, float, float, float]
    position_floor: float = 0.0
    yaw_floor: float = 0.0
    slip: float = 1.0
    angles = (2,)

    @abstractmethod
    def variances(self, step: Pose) -> Spread:
        """The part of the noise that grows with `step`."""

    def deviations(self, step: Pose) -> Spread:
        """The standard deviations of the four parts of `step`."""
        first, drive, slide, second = self.variances(step)
        floor, turn = self.position_floor**2, self.yaw_floor**2
        return math.sqrt(first), math.sqrt(drive + floor), math.sqrt(slide + floor), math.sqrt(second + turn)

    def step_covariance(self, step: Pose) -> Array:
        """The 3 x 3 covariance of `step`, to first order, in the frame of the pose before it."""
        return self.slip_covariances(step).T @ SLIP_SHARES

    def slip_covariances(self, step: Pose) -> Array:
        """Three covariances of `step`: with no slip, with one in the drive, and with one in the turn."""
        bearing = math.atan2(step[1], step[0])
        cos, sin = math.cos(bearing), math.sin(bearing)
        effects = np.array([[-step[1], cos, -sin, 0], [step[0], sin, cos, 0], [1, 0, 0, 1]])
        slips = np.array([[1, 1, 1, 1], [1, self.slip, 1, 1], [1, 1, 1, self.slip]])
        roots = effects * self.deviations(step) * slips[:, None]
        return roots @ roots.transpose(0, 2, 1)

    def expected(self, states: Array, control: Pose, dt: float = 1.0) -> Array:
        """Where the step `control` leads from each of the (n, 3) poses, without noise."""
        return np.column_stack(compose(states.T, control))

    def moments(self, states: Array, control: Pose, dt: float = 1.0) -> tuple[Array, Array]:
        """`expected`, and the (n, 3, 3) covariance around each in the map frame."""
        turns = _rotations(states[:, 2])
        covariances = turns @ self.step_covariance(control) @ turns.transpose(0, 2, 1)
        return self.expected(states, control), covariances

    def covariance(self, state: Array, control: Pose, dt: float = 1.0) -> Array:
        """Likewise, for one pose."""
        return self.moments(state[None], control)[1][0]

    def log_density(self, next_states: Array, states: Array, control: Pose, dt: float = 1.0) -> Array:
        """log p(next | state), row by row, to first order. Both floors must be above 0."""
        errors = np.column_stack(between(states.T, next_states.T)) - control
        errors[:, 2] = wrap(errors[:, 2])
        cases = [Gaussian(np.zeros(3), each).log_density(errors) for each in self.slip_covariances(control)]
        return np.logaddexp.reduce(cases + np.log(SLIP_SHARES)[:, None])

    def sample(self, states: Array, control: Pose, dt: float, rng: np.random.Generator) -> Array:
        """Where the step `control` may lead from each of the (n, 3) poses in `states`."""
        moved = np.empty((len(states), 3))
        path = math.atan2(control[1], control[0]), math.hypot(control[0], control[1]), float(control[2])
        keys = rng.random(len(states) // _BLOCK + 1)  # one for each block, so that threads change nothing
        flat, noise = frozen(np.asarray(states, np.float64).reshape(-1)), self.deviations(control)
        in_threads(
            _move, len(states), flat, path, noise, float(self.slip), keys, moved.ravel(), grain=64 * _BLOCK
        )
        return moved


class DifferentialOdometry(OdometryModel):
    """A robot that turns, drives forward or backward, and turns again."""

    def variances(self, step: Pose) -> Spread:
        distance = math.hypot(step[0], step[1])
        bearing = math.atan2(step[1], step[0]) if distance >= SHORTEST_DRIVE else 0.0
        # Reversing is no half turn: measure each turn from forward or backward, whichever is nearer.
        first, second = math.remainder(bearing, math.pi) ** 2, math.remainder(step[2] - bearing, math.pi) ** 2
        turn_by_turn, turn_by_drive, drive_by_drive, drive_by_turn, _ = self.alphas
        return (
            turn_by_turn * first + turn_by_drive * distance**2,
            drive_by_drive * distance**2 + drive_by_turn * (first + second),
            0.0,
            turn_by_turn * second + turn_by_drive * distance**2,
        )


class OmnidirectionalOdometry(OdometryModel):
    """A robot that drives in any direction while it turns."""

    def variances(self, step: Pose) -> Spread:
        drive, turn = step[0] ** 2 + step[1] ** 2, step[2] ** 2
        turn_by_turn, turn_by_drive, drive_by_drive, drive_by_turn, slide_by_drive = self.alphas
        return (
            0.0,
            drive_by_drive * drive + drive_by_turn * turn,
            slide_by_drive * drive + drive_by_turn * turn,
            turn_by_turn * turn + turn_by_drive * drive,
        )


def _rotations(yaws: Array) -> Array:
    """The (n, 3, 3) matrices that turn a small step from the frame of a pose into the map's."""
    matrices = np.zeros((len(yaws), 3, 3))
    matrices[:, 0, 0] = matrices[:, 1, 1] = np.cos(yaws)
    matrices[:, 1, 0] = np.sin(yaws)
    matrices[:, 0, 1], matrices[:, 2, 2] = -matrices[:, 1, 0], 1
    return matrices


@fast_kernel
def _move(
    first: int, stop: int, poses: Array, path: Pose, spread: Spread, slip: float, keys: Array, out: Array
) -> None:
    """`poses` and `out` are flat, since a loop uses vector instructions only if its stride is a constant."""
    bearing, distance, turn = path
    noise = np.zeros(4 * _BLOCK)
    needed = noise if spread[0] else noise[_BLOCK:]
    for start in range(first, stop, _BLOCK):
        key = keys[start // _BLOCK]
        fill_normal(needed, key)
        for i in range(int(key * _SLIP_EVERY), _BLOCK, _SLIP_EVERY):
            noise[_BLOCK + i] *= slip
            noise[3 * _BLOCK + (i + 1) % _BLOCK] *= slip
        before, after = poses[3 * start :], out[3 * start :]
        for i in range(min(_BLOCK, stop - start)):
            yaw = before[3 * i + 2] + spread[0] * noise[i]
            drive, slide = distance + spread[1] * noise[_BLOCK + i], spread[2] * noise[2 * _BLOCK + i]
            sin, cos = sine_and_cosine(yaw + bearing)
            after[3 * i] = before[3 * i] + cos * drive - sin * slide
            after[3 * i + 1] = before[3 * i + 1] + sin * drive + cos * slide
            after[3 * i + 2] = wrap(yaw + turn + spread[3] * noise[3 * _BLOCK + i])
