"""What the particle filter and its parts may ask of a model. States are the rows of an (n, d) array.

The filter itself needs only `MotionModel` and `SensorModel`. A model offers a protocol by having its members.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np

from wayfix.arrays import Array


class MotionModel(Protocol):
    def sample(self, states: Array, control: Any, dt: float, rng: np.random.Generator) -> Array:
        """One draw from p(next state | state, control) for each row of `states`, in a new array."""


class SensorModel(Protocol):
    def log_likelihood(self, states: Array, measurement: Any, *args: Any) -> Array:
        """log p(measurement | state) for each row of `states`, with shape (n,)."""


class Prior(Protocol):
    def sample(self, count: int, rng: np.random.Generator) -> Any:
        """`count` states, or `Particles`."""


class SizedModel(Protocol):
    def check_size(self, size: int) -> None:
        """Raise `InputError` if a state of `size` entries does not fit."""


class AngularMotion(Protocol):
    angles: Sequence[int]
    """The entries of the state that wrap."""


class PayloadMotion(Protocol):
    def advance(self, particles: Any, control: Any, dt: float, rng: np.random.Generator) -> Any:
        """In place of `sample`: the `Particles` after the motion, with their payloads moved too."""


class MeanMotion(Protocol):
    def expected(self, states: Array, control: Any, dt: float) -> Array:
        """The next state of each row, without noise."""


class CovarianceMotion(MeanMotion, Protocol):
    def covariance(self, state: Array, control: Any, dt: float) -> Array:
        """Of the noise that is added to one state."""


class MomentsMotion(Protocol):
    def moments(self, states: Array, control: Any, dt: float) -> tuple[Array, Array]:
        """`expected` and `covariance` for all the states at once, which is quicker."""


class DensityMotion(Protocol):
    def log_density(self, next_states: Array, states: Array, control: Any, dt: float) -> Array:
        """log p(next state | state, control), row by row."""


class PayloadSensor(Protocol):
    def weigh(self, particles: Any, measurement: Any, *args: Any) -> Any:
        """In place of `log_likelihood`: the `Particles` after Bayes' rule, with their payloads corrected."""


class SamplingSensor(Protocol):
    def sample_states(self, count: int, measurement: Any, *args: Any, rng: np.random.Generator) -> Any:
        """`count` states in proportion to their likelihood, or None if the measurement cannot say."""


class RefiningSensor(Protocol):
    def refine(self, states: Array, measurement: Any, *args: Any) -> tuple[Array, Array]:
        """The likelihood's nearest modes (n, d), and its information (n, d, d) there."""


class ResidualSensor(Protocol):
    R: Array

    def expected(self, states: Array, *args: Any) -> Array:
        """The (n, m) measurements without noise, whose covariance is `R`."""

    def residual(self, measurement: Any, expected: Array) -> Array:
        """The measurement less each expected one, with angles wrapped."""


class AdjustableSensor(Protocol):
    def with_noise(self, R: Any) -> Any:
        """The same model with another covariance."""


def offers(model: Any, protocol: type) -> bool:
    """Whether `model` has the members of `protocol`. `isinstance` would cost a tenth of a small update."""
    return missing_member(model, protocol) is None


def missing_member(model: Any, protocol: type) -> str | None:
    """The first that `model` lacks or sets to None."""
    for name in _members(protocol):
        if getattr(model, name, None) is None:
            return name
    return None


def angles_of(motion: Any) -> Sequence[int]:
    """The entries of the state that wrap: none, unless this is an `AngularMotion`."""
    return motion.angles if offers(motion, AngularMotion) else ()


@cache
def _members(protocol: type) -> tuple[str, ...]:
    declared = ([*vars(each), *getattr(each, "__annotations__", ())] for each in reversed(protocol.__mro__))
    return tuple(name for names in declared for name in names if not name.startswith("_"))
