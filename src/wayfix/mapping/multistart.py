"""The best match of a scan when the prediction may be further off than the matcher reaches."""

from functools import cache
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.angles import wrap
from wayfix.lidar.downsampling import evenly
from wayfix.lidar.matcher import COARSE, FULL, match
from wayfix.lidar.surfaces import Surfaces
from wayfix.poses.mixture import distinct

START_SHIFT, START_TURN = 0.3, 0.08
"""Metres and radians between starts. The matcher converges from half as far."""
ROUGH_POINTS, FINALISTS = 48, 3
"""The points that every start is matched with, and the starts of each mode that then get all of them."""
EVIDENCE = 40.0
"""The log-likelihood of a whole scan that fits. Beams are far from independent."""
TEMPERATURE = 1.5
"""The lead in score at which a rival is 1/e as likely. A fit is only a rough likelihood."""
TAIL = 4.0
"""Degrees of freedom of the prediction's Student-t noise: wheels slip."""


class Prediction(NamedTuple):
    """Modes: their (k, 3) `means`, the log-odds `against` each, and the `covariance` that they share."""

    means: Array
    against: Array
    covariance: Array


class Match(NamedTuple):
    """A pose and its log-posterior, and the scan's information and fit there."""

    pose: Array
    score: float
    information: Array
    fit: float
    scatter: Array
    """What rival poses that score nearly as well add to the covariance."""


def best_match(surfaces: Surfaces, points: Array, prediction: Prediction, shift: float, turn: float) -> Match:
    """Match (n, 2) `points` from starts up to `shift` metres and `turn` radians from each predicted mean."""
    means, against, information = prediction.means, prediction.against, np.linalg.inv(prediction.covariance)

    def chi_squares(poses: Array, modes: Array) -> Array:
        offsets = _apart(poses, means[modes])
        return (offsets @ information * offsets).sum(axis=1)

    def refine(points: Array, starts: Array, modes: Array, scales: Array) -> tuple[Array, ...]:
        # A start far out in the tail is weighed as a Student-t weighs it there.
        weights = (TAIL + 3) / (TAIL + 3 + chi_squares(starts, modes))
        found = match(
            surfaces, points, starts, means[modes], weights[:, None, None] * information, scales=scales
        )
        costs = (TAIL + 3) / 2 * np.log1p(chi_squares(found.poses, modes) / TAIL) + against[modes]
        return found.poses, EVIDENCE * found.fits - costs, found.information, found.fits

    offsets = _lattice(round(shift / START_SHIFT), round(turn / START_TURN))
    starts, modes = (means[:, None] + offsets).reshape(-1, 3), np.repeat(np.arange(len(means)), len(offsets))
    if len(offsets) > FINALISTS:
        poses, scores, *_ = refine(evenly(points, ROUGH_POINTS), starts, modes, COARSE)
        order = np.argsort(-scores, kind="stable")
        rows = np.concatenate(
            [distinct(poses, order[modes[order] == mode], FINALISTS) for mode in range(len(means))]
        )
        starts, modes = poses[rows], modes[rows]
    poses, scores, curvatures, fits = refine(points, starts, modes, FULL)
    best = scores.argmax()
    weights, apart = np.exp((scores - scores[best]) / TEMPERATURE), _apart(poses, poses[best])
    scatter = (weights * apart.T) @ apart / weights.sum()
    return Match(poses[best], scores[best], curvatures[best], fits[best], scatter)


def _apart(poses: Array, others: Array) -> Array:
    offsets = poses - others
    offsets[:, 2] = wrap(offsets[:, 2])
    return offsets


@cache
def _lattice(shifts: int, turns: int) -> Array:
    """Offsets of x, y and yaw, within a disc of `shifts` starts' radius and `turns` starts to either side."""
    x, y, yaw = np.mgrid[-shifts : shifts + 1, -shifts : shifts + 1, -turns : turns + 1].reshape(3, -1)
    return np.column_stack([START_SHIFT * x, START_SHIFT * y, START_TURN * yaw])[np.hypot(x, y) <= shifts]
