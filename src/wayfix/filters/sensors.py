"""Sensor models: what a measurement should be in a given state, and how surely."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.functions import Function
from wayfix.filters.gaussian import normal_draws, normal_log_densities, root_of
from wayfix.filters.linearization import FIRST_ORDER, SigmaPoints
from wayfix.filters.manifolds import VECTORS, Manifold
from wayfix.filters.models import Linearization, Model, state_rows


class GaussianSensor(Model, ABC):
    """What `Sensor` and `LinearSensor` both offer."""

    call = "h(x)"
    R: Array

    @abstractmethod
    def expected(self, states: Array, *args: Any) -> Array:
        """The measurement without noise, for each row of `states`."""

    @abstractmethod
    def linearize(
        self, mean: Array, P: Array, *args: Any, sigma: SigmaPoints = FIRST_ORDER, state: Manifold = VECTORS
    ) -> Linearization:
        """The expected measurement, the Jacobian and the noise, near the belief N(mean, P) on `state`."""

    def check_size(self, size: int, args: tuple[Any, ...] = ()) -> None:
        """Refuse a state or arguments that are known not to fit."""
        if self.size not in (None, size):
            raise InputError(f"a {type(self).__name__} needs a state of {self.size} entries, not {size}")

    def residual(self, z: Any, expected: Array) -> Array:
        """The step from `expected` to `z`, with NaN where `z` is missing. `expected` may be rows."""
        return self.manifold.minus(checks.measurement(z, len(self.R)), expected)

    def log_likelihood(self, states: Array, z: Any, *args: Any) -> Array:
        """log p(z | state) for each row of `states`, over the entries of `z` that are not NaN."""
        z = checks.measurement(z, len(self.R))
        root = self._root
        if not checks.all_finite(z):
            present = ~np.isnan(z)
            root = root_of(self.R * np.outer(present, present))
        return normal_log_densities(z[None], self.expected(states, *args), root, self.angle_indices)

    def with_noise(self, R: ArrayLike) -> "GaussianSensor":
        """The same sensor with another R."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), R=frozen(checks.covariance(R, "R", len(self.R))))
        vars(other).pop("_root", None)
        return other

    @cached_property
    def _root(self) -> Array:
        return root_of(self.R)


class Sensor(GaussianSensor):
    """z = h(x, *args) + noise of covariance R.

    `h` returns an array or a tuple. `jacobian(x, *args)` is derived if not given. `manifold` names the
    parts of the measurement, or `angles` lists the entries that wrap. A `vectorized` h also takes many
    states as the columns of `x`.
    """

    function: Function

    def __init__(
        self,
        h: Function,
        R: ArrayLike,
        jacobian: Function | None = None,
        angles: Iterable[int] = (),
        vectorized: bool = False,
        manifold: Manifold | None = None,
    ) -> None:
        self._set_functions(function=h, jacobian=jacobian)
        vars(self).update(R=frozen(checks.covariance(R, "R")), vectorized=vectorized)
        vars(self)["manifold"] = Manifold.of(manifold, angles, len(self.R))

    def expected(self, states: Array, *args: Any) -> Array:
        return self._evaluate(state_rows(states), args, len(self.R))

    def linearize(
        self, mean: Array, P: Array, *args: Any, sigma: SigmaPoints = FIRST_ORDER, state: Manifold = VECTORS
    ) -> Linearization:
        if self.analytic is not None and not sigma.alpha:
            return self._analytic(mean, args, self.R, P)
        return self._linearize(mean, P, args, self.R, sigma, state)

    def _value(self, x: Array, *args: Any) -> Array:
        """A ready model's h."""
        return self._analytic(x, args, self.R)[0]


class LinearSensor(GaussianSensor):
    """z = H x + noise of covariance R. `angles` and `manifold` are as in `Sensor`."""

    H: Array
    size: int

    def __init__(
        self, H: ArrayLike, R: ArrayLike, angles: Iterable[int] = (), manifold: Manifold | None = None
    ) -> None:
        H = frozen(checks.matrix(H, "H"))
        vars(self).update(H=H, size=H.shape[1], R=frozen(checks.covariance(R, "R", len(H))))
        vars(self)["manifold"] = Manifold.of(manifold, angles, len(H))

    def check_size(self, size: int, args: tuple[Any, ...] = ()) -> None:
        if self.size != size:
            raise InputError(f"the sensor's H has shape {self.H.shape}, but the state has {size} entries")
        if args:
            raise InputError("a LinearSensor takes no args: give another sensor as sensor=, or noise as R=")

    def expected(self, states: Array, *args: Any) -> Array:
        rows = state_rows(states)
        self.check_size(rows.shape[1], args)
        return np.dot(rows, self.H.T)

    def linearize(
        self, mean: Array, P: Array, *args: Any, sigma: SigmaPoints = FIRST_ORDER, state: Manifold = VECTORS
    ) -> Linearization:
        self.check_size(len(mean), args)
        return self.H.dot(mean), self.H, self.R

    def sample_states(self, count: int, z: Any, *args: Any, rng: np.random.Generator) -> Array | None:
        """States drawn in proportion to the likelihood of `z`, or None if any of `z` is missing."""
        self.check_size(self.size, args)
        z = checks.measurement(z, len(self.R))
        if not checks.all_finite(z):
            return None
        try:
            weighted = np.linalg.solve(self.R, self.H).T
            root = root_of(weighted @ self.H)
            inverse_root = np.linalg.inv(root).T
        except np.linalg.LinAlgError:
            raise InputError("drawing states from a reading needs an H that sees all of the state") from None
        return inverse_root.T @ (inverse_root @ (weighted @ z)) + normal_draws(inverse_root, count, rng)
