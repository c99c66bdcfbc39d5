"""The Kalman filter, and its extended and unscented forms. They differ only in how they linearize."""

from collections.abc import Sequence
from functools import partial
from math import inf
from typing import Any

import numpy as np
from numpy import ndarray

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.base import GaussianFilter
from wayfix.filters.consistency import Innovation
from wayfix.filters.gating import gate_limit
from wayfix.filters.gaussian import Belief, Gaussian
from wayfix.filters.linearization import SigmaPoints
from wayfix.filters.manifolds import VECTORS
from wayfix.filters.motions import LinearMotion
from wayfix.filters.sensors import LinearSensor
from wayfix.filters.sequences.history import Smoother
from wayfix.filters.sequences.passes import FilterSetup, filter_compiled
from wayfix.filters.sequences.record import Record
from wayfix.filters.sequences.schedules import MotionSchedule, SensorSchedule
from wayfix.filters.sequences.smoothing import smooth
from wayfix.filters.steps import Kernel, predictor, updater

FLOAT = np.dtype(np.float64)
_new = object.__new__


class KalmanFilter(GaussianFilter):
    """The exact Bayes filter for linear models with Gaussian noise."""

    linear_only = True
    iterations = 1

    def __init__(
        self, prior: Belief, motion: Any = None, sensor: Any = None, gate: float | None = None
    ) -> None:
        super().__init__(prior, motion, sensor, gate)
        self._no_shift = np.zeros(self._size)
        self._last: tuple[Array, float, float, float, Array | None] | None = None
        self._fitting: Any = None
        """The last linear sensor that was found to fit the state's rotations."""
        self._predictor: Kernel | None = None
        self._updaters: dict[int, tuple[Kernel, Array]] = {}
        """For each size of measurement, the kernel and the array that it reports in."""

    @property
    def belief(self) -> Gaussian:
        belief = _new(Gaussian)  # `Gaussian.from_moments`, without a call that would be a tenth of a step
        belief.moments = moments = self._moments.copy()
        belief.manifold = self._manifold
        moments.setflags(False)  # type: ignore[call-arg]
        return belief

    @belief.setter
    def belief(self, belief: Belief) -> None:
        if type(belief) is not Gaussian or len(belief.moments) != self._size + 1:
            belief = self._checked_belief(belief, self._size).collapse()
        self._moments, self._refusals = belief.moments.astype(FLOAT, order="C"), None

    @property
    def innovation(self) -> Innovation | None:  # type: ignore[override]
        if self._last is None:
            return None
        report, nis, log_likelihood, limit, inflation = self._last
        report = frozen(report.copy())
        return Innovation(report[-1], report[:-1], nis, log_likelihood, bool(nis <= limit), inflation)

    def __getstate__(self) -> dict[str, Any]:
        """What a copy needs: nothing that a step writes into is shared, and no kernel is pickled."""
        last = self._last and (self._last[0].copy(), *self._last[1:])
        return vars(self) | {
            "_moments": self._moments.copy(),
            "_last": last,
            "_predictor": None,
            "_updaters": {},
        }

    def predict(self, u: Any = None, dt: float = 1.0, motion: Any = None) -> None:
        model, moments = self.motion if motion is None else motion, self._moments
        if type(dt) is not float or not 0.0 <= dt < inf:
            dt = checks.duration(dt)
        linear = type(model) is LinearMotion or self._motion(model).function is None
        if model.manifold is not self._manifold:
            self._adopt(model.manifold)
        if linear:
            if model.timed:
                model = model.at(dt)
            if model.size != self._size:
                model.check_size(self._size)
            value, F, Q = self._no_shift if u is None else model.shift(u), model.F, model.Q
        else:
            value, F, Q = model.linearize(moments[-1], moments[:-1], u, dt, self.sigma_points)
        step = self._predictor
        if step is None:
            step = self._predictor = predictor(self._size)
        step(moments, value, F, Q, model.manifold.kinds, linear)

    def update(self, z: Any, *args: Any, sensor: Any = None, R: Any = None) -> bool:
        model = self.sensor if sensor is None else sensor
        linear = type(model) is LinearSensor or self._sensor(model).function is None
        m, state = len(model.R), self._manifold
        if type(z) is not ndarray or z.dtype is not FLOAT or z.ndim != 1:
            z = checks.measurement(z, m)
        if linear:  # the kernel checks the rest of z and R, in less time than Python takes to look
            if args or model.size != self._size:
                model.check_size(self._size, args)
            if (state.rotations or model.manifold.rotations) and model is not self._fitting:
                model.manifold.check_linear(model.H, state, "H")
                self._fitting = model
            residual, H, noise = z, model.H, R
            if R is None:
                noise = model.R
            elif type(R) is not ndarray or R.dtype is not FLOAT or R.ndim != 2:
                noise = checks.covariance(R, "R", m)
        else:
            z = z if len(z) == m else checks.measurement(z, m)
            residual, H, noise = self._linearized(model if R is None else model.with_noise(R), z, args)
        limit = inf if self.gate is None else gate_limit(self.gate, z)
        step, report = self._updaters.get(m) or self._prepare(m)
        inputs = self._moments, residual, H, noise, model.manifold.kinds, state.kinds, limit, report, linear
        nis, log_likelihood = step(*inputs, noise is R)
        if nis != nis:  # the kernel found a flaw, and these name it
            checks.measurement(z, m)
            checks.covariance(noise, "R", m)
            raise InputError("the belief or the measurement has overflowed")
        inflation = None
        if nis > limit or self._refusals is not None:
            inflation = self._inflation(nis <= limit, self._moments[:-1], report[-1], H)
            if inflation is not None:
                self._moments[:-1] += np.diag(inflation)
                nis, log_likelihood = step(*inputs, False)
        self._last = report, nis, log_likelihood, limit, inflation
        return nis <= limit

    def _prepare(self, m: int) -> tuple[Kernel, Array]:
        self._updaters[m] = prepared = updater(self._size, m), np.empty((m + 1, m))
        return prepared

    def _linearized(self, sensor: Any, z: Array, args: tuple[Any, ...]) -> tuple[Array, Array, Array]:
        """The innovation, Jacobian and noise. Each further iteration linearizes at the last one's answer."""
        mean, P, state = self._moments[-1], self._moments[:-1], self._manifold
        expected, H, R = sensor.linearize(mean, P, *args, sigma_points=self.sigma_points, state=state)
        innovation = sensor.manifold.minus(z, expected) if sensor.manifold.rotations else z - expected
        for _ in range(self.iterations - 1):
            trial, report = self._moments.copy(), np.empty((len(z) + 1, len(z)))
            update = updater(self._size, len(z))
            update(trial, innovation, H, R, sensor.manifold.kinds, VECTORS.kinds, inf, report, False, False)
            step = trial[-1] - mean
            point = state.plus(mean, step) if state.rotations else trial[-1]
            expected, H, R = sensor.linearize(point, P, *args, state=state)
            innovation = sensor.manifold.minus(z, expected) + H @ step
        return innovation, H, R

    def _filter(
        self, record: Record, motions: MotionSchedule, sensors: SensorSchedule, starts: Sequence[Belief]
    ) -> Smoother:
        setup = FilterSetup(motions, sensors, self.sigma_points, self.iterations, self.gate)
        if sensors.model.function is None and (self._manifold.rotations or sensors.model.manifold.rotations):
            for H in sensors.stacks.get("H", sensors.model.H).reshape(-1, sensors.outputs, self._size):
                sensors.model.manifold.check_linear(H, self._manifold, "H")
        if setup.compilable:
            filter_compiled(setup, record)
            self.belief, self._last, self._refusals = record.last_belief(), None, record.refusals[-1]
        else:
            self._filter_in_python(record, motions, sensors, starts)
        return partial(smooth, setup)


class ExtendedKalmanFilter(KalmanFilter):
    """The Kalman filter on the models' Jacobians at the mean.

    With `iterations` above 1, each update linearizes again at its own answer: Gauss-Newton steps
    toward the most likely state.
    """

    linear_only = False

    def __init__(
        self,
        prior: Belief,
        motion: Any = None,
        sensor: Any = None,
        gate: float | None = None,
        iterations: int = 1,
    ) -> None:
        super().__init__(prior, motion, sensor, gate)
        self.iterations = checks.count(iterations, "iterations")


class UnscentedKalmanFilter(KalmanFilter):
    """The Kalman filter on linear fits through sigma points, drawn anew for each predict and update.

    The defaults give no point a negative weight, so the covariance stays positive in any dimension.
    """

    linear_only = False

    def __init__(
        self,
        prior: Belief,
        motion: Any = None,
        sensor: Any = None,
        gate: float | None = None,
        alpha: float = 1.0,
        beta: float = 2.0,
        kappa: float = 0.0,
    ) -> None:
        super().__init__(prior, motion, sensor, gate)
        self.sigma_points = SigmaPoints(
            *checks.vector([alpha, beta, kappa], "alpha, beta or kappa", 3).tolist()
        )
        if not (alpha > 0 and kappa > -self._size):
            raise InputError(f"alpha must be above 0 and kappa above {-self._size}, not {alpha} and {kappa}")
