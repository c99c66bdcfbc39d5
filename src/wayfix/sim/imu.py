"""A vehicle on a hilly figure of eight, with an IMU, position fixes, wheel speeds and the exact truth."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from wayfix.arrays import Array
from wayfix.inertial.models import GRAVITY, MEMS, NAVIGATION, ImuNoise, Strapdown

LAP = 60.0
"""Seconds."""
EXTENT, HARMONICS = np.array([30.0, 12.0, 0.5]), np.array([1, 2, 3])
"""Each coordinate is a sine, of this many metres and this many periods a lap."""
FIX_DEVIATION, SPEED_DEVIATION = 0.5, 0.05


class ImuDrive(NamedTuple):
    """The arguments of `navigate`, and the true state on `NAVIGATION` at each sample."""

    times: Array
    gyro: Array
    accelerometer: Array
    fixes: Array
    start: Array
    speeds: Array
    truth: Array


def drive(
    seconds: float = LAP,
    seed: int = 0,
    noise: ImuNoise = MEMS,
    tumble: tuple[float, float, float] = (0, 0, 0),
    rate: int = 100,
) -> ImuDrive:
    """Samples at `rate`, a fix each second and ten speeds. The IMU also turns by `tumble` on the vehicle."""
    rng, dt, times = np.random.default_rng(seed), 1 / rate, np.arange(round(seconds * rate) + 1) / rate
    frequencies = 2 * np.pi / LAP * HARMONICS
    phases = np.r_[-dt, times][:, None] * frequencies
    positions, velocities = EXTENT * np.sin(phases), EXTENT * frequencies * np.cos(phases)
    (east, north, up), speeds = velocities.T, np.linalg.norm(velocities, axis=1)
    turns = Rotation.from_euler("ZY", np.c_[np.arctan2(north, east), -np.arcsin(up / speeds)])
    turns = turns * Rotation.from_rotvec(np.outer(np.r_[-dt, times], tumble))
    rates = (turns[:-1].inv() * turns[1:]).as_rotvec() / dt
    midway = turns[:-1] * Rotation.from_rotvec(rates * dt / 2)
    forces = midway.inv().apply(np.diff(velocities, axis=0) / dt + [0, 0, GRAVITY])

    walks = NAVIGATION.pack(gyro_bias=noise.gyro_walk, accelerometer_bias=noise.accelerometer_walk)
    truth = Strapdown(noise).prior({}).sample(1, rng)
    truth = truth + np.cumsum(rng.normal(0, walks * dt**0.5, (len(times), len(walks))), axis=0)
    part = {name: truth[:, entries] for name, entries in NAVIGATION.slices.items()}
    part["orientation"][:] = turns[1:].as_rotvec()
    part["position"][:], part["velocity"][:] = positions[1:], velocities[1:]

    gyro_noise = np.hypot(noise.gyro, noise.turning * np.linalg.norm(rates, axis=1, keepdims=True))
    gyro = rng.normal(rates / (1 - part["gyro_scale"]) + part["gyro_bias"], gyro_noise / dt**0.5)
    accelerometer = rng.normal(forces + part["accelerometer_bias"], noise.accelerometer / dt**0.5)
    fixes = np.c_[times, rng.normal(part["position"], FIX_DEVIATION), np.full(len(times), FIX_DEVIATION)]
    measured = rng.normal(speeds[1:] * (1 + part["wheel_scale"][:, 0]), SPEED_DEVIATION)
    wheels = np.c_[times, measured, np.full(len(times), SPEED_DEVIATION)]
    start = np.r_[positions[1], turns[1].as_quat()]
    return ImuDrive(
        times, gyro, accelerometer, fixes[rate::rate], start, wheels[:: max(rate // 10, 1)], truth
    )
