"""Ready models: a strapdown IMU, position fixes and wheel speed, in a level world frame with z up.

Errors of orientation are about the world's axes, as on every `Manifold`. Forces are turned into the world,
and Jacobians taken, at the orientation halfway through a step.
"""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.compiled import inlined
from wayfix.errors import InputError
from wayfix.filters import Gaussian, Manifold, Motion, Sensor, checks
from wayfix.geometry import rotations, spatial
from wayfix.geometry.rotations import cross, exp, multiply, rotate, skew, to_matrix, vector_at

GRAVITY = 9.80665
"""Standard gravity, in m/s². The accelerometer's bias takes up the local difference."""
PERSISTENCE, WIDEST = 1.0, 0.5
"""Seconds for which an error of linearization lasts, and the variance of an angle, in rad², past which that
error stops growing."""
ATTITUDE = Manifold(orientation="rotation", velocity=3, gyro_bias=3)
NAVIGATION = Manifold(**ATTITUDE.parts, position=3, accelerometer_bias=3, gyro_scale=3, wheel_scale=1)
"""A scale is the share by which a sensor reads too much."""
TURN, VELOCITY, GYRO_BIAS, POSITION, FORCE_BIAS, GYRO_SCALE, WHEEL_SCALE = (
    entries.start for entries in NAVIGATION.slices.values()
)


@dataclass(frozen=True)
class ImuNoise:
    """Standard deviations. The defaults suit a MEMS IMU on a moving robot, which is worse than on a bench."""

    gyro: float = 3e-4
    """White noise, in rad/s/√Hz."""
    accelerometer: float = 0.015
    """White noise, in m/s²/√Hz."""
    gyro_walk: float = 3e-5
    """Of the bias, in rad/s/√s."""
    accelerometer_walk: float = 2e-3
    """Of the bias, in m/s²/√s."""
    turning: float = 3e-4
    """More gyro noise for each rad/s of turning, in 1/√Hz: axes that are not square, and uneven stamps."""
    gyro_bias: float = 0.05
    """At the start, in rad/s."""
    accelerometer_bias: float = 0.1
    """At the start, in m/s²."""
    gyro_scale: float = 0.004
    wheel_scale: float = 0.02

    def __post_init__(self) -> None:
        if checks.vector(astuple(self), "the IMU's noise").min() < 0:
            raise InputError(f"a standard deviation cannot be negative: {self}")


MEMS = ImuNoise()


class Strapdown(Motion):
    """Integrates an IMU, on `NAVIGATION` or on `ATTITUDE`, which is its first three parts.

    The control is the gyro's three rates and the accelerometer's three forces, which hold over the step.
    Four more numbers may follow, the variances a second that this reading adds to the velocity along each
    of the IMU's axes, and to the angles.
    """

    imu: ImuNoise

    def __init__(
        self, noise: ImuNoise = MEMS, manifold: Manifold = NAVIGATION, gravity: float = GRAVITY
    ) -> None:
        if manifold is not NAVIGATION and manifold is not ATTITUDE:
            raise InputError(f"manifold must be wayfix.inertial's NAVIGATION or ATTITUDE, not {manifold}")
        super().__init__(self._value, None, noise=self._noise, manifold=manifold)
        parameters = checks.vector([gravity, *np.square(astuple(noise)[:5])], "gravity")
        self._set_analytic(
            _strapdown,
            parameters,
            manifold.size,
            [1],
            "u must be a gyro's 3 finite readings and then an accelerometer's",
        )
        vars(self)["imu"] = noise

    def prior(self, deviations: dict[str, ArrayLike], **parts: ArrayLike) -> Gaussian:
        """A belief with these `parts`, and these `deviations` beside those that the IMU's noise gives."""
        names = self.manifold.parts.keys() & {"gyro_bias", "accelerometer_bias", "gyro_scale", "wheel_scale"}
        spread = self.manifold.pack(**{name: vars(self.imu)[name] for name in names} | deviations)
        return Gaussian(self.manifold.pack(**parts), spread**2, self.manifold)

    def _noise(self, x: Array, u: Any, dt: float) -> Array:
        return self._analytic(x, (u, dt), np.zeros((len(x), len(x))))[2]


class PositionFix(Sensor):
    """The position of an antenna or a marker that is at `lever_arm` in the IMU's frame."""

    def __init__(self, deviation: ArrayLike = 1.0, lever_arm: ArrayLike = (0, 0, 0)) -> None:
        super().__init__(self._value, _variances(deviation))
        arm = checks.vector(lever_arm, "lever_arm", 3)
        self._set_analytic(position_fix, arm, NAVIGATION.size, [], "a PositionFix takes no args")


class WheelSpeed(Sensor):
    """The velocity of a wheeled base in its own frame: give it `(speed, 0, 0)`, and then the gyro's rates.

    The zeros say that it neither slides nor jumps. `base` is its pose in the IMU's frame.
    """

    def __init__(self, deviation: ArrayLike = 0.1, base: ArrayLike = (0, 0, 0)) -> None:
        super().__init__(self._value, _variances(deviation))
        pose = np.array(spatial.as_transform(base, "base"))
        self._set_analytic(
            wheel_speed, pose, NAVIGATION.size, [1], "a WheelSpeed takes the gyro's 3 rates after z"
        )


def _variances(deviation: ArrayLike) -> Array:
    """Along three axes, from one standard deviation or three."""
    spread = checks.vector(np.repeat(deviation, 3) if np.ndim(deviation) == 0 else deviation, "deviation", 3)
    if spread.min() < 0:
        raise InputError(f"deviation cannot be negative: {spread}")
    return spread**2


@inlined
def trace(P: Any, i: int) -> float:
    """The summed variance of the three entries from i on."""
    return P[i, i] + P[i + 1, i + 1] + P[i + 2, i + 2]


@inlined
def _corrected(x: Any, u: Any, i: int) -> tuple[float, float, float]:
    """On one axis: the rate less its bias, the factor that undoes its scale, and the force less its bias."""
    if len(x) > POSITION:
        return u[i] - x[GYRO_BIAS + i], 1 - x[GYRO_SCALE + i], u[3 + i] - x[FORCE_BIAS + i]
    return u[i] - x[GYRO_BIAS + i], 1.0, u[3 + i]


@inlined
def _strapdown(parameters: Array, x: Any, P: Any, args: Any, after: Any, F: Any, Q: Any) -> bool:
    (u, dt), navigating = args, len(x) > POSITION
    if not (len(u) in (6, 10) and checks.all_finite(u)):
        return False
    gravity, gyro_noise, force_noise = vector_at(parameters, 0)
    gyro_walk, force_walk, turning = vector_at(parameters, 3)
    a, b, c = _corrected(x, u, 0), _corrected(x, u, 1), _corrected(x, u, 2)
    raw, gain, rate = (a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[0] * a[1], b[0] * b[1], c[0] * c[1])
    half_turn = exp((rate[0] * dt / 2, rate[1] * dt / 2, rate[2] * dt / 2))
    midway = multiply(exp(vector_at(x, TURN)), half_turn)
    R, force = to_matrix(midway), rotate(midway, (a[2], b[2], c[2]))
    orientation, tilting = rotations.log(multiply(midway, half_turn)), skew(force)
    more = (u[6], u[7], u[8], u[9]) if len(u) == 10 else (0.0, 0.0, 0.0, 0.0)
    angle_noise = gyro_noise + more[3] + turning * (rate[0] ** 2 + rate[1] ** 2 + rate[2] ** 2)
    # F leaves out products of two errors of orientation. While those are large, they count as noise.
    tilt, yaw = min(P[0, 0] + P[1, 1], WIDEST), min(P[2, 2], WIDEST) if navigating else 0.0
    force_noise += (force[0] ** 2 + force[1] ** 2 + force[2] ** 2) * tilt * (tilt + yaw) / 4 * PERSISTENCE

    for i in range(len(x)):
        after[i], F[i, i] = x[i], 1.0
    for i in range(3):
        turn, v, p = TURN + i, VELOCITY + i, POSITION + i
        after[turn] = orientation[i]
        after[v] += (force[i] - (gravity if i == 2 else 0.0)) * dt
        Q[turn, turn] += angle_noise * dt
        Q[GYRO_BIAS + i, GYRO_BIAS + i] += gyro_walk * dt
        for j in range(3):
            midway_tilt = cross(force, (R[0][j], R[1][j], R[2][j]))[i] * dt * dt / 2
            F[v, TURN + j] = -tilting[i][j] * dt
            F[turn, GYRO_BIAS + j], F[v, GYRO_BIAS + j] = -R[i][j] * dt * gain[j], midway_tilt * gain[j]
            noise = force_noise if i == j else 0.0
            for k in range(3):
                noise += R[i][k] * R[j][k] * more[k]
            Q[v, VELOCITY + j] += noise * dt
            if navigating:
                F[turn, GYRO_SCALE + j], F[v, GYRO_SCALE + j] = -R[i][j] * dt * raw[j], midway_tilt * raw[j]
                F[v, FORCE_BIAS + j] = -R[i][j] * dt
                Q[p, VELOCITY + j] += noise * dt * dt / 2
                Q[v, POSITION + j] += noise * dt * dt / 2
                Q[p, POSITION + j] += noise * dt * dt * dt / 3
        if navigating:  # the position moves by the mean of the two velocities
            after[p] += (x[v] + after[v]) * dt / 2
            for j in range(len(x)):
                F[p, j] += F[v, j] * dt / 2
            F[p, v] = dt
            Q[FORCE_BIAS + i, FORCE_BIAS + i] += force_walk * dt
    return True


@inlined
def position_fix(lever_arm: Array, x: Any, P: Any, args: Any, z: Any, H: Any, R: Any) -> bool:
    arm = rotate(exp(vector_at(x, TURN)), lever_arm)
    swing = skew(arm)
    for i in range(3):
        z[i], H[i, POSITION + i] = x[POSITION + i] + arm[i], 1.0
        for j in range(3):
            H[i, TURN + j] = -swing[i][j]
    return True


@inlined
def wheel_speed(base: Array, x: Any, P: Any, args: Any, z: Any, H: Any, R: Any) -> bool:
    (gyro,), mount, velocity = args, spatial.rotation_of(base), vector_at(x, VELOCITY)
    if not (len(gyro) == 3 and checks.all_finite(gyro)):
        return False
    from_world = to_matrix(rotations.invert(multiply(exp(vector_at(x, TURN)), mount)))
    from_imu = to_matrix(rotations.invert(mount))
    second_order = trace(P, TURN) * trace(P, VELOCITY) / 4  # of the product of errors that H leaves out
    for i in range(3):
        R[i, i] += second_order
        gain = 1 + x[WHEEL_SCALE] if i == 0 else 1.0
        by_turn, by_rate, speed = cross(from_world[i], velocity), cross(base, from_imu[i]), 0.0
        for j in range(3):
            raw, gyro_gain = gyro[j] - x[GYRO_BIAS + j], 1 - x[GYRO_SCALE + j]
            speed += from_world[i][j] * velocity[j] + by_rate[j] * raw * gyro_gain
            H[i, TURN + j], H[i, VELOCITY + j] = gain * by_turn[j], gain * from_world[i][j]
            H[i, GYRO_BIAS + j], H[i, GYRO_SCALE + j] = (
                -gain * by_rate[j] * gyro_gain,
                -gain * by_rate[j] * raw,
            )
        z[i], H[i, WHEEL_SCALE] = gain * speed, speed if i == 0 else 0.0
    return True
