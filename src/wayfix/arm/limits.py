"""A joint step that respects limits, for any controller that is linear in the hand's wanted step.

Think of the step as a Gaussian belief. Its mean is the controller's answer, and its covariance is
the damped projector onto the Jacobian's null space: the joint motions that leave the hand where it is.
Pinning a joint to its limit is an exact measurement of it, and conditioning hands its work to the others.
"""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel

MAX_STEP = 0.4
"""The length that no joint step exceeds, in radians: beyond it an arm is far from linear."""
CENTRING, FADING = 2.4, 6
"""Against a limit, null-space motion heads for mid-range, which frees an arm that went the wrong way round
into a corner. With the longest step it is CENTRING radians for a whole range of offset. It fades with this
power of the step, or it would keep the arm from a near target that needs another joint close to its limit."""
FULL_TURN = 6.0
"""Radians. A joint with this much range reaches every angle, so it has no middle to prefer."""


@fast_kernel
def null_projector(directions: Array, damping: float) -> Array:
    """I - D'(D D' + damping^2 I)^-1 D: nearly the projector off the rows of D, which is m x n."""
    joints = directions.shape[1]
    projector = np.zeros((joints, joints))
    for joint in range(joints):
        projector[joint, joint] = 1.0
    along = np.empty(joints)
    for direction in directions:
        variance = damping * damping
        for i in range(joints):
            total = 0.0
            for j in range(joints):
                total += projector[i, j] * direction[j]
            along[i] = total
            variance += total * direction[i]
        for i in range(joints):
            for j in range(joints):
                projector[i, j] -= along[i] * along[j] / variance
    return projector


@fast_kernel
def damped_inverse(jacobian: Array, projector: Array, damping: float) -> Array:
    """J'(J J' + damping^2 I)^-1, which is n x m, from `null_projector(jacobian, damping)`."""
    inverse = np.empty((jacobian.shape[1], jacobian.shape[0]))
    for row in range(len(jacobian)):
        column = times(projector, jacobian[row])
        for joint in range(len(column)):
            inverse[joint, row] = column[joint] / damping**2
    return inverse


@fast_kernel
def times(matrix: Array, vector: Array) -> Array:
    """`matrix @ vector`. At an arm's sizes a loop beats a call to BLAS."""
    product = np.empty(len(matrix))
    for i in range(len(matrix)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        product[i] = total
    return product


@fast_kernel
def saturate(step: Array) -> None:
    """Shorten `step` smoothly, by tanh, to under MAX_STEP. One that is not finite becomes zero."""
    length = _length(step) / MAX_STEP
    scale = math.tanh(length) / length
    for joint in range(len(step)):
        step[joint] = step[joint] * scale if 0 < length < math.inf else 0.0


@fast_kernel
def worst_joint(step: Array, q: Array, limits: Array) -> int:
    """The joint that `step` takes farthest past its `limits` (2 x n), or -1 if there is none."""
    worst, most = -1, 1e-12
    for joint in range(len(step)):
        excess = abs(step[joint] - _allowed(step[joint], q[joint], limits[0, joint], limits[1, joint]))
        if excess > most:
            worst, most = joint, excess
    return worst


@fast_kernel
def redistribute(step: Array, projector: Array, drift: Array, q: Array, limits: Array) -> None:
    """Add the part of `drift` that leaves the hand alone, then pin each joint that would pass a limit.

    An empty `drift` stands for one toward mid-range. `step` and `projector` change in place.
    """
    joints, along = len(step), np.empty(len(step))
    pull = CENTRING * (_length(step) / MAX_STEP) ** FADING
    for joint in range(joints):
        lower, upper = limits[0, joint], limits[1, joint]
        inward = pull * (0.5 - (q[joint] - lower) / (upper - lower)) if upper - lower < FULL_TURN else 0.0
        along[joint] = drift[joint] if len(drift) else inward
    null_step = times(projector, times(projector, along))  # twice: damping lets a little reach the hand
    for joint in range(joints):
        step[joint] += null_step[joint]
    for _ in range(joints):
        pinned = worst_joint(step, q, limits)
        if pinned < 0:
            break
        wanted = _allowed(step[pinned], q[pinned], limits[0, pinned], limits[1, pinned])
        for i in range(joints):
            along[i] = projector[pinned, i]
        variance = along[pinned]
        shift = (wanted - step[pinned]) / variance
        for i in range(joints):
            step[i] += along[i] * shift
            for j in range(joints):
                projector[i, j] -= along[i] * along[j] / variance
    length = _length(step)
    for joint in range(joints):
        shortened = step[joint] * min(1.0, MAX_STEP / length) if 0 < length < math.inf else 0.0
        step[joint] = _allowed(shortened, q[joint], limits[0, joint], limits[1, joint])


@fast_kernel
def _allowed(step: float, q: float, lower: float, upper: float) -> float:
    """A joint that is already past a limit may stay there, but goes no farther."""
    return min(max(step, min(lower - q, 0.0)), max(upper - q, 0.0))


@fast_kernel
def _length(step: Array) -> float:
    total = 0.0
    for value in step:
        total += value * value
    return math.sqrt(total)
