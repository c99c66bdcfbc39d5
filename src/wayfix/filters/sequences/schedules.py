"""What the motion and the sensor are at each step of a recording.

A schedule gives one step's model and arguments to a loop in Python, or a block of steps as arrays to a
compiled loop. Stacks have the axes (track, step, ...), of length 1 where all are alike.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from numba.extending import is_jitted

from wayfix.arrays import Array, floats, frozen
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.linearization import SigmaPoints
from wayfix.filters.manifolds import Manifold
from wayfix.filters.models import Linearization, Model
from wayfix.filters.motions import LinearMotion, PolynomialMatrix
from wayfix.filters.sensors import LinearSensor
from wayfix.filters.sequences.linearizers import linearizer
from wayfix.filters.sequences.loops import linearizing_loop
from wayfix.filters.stacks import shared, times
from wayfix.filters.steps import sizes

LinearBlock = tuple[Array, ...]
"""A block of a linear model: the stack of noises, the output's kinds, and stacks of matrices and shifts."""


def measurements(zs: Any, size: int) -> Array:
    """`zs` with shape (steps, size) or (tracks, steps, size), copied only if it must be."""
    if isinstance(zs, Sequence) and any(z is None for z in zs):
        zs = [checks.measurement(z, size, f"zs[{k}]") for k, z in enumerate(zs)]
    plain = type(zs) is np.ndarray and zs.dtype == np.float64
    array = zs if plain else checks.unmasked(zs, "zs")
    if array.ndim == 1 and (size == 1 or not array.size):
        array = array.reshape(-1, size)
    elif size > 1 and array.shape[1:] == (size, 1):
        array = array[..., 0]
    if array.ndim not in (2, 3) or array.shape[-1] != size:
        raise InputError(f"zs must have shape (steps, {size}) or (tracks, steps, {size}), not {array.shape}")
    if np.isinf(array).any():
        place = np.argwhere(np.isinf(array))[0].tolist()
        raise InputError(f"zs{place} is infinite. Mark a missing entry with NaN")
    return array


def per_step(values: Any, name: str, steps: int) -> Any:
    """A copy of one value for each step: an array if they are numbers, else a list."""
    if not isinstance(values, Collection) or len(values) != steps:
        given = len(values) if isinstance(values, Collection) else f"{values!r:.40}"
        raise InputError(f"{name} must have one entry for each of the {steps} steps, not {given}")
    try:
        array = np.array(values, order="C")
    except ValueError:  # entries of different shapes
        return deepcopy(list(values))
    if array.dtype == object and not isinstance(values, Sequence | np.ndarray):  # pandas' nullable columns
        with suppress(InputError):
            return checks.unmasked(values, name)
    return array if array.dtype.kind in "biuf" else deepcopy(list(values))


def time_steps(dt: Any, steps: int) -> Array:
    """`dt` for each step."""
    if np.ndim(dt) == 0:
        return np.broadcast_to(checks.duration(dt), steps)
    dts = checks.seconds(dt, "dt")
    if dts.shape != (steps,):
        raise InputError(f"dt must be a number or have shape ({steps},), not {dts.shape}")
    for extreme in (dts.min(initial=0), dts.max(initial=0)):
        checks.duration(float(extreme))
    return dts


def sensor_arguments(args: Any, steps: int) -> tuple[Any, ...]:
    """A sequence with one entry for each step, or a tuple of such for a function of several."""
    given = () if args is None else args if isinstance(args, tuple) else (args,)
    return tuple(per_step(values, "args", steps) for values in given)


class Schedule(ABC):
    """A model, and the stacks of matrices that replace its own at each step."""

    leading_axes = 1
    """Of each of the `arguments`, before one step's own."""

    def __init__(self, model: Any, size: int, outputs: int, tracks: int, steps: int) -> None:
        self.model, self.size, self.outputs, self.tracks, self.steps = model, size, outputs, tracks, steps
        self.stacks: dict[str, Array] = {}

    @abstractmethod
    def linearize(
        self, track: int, k: int, mean: Array, P: Array, sigma: SigmaPoints, state: Manifold
    ) -> Linearization:
        """Step `k` near a belief about a `state`."""

    @abstractmethod
    def block(self, block: slice, sigma: SigmaPoints) -> tuple[Any, ...]:
        """What a compiled loop needs of these steps: a linear model's `LinearBlock`, or else the
        noises, the kinds, the function's arguments, and the sigma points or a ready model's parameters.
        """

    @property
    @abstractmethod
    def arguments(self) -> tuple[Any, ...]:
        """What the model's function is given besides the state, for every step."""

    def linear_block(
        self, block: slice, means: Array, Ps: Array, sigma: SigmaPoints, state: Manifold
    ) -> LinearBlock:
        """The block as a linear model, near a belief for each track and step."""
        compilable = self.compilable(sigma)
        if compilable and self.model.function is None:
            return self.block(block, sigma)
        (*places, n), m = means.shape, self.outputs
        values, jacobians, noises = (np.empty((*places, *shape)) for shape in ([m], [m, n], [m, m]))
        if compilable:
            loop = linearizing_loop(*sizes(n, m), linearizer(self.model, sigma))
            loop(self.block(block, sigma), means.copy(), Ps.copy(), state.kinds, (values, jacobians, noises))
        else:
            for t, k in np.ndindex(*places):
                each = self.linearize(t, block.start + k, means[t, k], Ps[t, k], sigma, state)
                values[t, k], jacobians[t, k], noises[t, k] = each
        return (
            frozen(noises),
            self.model.manifold.kinds,
            frozen(jacobians),
            shared(values - times(jacobians, means)),
        )

    def compilable(self, sigma: SigmaPoints) -> bool:
        """Whether a compiled loop can run this model without compiling a plain function."""
        model = self.model
        used = model.function, None if sigma.alpha else model.jacobian, model.noise
        numeric = not any(isinstance(values, list) for values in self.arguments)
        if model.analytic is not None:
            axes = numeric and [np.ndim(values) - self.leading_axes for values in self.arguments]
            return axes == model.argument_axes and not sigma.alpha
        return numeric and all(function is None or is_jitted(function) for function in used)

    def _settings(self, sigma: SigmaPoints) -> Any:
        return tuple(sigma) if self.model.analytic is None else self.model.parameters

    def copy_stacks(self) -> None:
        """For a smoother, which reads them again when the caller may have changed its own."""
        self.stacks = {name: floats(stack, name) for name, stack in self.stacks.items()}

    def _add_stacks(self, given: Mapping[str, Any], shapes: Mapping[str, tuple[int, int | None]]) -> None:
        for name, value in given.items():
            if value is None:
                continue
            fits = isinstance(self.model, Model) and (
                name in "QR" or not (self.model.function or self.model.manifold.rotations)
            )
            if not fits:
                raise InputError(f"a stack of {name} does not fit this filter's models")
            stack = value if type(value) is np.ndarray else floats(value, name)
            shape, (rows, columns) = stack.shape, shapes[name]
            if stack.ndim == 1:
                stack = stack[:, None, None]
            stack = stack[None] if stack.ndim == 3 else stack
            wanted = rows, columns or shape[-1]
            if (
                stack.shape[2:] != wanted
                or len(stack) not in (1, self.tracks)
                or stack.shape[1] not in (1, self.steps)
            ):
                raise InputError(
                    f"{name} must have shape ({self.steps}, {rows}, {columns or 'any'}), not {shape}"
                )
            self.stacks[name] = stack

    def _stacked(self, name: str, block: slice) -> Array:
        stack = self.stacks[name]
        first, part = (0, stack) if stack.shape[1] == 1 else (block.start, stack[:, block])
        part = floats(part, name)
        return checks.covariances(part, name, first) if name in "QR" else checks.finite(part, name)

    def _entry(self, name: str, track: int, step: int, otherwise: Any) -> Any:
        stack = self.stacks.get(name)
        return otherwise if stack is None else stack[track % len(stack), step % stack.shape[1]]


class MotionSchedule(Schedule):
    """The motion at each step."""

    leading_axes = 2

    def __init__(
        self, model: Any, size: int, tracks: int, steps: int, controls: Any, dt: Any, **stacks: Any
    ) -> None:
        super().__init__(model, size, size, tracks, steps)
        self.dts, self.even = time_steps(dt, steps), np.ndim(dt) == 0
        self._add_stacks(stacks, {"F": (size, size), "Q": (size, size), "B": (size, None)})
        self.controls: Any = None
        if isinstance(controls, np.ndarray) and controls.shape[:-1] == (tracks, steps):
            self.controls = floats(controls, "controls")
        elif controls is not None:
            values = per_step(controls, "controls", steps)
            self.controls = [values] if isinstance(values, list) else values[None]

    @property
    def arguments(self) -> tuple[Any, ...]:
        return (self.controls,)

    def step(self, track: int, k: int) -> tuple[Any, float, Any]:
        """The arguments of `predict`: u, dt, and a model if it is not the filter's own."""
        u = None if self.controls is None else self.controls[track % len(self.controls)][k]
        dt = float(self.dts[k])
        if not self.stacks:
            return u, dt, None
        if self.model.function is not None:
            return u, dt, self.model.with_noise(self._entry("Q", track, k, None))
        model = self.model.at(dt)
        F, Q, B = (self._entry(name, track, k, getattr(model, name)) for name in "FQB")
        return u, dt, LinearMotion(F, Q, B, manifold=model.manifold)

    def linearize(
        self, track: int, k: int, mean: Array, P: Array, sigma: SigmaPoints, state: Manifold
    ) -> Linearization:
        u, dt, model = self.step(track, k)
        return (model or self.model).linearize(mean, P, u, dt, sigma)

    def block(self, block: slice, sigma: SigmaPoints) -> tuple[Any, ...]:
        Q, kinds = shared(self._matrices("Q", block)), self.model.manifold.kinds
        controls = None if self.controls is None else self.controls[:, block]
        if self.model.function is not None:
            controls = None if controls is None else controls.copy()
            return Q, kinds, (controls, self.dts[None, block].copy()), self._settings(sigma)
        return Q, kinds, shared(self._matrices("F", block)), shared(self._shifts(controls, block))

    def _shifts(self, controls: Array | None, block: slice) -> Array:
        if controls is None:
            return np.zeros((1, 1, self.size))
        if self.model.B is None and "B" not in self.stacks:
            raise InputError("controls were given, but the motion model has no B")
        B = self._matrices("B", block)
        if controls.shape[2:] not in [(B.shape[-1],), (B.shape[-1], 1)] + [()] * (B.shape[-1] == 1):
            raise InputError(
                f"controls must have shape ({self.steps}, {B.shape[-1]}), not {self.controls.shape[1:]}"
            )
        u = checks.finite(floats(controls, "controls"), "controls").reshape(*controls.shape[:2], -1)
        return times(B, u)

    def _matrices(self, name: str, block: slice) -> Array:
        if name in self.stacks:
            return self._stacked(name, block)
        part, dts = getattr(self.model, name), self.dts[block]
        if self.even or not callable(part):
            return self._matrix(name, float(dts[0]))[None, None]
        if isinstance(part, PolynomialMatrix):
            return part(dts)[None]
        different, which = np.unique(dts, return_inverse=True)
        return np.array([self._matrix(name, dt) for dt in different.tolist()])[None, which]

    def _matrix(self, name: str, dt: float) -> Array:
        Q = self.model.steady_noise(self.size, dt)
        return Q if name == "Q" else getattr(self.model.at(dt), name)


class SensorSchedule(Schedule):
    """The measurement and the sensor at each step."""

    def __init__(self, model: Any, size: int, zs: Array, args: Any, **stacks: Any) -> None:
        tracks, steps, measured = zs.shape
        super().__init__(model, size, measured, tracks, steps)
        self.zs, self.args = zs, sensor_arguments(args, steps)
        self._add_stacks(stacks, {"H": (measured, size), "R": (measured, measured)})

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.args

    def step(self, track: int, k: int) -> tuple[Array, list[Any], Any]:
        """The arguments of `update`: z, args, and a sensor if it is not the filter's own."""
        sensor = None
        if "H" in self.stacks:
            H, R = self._entry("H", track, k, None), self._entry("R", track, k, self.model.R)
            sensor = LinearSensor(H, R, manifold=self.model.manifold)
        elif self.stacks:
            sensor = self.model.with_noise(self._entry("R", track, k, None))
        return self.zs[track, k], [values[k] for values in self.args], sensor

    def linearize(
        self, track: int, k: int, mean: Array, P: Array, sigma: SigmaPoints, state: Manifold
    ) -> Linearization:
        _, args, model = self.step(track, k)
        return (model or self.model).linearize(mean, P, *args, sigma=sigma, state=state)

    def block(self, block: slice, sigma: SigmaPoints) -> tuple[Any, ...]:
        R, kinds = shared(self._matrices("R", block)), self.model.manifold.kinds
        if self.model.function is not None:
            return (
                R,
                kinds,
                tuple(values[None, block].copy() for values in self.args),
                self._settings(sigma),
            )
        self.model.check_size(self.size, self.args)
        return R, kinds, shared(self._matrices("H", block)), shared(np.zeros((1, 1, R.shape[-1])))

    def _matrices(self, name: str, block: slice) -> Array:
        return self._stacked(name, block) if name in self.stacks else getattr(self.model, name)[None, None]
