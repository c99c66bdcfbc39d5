"""An IMU's samples, checked and turned into the controls of `Strapdown`."""

import warnings
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.inertial.aiding import ZERO_RATE
from wayfix.inertial.models import GRAVITY

SHOCK_FORCE, SHOCK_RATE = 0.2, 3e-3
"""A shock is too quick to sample. For each m/s² by which the force changes between samples, its reading is
off by this much, and the gyro's by this many rad/s."""
JERK, ANGULAR_ACCELERATION = 20.0, 10.0
"""How fast the readings may change while samples are missing, in m/s³ and rad/s²."""
NOTED_GAP, LONGEST_GAP = 0.1, 0.5
"""Seconds of missing samples that earn a warning, and that cannot be bridged."""
FASTEST_RATE = 70.0
"""In rad/s. The widest range of a MEMS gyro is 4000 degrees a second."""
REST_RATE, REST_FORCE = 0.035, 0.5
"""At rest, no mean rate about the vertical is larger, and no reading varies by more. In rad/s and m/s²."""
REST_DEVIATION = 1e-3
"""Of a second's mean rate at rest, against the bias in motion, in rad/s."""


class AidingReadings(NamedTuple):
    """For `Aiding`: a row for each reading."""

    times: Array
    zs: Array
    variances: Array
    args: Array


@kernel
def controls_of(times: Array, readings: Array, period: float) -> tuple[Array, Array]:
    """A control for the step that ends at each sample, and the seconds for which samples were then missing.

    `readings` are rows of the gyro's and the accelerometer's. One with a NaN repeats the last good one.
    """
    controls, missing, good = np.zeros((len(times), 10)), np.zeros(len(times)), 0
    for k in range(len(times)):
        last, good = good, k if np.isfinite(readings[k].sum()) else good
        missing[k] = max(times[k] - times[last] - period, 0.0)
        drift, dt = missing[k] ** 3 / 4, times[k] - times[max(k - 1, 0)]
        controls[k, 9] = ANGULAR_ACCELERATION**2 * drift
        for i in range(3):
            controls[k, i], controls[k, 3 + i] = readings[good, i], readings[good, 3 + i]
            shock = (readings[good, 3 + i] - readings[last, 3 + i]) ** 2 * dt
            controls[k, 6 + i] = SHOCK_FORCE**2 * shock + JERK**2 * drift
            controls[k, 9] += SHOCK_RATE**2 * shock
    return controls, missing


def note_gap(missing: float, time: float) -> None:
    """Warn of a gap that leaves the orientation uncertain for a while."""
    if missing > NOTED_GAP:
        message = f"a gap in the IMU's samples: {missing:.2f} s are missing or NaN before time {time:.3f}"
        warnings.warn(message, stacklevel=4)


def check_gravity(forces: Array) -> None:
    """Refuse an accelerometer that does not show gravity in m/s²."""
    size = np.median(np.linalg.norm(forces, axis=1))
    if not GRAVITY / 4 < size < 10 * GRAVITY:
        raise InputError(
            f"the accelerometer reads {size:.3g}, but must be in m/s², with gravity: 9.81 at rest."
            " If its unit is g, multiply by 9.81"
        )


def check_rate(rate: float, time: float, limit: float = FASTEST_RATE) -> None:
    """Refuse a gyro in degrees a second."""
    if rate > limit:
        raise InputError(
            f"the gyro reads {rate:.3g} at time {time:.3f}, which is too fast for this motion. It must be in"
            " radians a second: if its unit is degrees, give np.radians(gyro)"
        )


def zero_rates(times: Array, controls: Array, start: float) -> AidingReadings:
    """A reading after each whole second since `start` in which the IMU seems to rest.

    It is an error if the accelerometer shows steady gravity while the gyro tilts by a quarter of a turn, or
    spins twice round.
    """
    ends, quarters, spreads = _each_second(times, controls, start)
    means = quarters.mean(axis=1)
    changes = np.abs(quarters - means[:, None]).max(axis=1)
    rate, force = np.linalg.norm(means[:, :3], axis=1), np.linalg.norm(means[:, 3:], axis=1)
    up = means[:, 3:] / np.maximum(force, 1e-9)[:, None]
    yawing = np.sum(means[:, :3] * up, axis=1)
    steady = np.maximum(changes[:, 3:].max(axis=1), abs(force - GRAVITY)) < REST_FORCE
    for k in np.flatnonzero(steady & ((rate**2 - yawing**2 > (np.pi / 2) ** 2) | (rate > 4 * np.pi))):
        check_rate(rate[k], ends[k], 0.0)
    rests = steady & (abs(yawing) < REST_RATE) & (spreads < np.repeat([REST_RATE, REST_FORCE], 3)).all(axis=1)
    variances = (REST_DEVIATION**2 + np.sum(changes[:, :3] ** 2, axis=1))[:, None] * np.ones(3)
    zs, args = yawing[:, None] * [1, np.nan, np.nan], np.c_[np.full(len(up), ZERO_RATE), up, yawing]
    return AidingReadings(ends[rests], zs[rests], variances[rests], args[rests])


@kernel
def _each_second(times: Array, controls: Array, start: float) -> tuple[Array, Array, Array]:
    """The time of the next sample, the means in each quarter (NaN if none), and the standard deviations."""
    offset = int(times[0] - start)
    count = int(times[-1] - start) - offset
    ends, means, spreads = np.zeros(count), np.zeros((count, 4, 6)), np.zeros((count, 6))
    first = 0
    for second in range(count):
        counts, squares = np.zeros(4), np.zeros(6)
        while times[first] - start < offset + second + 1:
            quarter = int(4 * (times[first] - start)) % 4
            counts[quarter] += 1
            for i in range(6):
                means[second, quarter, i] += controls[first, i]
                squares[i] += controls[first, i] ** 2
            first += 1
        ends[second], total = times[first], counts.sum()
        for i in range(6):
            spreads[second, i] = abs(squares[i] / total - (means[second, :, i].sum() / total) ** 2) ** 0.5
            for quarter in range(4):
                means[second, quarter, i] /= counts[quarter]
    return ends, means, spreads
