"""Linearizing a model inside a compiled loop.

A linearizer takes a schedule's block, the track and step, and a belief with the kinds of its entries.
It fills the value, Jacobian and noise, and returns False if a user's function gave something unfit.
"""

from functools import cache, lru_cache
from typing import Any

import numba
from numba import types
from numba.extending import overload

from wayfix.arrays import Array
from wayfix.compiled import inlined
from wayfix.filters.checks import flaw_of
from wayfix.filters.fixed import assign, blank, copy, doubled, exposed, fixed
from wayfix.filters.functions import Function, store
from wayfix.filters.linearization import SigmaPoints, add_curvature, fit_slope, place_points
from wayfix.filters.manifolds import retract
from wayfix.filters.models import Model


@inlined
def pick(stack: Array, track: int, step: int) -> Any:
    """One step's entry of a stack, either of whose first two axes may have length 1."""
    return stack[min(track, len(stack) - 1), min(step, stack.shape[1] - 1)]


def linearizer(model: Model, sigma: SigmaPoints) -> Function:
    """The linearizer for a model that is linear, ready or made of `@njit` functions."""
    if model.function is None:
        return linear
    if model.analytic is not None:
        return _ready(model.analytic)
    unscented = sigma.alpha > 0
    return _compiled(model.function, None if unscented else model.jacobian, model.noise, unscented)


@inlined
def linear(
    block: Any, track: int, k: int, mean: Array, P: Array, kinds: Array, value: Array, J: Array, noise: Array
) -> bool:
    """A linear model is its own linearization."""
    noises, _, matrices, shifts = block
    m, n = len(value), len(mean)
    assign(noise, fixed(pick(noises, track, k), m, m))
    assign(J, fixed(pick(matrices, track, k), m, n))
    assign(value, J @ mean + fixed(pick(shifts, track, k), m))
    return True


@cache
def _ready(analytic: Function) -> Function:
    def ready(
        block: Any,
        track: int,
        k: int,
        mean: Array,
        P: Array,
        kinds: Array,
        value: Array,
        J: Array,
        noise: Array,
    ) -> bool:
        noises, _, stacks, parameters = block
        assign(noise, fixed(pick(noises, track, k), len(value), len(value)))
        for i in range(len(value)):
            for j in range(len(mean)):
                J[i, j] = 0.0
        return analytic(parameters, mean, P, picked(stacks, track, k), value, J, noise)

    ready.__name__ = analytic.__name__  # names the loop's file in Numba's cache
    return inlined(ready)


@lru_cache(maxsize=64)
def _compiled(function: Function, jacobian: Any, more_noise: Any, unscented: bool) -> Function:
    derived, varying = jacobian is None, more_noise is not None

    @numba.njit(error_model="numpy", forceinline=True, no_cfunc_wrapper=True)
    def linearize(
        block: Any,
        track: int,
        k: int,
        mean: Array,
        P: Array,
        kinds: Array,
        value: Array,
        J: Array,
        noise: Array,
    ) -> bool:
        noises, output_kinds, stacks, (alpha, beta, kappa) = block
        m, n, args, good = len(value), len(mean), picked(stacks, track, k), True
        assign(noise, fixed(pick(noises, track, k), m, m))
        if varying:
            more = blank(m, m)
            good = store(more, more_noise(exposed(copy(mean)), *args)) and not flaw_of(more, blank(m, m))
            assign(noise, noise + more)
        if derived:
            points, values = blank(doubled(n), n), blank(doubled(n), m)
            spread = place_points(mean, P, kinds, alpha, kappa, points)
            for i in range(2 * n):
                point = copy(points[i])
                retract(kinds, mean, point)
                good &= store(values[i], function(exposed(point), *args))
        good &= store(value, function(exposed(copy(mean)), *args))
        if derived:
            fit_slope(points, values, value, output_kinds, J)
        else:
            good &= store(J, jacobian(exposed(copy(mean)), *args))
        if unscented:
            add_curvature(values, spread, beta, kappa, output_kinds, value, noise)
        return good

    return linearize


def picked(stacks: tuple[Any, ...], track: int, k: int) -> Any:
    """In a kernel, one step's entry of each stack. None stays None."""
    raise NotImplementedError("only for kernels")


@overload(picked, strict=False, jit_options={"forceinline": True})
def _pick_each(stacks: Any, track: Any, k: Any) -> Any:
    if not len(stacks):
        return lambda stacks, track, k: ()
    if isinstance(stacks[0], types.NoneType):
        return lambda stacks, track, k: (None, *picked(stacks[1:], track, k))
    return lambda stacks, track, k: (pick(stacks[0], track, k), *picked(stacks[1:], track, k))
