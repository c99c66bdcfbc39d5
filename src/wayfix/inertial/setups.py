"""The two extended Kalman filters, which recordings and live samples share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.filters import ExtendedKalmanFilter, Gaussian
from wayfix.geometry import rotations, spatial
from wayfix.inertial.aiding import Aiding
from wayfix.inertial.models import ATTITUDE, NAVIGATION, ImuNoise, Strapdown

VELOCITY_DENSITY = 0.3
"""With no fixes, the velocity is taken for white noise of this density, in m/s/√Hz: a body that does not
speed up for ever. So over a few seconds, the force that does not average out is gravity."""
UNCALIBRATED = 1e-3
"""The least `ImuNoise.turning` where the gyro's scales are not in the state."""
FIRST_TILT = 0.5
"""How far from up the first force may point, in radians."""
GATE = 1 - 1e-6
"""Wide, since a good fix that is refused costs more than a poor one that is taken."""
HEADINGS = 6
"""Tried when there is no start: few enough to be quick, and near enough for the filter to converge."""
ALIGNED = (np.pi / HEADINGS) ** 2
"""The heading counts as known while the hypotheses' `disagreement` in it is under this."""
CALIBRATED_BIAS = 0.008
"""In rad/s. This prior is tried too: most gyros fit it, and gentle motion can mislead a wider one."""
DECISIVE, REFUSAL = 25.0, 25.0
"""The log-likelihood by which a hypothesis must trail to be dropped, and that a refused reading costs it."""
SAME_HEADING, SAME_BIAS = 0.1, 0.003
"""It is also dropped once it is this near to the best one, in radians and rad/s."""


def attitude_filter(force: Array, noise: ImuNoise) -> ExtendedKalmanFilter:
    """Level by the first `force`, with a yaw of zero. It measures a velocity of zero."""
    motion = Strapdown(replace(noise, turning=max(noise.turning, UNCALIBRATED)), ATTITUDE)
    deviations: dict[str, Any] = {"orientation": [FIRST_TILT, FIRST_TILT, 0.01], "velocity": 1.0}
    prior = motion.prior(deviations, orientation=rotations.level(force))
    return ExtendedKalmanFilter(prior, motion, Aiding(ATTITUDE))


def zero_velocity_variances(dt: Any) -> Array:
    """The three variances of that measurement, for a step or for each of many."""
    return VELOCITY_DENSITY**2 / np.maximum(dt, 1e-9)[..., None] * np.ones(3)


def navigation_filters(
    start: ArrayLike | None, force: Array, near: Array | None, sensor: Aiding, noise: ImuNoise
) -> list[ExtendedKalmanFilter]:
    """One for each hypothesis, from the IMU's pose at the `start` or else, perhaps, `near` a place."""
    motion = Strapdown(noise)
    deviations: dict[str, Any] = {"orientation": 0.03, "position": 0.1, "velocity": 10.0}
    if start is not None:
        pose = spatial.as_transform(start, "start")
        place, turns = np.array(pose[:3]), [pose[3:]]
    else:
        deviations["orientation"] = FIRST_TILT, FIRST_TILT, np.pi / HEADINGS
        place, deviations["position"] = (np.zeros(3), 1e7) if near is None else (near, 1e3)
        yaws = [rotations.exp((0.0, 0.0, 2 * np.pi * k / HEADINGS)) for k in range(HEADINGS)]
        turns = [rotations.multiply(yaw, rotations.level(force)) for yaw in yaws]
    biases = sorted({min(noise.gyro_bias, CALIBRATED_BIAS), noise.gyro_bias})
    priors = [
        motion.prior(deviations | {"gyro_bias": bias}, orientation=turn, position=place)
        for bias in biases
        for turn in turns
    ]
    return [ExtendedKalmanFilter(prior, motion, sensor, GATE) for prior in priors]


def surviving(scores: Sequence[float], beliefs: Sequence[Gaussian]) -> list[int]:
    """The hypotheses that are still in question, best first, from the log-likelihood and belief of each."""
    means = np.array([belief.mean for belief in beliefs])
    deviations = np.sqrt([belief.covariance.diagonal() for belief in beliefs])
    apart = np.hypot(NAVIGATION.minus(means[:, None], means), deviations[:, None] - deviations)
    turns, biases = apart[..., NAVIGATION.entries("orientation")], apart[..., NAVIGATION.entries("gyro_bias")]
    alike = ((turns < SAME_HEADING) & (biases < SAME_BIAS)).all(axis=2)
    kept: list[int] = []
    for k in np.argsort(np.negative(scores), kind="stable").tolist():
        if scores[k] > max(scores) - DECISIVE and not alike[k, kept].any():
            kept.append(k)
    return kept


def disagreement(beliefs: Sequence[Gaussian]) -> Array:
    """The covariance that the other hypotheses add to the first one's."""
    steps = NAVIGATION.minus([belief.mean for belief in beliefs], beliefs[0].mean)
    return steps.T @ steps / len(steps)
