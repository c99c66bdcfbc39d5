"""Odometry's noisy steps: as they move a Gaussian pose, and chained into a path."""

import math
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import inlined, kernel
from wayfix.filters import Motion
from wayfix.filters.kernels import propagator
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import compose, invert, transform

LONGEST_STEP = 0.5
"""Seconds. A step's noise is added at its end, which is fair only for a short one."""
_propagate = propagator(3)


def with_short_steps(times: Array, longest: float = LONGEST_STEP) -> Array:
    """Rising `times`, with evenly spaced ones added wherever two are more than `longest` apart."""
    reached = np.concatenate([[0], np.ceil(np.diff(times) / longest).cumsum()])
    return np.interp(np.arange(reached[-1] + 1), reached, times)


@inlined
def _jacobians(pose: Any, step: Any) -> tuple[Any, Any]:
    """The rows of the Jacobians of `compose(pose, step)`, by the pose and by the step."""
    cos, sin, last = math.cos(pose[2]), math.sin(pose[2]), (0.0, 0.0, 1.0)
    x, y = transform((0.0, 0.0, pose[2]), step[0], step[1])
    return ((1.0, 0.0, -y), (0.0, 1.0, x), last), ((cos, -sin, 0.0), (sin, cos, 0.0), last)


@kernel
def advance(poses: Array, covariances: Array, step: Array, noise: Array) -> None:
    """Move n Gaussian poses in place by one step, which has the 3 x 3 covariance `noise`."""
    turned, nothing = np.empty((3, 3)), np.zeros((3, 3))
    for row in range(len(poses)):
        by_pose, by_step = _jacobians(poses[row], step)
        _propagate(noise, by_step, nothing, turned)
        _propagate(covariances[row], by_pose, turned, covariances[row])
        poses[row, 0], poses[row, 1], poses[row, 2] = compose(poses[row], step)


@kernel
def advance_each(poses: Array, covariances: Array, steps: Array, noises: Array) -> None:
    """The same, with a step for each pose."""
    for row in range(len(poses)):
        advance(poses[row : row + 1], covariances[row : row + 1], steps[row], noises[row])


def diagonals(variances: Array) -> Array:
    """The (n, 3, 3) covariances of steps with these (n, 3) variances."""
    return variances[:, None] * np.eye(3)


def linearized(pose: Array, control: tuple[Array, Array]) -> tuple[Array, Array]:
    """The Jacobian and the noise of one step, given with its 3 x 3 covariance."""
    by_pose, by_step = np.array(_jacobians(pose, control[0]))
    return by_pose, by_step @ control[1] @ by_step.T


def step_motion() -> Motion:
    """For the Gaussian filters. The control is a step and its 3 x 3 covariance, in the robot's frame."""
    return Motion(
        lambda pose, control, _: compose(pose, control[0]),
        None,
        jacobian=lambda pose, control, _: linearized(pose, control)[0],
        noise=lambda pose, control, _: linearized(pose, control)[1],
        angles=[2],
    )


def dead_reckon(steps: Array) -> Array:
    """The (n + 1, 3) poses that n steps pass through, from the origin."""
    yaws = np.concatenate([[0], steps[:, 2].cumsum()])
    x, y = transform((0.0, 0.0, yaws[:-1]), steps[:, 0], steps[:, 1])
    return np.column_stack([np.concatenate([[0], x.cumsum()]), np.concatenate([[0], y.cumsum()]), wrap(yaws)])


def bridge(steps: Array, anchors: Array, poses: Array) -> Array:
    """The (n + 1, 3) path of n steps, bent to pass through `poses` at the rising rows `anchors`."""
    reckoned, rows = dead_reckon(steps), np.arange(len(steps) + 1)
    frames = np.array(compose(poses.T, invert(reckoned[anchors].T)))
    before, share = np.divmod(np.interp(rows, anchors, np.arange(len(anchors))), 1)
    before = before.astype(int)
    after = np.minimum(before + 1, len(anchors) - 1)
    forward = np.array(compose(frames[:, before], reckoned.T))
    gap = compose(frames[:, after], reckoned.T) - forward
    gap[2] = wrap(gap[2])
    path = forward + share * gap
    return np.column_stack([path[0], path[1], wrap(path[2])])
