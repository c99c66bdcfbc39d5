"""What the landmark jobs ask of a wheel model and of a filter."""

import math
from typing import Any, Protocol

from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.landmarks.sensor import RangeBearings
from wayfix.landmarks.sightings import LandmarkMap
from wayfix.poses.algebra import PoseStep
from wayfix.poses.estimate import Estimate
from wayfix.poses.integrity import IntegrityLimits

LIMITS = IntegrityLimits(deviation=1.5)
"""In a surveyed map. Landmarks are far sparser than a lidar's returns, so a pose may be looser."""
SLAM_LIMITS = IntegrityLimits(deviation=math.inf)
"""In a new map, where a pose's deviation is from the start, and so grows without bound."""


class WheelModel(Protocol):
    """A dataclass of `errors` and `noise` to learn, such as `wayfix.wheels.velocity.VelocityModel`."""

    @property
    def errors(self) -> Any:
        """A named tuple of numbers."""

    @property
    def spread(self) -> Any:
        """How large each error plausibly is."""

    @property
    def noise(self) -> Array:
        """(terms, 3) variances for each unit of a step's noise terms: its seconds, its turning and so on."""

    def steps(self, odometry: ArrayLike, times: ArrayLike) -> tuple[Array, Array]:
        """The (n - 1, 3) steps between n rising times, and their (n - 1, terms) noise terms."""

    def variances(self, noise_terms: Array) -> Array:
        """The (n - 1, 3) variances of those steps, each in the frame that it starts in."""


class LandmarkFilter(Protocol):
    """One way to localize among landmarks, or to map them."""

    def move(self, step: PoseStep) -> None:
        """Take one short step."""

    def sense(self, readings: RangeBearings) -> bool:
        """Take the readings of one moment, and say whether the belief explained any of them."""

    @property
    def estimate(self) -> Estimate:
        """Where the robot is now."""

    @property
    def landmarks(self) -> LandmarkMap:
        """The map that it was given, or the one that it has built."""
