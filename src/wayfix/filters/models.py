"""What motion and sensor models have in common: a function of the state, plus Gaussian noise."""

from functools import cache, cached_property
from typing import Any

import numpy as np

from wayfix.arrays import Array, floats
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.functions import Function, evaluate, evaluate_columns
from wayfix.filters.linearization import SigmaPoints, add_curvature, fit_slope, place_points
from wayfix.filters.manifolds import VECTORS, Manifold, retract

Linearization = tuple[Array, Array, Array]
"""A model near a belief: its value at the mean, its Jacobian and its noise covariance."""


class Model:
    """A model never changes once made, so any number of filters can share it."""

    call = ""
    """How errors name a call of the function."""
    function: Function | None = None
    """None in a linear model."""
    jacobian: Function | None = None
    noise: Function | None = None
    """A covariance that is added to the model's own, as a function of the same arguments."""
    vectorized: bool = False
    manifold: Manifold = VECTORS
    """Of the output."""
    analytic: Function | None = None
    """A ready model's `inlined` function of (parameters, x, P, args, value, J, noise). It fills the value and
    J, which is zero, adds to the noise, and returns False for bad args. Its loops stay in Numba's cache."""
    parameters: Array
    argument_axes: list[int]
    """The number of axes of each of its args, `dt` aside."""
    usage: str
    """The error for bad args."""
    size: int | None = None
    """The number of entries in the state, if the model tells."""

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot change: make another with the new {name}")

    @cached_property
    def angles(self) -> tuple[int, ...]:
        """The entries of the output that wrap. An error if it has a rotation."""
        return self.manifold.angles

    @cached_property
    def angle_indices(self) -> Array:
        """The same, for kernels."""
        return np.array(self.angles, np.int64)

    def _set_functions(self, **functions: Function | None) -> None:
        for name, function in functions.items():
            if not callable(function) and (function is not None or name == "function"):
                linear = f"Linear{'Motion' if self.call.startswith('f') else 'Sensor'}"
                raise InputError(f"the {name} of {self.call} must be callable; {linear} takes matrices")
        vars(self).update(functions)

    def _evaluate(self, states: Array, args: tuple[Any, ...], size: int) -> Array:
        assert self.function is not None
        call = evaluate_columns if self.vectorized else evaluate
        return call(self.function, self.call, states, args, size)

    def _set_analytic(
        self, analytic: Function, parameters: Array, size: int | None, argument_axes: list[int], usage: str
    ) -> None:
        vars(self).update(
            analytic=analytic, parameters=parameters, size=size, argument_axes=argument_axes, usage=usage
        )

    def _analytic(
        self, x: Array, args: tuple[Any, ...], noise: Array, P: Array | None = None
    ) -> Linearization:
        P = np.zeros((len(x), len(x))) if P is None else P.copy()
        value, J, noise = np.empty(len(noise)), np.zeros((len(noise), len(x))), noise.copy()
        given = tuple(floats(each, "u or args")[()] for each in args)
        fits = len(x) == self.size and [each.ndim for each in given if each.ndim] == self.argument_axes
        if not (fits and _kernel_of(self.analytic)(self.parameters, x.copy(), P, given, value, J, noise)):
            raise InputError(f"{self.usage}, and the state must have {self.size} entries")
        return value, J, noise

    def _linearize(
        self, mean: Array, P: Array, args: tuple[Any, ...], noise: Array, sigma: SigmaPoints, state: Manifold
    ) -> Linearization:
        """Linearize `function` of a `state`."""
        assert self.function is not None
        size, outputs = len(mean), len(noise)
        if self.jacobian is not None and not sigma.alpha:
            value = floats(self.function(mean.copy(), *args), self.call)
            J = floats(self.jacobian(mean.copy(), *args), "jacobian")
            if not (value.shape == (outputs,) and J.shape == (outputs, size) and _both_finite(value, J)):
                value = checks.vector(value, self.call, outputs)  # slower, but they reshape or name the flaw
                J = checks.matrix(J, "jacobian", outputs, size)
            return value, J, noise
        points, J = np.empty((2 * size + 1, size)), np.empty((outputs, size))
        points[0] = mean
        alpha, beta, kappa = sigma
        spread = place_points(points[0], P.copy(), state.kinds, alpha, kappa, points[1:])
        images = self._evaluate(_retracted(state.kinds, points) if state.rotations else points, args, outputs)
        value, values = images[0], images[1:]
        fit_slope(points[1:], values, value, self.manifold.kinds, J)
        if alpha:
            noise = noise.copy()
            add_curvature(values, spread, beta, kappa, self.manifold.kinds, value, noise)
        return value, J, noise


_kernel_of = cache(kernel)


@kernel
def _retracted(kinds: Array, points: Array) -> Array:
    states = points.copy()
    for k in range(1, len(points)):
        retract(kinds, points[0], states[k])
    return states


@kernel
def _both_finite(value: Array, J: Array) -> bool:
    return checks.all_finite(value) and checks.all_finite(J.ravel())


def state_rows(states: Any, size: int | None = None) -> Array:
    """`states` as float64 rows of `size` entries."""
    rows = np.asarray(states, np.float64)
    if rows.ndim != 2 or rows.shape[1] != (size or rows.shape[1]):
        raise InputError(f"states must have shape (any, {size or 'n'}) for this model, not {rows.shape}")
    return rows
