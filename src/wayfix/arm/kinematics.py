"""An arm: the joints from a base link to a hand link, with their limits."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arm.skeleton import Joint, Skeleton
from wayfix.arrays import Array, floats, frozen
from wayfix.errors import InputError


class Arm:
    """The chain from `base` to `hand` in a robot's `joints`. Poses are in the base's frame.

    `names`, `lower`, `upper` and `speeds` describe the n driven joints, which every `q` lists in that
    order. A mimic joint narrows its leader's limits, and a joint without limits is given one turn.
    """

    def __init__(self, joints: Sequence[Joint], base: str, hand: str) -> None:
        self.joints, self.base, self.hand = tuple(joints), base, hand
        self.chain = tuple(_without_gripper(chain(joints, base, hand), joints))
        self._skeleton = Skeleton(self.chain, base, joints)
        self._hand = self._skeleton.index(hand)
        self.names = self._skeleton.names
        if not self.names:
            raise InputError(f"no joint moves between {base!r} and {hand!r}: choose other links")
        self.lower, self.upper, self.speeds = map(frozen, _limits(self._skeleton))

    @property
    def middle(self) -> Array:
        """Every joint at mid-range."""
        return (self.lower + self.upper) / 2

    def pose(self, q: ArrayLike) -> Array:
        """The hand's 4 x 4 pose."""
        self._place(q)
        return self._skeleton.pose(self._hand)

    def position(self, q: ArrayLike) -> Array:
        """The hand's x, y, z."""
        self._place(q)
        return self._skeleton.data.xpos[self._hand].copy()

    def jacobian(self, q: ArrayLike) -> Array:
        """The hand's velocity, then its angular velocity, for a unit speed of each joint: 6 x n."""
        self._place(q)
        return self._skeleton.jacobian(self._hand)

    def pose_and_jacobian(self, q: ArrayLike) -> tuple[Array, Array]:
        """Both, for the cost of one."""
        return self.pose(q), self._skeleton.jacobian(self._hand)

    def _place(self, q: ArrayLike) -> None:
        angles = floats(q, "q")
        if angles.shape != self.lower.shape:
            raise InputError(f"q must hold a value for each of {', '.join(self.names)}, not {angles.shape}")
        self._skeleton.place(angles)


def chain(joints: Sequence[Joint], base: str, hand: str) -> list[Joint]:
    """The joints that lead from `base` down to `hand`."""
    above = {joint.child: joint for joint in joints}
    path, link = [], hand
    while link != base:
        if link not in above:
            raise InputError(f"link {hand!r} does not hang from {base!r}: the base must be nearer the root")
        path.append(above.pop(link))
        link = path[-1].parent
    return path[::-1]


def _without_gripper(path: list[Joint], joints: Sequence[Joint]) -> list[Joint]:
    """Freeze a last joint that fingers elsewhere mimic, as NAO's RHand: it only opens the hand."""
    fingers_follow = {joint.mimic.leader for joint in joints if joint.mimic and joint not in path}
    if path and path[-1].name in fingers_follow and path[-1].kind == "revolute":
        last = path[-1]
        return [*path[:-1], Joint(last.name, last.parent, last.child, last.xyz, last.rpy, kind="fixed")]
    return path


def _limits(skeleton: Skeleton) -> tuple[Array, Array, Array]:
    lower, upper, speeds = np.array([(j.lower, j.upper, j.speed) for j in skeleton.driven], float).T.copy()
    for row, leader in zip(*np.nonzero(skeleton.coupling)):
        joint, ratio = skeleton.moving[row], skeleton.coupling[row, leader]
        low, high = sorted((end - skeleton.offsets[row]) / ratio for end in (joint.lower, joint.upper))
        lower[leader], upper[leader] = max(lower[leader], low), min(upper[leader], high)
        speeds[leader] = min(speeds[leader], joint.speed / abs(ratio))
    lower[np.isinf(lower)], upper[np.isinf(upper)] = -math.pi, math.pi
    for name, low, high in zip(skeleton.names, lower, upper):
        if not low < high:
            raise InputError(f"joint {name!r} has no room to move, from {low:g} to {high:g}: mend its limits")
    return lower, upper, speeds
