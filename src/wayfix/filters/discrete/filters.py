"""The Bayes filter as plain sums: over named states, or over the cells of a grid."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.contracts import MotionModel, SensorModel, offers
from wayfix.filters.discrete.flows import Flow, GridFlow, TableFlow
from wayfix.filters.discrete.histogram import Cells, Histogram
from wayfix.filters.discrete.history import HistogramHistory
from wayfix.filters.filterpy import NoFilterPyAttributes
from wayfix.filters.gaussian import Belief
from wayfix.filters.sequences.schedules import per_step, sensor_arguments, time_steps

Self = TypeVar("Self", bound="FiniteFilter")


class FiniteFilter(NoFilterPyAttributes, ABC):
    """A call that raises an error leaves the belief as it was."""

    def __init__(self, prior: Histogram, motion: Any, sensor: Any) -> None:
        self.belief, self.motion, self.sensor = prior, motion, sensor
        self.log_likelihood = 0.0
        """Of all the measurements so far."""
        self._moves = 0

    def copy(self: Self) -> Self:
        """A filter that goes on from here by itself."""
        return copy(self)

    def predict(self, u: Any = None, dt: float = 1.0, motion: Any = None) -> None:
        """Move the belief under the control `u`, with `motion` or the filter's own."""
        before, model = self.belief.probabilities, self.motion if motion is None else motion
        after = self._flow(model, u, checks.duration(dt), self._moves, before).forward(before)
        if not after.any():
            raise InputError("the motion takes the whole belief off the grid: widen its bounds")
        self.belief, self._moves = Histogram.from_weights(after, self.belief.cells), self._moves + 1

    def update(self, z: Any, *args: Any, sensor: Any = None) -> None:
        """Fold in a measurement, with `sensor` or the filter's own. None is no measurement."""
        if z is None:
            return
        before = self.belief.probabilities
        held, after = np.flatnonzero(before), np.zeros(before.size)
        model = self.sensor if sensor is None else sensor
        logs = np.log(before.ravel()[held]) + self._log_likelihoods(model, held, z, args)
        peak = logs.max()
        if not math.isfinite(peak):
            raise InputError(
                f"the measurement {z!r:.80} is impossible in every state, or its likelihood is NaN"
            )
        after[held] = np.exp(logs - peak)
        self.belief = Histogram.from_weights(after.reshape(before.shape), self.belief.cells)
        self.log_likelihood += float(peak + math.log(after.sum()))

    def run(
        self, zs: Sequence[Any] | Array, controls: Any = None, dt: ArrayLike = 1.0, args: Any = None
    ) -> HistogramHistory:
        """Predict and then update for each of `zs`, and end on the last belief."""
        steps, worker, cells = len(zs), self.copy(), self.belief.cells
        us = [None] * steps if controls is None else per_step(controls, "controls", steps)
        dts, arguments = time_steps(dt, steps).tolist(), sensor_arguments(args, steps)
        probabilities, flow = np.empty((steps, *cells.shape)), partial(self.copy()._step_flow, us, dts)
        worker.log_likelihood = 0.0
        for k, z in enumerate(zs):
            try:
                worker.predict(us[k], dts[k])
                worker.update(z, *(values[k] for values in arguments))
            except InputError as error:
                raise InputError(f"step {k}: {error}") from None
            probabilities[k] = worker.belief.probabilities
        self.belief, self._moves = worker.belief, worker._moves
        self.log_likelihood += worker.log_likelihood
        return HistogramHistory(frozen(probabilities), cells, worker.log_likelihood, flow)

    def _step_flow(self, us: Any, dts: list[float], k: int, before: Array) -> Flow:
        return self._flow(self.motion, us[k], dts[k], self._moves + k, before)

    @abstractmethod
    def _flow(self, motion: Any, u: Any, dt: float, move: int, before: Array) -> Flow:
        """The motion of predict number `move`, at least from the cells where `before` is not zero."""

    @abstractmethod
    def _log_likelihoods(self, sensor: Any, held: Array, z: Any, args: tuple[Any, ...]) -> Array:
        """For the cells with the flat indices `held`."""


class DiscreteBayesFilter(FiniteFilter):
    """The exact filter over k states, starting from their probabilities.

    `motion` is a (k, k) table whose row i leads from state i, or a dictionary or function that gives one
    for each control. `sensor` is a dictionary or function that gives p(z | state), shape (k,), for each
    measurement, or a table with a column for each of z = 0, 1, 2 and so on.
    """

    def __init__(self, prior: ArrayLike | Histogram, motion: Any = None, sensor: Any = None) -> None:
        belief = prior if isinstance(prior, Histogram) else Histogram(checks.vector(prior, "prior"))
        count = belief.cells.count
        # Checking a table takes longer than using it, so do it once. A defaultdict cannot list its own.
        if type(motion) is dict:
            motion = {u: _table_flow(table, count) for u, table in motion.items()}
        elif not (motion is None or callable(motion) or isinstance(motion, Mapping)):
            motion = _table_flow(motion, count)
        super().__init__(belief, motion, None if sensor is None else _by_reading(sensor, count))

    def _flow(self, motion: Any, u: Any, dt: float, move: int, before: Array) -> Flow:
        if isinstance(motion, Mapping):
            motion = _look_up(motion, u, "u")
        return _table_flow(motion(u) if callable(motion) else motion, before.size)

    def _log_likelihoods(self, sensor: Any, held: Array, z: Any, args: tuple[Any, ...]) -> Array:
        if isinstance(z, float) and math.isnan(z):
            return np.zeros(len(held))
        count = self.belief.cells.count
        sensor = _by_reading(sensor, count)
        given = sensor(z, *args) if callable(sensor) else _look_up(sensor, z, "z")
        likelihoods = checks.vector(given, "the likelihood", count)
        if likelihoods.min() < 0:
            raise InputError(f"the likelihood of {z!r:.80} is negative")
        with np.errstate(divide="ignore"):
            return np.log(likelihoods[held])


def _table_flow(table: Any, count: int) -> TableFlow:
    return table if isinstance(table, TableFlow) else TableFlow(checks.transitions(table, "motion", count))


def _by_reading(sensor: Any, count: int) -> Any:
    """A table as a dictionary of its columns. A dictionary or function stays as it is."""
    if callable(sensor) or isinstance(sensor, Mapping):
        return sensor
    return dict(enumerate(checks.matrix(sensor, "sensor", count).T))


def _look_up(table: Mapping[Any, Any], key: Any, name: str) -> Any:
    try:
        return table[key]
    except (KeyError, TypeError):
        raise InputError(f"{name} must be one of {list(table)!r:.200}, not {key!r:.80}") from None


class HistogramFilter(FiniteFilter):
    """Markov localization: any motion and sensor model, evaluated at the centres of a grid's cells.

    The prior is a `Histogram`, or any belief along with the `cells` to put it on. Probability that leaves
    the grid is dropped. `seed` matters only for a motion whose noise has to be sampled.
    """

    def __init__(
        self, prior: Belief, motion: Any = None, sensor: Any = None, cells: Cells | None = None, seed: int = 0
    ) -> None:
        if cells is not None:
            prior = Histogram.of(prior, cells)
        if not isinstance(prior, Histogram):
            raise InputError("the prior must be a Histogram, or come with cells=Cells(bounds, shape)")
        super().__init__(prior, motion, sensor)
        self.seed = seed

    def _flow(self, motion: Any, u: Any, dt: float, move: int, before: Array) -> Flow:
        if not offers(motion, MotionModel):
            raise InputError(f"motion must be a motion model, not {motion!r:.80}")
        return GridFlow(self.belief.cells, np.flatnonzero(before), motion, u, dt, (self.seed, move))

    def _log_likelihoods(self, sensor: Any, held: Array, z: Any, args: tuple[Any, ...]) -> Array:
        if not offers(sensor, SensorModel):
            raise InputError(f"sensor must be a sensor model, not {sensor!r:.80}")
        return sensor.log_likelihood(self.belief.cells.centres[held], z, *args)
