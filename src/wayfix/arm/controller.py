"""What the servo asks of a controller."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.errors import InputError

_FLOAT, _NO_DRIFT = np.dtype(np.float64), np.empty(0)


class Controller(Protocol):
    """A stand-in for the inverse Jacobian of the joints `names`, within `limits` (2 x n: lower, upper)."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def limits(self) -> Array: ...

    @property
    def axes(self) -> int:
        """3 if it controls the hand's position, and 6 if its orientation too."""

    def step(self, q: ArrayLike, dx: ArrayLike, drift: ArrayLike | None = None) -> Array:
        """The joint step that, from `q`, moves the hand by `dx` and passes no limit.

        `dx` is x, y, z in the base's frame, and may go on with a rotation vector. `drift` is a joint step
        to project onto the null space and add. A number that is not finite gives a step of zero.
        """


def step_arguments(
    q: ArrayLike, dx: ArrayLike, drift: ArrayLike | None, joints: int
) -> tuple[Array, Array, Array]:
    """The arguments of `Controller.step`, checked, as kernels take them. They are not copies."""
    angles, wanted = np.ascontiguousarray(q, _FLOAT), np.ascontiguousarray(dx, _FLOAT)
    secondary = _NO_DRIFT if drift is None else np.ascontiguousarray(drift, _FLOAT)
    if angles.ndim != 1 or len(angles) != joints or (drift is not None and secondary.shape != angles.shape):
        raise InputError(f"q and drift must each hold {joints} numbers, one for each joint")
    if wanted.ndim != 1 or len(wanted) not in (3, 6):
        raise InputError(f"dx must hold 3 numbers, or 6 with a rotation vector, not {wanted.shape}")
    return angles, wanted, secondary
