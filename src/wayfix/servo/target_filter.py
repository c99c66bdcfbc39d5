"""The chosen target's motion on the table, from sightings that show all of it.

A tracker must also follow what is half in view, and its estimates carry those errors for some tenths of a
second. That is all the time that a fast target gives, so the servo filters the whole sightings afresh.
"""

import math
from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import Gaussian, KalmanFilter, LinearSensor, constant_acceleration
from wayfix.vision import Blob, Camera

JERK_DENSITY, BENDING_SPEED = 0.002, 0.17
"""In m^2/s^5, for a load that starts and stops, and the m/s at which bends in its path add as much again.
Along a given path jerk grows with the speed cubed and lasts less long, so its density has the fifth power."""
FIRST_SPEED, FIRST_ACCELERATION = 0.5, 0.08
"""The standard deviations of a new target's velocity and acceleration."""
CENTROID_NOISE = 0.15
"""Pixels, for a blob whose area is steady."""
SIGNIFICANT = 0.1
"""The share of the acceleration's variance that is noise. The rest allows for changes yet to show."""
HORIZON = 1.0
"""Seconds over which an acceleration is extrapolated. It is known too poorly for more."""

_POSITION, _TO_SPACE = np.eye(2, 6), np.eye(2, 3)


@dataclass(frozen=True, eq=False)
class TargetState:
    """The target when it was last measured. The vectors are x, y, z."""

    time: float
    position: Array
    velocity: Array
    acceleration: Array

    def at(self, times: Array | float) -> tuple[Array, Array]:
        """Positions and velocities (..., 3). A target that slows to a stop stays there, as by friction."""
        ahead, braking = np.asarray(times)[..., np.newaxis] - self.time, -self.acceleration @ self.velocity
        if braking > 0:
            ahead = np.minimum(ahead, self.velocity @ self.velocity / braking)
        speeding = np.minimum(ahead, HORIZON)
        gained = speeding * self.acceleration
        return self.position + ahead * self.velocity + (ahead - speeding / 2) * gained, self.velocity + gained


class TargetFilter:
    """A constant-acceleration Kalman filter on the plane z = `height`. `speed` is the prior's."""

    def __init__(
        self, camera: Camera, height: float, time: float, blob: Blob, speed: float = FIRST_SPEED
    ) -> None:
        self._camera, self._height, self._time, self._area = camera, height, time, blob.area
        point, noise = self._measurement(blob)
        covariance = np.diag(np.repeat([0.0, speed, FIRST_ACCELERATION], 2) ** 2)
        covariance[:2, :2] = noise
        self._filter = KalmanFilter(
            Gaussian(point @ _POSITION, covariance), None, LinearSensor(_POSITION, noise)
        )

    @property
    def state(self) -> TargetState:
        """An acceleration within its own noise is left out, or a slow target would seem about to stop."""
        belief = self._filter.belief
        position, velocity, acceleration = belief.mean.reshape(3, 2) @ _TO_SPACE
        noise = SIGNIFICANT * belief.covariance[4:, 4:].trace()
        acceleration *= 1 - noise / max(acceleration @ acceleration, noise)
        position[2] = self._height
        return TargetState(self._time, position, velocity, acceleration)

    def update(self, time: float, blob: Blob) -> None:
        point, noise = self._measurement(blob)
        bending = (math.hypot(*self._filter.belief.mean[2:4]) / BENDING_SPEED) ** 5
        self._filter.predict(
            dt=time - self._time, motion=constant_acceleration(2, JERK_DENSITY * (1 + bending))
        )
        self._filter.update(point, R=noise)
        self._time, self._area = time, (self._area + blob.area) / 2

    def _measurement(self, blob: Blob) -> tuple[Array, Array]:
        """Area that a blob suddenly gains or loses is at its rim, and shifts its centroid."""
        point, jacobian = self._camera.on_plane(blob.centroid, self._height)
        shift = max(abs(blob.area - self._area) - math.sqrt(blob.area), 0.0) / math.sqrt(math.pi * blob.area)
        return point, (CENTROID_NOISE**2 + shift**2) * jacobian @ jacobian.T
