"""Odometry's noisy steps: as they move a Gaussian pose, and chained into a path."""

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.filters import Motion
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import compose, invert, transform
from wayfix.poses.algebra import PoseStep, linearize, predict, predict_planar

LONGEST_STEP = 0.5
"""Seconds. A step's noise is added at its end, which is fair only for a short one."""


def with_short_steps(times: Array, longest: float = LONGEST_STEP) -> Array:
    """Rising `times`, with evenly spaced ones added wherever two are more than `longest` apart."""
    reached = np.concatenate([[0], np.ceil(np.diff(times) / longest).cumsum()])
    return np.interp(np.arange(reached[-1] + 1), reached, times)


def pose_steps(steps: Array, variances: Array) -> list[PoseStep]:
    """From (n, 3) steps and their (n, 3) variances."""
    return [*map(PoseStep, map(tuple, steps.tolist()), variances[:, None] * np.eye(3))]


def moved(pose: Array, covariance: Array, step: PoseStep) -> tuple[Array, Array]:
    """One Gaussian pose after a step."""
    poses, covariances = predict(pose[None], covariance[None], step)
    return poses[0], covariances[0]


@kernel
def move_each(poses: Array, covariances: Array, steps: Array, noises: Array) -> None:
    """Move n Gaussian poses in place, each by a step of its own."""
    for row in range(len(poses)):
        step = steps[row, 0], steps[row, 1], steps[row, 2]
        predict_planar(poses[row : row + 1], covariances[row : row + 1], step, noises[row], (0.0, 0.0))


def linearized(pose: Array, step: PoseStep) -> tuple[Array, Array]:
    """The Jacobian of a step by the pose, and its noise in the map's axes."""
    by_pose, by_step = np.empty((2, 3, 3))
    linearize(pose[:3].copy(), (step.mean[0], step.mean[1], step.mean[2]), by_pose, by_step)
    return by_pose, by_step @ step.covariance @ by_step.T


def step_motion() -> Motion:
    """For the Gaussian filters. The control is a `PoseStep`."""
    return Motion(
        lambda pose, step, _: compose(pose, step.mean),
        None,
        jacobian=lambda pose, step, _: linearized(pose, step)[0],
        noise=lambda pose, step, _: linearized(pose, step)[1],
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
