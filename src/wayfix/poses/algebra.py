"""Composing uncertain poses, in the plane and in space, and the small matrices that this takes."""

import math
from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import inlined, kernel
from wayfix.geometry import rotations
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import Pose, between, compose
from wayfix.geometry.spatial import Transform

DIFFERENCE = 1e-6
"""Metres and radians by which an entry is changed to find a spatial Jacobian."""

# For one pose as a tuple of floats, these are ten times as fast as NumPy is on single numbers.
compose_one, between_one = kernel(compose), kernel(between)


class PoseStep(NamedTuple):
    """A motion of three or six entries in the base frame, and how uncertain it is."""

    mean: tuple[Any, ...]
    covariance: Array
    bias: tuple[float, float] = (0.0, 0.0)
    """Standard deviations of errors in distance and in yaw that repeat at every step, and so add up."""


def predict(poses: Array, covariances: Array, step: PoseStep) -> tuple[Array, Array]:
    """The extended Kalman prediction of (n, 3) or (n, 6) poses."""
    moved, widened = poses.copy(), covariances.copy()
    (predict_planar if len(step.mean) == 3 else _predict_spatial)(moved, widened, *step)
    return moved, widened


@kernel
def linearize(pose: Array, step: Pose, by_pose: Array, by_step: Array) -> None:
    """Move a planar `pose` by `step`, in place, and fill in the two Jacobians of that."""
    x, y, yaw = compose(pose, step)
    for row in range(3):
        for column in range(3):
            by_pose[row, column] = by_step[row, column] = 1.0 if row == column else 0.0
    by_pose[0, 2], by_pose[1, 2] = pose[1] - y, x - pose[0]
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    by_step[0, 0], by_step[0, 1], by_step[1, 0], by_step[1, 1] = cos, -sin, sin, cos
    pose[0], pose[1], pose[2] = x, y, yaw


@kernel
def predict_planar(
    poses: Array, covariances: Array, step: Pose, noise: Array, bias: tuple[float, float]
) -> None:
    by_pose, by_step = np.empty((3, 3)), np.empty((3, 3))
    for index in range(len(poses)):
        linearize(poses[index], step, by_pose, by_step)
        _propagate(covariances[index], by_pose, by_step, noise, bias)


@kernel
def _predict_spatial(
    poses: Array, covariances: Array, step: tuple[float, ...], noise: Array, bias: tuple[float, float]
) -> None:
    both, jacobians = np.empty((2, 6)), np.empty((2, 6, 6))
    for index in range(len(poses)):
        pose = poses[index]
        for entry in range(6):
            both[0, entry], both[1, entry] = pose[entry], step[entry]
        moved = compose_spatial(both[0], both[1])
        for which in range(2):
            for entry in range(6):
                both[which, entry] += DIFFERENCE
                changed = compose_spatial(both[0], both[1])
                both[which, entry] -= DIFFERENCE
                for row in range(6):
                    jacobians[which, row, entry] = wrap(changed[row] - moved[row]) / DIFFERENCE
        for entry in range(6):
            pose[entry] = moved[entry]
        _propagate(covariances[index], jacobians[0], jacobians[1], noise, bias)


@kernel
def compose_spatial(pose: Array, step: Array) -> tuple[float, float, float, float, float, float]:
    """Where a `step` of six entries leads."""
    turn = rotations.from_euler(pose[5], pose[4], pose[2])
    x, y, z = rotations.rotate(turn, (step[0], step[1], step[3]))
    turn = rotations.multiply(turn, rotations.from_euler(step[5], step[4], step[2]))
    return row_of((pose[0] + x, pose[1] + y, pose[3] + z, turn[0], turn[1], turn[2], turn[3]))


@inlined
def row_of(transform: Any) -> tuple[float, float, float, float, float, float]:
    """A `Transform` as the six entries x, y, yaw, z, pitch and roll."""
    R = rotations.to_matrix((transform[3], transform[4], transform[5], transform[6]))
    pitch, roll = math.atan2(-R[2][0], math.hypot(R[2][1], R[2][2])), math.atan2(R[2][1], R[2][2])
    return transform[0], transform[1], math.atan2(R[1][0], R[0][0]), transform[2], pitch, roll


def transform_of(row: Any) -> Transform:
    """A pose of three or six entries as a `Transform`."""
    x, y, yaw, z, pitch, roll = (*map(float, row), 0.0, 0.0, 0.0)[:6]
    return Transform(x, y, z, *rotations.from_euler(roll, pitch, yaw))


def map_to_odometry(pose: Array, odometry: Transform) -> Transform:
    """The odometry frame in the map frame, given the base in each. It is level if `pose` is planar."""
    return transform_of(pose) @ (odometry if len(pose) == 6 else transform_of(odometry.planar())).inverse()


@inlined
def _propagate(P: Array, by_pose: Array, by_step: Array, noise: Array, bias: tuple[float, float]) -> None:
    """An error that repeats adds to the standard deviation, and not to the variance."""
    length = math.hypot(by_pose[0, 2], by_pose[1, 2]) + 1e-12
    dx, dy = by_pose[1, 2] / length, -by_pose[0, 2] / length
    along = math.sqrt(abs(P[0, 0] * dx * dx + 2 * P[0, 1] * dx * dy + P[1, 1] * dy * dy))
    gain, turn = bias[0] * (bias[0] + 2 * along), bias[1] * (bias[1] + 2 * math.sqrt(abs(P[2, 2])))
    carried, added = congruent(by_pose, P), congruent(by_step, noise)
    for row in range(len(P)):
        for column in range(len(P)):
            P[row, column] = carried[row, column] + added[row, column]
    P[0, 0], P[1, 1], P[2, 2] = P[0, 0] + gain * dx * dx, P[1, 1] + gain * dy * dy, P[2, 2] + turn
    P[0, 1] = P[1, 0] = P[0, 1] + gain * dx * dy


@kernel
def product(a: Array, b: Array) -> Array:
    """Of two small matrices."""
    out = np.empty((a.shape[0], b.shape[1]))
    for row in range(a.shape[0]):
        for column in range(b.shape[1]):
            total = 0.0
            for inner in range(b.shape[0]):
                total += a[row, inner] * b[inner, column]
            out[row, column] = total
    return out


@kernel
def congruent(J: Array, P: Array) -> Array:
    """J P J', exactly symmetric."""
    half, out = product(J, P), np.empty((len(J), len(J)))
    for row in range(len(J)):
        for column in range(row + 1):
            total = 0.0
            for inner in range(len(P)):
                total += half[row, inner] * J[column, inner]
            out[row, column] = out[column, row] = total
    return out


@kernel
def invert(matrix: Array) -> float:
    """Invert a small positive definite matrix in place, by Gauss-Jordan. Returns its log determinant."""
    determinant = 1.0
    for pivot in range(len(matrix)):
        determinant *= matrix[pivot, pivot]
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for column in range(len(matrix)):
            matrix[pivot, column] *= scale
        for row in range(len(matrix)):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                for column in range(len(matrix)):
                    matrix[row, column] -= factor * matrix[pivot, column]
    return math.log(determinant)


def combined(covariance: Array, information: Array) -> Array:
    """The covariance that is left of a prior's, once a reading with this `information` is taken in."""
    total = covariance.copy()
    invert(total)
    total += information
    invert(total)
    return total


def new_evidence(step: tuple[float, ...]) -> float:
    """The share of a scan that is new after `step`. It is all new after a metre, or after a radian."""
    motion = math.hypot(step[0], step[1]) + abs(step[2])
    return 1.0 if motion > 1.0 else motion


def evidence_between(start: Pose, end: Pose) -> float:
    """`new_evidence` of the step from one pose to another."""
    return new_evidence((end[0] - start[0], end[1] - start[1], math.remainder(end[2] - start[2], math.tau)))
