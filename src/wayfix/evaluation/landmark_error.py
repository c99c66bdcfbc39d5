"""How far a run among landmarks is from its truth: the path and, after mapping, the landmarks."""

from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.evaluation.pose_error import absolute_errors, align, associate
from wayfix.formats.landmarks import Run
from wayfix.geometry.planar import Pose, compose, invert, transform
from wayfix.landmarks.sightings import LandmarkMap
from wayfix.landmarks.solver import Solution

SCORED_STEP = 0.1
"""Seconds between the moments that are scored."""


class LandmarkErrors(NamedTuple):
    """Errors in metres, NaN where there is no truth or no tracking, and the truth in the solution's frame."""

    times: Array
    position: Array
    landmarks: Array
    true_path: Array
    true_landmarks: Array


def score(run: Run, solution: Solution, mapped: bool) -> LandmarkErrors:
    """A `mapped` run has a frame of its own, so its path and its landmarks are each rigidly aligned first."""
    times, errors, path, points = np.zeros(0), np.zeros(0), np.zeros((0, 3)), np.zeros((0, 2))
    truth_frame = None
    if run.truth is not None:
        times = np.arange(solution.times[0], solution.times[-1], SCORED_STEP)
        tracked = np.where(solution.statuses[:, None] == "tracking", solution.poses, np.nan)
        poses = np.column_stack(compose(associate(times, solution.times, tracked).T, run.truth_mount))
        truth = associate(times, run.truth.times, np.nan_to_num(run.truth.poses))
        path = align(truth, poses) if mapped else truth
        errors = absolute_errors(poses, path).position
        if np.isfinite(errors).any():
            first = np.isfinite(errors).argmax()
            truth_frame = compose(path[first], invert(truth[first]))
    misses = np.zeros(0)
    if mapped and run.landmarks is not None and len(run.landmarks):
        misses, points = _landmark_errors(solution.landmarks, run.landmarks, truth_frame)
    return LandmarkErrors(times, errors, misses, path[:, :2], points)


def _landmark_errors(found: LandmarkMap, true: LandmarkMap, frame: Pose | None) -> tuple[Array, Array]:
    """Landmarks pair up by identity. With none, each goes with the nearest once the paths are aligned."""
    rows = true.rows(found.identities)
    if (rows < 0).all() and frame is not None:
        from scipy.spatial import KDTree

        _, rows = KDTree(np.column_stack(transform(frame, *true.positions.T))).query(found.positions)
    paired = rows >= 0
    if not paired.any():
        return np.zeros(0), np.zeros((0, 2))
    ours, theirs = (
        np.pad(points, ((0, 0), (0, 1))) for points in (found.positions[paired], true.positions[rows[paired]])
    )
    aligned = align(theirs, ours)
    return absolute_errors(ours, aligned).position, aligned[:, :2]
