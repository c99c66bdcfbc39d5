"""The step that a lidar makes, given what the wheels and the gyro report and the slow errors between them."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.geometry.planar import IDENTITY, Pose, between, compose, transform
from wayfix.odometry.history import BASELINE, GYRO, SECONDS, YAW, X, Y
from wayfix.poses.algebra import congruent

# Each error, with its standard deviation before anything is learned, and what that gains in a metre or a
# radian of motion, as tyres wear, clocks drift and brackets creep.
ERRORS = {
    "distance scale": (0.06, 2e-4),
    "turn scale": (0.06, 3e-4),
    "drift, in radians a metre": (0.04, 2e-4),
    "drift, in radians a second, of odometry that contains a gyro": (0.003, 2e-5),
    "slip angle, in radians for each m/s² of cornering": (0.015, 2e-5),
    "gyro bias, in radians a second": (0.03, 4e-5),
    "gyro scale": (0.02, 5e-5),
    "delay of the scans, in seconds": (0.2, 3e-4),
    "mount x": (0.12, 2e-4),
    "mount y": (0.08, 2e-4),
    "mount yaw": (0.08, 2e-4),
}
DISTANCE, TURN, DRIFT, RATE, SLIP, GYRO_BIAS, GYRO_SCALE, DELAY, MOUNT_X, MOUNT_Y, MOUNT_YAW = range(11)
PRIOR, WALK = np.array(list(ERRORS.values())).T
JITTER = 0.002**2, 0.002**2, 0.001**2
"""Variances of x, y and yaw in any step of moving wheels, from encoder ticks and the timing of stamps."""
AT_REST = 0.01
"""The share of those that is left when the wheels report no motion at all."""
GYRO_NOISE = 0.0007**2, 0.003**2
"""Variances of a cheap gyro's turn, for each second and for each radian."""


@kernel
def expected(travel: Array, errors: Array, mount: Pose, by_gyro: bool) -> tuple[float, float, float, float]:
    """For one row of a travel: x and y, the turn by the wheels, and the turn by the gyro.

    The step is that of the frame in which the lidar stands at its stated `mount`.
    """
    x, y, yaw, seconds = travel[X], travel[Y], travel[YAW], travel[SECONDS]
    wheels = yaw * (1 + errors[TURN]) + errors[DRIFT] * x + errors[RATE] * seconds * (yaw != 0)
    gyro = (travel[GYRO] - errors[GYRO_BIAS] * seconds) * (1 + errors[GYRO_SCALE])
    turn, scale = gyro if by_gyro else wheels, 1 + errors[DISTANCE]
    cornering = x * turn / (seconds * seconds + 1e-6)
    x, y = transform((0.0, 0.0, (turn - yaw) / 2 - errors[SLIP] * cornering), scale * x, scale * y)
    frame = displacement(mount, (errors[MOUNT_X], errors[MOUNT_Y], errors[MOUNT_YAW]))
    x, y, _ = between(frame, compose((x, y, turn), frame))
    return x, y, wheels, gyro


@kernel
def displacement(mount: Pose, error: Pose) -> Pose:
    """Where the base seems to be, on the true base, to a lidar that is off its stated `mount` by `error`."""
    return compose((mount[0] + error[0], mount[1] + error[1], mount[2] + error[2]), between(mount, IDENTITY))


@kernel
def jacobian(travel: Array, errors: Array, mount: Pose, by_gyro: bool, timed: bool) -> Array:
    """(4, 11): how `expected` changes with each error. The delay shows only in readings that are `timed`."""
    out, changed = np.empty((4, len(errors))), errors.copy()
    centre = expected(travel[0], errors, mount, by_gyro)
    for entry in range(len(errors)):
        changed[entry] += 1e-6
        is_delay = entry == DELAY
        more = expected(travel[1 if is_delay else 0], changed, mount, by_gyro)
        less = expected(travel[2], changed, mount, by_gyro) if is_delay else centre
        changed[entry] = errors[entry]
        for row in range(4):
            slope = (more[row] - less[row]) * (timed / (2 * BASELINE) if is_delay else 1e6)
            out[row, entry] = 0.0 if math.isnan(slope) else slope
    return out


@kernel
def random_errors(travel: Array, noise: Array, by_gyro: bool) -> Array:
    """(4, 4): the covariance of `expected` for one row. `noise` is as in `WheelNoise.variances`."""
    x, y, yaw, out = travel[X], travel[Y], travel[YAW], np.zeros((4, 4))
    length, jitter = math.hypot(x, y), AT_REST if x == 0 and y == 0 and yaw == 0 else 1.0
    for axis in range(3):
        out[axis, axis] = noise[axis, 0] * length + noise[axis, 1] * abs(yaw) + jitter * JITTER[axis]
    out[3, 3] = GYRO_NOISE[0] * abs(travel[SECONDS]) + GYRO_NOISE[1] * abs(travel[GYRO]) + 1e-10
    turn = 3 if by_gyro else 2  # its random walk also moves the end sideways
    out[1, 1] += out[turn, turn] * x * x / 3
    out[1, turn] = out[turn, 1] = out[turn, turn] * x / 2
    return out


@kernel
def uncertain_step(
    travel: Array, errors: Array, P: Array, noise: Array, mount: Pose, by_gyro: bool, timed: bool
) -> tuple[tuple[float, float, float, float], Array, tuple[float, float]]:
    """`expected`; the 3 x 3 covariance of the step; and the part of that which repeats, as in `PoseStep`."""
    J, random = jacobian(travel, errors, mount, by_gyro, timed), random_errors(travel[0], noise, by_gyro)
    systematic, covariance, kept = congruent(J, P), np.empty((3, 3)), (0, 1, 3 if by_gyro else 2)
    for row in range(3):
        for column in range(3):
            covariance[row, column] = random[kept[row], kept[column]] + systematic[kept[row], kept[column]]
    for row in range(4):  # a delay or a mount moves both ends of a step, so its error does not add up
        for entry in range(DELAY, len(errors)):
            J[row, entry] = 0.0
    repeating = congruent(J, P)
    bias = math.sqrt(repeating[0, 0] + repeating[1, 1]), math.sqrt(repeating[kept[2], kept[2]])
    return expected(travel[0], errors, mount, by_gyro), covariance, bias
