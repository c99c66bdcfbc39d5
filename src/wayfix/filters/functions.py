"""Calling a user's model function: a plain one as it is, an `@njit` one from a compiled loop."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import is_jitted, overload

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.fixed.binding import Fixed

Function = Callable[..., Any]
COMPILED_FROM = 200
"""States in one call from which a compiled loop is worth the wait. Sigma points are always fewer."""


def evaluate(function: Function, name: str, states: Array, args: tuple[Any, ...], size: int) -> Array:
    """`function(state, *args)` for each row of `states`, checked, with shape (len(states), size)."""
    states = np.array(states, np.float64, order="C")  # the function may write into its argument
    if not len(states):
        return np.empty((0, size))
    first = function(states[0], *args)
    values = np.empty((len(states), size))
    values[0] = checks.vector(first, name, size)
    if len(states) >= COMPILED_FROM and is_jitted(function):
        if not _compiled_rows(function)(states[1:], args, values[1:]):
            raise InputError(f"{name} must always have {size} finite entries")
        return values
    shaped = values.reshape(len(states), *np.shape(first))
    for k in range(1, len(states)):
        shaped[k] = function(states[k], *args)
    return checks.finite(values, name)


def evaluate_columns(function: Function, name: str, states: Array, args: tuple[Any, ...], size: int) -> Array:
    """The same in one call, for a function that takes states as columns: x[0] is every first entry."""
    rows = function(np.array(states.T, np.float64, order="C"), *args)
    if size == 1 and not isinstance(rows, tuple | list) and np.ndim(rows) < 2:
        rows = [rows]
    values = np.empty((len(states), size))
    try:
        for column, row in zip(values.T, rows, strict=True):
            column[:] = row
    except (TypeError, ValueError):
        raise InputError(f"a vectorized {name} must give {size} rows of one number for each state") from None
    return checks.finite(values, name)


@lru_cache(maxsize=64)
def _compiled_rows(function: Function) -> Function:
    @numba.njit(nogil=True)
    def rows(states: Array, args: tuple[Any, ...], values: Array) -> bool:
        good = True
        for k in range(len(states)):
            good &= store(values[k], function(states[k], *args))
        return good

    return rows


def store(target: Any, result: Any) -> bool:
    """In a kernel, copy what a function returned into a vector or matrix. False if it is unfit."""
    raise NotImplementedError("only for kernels")


@overload(store, strict=False)
def _store(target: Any, result: Any) -> Any:
    def number(target: Any, result: Any) -> bool:
        target[0] = float(result)
        return len(target) == 1 and math.isfinite(result)

    def entries(target: Any, result: Any) -> bool:
        good = len(result) == len(target)
        for i in range(len(target) if good else 0):
            target[i] = float(result[i])
            good &= math.isfinite(target[i])
        return good

    def mixed(target: Any, result: Any) -> bool:
        return store(target, _as_floats(result))

    def column(target: Any, result: Any) -> bool:
        return store(target, result.ravel())

    def rows(target: Any, result: Any) -> bool:
        good = len(result) == len(target)
        for i in range(len(target) if good else 0):
            good &= store(target[i], result[i])
        return good

    def only_row(target: Any, result: Any) -> bool:
        return len(target) == 1 and store(target[0], result)

    if isinstance(result, types.Tuple):
        return mixed
    if _depth(target) == 1:
        return (number, entries, column)[_depth(result)]
    return rows if _depth(result) == 2 else only_row


def _depth(kind: Any) -> int:
    """How many indices lead to a number."""
    if isinstance(kind, types.UniTuple | types.List):
        return 1 + _depth(kind.dtype)
    if isinstance(kind, Fixed):
        return len(kind.shape)
    return kind.ndim if isinstance(kind, types.Array) else 0


def _as_floats(value: Any) -> Any:
    """In a kernel, make nested tuples that mix whole numbers with floats all floats."""
    raise NotImplementedError("only for kernels")


@overload(_as_floats, strict=False)
def _convert(value: Any) -> Any:
    if not isinstance(value, types.BaseTuple):
        return lambda value: float(value)
    return (lambda value: (_as_floats(value[0]), *_as_floats(value[1:]))) if len(value) else lambda value: ()
