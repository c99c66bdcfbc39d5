"""What turns one target's observations in pictures into its state."""

from typing import NamedTuple, Protocol

from wayfix.arrays import Array
from wayfix.filters import Gaussian


class ImageObservation(NamedTuple):
    """A target in one picture, in the terms that its estimator takes."""

    value: Array
    jacobian: Array
    """The derivative of `value` by the target's pixel x, pixel y and width in pixels."""
    pose: Array
    scale: float
    """The length that the picture's diagonal spans there."""


class StateEstimator(Protocol):
    """One target's state, from its observations."""

    def predict(self, time: float) -> None:
        """Move on to `time`."""

    def update(self, observation: ImageObservation, noise: Array, bias: Array) -> None:
        """Take in an observation. `noise` and `bias` are 3 x 3 covariances of its pixel and its width.

        The bias stays from frame to frame, so no filter can average it out.
        """

    @property
    def position(self) -> Array:
        """NaN while it is not known."""

    def estimate(self) -> tuple[Gaussian, Array] | None:
        """The belief and the spectral densities of its process noise, or None while it is not known."""
