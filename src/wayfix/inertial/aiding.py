"""One sensor for all that corrects the IMU, so that a recording of several kinds of reading is one `run`."""

from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import inlined
from wayfix.errors import InputError
from wayfix.filters import Manifold, Sensor
from wayfix.inertial.models import (
    GYRO_BIAS,
    POSITION,
    VELOCITY,
    PositionFix,
    WheelSpeed,
    position_fix,
    trace,
    wheel_speed,
)

FIX, SPEED, ZERO_VELOCITY, ZERO_RATE = range(4)
"""The kinds of reading. A zero rate is what the gyro reads about the vertical while it seems to rest."""
SLOW = 1.0
"""In m/s. A body that may be faster than this is on a gentle curve, and not at rest."""


class Aiding(Sensor):
    """Its argument is the kind of reading, and then for a speed the gyro's rates, and for a zero rate the
    vertical in the IMU's frame and that reading again.
    """

    def __init__(self, manifold: Manifold, lever_arm: Any = (0, 0, 0), base: Any = (0, 0, 0)) -> None:
        super().__init__(self._value, np.ones(3))
        parameters = np.r_[WheelSpeed(base=base).parameters, PositionFix(lever_arm=lever_arm).parameters]
        self._set_analytic(_aiding, parameters, manifold.size, [1], "the gyro's rates must be finite")


def with_variances(zs: Array, deviations: Array, name: str) -> tuple[Array, Array]:
    """Readings (..., 3) and their variances, from one deviation or three. NaN marks a missing entry."""
    if deviations.shape not in ((), (*zs.shape[:-1], 1), zs.shape):
        raise InputError(f"{name} must be one number or three, not shape {deviations.shape}")
    missing = np.isnan(zs + deviations)
    if not (missing | ((deviations > 0) & (deviations < np.inf))).all():
        raise InputError(
            f"{name} must be finite and above 0. A driver reports 0 if it does not know: give a usual value"
        )
    return np.where(missing, np.nan, zs), np.where(missing, 1.0, deviations**2)


@inlined
def _aiding(parameters: Array, x: Any, P: Any, args: Any, z: Any, H: Any, R: Any) -> bool:
    (given,), navigating = args, len(x) > POSITION
    if navigating and given[0] == FIX:
        return position_fix(parameters[7:], x, P, (), z, H, R)
    if navigating and given[0] == SPEED:
        return wheel_speed(parameters, x, P, (given[1:4],), z, H, R)
    if given[0] == ZERO_VELOCITY:
        for i in range(3):
            z[i], H[i, VELOCITY + i] = x[VELOCITY + i], 1.0
        return True
    z[0] = z[1] = z[2] = 0.0
    variance, squared_speed = R[0, 0], trace(P, VELOCITY)
    for i in range(3):
        H[0, GYRO_BIAS + i] = given[1 + i]
        z[0] += given[1 + i] * x[GYRO_BIAS + i]
        squared_speed += x[VELOCITY + i] ** 2
        for j in range(3):
            variance += given[1 + i] * P[GYRO_BIAS + i, GYRO_BIAS + j] * given[1 + j]
    if (given[4] - z[0]) ** 2 > 3**2 * variance or (navigating and squared_speed > SLOW**2):
        R[0, 0] += 1.0  # it is turning, so the reading says next to nothing
    return True
