"""A belief about a pose as weighted Gaussian hypotheses, and when two poses are the same place."""

from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import inlined, kernel
from wayfix.geometry.angles import wrap
from wayfix.poses.algebra import PoseStep, predict

SAME_PLACE, SAME_HEADING = 0.4, 0.3
"""Metres and radians within which two poses are one place: a robot's width, and a turn that keeps a door."""


class Hypotheses(NamedTuple):
    """One row each."""

    poses: Array
    covariances: Array
    log_priors: Array
    """The log weight from motion and from earlier readings."""
    scores: Array
    """The log-likelihood ratio of the present reading."""

    @property
    def log_weights(self) -> Array:
        return self.log_priors + self.scores

    @property
    def weights(self) -> Array:
        """They sum to one."""
        return np.exp(self.log_weights - np.logaddexp.reduce(self.log_weights))

    def take(self, rows: Any) -> "Hypotheses":
        return Hypotheses(self.poses[rows], self.covariances[rows], self.log_priors[rows], self.scores[rows])

    def moved(self, step: PoseStep, log_probability: float = 0.0) -> "Hypotheses":
        """After a motion that has this log probability."""
        log_priors = self.log_priors + log_probability if log_probability else self.log_priors
        return Hypotheses(*predict(self.poses, self.covariances, step), log_priors, self.scores)

    def merged(self) -> "Hypotheses":
        """Best first, with only the best of those that are one mode."""
        return self.take(distinct(self.poses, np.argsort(-self.log_weights, kind="stable"), len(self.poses)))


def hypotheses_at(poses: Any, covariance: Array, log_prior: float = 0.0) -> Hypotheses:
    """Equal hypotheses that have seen nothing yet."""
    poses = np.array(poses, np.float64).reshape(-1, len(covariance))
    count = len(poses)
    return Hypotheses(poses, np.tile(covariance, (count, 1, 1)), np.full(count, log_prior), np.zeros(count))


def joined(*groups: Hypotheses) -> Hypotheses:
    return Hypotheses(*map(np.concatenate, zip(*groups)))


@inlined
def same_place(first: Any, second: Any, share: float = 1.0) -> Any:
    """Whether two poses agree within this `share` of the tolerances. In Python, one may be `poses.T`."""
    apart = (first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2
    if len(first) > 3:
        apart = apart + (first[-3] - second[-3]) ** 2
    return (apart < (share * SAME_PLACE) ** 2) & (np.abs(wrap(first[2] - second[2])) < share * SAME_HEADING)


@kernel
def distinct(poses: Array, order: Array, most: int) -> Array:
    """The first `most` indices in `order` whose pose is not within half a place of an earlier one's."""
    kept, count = np.empty(most, np.int64), 0
    for index in order:
        if count == most:
            break
        for earlier in range(count):
            other = kept[earlier]
            near = abs(poses[index, 0] - poses[other, 0]) < SAME_PLACE  # spares most pairs the whole test
            if near and same_place(poses[index], poses[other], 0.5):
                break
        else:
            kept[count] = index
            count += 1
    return kept[:count]
