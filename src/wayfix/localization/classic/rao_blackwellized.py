"""Rao-Blackwellization on a lidar: each particle is a path, with a Kalman filter for the wheels' errors.

A true step is linear in those errors. So given a particle's steps, and whether each slipped, they are
Gaussian and need no sampling: the mixture Kalman filter (Chen and Liu 2000).
"""

from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.filters.noise import standard_normal
from wayfix.filters.particles import Particles
from wayfix.filters.particles.kalman_rows import corrected, roots, row_times
from wayfix.geometry.planar import Pose, compose
from wayfix.wheels.odometry import SLIP_SHARES, OdometryModel

SPREADS = np.array([0.06, 0.03, 0.06, 0.04, 0.05, 0.05])
"""Deviations of the distance scale, a sideways skew, the turn scale, drift in radians a metre, and the
offset in metres, ahead and to the left, of the point that the robot really turns about."""
PRIOR = np.vstack([np.zeros(len(SPREADS)), np.diag(SPREADS**2)])
"""A Kalman filter before any step: its mean, and under that its covariance."""
DRIFT = np.diag(SPREADS**2) / 1000
"""What the errors' covariance gains in a metre or a radian, so that no particle keeps an early mistake."""


@dataclass(frozen=True)
class LearningWheels:
    """A motion model. `wheels` is the noise that is left, and a particle's payload is shaped like `PRIOR`."""

    wheels: OdometryModel
    angles = (2,)

    def advance(self, particles: Particles, step: Pose, dt: float, rng: np.random.Generator) -> Particles:
        """Draw each particle's true step from its own filter's prediction, and correct the filter by it."""
        count, H = len(particles), effects_on(step)
        filters = np.tile(PRIOR, (count, 1, 1)) if particles.payload is None else particles.payload
        errors, P = filters[:, 0], filters[:, 1:] + DRIFT * np.abs(step).sum()
        noise = self.wheels.slip_covariances(step)[rng.choice(len(SLIP_SHARES), count, p=SLIP_SHARES)]
        innovations = row_times(standard_normal(rng, (count, 3)), roots(_projected(H, P) + noise))
        poses = compose(particles.states.T, (step + errors @ H.T + innovations).T)
        errors, P, _ = corrected(errors, P, innovations, H, noise)
        return particles.moved(np.column_stack(poses), frozen(np.concatenate([errors[:, None], P], axis=1)))


def _projected(H: Array, P: Array) -> Array:
    """H P H' for each P of a stack, as one matrix product."""
    return (P.reshape(len(P), -1) @ np.kron(H, H).T).reshape(len(P), len(H), len(H))


def effects_on(step: Pose) -> Array:
    """How each of the errors moves the end of `step`, with shape (3, 6)."""
    x, y, yaw = step
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array(
        [[x, -y, 0, 0, 1 - cos, sin], [y, x, 0, 0, -sin, 1 - cos], [0, 0, yaw, x, 0, 0]], np.float64
    )
