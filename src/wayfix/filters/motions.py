"""Motion models: where the state goes in `dt` seconds under a control `u`, and how surely."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.functions import Function
from wayfix.filters.gaussian import normal_draws, normal_log_densities, root_of
from wayfix.filters.linearization import FIRST_ORDER, SigmaPoints
from wayfix.filters.manifolds import Manifold
from wayfix.filters.models import Linearization, Model, state_rows

Timed = ArrayLike | Callable[[float], ArrayLike]
"""A matrix, or a function of `dt` that gives one."""


class PolynomialMatrix:
    """A matrix whose entries are coefficients times whole powers of dt. An array of dt gives a stack."""

    def __init__(self, coefficients: Array, powers: Array) -> None:
        self.coefficients, self.powers = coefficients, powers
        self._exponents = np.arange(powers.max() + 1.0)

    def __call__(self, dt: float | Array) -> Array:
        powers = (dt if isinstance(dt, float) else np.expand_dims(dt, -1)) ** self._exponents
        return self.coefficients * powers.take(self.powers, -1)


class GaussianMotion(Model, ABC):
    """What `Motion` and `LinearMotion` both offer."""

    call = "f(x, u, dt)"
    Q: Any = None

    @abstractmethod
    def expected(self, states: Array, u: Any = None, dt: float = 1.0) -> Array:
        """The next state without noise, for each row of `states`."""

    @abstractmethod
    def linearize(
        self, mean: Array, P: Array, u: Any = None, dt: float = 1.0, sigma: SigmaPoints = FIRST_ORDER
    ) -> Linearization:
        """The next mean, the Jacobian and the process noise, near the belief N(mean, P)."""

    def covariance(self, x: Array, u: Any = None, dt: float = 1.0) -> Array:
        """The process noise of a step from the state `x`."""
        Q = self.steady_noise(len(x), dt)
        if self.noise is None:
            return Q
        return Q + checks.covariance(self.noise(np.array(x), u, dt), "noise(x, u, dt)", len(x))

    def steady_noise(self, size: int, dt: float) -> Array:
        """The part of the process noise that depends on nothing but `dt`."""
        if self.size != size:
            self.check_size(size)
        if callable(self.Q):
            return checks.covariance(self.Q(dt), "Q(dt)", size)
        return np.zeros((size, size)) if self.Q is None else self.Q

    def check_size(self, size: int) -> None:
        """Refuse a state that does not fit."""
        if self.size not in (None, size) and self.analytic is None:
            shape = f"{'Q' if self.function else 'F'} has shape ({self.size}, {self.size})"
            raise InputError(f"the motion model's {shape}, but the state has {size} entries")
        self.manifold.check_size(size)

    def sample(self, states: Array, u: Any, dt: float, rng: np.random.Generator) -> Array:
        """One next state drawn for each row of `states`."""
        moved = self.expected(states, u, dt)
        if self.noise is None:
            steps = normal_draws(root_of(self.steady_noise(moved.shape[1], dt)), len(moved), rng)
        else:
            steps = rng.standard_normal(moved.shape)
            for state, step in zip(state_rows(states), steps):
                step[:] = step @ root_of(self.covariance(state, u, dt))
        return self.manifold.plus(moved, steps)

    def log_density(self, next_states: Array, states: Array, u: Any = None, dt: float = 1.0) -> Array:
        """log p(next state | state, u) for each pair of rows. Either side may be a single row."""
        moved = self.expected(states, u, dt)
        after = np.array(state_rows(next_states, moved.shape[1]), order="C")
        if len(after) != len(moved) and 1 not in (len(after), len(moved)):
            raise InputError(f"next_states has {len(after)} rows, but states has {len(moved)}")
        if self.noise is None or len(moved) == 1:
            root = root_of(self.covariance(state_rows(states)[0], u, dt))
            return normal_log_densities(after, moved, root, self.angle_indices)
        pairs = zip(np.broadcast_to(after, moved.shape), state_rows(states))
        return np.concatenate([self.log_density(end[None], start[None], u, dt) for end, start in pairs])

    def with_noise(self, Q: Timed) -> "GaussianMotion":
        """The same motion with another Q."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._set_noise(Q, self.size)
        self.manifold.check_size(other.size)
        return other

    def _set_noise(self, Q: Timed | None, size: int | None) -> None:
        if Q is not None and not callable(Q):
            Q = frozen(checks.covariance(Q, "Q", size))
            size = len(Q)
        vars(self).update(Q=Q, size=size)


class Motion(GaussianMotion):
    """next state = f(x, u, dt) + noise.

    `f` returns an array or a tuple. `jacobian(x, u, dt)` is derived if not given. The noise has the
    covariance `Q`, plus `noise(x, u, dt)` if it also depends on the state or control. `manifold` names the
    parts of the state, or `angles` lists the entries that wrap. A `vectorized` f also takes many states as
    the columns of `x`.
    """

    function: Function

    def __init__(
        self,
        f: Function,
        Q: Timed | None,
        jacobian: Function | None = None,
        angles: Iterable[int] = (),
        noise: Function | None = None,
        vectorized: bool = False,
        manifold: Manifold | None = None,
    ) -> None:
        self._set_functions(function=f, jacobian=jacobian, noise=noise)
        vars(self)["vectorized"] = vectorized
        self._set_noise(Q, None)
        vars(self)["manifold"] = Manifold.of(manifold, angles, self.size)

    def expected(self, states: Array, u: Any = None, dt: float = 1.0) -> Array:
        rows = state_rows(states)
        self.check_size(rows.shape[1])
        return self._evaluate(rows, (u, dt), rows.shape[1])

    def linearize(
        self, mean: Array, P: Array, u: Any = None, dt: float = 1.0, sigma: SigmaPoints = FIRST_ORDER
    ) -> Linearization:
        if self.analytic is not None and not sigma.alpha:
            return self._analytic(mean, (u, dt), self.steady_noise(len(mean), dt), P)
        return self._linearize(mean, P, (u, dt), self.covariance(mean, u, dt), sigma, self.manifold)

    def _value(self, x: Array, u: Any, dt: float) -> Array:
        """A ready model's f."""
        return self._analytic(x, (u, dt), np.zeros((len(x), len(x))))[0]


class LinearMotion(GaussianMotion):
    """next state = F x + B u + noise of covariance Q. Each matrix may be a function of `dt`."""

    F: Any
    B: Any
    timed: bool
    """Whether any matrix is a function of `dt`."""

    def __init__(
        self,
        F: Timed,
        Q: Timed,
        B: Timed | None = None,
        angles: Iterable[int] = (),
        manifold: Manifold | None = None,
    ) -> None:
        size = None
        if not callable(F):
            F = floats(F, "F")
            size = len(F) if F.ndim else 1
            F = frozen(checks.matrix(F, "F", size, size))
        self._set_noise(floats(Q, "Q") if Q is None else Q, size)
        if B is not None and not callable(B):
            B = frozen(checks.matrix(B, "B", self.size or len(np.atleast_1d(floats(B, "B")))))
        manifold = Manifold.of(manifold, angles, self.size)
        vars(self).update(F=F, B=B, manifold=manifold, timed=callable(F) or callable(Q) or callable(B))
        if manifold.rotations and not self.timed:
            manifold.check_linear(self.F if B is None else np.c_[self.F, self.B], manifold, "F, with B,")

    def at(self, dt: float) -> "LinearMotion":
        """The model of one step of `dt` seconds, with plain matrices."""
        dt = checks.duration(dt)
        if not self.timed:
            return self
        last_dt, model = vars(self).get("_last", (None, self))
        if dt != last_dt:
            model = self._fixed_at(dt)
            vars(self)["_last"] = dt, model
        return model

    def _fixed_at(self, dt: float) -> "LinearMotion":
        F, Q, B = (part(dt) if callable(part) else part for part in (self.F, self.Q, self.B))
        return LinearMotion(F, Q, B, manifold=self.manifold)

    def with_noise(self, Q: Timed) -> "LinearMotion":
        return LinearMotion(self.F, Q, self.B, manifold=self.manifold)

    def shift(self, u: Any) -> Array:
        """B u, in a model with plain matrices."""
        if u is None:
            return np.zeros(len(self.F))
        if self.B is None:
            raise InputError("u was given, but the motion model has no B. A time step goes in as dt=")
        return self.B.dot(checks.vector(u, "u", self.B.shape[1]))

    def steady_noise(self, size: int, dt: float) -> Array:
        model = self.at(dt)
        model.check_size(size)
        return model.Q

    def expected(self, states: Array, u: Any = None, dt: float = 1.0) -> Array:
        model, rows = self.at(dt), state_rows(states)
        model.check_size(rows.shape[1])
        moved = np.dot(rows, model.F.T)
        return moved if u is None else moved + model.shift(u)

    def linearize(
        self, mean: Array, P: Array, u: Any = None, dt: float = 1.0, sigma: SigmaPoints = FIRST_ORDER
    ) -> Linearization:
        model = self.at(dt)
        return model.expected(mean[None], u)[0], model.F, model.Q
