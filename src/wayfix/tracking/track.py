"""What a tracker believes about one target at one time."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import Gaussian
from wayfix.filters.stacks import symmetric
from wayfix.tracking.modes import transition
from wayfix.vision import Blob

SURELY_FALLING = 3.0
"""Standard deviations of its vertical speed by which a target must be descending as it lands."""


def oldest_first(tracks: Iterable["Track"]) -> list["Track"]:
    return sorted(tracks, key=attrgetter("id"))


class Landing(NamedTuple):
    """When a target comes down through a level plane, and a Gaussian over the x and y there."""

    time: float
    place: Gaussian


@dataclass(frozen=True, eq=False)
class Track:
    """The state is the position, velocity and acceleration on two or three axes: x, y, vx, vy, ax, ay on two.

    It is in metres, or in pixels if a picture has no camera.
    """

    id: int
    time: float
    belief: Gaussian
    densities: Array
    """How hard the target has been manoeuvring: the spectral densities of white acceleration and jerk."""
    last_seen: float
    """When its position was last measured. Since then it has coasted."""
    box: Array | None = None
    """Left, top, right and bottom, in the picture's pixels. A point has none."""
    detection: int | None = None
    """Which row of the boxes or points was measured at this time, or None."""
    blob: Blob | None = None
    """Which blob was, or None."""

    @property
    def axes(self) -> int:
        return len(self.belief.mean) // 3

    @property
    def seen(self) -> bool:
        """Whether it was measured at this time."""
        return self.last_seen == self.time

    @property
    def position(self) -> Array:
        return self.belief.mean[: self.axes]

    @property
    def velocity(self) -> Array:
        return self.belief.mean[self.axes : 2 * self.axes]

    @property
    def acceleration(self) -> Array:
        return self.belief.mean[2 * self.axes :]

    @property
    def covariance(self) -> Array:
        """Of the whole state."""
        return self.belief.covariance

    def motion(self, dt: float) -> tuple[Array, Array]:
        """F and Q, for a step of `dt` seconds."""
        F, noises = transition(self.axes, dt)
        return F, self.densities[0] * noises[0] + self.densities[1] * noises[1]

    def predict(self, ahead: float) -> Gaussian:
        """The belief over the whole state, `ahead` seconds after `time`."""
        F, Q = self.motion(ahead)
        return Gaussian.from_arrays(F @ self.belief.mean, symmetric(F @ self.covariance @ F.T + Q))

    def landing(self, height: float = 0.0) -> Landing | None:
        """Where a target in three dimensions comes down to z = `height`, or None if it may not."""
        if self.axes < 3:
            return None
        z, vz, az = self.belief.mean[2::3].tolist()
        squared_speed = vz * vz - 2 * az * (z - height)
        if not (z >= height and squared_speed > 0 and math.sqrt(squared_speed) > vz):
            return None
        ahead = 2 * (z - height) / (math.sqrt(squared_speed) - vz)
        there = self.predict(ahead)
        velocity = there.mean[3:6]
        if -velocity[2] < SURELY_FALLING * math.sqrt(there.covariance[5, 5]):
            return None
        # A target that is higher than believed flies on for longer.
        jacobian = np.column_stack([np.eye(2), -velocity[:2] / velocity[2]])
        covariance = symmetric(jacobian @ there.covariance[:3, :3] @ jacobian.T)
        return Landing(self.time + ahead, Gaussian.from_arrays(there.mean[:2], covariance))
