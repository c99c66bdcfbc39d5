"""Drive an arm's kinematics with a controller, to see whether the two belong together and how well."""

import math

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arm.controller import Controller
from wayfix.arm.kinematics import Arm
from wayfix.arm.moves import pose_change
from wayfix.arrays import Array, floats
from wayfix.errors import InputError

STEPS = 250
"""Five seconds of commands at 50 Hz."""
REACHED, ALIGNED = 0.005, math.radians(1)
"""The miss, in metres and in radians, that counts as there."""
SETTLED = 1e-4
"""The miss, in metres and radians, at which `reach` stops early."""
WORST_FIT = 0.5
"""The median miss of a small step, over its length, past which a controller is another arm's."""


class NotReachedError(InputError):
    """`reach` ended at the joints `q`, `distance` metres and `angle` radians from its target."""

    def __init__(self, q: Array, distance: float, angle: float) -> None:
        super().__init__(q, distance, angle)
        self.q, self.distance, self.angle = q, distance, angle

    def __str__(self) -> str:
        turn = f" and {math.degrees(self.angle):.1f} degrees" if self.angle else ""
        return (
            f"the hand stopped {1000 * self.distance:.0f} mm{turn} from the target: "
            "that is out of reach, or needs another `start`"
        )


def reach(arm: Arm, controller: Controller, target: ArrayLike, start: ArrayLike | None = None) -> Array:
    """The joints that put the hand at a position (x, y, z) or a 4 x 4 pose, from mid-range or `start`.

    Raises NotReachedError if it is not there after STEPS steps.
    """
    q, error = _step_toward(arm, controller, target, start)
    distance, angle = math.hypot(*error[:3]), math.hypot(*error[3:])
    if not (distance < REACHED and angle < ALIGNED):
        raise NotReachedError(q, distance, angle)
    return q


def _step_toward(
    arm: Arm, controller: Controller, target: ArrayLike, start: ArrayLike | None = None
) -> tuple[Array, Array]:
    """The last joints, and the hand's error there."""
    goal, q = floats(target, "target"), arm.middle if start is None else floats(start, "start")
    if goal.shape not in ((3,), (4, 4)):
        raise InputError(f"the target must be x, y, z or a 4 x 4 pose, not of shape {goal.shape}")
    if not np.isfinite(goal).all():
        raise InputError("the target holds a number that is not finite")
    for step in range(STEPS + 1):
        error = goal - arm.position(q) if goal.ndim == 1 else pose_change(arm.pose(q), goal)
        if error @ error < SETTLED**2 or step == STEPS:
            break
        q = q + controller.step(q, error)
    return q, error


def misses(arm: Arm, controller: Controller, count: int = 1000, seed: int = 0) -> Array:
    """Metres by which `reach` misses the hand's positions at `count` uniformly drawn legal postures."""
    rng = np.random.default_rng([seed, 1])  # not the postures that `random_moves` draws from this seed
    targets = [arm.position(q) for q in rng.uniform(arm.lower, arm.upper, (count, len(arm.names)))]
    return np.array([np.linalg.norm(_step_toward(arm, controller, goal)[1]) for goal in targets])


def check_joints(arm: Arm, controller: Controller) -> None:
    """Raise an InputError unless the controller drives this arm's joints, in their order."""
    if tuple(controller.names) != arm.names and set(controller.names) == set(arm.names):
        raise InputError(
            "the controller has this arm's joints in another order: train it on a log whose columns go "
            + ", ".join(arm.names)
        )
    if tuple(controller.names) != arm.names:
        raise InputError(
            f"the controller was trained for another arm, with joints {', '.join(controller.names)}. "
            f"This arm has {', '.join(arm.names)}: train one for it with `wayfix train`"
        )


def check_fit(arm: Arm, controller: Controller) -> None:
    """Raise an InputError unless the controller's steps move this arm's hand as asked."""
    check_joints(arm, controller)
    rng, errors = np.random.default_rng(0), []
    for q in rng.uniform(controller.limits[0], controller.limits[1], (100, len(arm.names))):
        jacobian = arm.jacobian(q)[:3]
        wanted = jacobian @ rng.normal(0, 1e-3, len(q))
        errors.append(np.linalg.norm(jacobian @ controller.step(q, wanted) - wanted) / np.linalg.norm(wanted))
    if not np.median(errors) < WORST_FIT:
        raise InputError(
            f"the controller was trained for another arm: here its steps miss by {np.median(errors):.0%}. "
            f"Train one from {arm.base!r} to {arm.hand!r} with `wayfix train`"
        )
