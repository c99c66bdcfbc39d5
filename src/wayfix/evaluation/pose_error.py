"""How far a trajectory is from its reference: absolute and relative pose error (Sturm and others 2012).

Poses are the rows of (n, 3) arrays. A row of NaN is a pose that is not known, and its errors are NaN.
"""

from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import between, compose

SAME_STAMP = 0.001
"""Seconds: the rounding of a stamp in a text file."""
NEAR_STAMP = 0.02
"""Seconds. Where the reference is too sparse to interpolate, a pose this near in time still counts."""
MAX_GAP = 0.5
"""Seconds across which a reference is interpolated."""


class PoseErrors(NamedTuple):
    """For each pose, the error in `position` (metres) and in `yaw` (radians, never negative)."""

    position: Array
    yaw: Array


def associate(
    times: Array, reference_times: Array, reference_poses: Array, max_gap: float = MAX_GAP
) -> Array:
    """The reference's pose at each of `times`, or NaN. Its own times must rise.

    It is interpolated across gaps of up to `max_gap` seconds.
    """
    times, last = np.asarray(times, np.float64), len(reference_times) - 1
    following = np.searchsorted(reference_times, times)
    before, after = np.clip(following - 1, 0, last), np.clip(following, 0, last)
    since, until = np.abs(times - reference_times[before]), np.abs(reference_times[after] - times)
    nearest = np.minimum(since, until)
    bridged = (before < after) & (since + until <= max_gap) & (nearest > SAME_STAMP)
    share = np.divide(since, since + until, out=(until < since).astype(np.float64), where=bridged)
    change = reference_poses[after] - reference_poses[before]
    change[:, 2] = wrap(change[:, 2])
    poses = reference_poses[before] + share[:, None] * change
    poses[:, 2] = wrap(poses[:, 2])
    poses[~bridged & (nearest > NEAR_STAMP)] = np.nan
    return poses


def absolute_errors(poses: Array, reference: Array) -> PoseErrors:
    """Each pose against the reference's, in the frame that they share."""
    offsets = poses - reference
    return PoseErrors(np.hypot(offsets[:, 0], offsets[:, 1]), np.abs(wrap(offsets[:, 2])))


def relative_errors(poses: Array, reference: Array, distance: float = 1.0) -> PoseErrors:
    """The step from each pose to the first that is `distance` metres on, against the reference's step.

    The distance is measured along the reference. Poses too near the end have no such step.
    """
    known = np.flatnonzero(np.isfinite(reference).all(axis=1))
    path = np.cumsum(np.hypot(*np.diff(reference[known, :2], axis=0, prepend=reference[known[:1], :2]).T))
    later = np.searchsorted(path, path + distance)
    first, second = known[later < len(known)], known[later[later < len(known)]]
    steps = np.full((2, len(poses), 3), np.nan)
    for step, trajectory in zip(steps, (poses, reference)):
        step[first] = np.column_stack(between(trajectory[first].T, trajectory[second].T))
    return absolute_errors(*steps)


def align(poses: Array, reference: Array) -> Array:
    """`poses`, turned and shifted as one body to lie nearest to `reference` by least squares."""
    known = np.isfinite(poses + reference).all(axis=1)
    if not known.any():
        return poses.copy()
    ours, theirs = (rows[known, 0] + 1j * rows[known, 1] for rows in (poses, reference))
    turn = np.angle(np.vdot(ours - ours.mean(), theirs - theirs.mean()))
    shift = theirs.mean() - np.exp(1j * turn) * ours.mean()
    return np.column_stack(compose((shift.real, shift.imag, turn), poses.T))


def summarize(errors: PoseErrors) -> dict[str, float]:
    """In metres and radians, over the poses that could be compared. Empty if there are none."""
    known = errors.position[np.isfinite(errors.position)]
    if not len(known):
        return {}
    return {
        "compared": len(known),
        "median": float(np.median(known)),
        "rmse": root_mean_square(known),
        "max": float(known.max()),
        "yaw_rmse": root_mean_square(errors.yaw),
        "yaw_max": float(np.nanmax(errors.yaw)),
    }


def root_mean_square(errors: Array) -> float:
    """Of the errors that are known, or NaN if none is."""
    known = errors[np.isfinite(errors)]
    return float(np.sqrt(np.mean(known**2))) if len(known) else np.nan
