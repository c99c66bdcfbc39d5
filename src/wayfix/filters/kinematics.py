"""Ready motion models for a target whose velocity or acceleration drifts at random."""

from math import factorial

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import frozen
from wayfix.filters import checks
from wayfix.filters.manifolds import Manifold
from wayfix.filters.motions import LinearMotion, PolynomialMatrix


class Kinematic(LinearMotion):
    """Positions and their first `order` derivatives, the last driven by white noise.

    F and Q are the exact integrals, so two steps of dt equal one of 2 dt.
    """

    _both: PolynomialMatrix
    """F and Q in one stack, since uneven time steps need both anew at each step."""

    def __init__(self, axes: int, order: int, density: ArrayLike) -> None:
        axes = checks.count(axes, "axes")
        if np.ndim(density) == 0:
            density = [density] * axes  # type: ignore[assignment]
        noise = checks.covariance(density, "density", axes)
        row, column = np.indices((order + 1, order + 1))
        factorials = np.array([factorial(k) for k in range(order + 1)])
        lag, power = np.maximum(column - row, 0), 2 * order + 1 - row - column
        transition = (column >= row) / factorials[lag]
        integral = 1 / (power * factorials[order - row] * factorials[order - column])
        block = np.ones((axes, axes), int)
        F = PolynomialMatrix(np.kron(transition, np.eye(axes)), np.kron(lag, block))
        Q = PolynomialMatrix(np.kron(integral, noise), np.kron(power, block))
        parts = dict.fromkeys(("position", "velocity", "acceleration")[: order + 1], axes)
        super().__init__(F, Q, manifold=Manifold(**parts))
        both = PolynomialMatrix(np.stack((F.coefficients, Q.coefficients)), np.stack((F.powers, Q.powers)))
        vars(self).update(size=axes * (order + 1), _both=both)

    def _fixed_at(self, dt: float) -> LinearMotion:
        """These matrices need no checks."""
        model, both = object.__new__(LinearMotion), frozen(self._both(dt))
        vars(model).update(F=both[0], Q=both[1], B=None, timed=False, size=self.size, manifold=self.manifold)
        return model


def constant_velocity(axes: int, density: ArrayLike) -> LinearMotion:
    """The state is `axes` positions, then their velocities.

    `density` is the variance that a velocity gains in a second, in m²/s³: a number, or one for each axis.
    """
    return Kinematic(axes, 1, density)


def constant_acceleration(axes: int, density: ArrayLike) -> LinearMotion:
    """The state is `axes` positions, then their velocities, then their accelerations.

    `density` is the variance that an acceleration gains in a second, in m²/s⁵.
    """
    return Kinematic(axes, 2, density)
