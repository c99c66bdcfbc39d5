"""The motion model for a step whose noise is known already."""

from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.filters.gaussian import normal_draws, root_of
from wayfix.geometry.planar import compose


class StepMotion:
    """For the particle filter. The control is a `PoseStep`, or its mean and covariance."""

    angles = (2,)

    def sample(self, states: Array, control: tuple[Any, ...], dt: float, rng: np.random.Generator) -> Array:
        """One next pose for each row of `states`."""
        step, covariance = control[:2]
        return _compose_rows(states, step + normal_draws(root_of(covariance), len(states), rng))


@kernel
def _compose_rows(poses: Array, steps: Array) -> Array:
    for row in range(len(poses)):
        steps[row, 0], steps[row, 1], steps[row, 2] = compose(poses[row], steps[row])
    return steps
