"""The learned controller, dq = F(q, dx).

Hidden layers turn q into a gain matrix G, which stands in for the inverse Jacobian, and the output layer
is tanh(G dx). So F is smooth and odd in dx, and zero error gives exactly zero motion. A second network,
learned from the same moves, says how each joint moves the hand; it is asked only when a joint meets a
limit, or there is a drift to follow.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arm.controller import step_arguments
from wayfix.arm.limits import null_projector, redistribute, saturate, times, worst_joint
from wayfix.arm.network import ACTIVATIONS, encode, evaluate, input_count, weight_count
from wayfix.arrays import Array, floats, frozen
from wayfix.compiled import fast_kernel
from wayfix.errors import InputError

DAMPING = 0.35
"""Of the inverse that G learns, in lever arms. A network can only learn one that stays smooth."""


@dataclass(frozen=True, eq=False)
class LearnedController:
    """A `Controller` for the joints `names`, within the `limits` (2 x n) that it was trained in.

    The networks are flat vectors of weights, and measure length in units of `lever` metres. `effect`
    gives the hand's motion for each joint's, `position_gain` the joints' for a shift of the hand, and
    `pose_gain`, which is empty if the moves held no turns, for a shift and a turn.
    """

    names: tuple[str, ...]
    limits: Array
    lever: float
    activation: str
    effect: Array
    position_gain: Array
    pose_gain: Array

    def __post_init__(self) -> None:
        joints, limits = len(self.names), frozen(floats(self.limits, "limits"))
        object.__setattr__(self, "limits", limits)
        if limits.shape != (2, joints) or not np.isfinite(limits).all() or (limits[0] >= limits[1]).any():
            raise InputError(f"limits must give a lower and a higher value for each of {joints} joints")
        if self.activation not in ACTIVATIONS or not 0 < self.lever < math.inf:
            raise InputError(f"the lever must be positive, and the activation {' or '.join(ACTIVATIONS)}")
        sizes = {"effect": self.axes, "position_gain": 3, "pose_gain": 6 * (self.axes == 6)}
        for name, axes in sizes.items():
            weights = np.array(getattr(self, name), np.float32)
            count = weight_count(input_count(joints), axes * joints)
            if weights.shape != (count if axes else 0,) or not np.isfinite(weights).all():
                raise InputError(f"{name} must hold {count} finite weights for {joints} joints")
            object.__setattr__(self, name, frozen(weights))

    @property
    def axes(self) -> int:
        """3 if it controls the hand's position, and 6 if its orientation too."""
        return 6 if np.size(self.pose_gain) else 3

    def step(self, q: ArrayLike, dx: ArrayLike, drift: ArrayLike | None = None) -> Array:
        """See `Controller.step`."""
        q, dx, drift = step_arguments(q, dx, drift, len(self.names))
        limits, effect, position_gain, pose_gain = self._arrays
        gain = position_gain if len(dx) == 3 else pose_gain
        if not len(gain):
            raise InputError("this controller learned position only: give dx three numbers")
        return _step(gain, effect, self.activation == "sigmoid", self.lever, limits, q, dx, drift)

    def jacobian(self, q: ArrayLike) -> Array:
        """The learned motion of the hand for a unit motion of each joint: `axes` x n."""
        q, _, _ = step_arguments(q, (0, 0, 0), None, len(self.names))
        limits, effect, _, _ = self._arrays
        jacobian = evaluate(effect, encode(q, limits), self.activation == "sigmoid", self.axes, len(q))
        jacobian[:3] *= self.lever
        return jacobian

    @cached_property
    def _arrays(self) -> list[Array]:
        """Writable copies for the kernels, since Numba is slow to tell the type of a read-only array."""
        return [array.copy() for array in (self.limits, self.effect, self.position_gain, self.pose_gain)]


@fast_kernel
def _step(
    gain: Array, effect: Array, sigmoid: bool, lever: float, limits: Array, q: Array, dx: Array, drift: Array
) -> Array:
    for angle in q:
        if not math.isfinite(angle):
            return np.zeros(len(q))
    inputs = encode(q, limits)
    gains = evaluate(gain, inputs, sigmoid, len(q), len(dx))
    for joint in range(len(q)):
        for axis in range(3):
            gains[joint, axis] /= lever
    step = times(gains, dx)
    saturate(step)
    if len(drift) or worst_joint(step, q, limits) >= 0:
        jacobian = evaluate(effect, inputs, sigmoid, len(dx), len(q))
        redistribute(step, null_projector(jacobian, DAMPING), drift, q, limits)
    return step
