"""The range-bearing sensor, with the systematic errors of real cameras and lidars."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from wayfix.arrays import Array, floats, frozen
from wayfix.errors import InputError
from wayfix.filters import Sensor
from wayfix.geometry.planar import IDENTITY, compose
from wayfix.landmarks.geometry import place, sight
from wayfix.landmarks.sightings import Sightings

BROAD_NOISE = frozen(
    np.array(
        [  # variance of the range and of the bearing
            [1e-2, 1e-3],  # at any range
            [4e-3, 1e-9],  # times the range squared
            [1e-7, 1e-13],  # times its fourth power, as where range comes from apparent size
            [1e-6, 1e-3],  # over its square, as where the landmark's place is uncertain
        ]
    )
)
"""Wide enough for a sensor that nobody has calibrated."""
POWERS = (0, 2, 4, -2)
LEAST_GAIN = 0.1
"""The least share of the true range that is read. Without it, a landmark abeam would have a depth of 0."""
INVERSIONS = 6
"""Fixed-point steps that undo the errors. Each shrinks what is left some tenfold."""


class SensorErrors(NamedTuple):
    """How readings differ from the range and bearing seen from the base. The defaults are none."""

    x: float = 0.0
    """With `y` and `yaw`, the sensor's mount on the base. A yaw is the same as an offset in bearing."""
    y: float = 0.0
    yaw: float = 0.0
    range_scale: float = 1.0
    range_offset: float = 0.0
    depth: float = 0.0
    """0 if the range is a distance, and 1 if it is the depth along the sensor's axis."""
    range_tilt: float = 0.0
    """The share by which ranges read long to the left, and short to the right."""
    range_curve: float = 0.0
    """The share by which the scale grows each time that the range grows e-fold."""
    bearing_gain: float = 0.0
    """With the next two, a lens's distortion: nearly the bearing, half its square and half its cube."""
    bearing_square: float = 0.0
    bearing_cube: float = 0.0


class RangeBearings(NamedTuple):
    """Sightings as an ideal sensor at the base would have made them, which is how filters take them."""

    values: Array
    """(n, 2) ranges and bearings."""
    covariances: Array
    identities: Array


@dataclass(frozen=True, eq=False)
class RangeBearing:
    """A sensor that reads the range and bearing of landmarks. `noise` is laid out as `BROAD_NOISE` is."""

    errors: SensorErrors = field(default_factory=SensorErrors)
    noise: Array = field(default_factory=BROAD_NOISE.copy)
    spread: ClassVar = SensorErrors(0.3, 0.1, 0.1, 0.04, 0.1, 1.0, 0.03, 0.01, 0.05, 0.05, 0.1)
    """How large each error plausibly is, as a standard deviation."""

    def __post_init__(self) -> None:
        errors, noise = floats(self.errors, "errors"), floats(self.noise, "noise")
        if errors.shape != (len(self.spread),) or not np.isfinite(errors).all():
            raise InputError(f"errors must be a SensorErrors of finite numbers, not {self.errors!r:.200}")
        shaped = noise.shape == BROAD_NOISE.shape
        if not (shaped and (np.isfinite(noise) & (noise >= 0)).all() and noise.any(axis=0).all()):
            raise InputError(f"noise must be 4 rows of 2 variances, not all 0, and not {self.noise!r:.200}")
        object.__setattr__(self, "errors", SensorErrors(*errors.tolist()))
        object.__setattr__(self, "noise", frozen(noise))

    def expect(self, pose: Any, point: Any) -> tuple[Any, Any]:
        """What the sensor reads of `point` when the base is at `pose`. Their entries may be arrays."""
        distance, bearing = sight(compose(pose, self.errors[:3]), point)
        reading = distance * self._gain(distance, bearing) + self.errors.range_offset
        return reading, bearing + self._warp(bearing)

    def noise_terms(self, ranges: Array) -> Array:
        """What each row of `noise` is multiplied by at these ranges, with shape (n, 4)."""
        return ranges[:, None] ** POWERS

    def variances(self, noise_terms: Array) -> Array:
        """The variance of each range and bearing, with shape (n, 2)."""
        return noise_terms @ self.noise

    def correct(self, sightings: Sightings) -> RangeBearings:
        """Undo the systematic errors, and attach the noise."""
        distance, bearing = sightings.ranges, sightings.bearings
        unscaled = np.maximum(distance - self.errors.range_offset, LEAST_GAIN * distance)
        for _ in range(INVERSIONS):
            bearing = sightings.bearings - self._warp(bearing)
            distance = unscaled / self._gain(distance, bearing)
        reach, direction = sight(IDENTITY, place(self.errors[:3], (distance, bearing)))
        parallax = bearing + self.errors.yaw - direction
        cos, sin, stretch = np.cos(parallax), np.sin(parallax), distance / unscaled
        jacobian = np.array([[stretch * cos, -distance * sin], [stretch * sin, distance * cos] / reach])
        variances = self.variances(self.noise_terms(sightings.ranges))
        covariances = np.einsum("ikn,nk,jkn->nij", jacobian, variances, jacobian, order="C")
        return RangeBearings(np.column_stack([reach, direction]), covariances, sightings.identities.copy())

    def sensor(self, distance: float) -> Sensor:
        """This model for any filter, with the noise at `distance`: `update((range, bearing), (x, y))`."""
        return Sensor(
            self.expect, self.variances(self.noise_terms(np.array([float(distance)])))[0], angles=[1]
        )

    def _gain(self, distance: Any, bearing: Any) -> Any:
        errors = self.errors
        shape = 1 - errors.depth * (1 - np.cos(bearing)) + errors.range_tilt * np.sin(bearing)
        # Each factor has its own floor. With one for the product, misreads would pull on a new map's scale.
        scale = max(errors.range_scale, LEAST_GAIN)
        return scale * np.maximum(shape, LEAST_GAIN) * distance**errors.range_curve

    def _warp(self, bearing: Any) -> Any:
        errors, sin, versine = self.errors, np.sin(bearing), 1 - np.cos(bearing)
        return errors.bearing_gain * sin + (errors.bearing_square + errors.bearing_cube * sin) * versine
