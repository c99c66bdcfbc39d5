"""Damped least squares on the URDF's own Jacobian: the classical controller, to compare with."""

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arm.controller import step_arguments
from wayfix.arm.kinematics import Arm
from wayfix.arm.limits import damped_inverse, null_projector, redistribute, saturate, times
from wayfix.arm.moves import JOINTS_TO_ORIENT, random_moves
from wayfix.arrays import Array, frozen

DAMPING = 0.1
"""A direction in which the hand moves less than this many lever arms a radian counts as singular."""


class DampedLeastSquares:
    """A `Controller` that knows the arm's kinematics. It handles limits just as the network does."""

    def __init__(self, arm: Arm) -> None:
        self.names, self.limits = arm.names, frozen(np.array([arm.lower, arm.upper]))
        self._arm, self.axes = arm, 6 if len(arm.names) >= JOINTS_TO_ORIENT else 3
        self._units = np.repeat([random_moves(arm, 200).lever, 1.0], 3)

    def step(self, q: ArrayLike, dx: ArrayLike, drift: ArrayLike | None = None) -> Array:
        """See `Controller.step`."""
        q, dx, drift = step_arguments(q, dx, drift, len(self.names))
        if not np.isfinite(q).all():
            return np.zeros(len(q))
        units = self._units[: len(dx)]
        jacobian = self._arm.jacobian(q)[: len(dx)] / units[:, None]
        projector = null_projector(jacobian, DAMPING)
        step = times(damped_inverse(jacobian, projector, DAMPING), dx / units)
        saturate(step)
        redistribute(step, projector, drift, q, self.limits.copy())  # writable, or it compiles again
        return step
