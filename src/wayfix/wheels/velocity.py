"""The velocity motion model (Thrun, Burgard and Fox 2005, 5.3), with a real robot's systematic errors."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.filters import Motion
from wayfix.geometry.planar import Pose, compose, transform

BROAD_NOISE = frozen(
    np.array(
        [  # variance along, across and in yaw, for each
            [1e-6, 1e-6, 1e-6],  # second
            [1e-4, 1e-5, 1e-3],  # second in motion
            [4e-2, 1e-3, 1e-5],  # second at 1 m/s, growing with the square of the speed
            [1e-2, 1e-2, 4e-2],  # second at 1 rad/s, likewise
            [1e-5, 1e-5, 2e-2],  # jump of the turn rate by 1 rad/s, likewise: its moment is uncertain
        ]
    )
)
"""Wide enough for wheels that nobody has calibrated."""
TERMS = len(BROAD_NOISE)
LEAST_VARIANCE = 1e-8
"""No step is known better than 0.1 mm or mrad, however short. Less would cost a smoother its digits."""


class WheelErrors(NamedTuple):
    """How the robot's motion differs from the speed and turn rate that it logs. The defaults are none."""

    speed_scale: float = 1.0
    turn_scale: float = 1.0
    slowdown: float = 0.0
    """The share of its speed that the robot loses for each rad/s of turning."""
    drift: float = 0.0
    """Radians turned for each metre driven, as with unequal wheels or an offset in the steering."""
    turn_bias: float = 0.0
    """In rad/s, as with a gyro."""
    asymmetry: float = 0.0
    """The share by which left turns are quicker, and right turns slower."""
    latency: float = 0.0
    """Seconds from a row's stamp to the motion, on the clock of the sightings."""


@dataclass(frozen=True, eq=False)
class VelocityModel:
    """Turns rows of time, speed and turn rate into steps. Each row holds until the next.

    `noise` has the rows and columns of `BROAD_NOISE`.
    """

    errors: WheelErrors = field(default_factory=WheelErrors)
    noise: Array = field(default_factory=BROAD_NOISE.copy)
    spread: ClassVar = WheelErrors(0.05, 0.2, 1.0, 0.1, 0.01, 0.05, 0.3)
    """How large each error plausibly is, as a standard deviation."""

    def __post_init__(self) -> None:
        errors, noise = floats(self.errors, "errors"), floats(self.noise, "noise")
        if errors.shape != (len(self.spread),) or not np.isfinite(errors).all():
            raise InputError(f"errors must be a WheelErrors of finite numbers, not {self.errors!r:.200}")
        if noise.shape != BROAD_NOISE.shape or not (np.isfinite(noise) & (noise >= 0)).all():
            raise InputError(f"noise must be {TERMS} rows of 3 variances, not {self.noise!r:.200}")
        object.__setattr__(self, "errors", WheelErrors(*errors.tolist()))
        if self.errors.speed_scale == 0:
            raise InputError("speed_scale must not be 0: it is 1 for wheels with no error")
        object.__setattr__(self, "noise", frozen(noise))

    def steps(self, odometry: ArrayLike, times: ArrayLike) -> tuple[Array, Array]:
        """The (n - 1, 3) steps between n rising times, and their (n - 1, 5) multipliers of `noise`."""
        rows, edges = floats(odometry, "odometry"), floats(times, "times")
        if rows.shape[1:] != (3,) or not len(rows) or edges.ndim != 1 or not len(edges):
            raise InputError(
                f"odometry must have shape (m, 3) and times (n,), not {rows.shape} and {edges.shape}"
            )
        return _integrate(rows, edges, self.errors)

    def variances(self, noise_terms: Array) -> Array:
        """The variance of each step along, across and in yaw, in the frame that the step starts in."""
        scale = self.errors.speed_scale**2
        return (noise_terms @ self.noise + LEAST_VARIANCE) * (scale, scale, 1.0)

    def motion(self) -> Motion:
        """This model for any filter. The state is x, y, yaw, and the control is speed and turn rate."""

        def drive(u: Any, dt: float) -> tuple[Array, Array]:
            return self.steps([(-math.inf, *u)], (0.0, dt))

        def noise(pose: Array, u: Any, dt: float) -> Array:
            turn = np.eye(3)
            turn[:2, :2] = transform((0.0, 0.0, pose[2]), *np.eye(2))
            return turn * self.variances(drive(u, dt)[1]) @ turn.T

        return Motion(lambda pose, u, dt: compose(pose, drive(u, dt)[0][0]), None, angles=[2], noise=noise)


@register_jitable
def arc(distance: float, turn: float) -> Pose:
    """The step along a circle or, with no turn, a line."""
    half = turn / 2
    chord = distance * math.sin(half) / half if half else distance
    return chord * math.cos(half), chord * math.sin(half), turn


@kernel
def _integrate(odometry: Array, times: Array, errors: WheelErrors) -> tuple[Array, Array]:
    steps, noise_terms = np.zeros((len(times) - 1, 3)), np.zeros((len(times) - 1, TERMS))
    row, speed, rate = 0, odometry[0, 1], odometry[0, 2]  # a log may begin while the robot drives
    for index in range(len(steps)):
        now, end, step = times[index] - errors.latency, times[index + 1] - errors.latency, (0.0, 0.0, 0.0)
        while now < end:
            while row < len(odometry) and odometry[row, 0] <= now:
                noise_terms[index, 4] += (odometry[row, 2] - rate) ** 2 if odometry[row, 0] == now else 0.0
                speed, rate, row = odometry[row, 1], odometry[row, 2], row + 1
            until = min(odometry[row, 0], end) if row < len(odometry) else end
            seconds, now = until - now, until
            distance = errors.speed_scale * speed * math.exp(-errors.slowdown * abs(rate)) * seconds
            turning = errors.turn_scale * rate + errors.asymmetry * abs(rate) + errors.turn_bias
            step = compose(step, arc(distance, (turning + errors.drift * speed) * seconds))
            noise_terms[index, 0] += seconds
            noise_terms[index, 1] += seconds * (speed != 0 or rate != 0)
            noise_terms[index, 2] += seconds * speed**2
            noise_terms[index, 3] += seconds * rate**2
        steps[index, 0], steps[index, 1], steps[index, 2] = step
    return steps, noise_terms
