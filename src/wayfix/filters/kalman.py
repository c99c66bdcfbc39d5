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
from wayfix.filters.gaussian import FLOAT, Belief, Gaussian, PackedGaussian
from wayfix.filters.linearization import SigmaPoints
from wayfix.filters.manifolds import VECTORS, Manifold
from wayfix.filters.sequences.history import Smoother
from wayfix.filters.sequences.passes import FilterSetup, filter_compiled
from wayfix.filters.sequences.record import Record
from wayfix.filters.sequences.schedules import MotionSchedule, SensorSchedule
from wayfix.filters.sequences.smoothing import smooth
from wayfix.filters.steps import predictor, updater

MOST_SENSORS = 16
"""That a filter keeps prepared. A caller may make a new one for each reading."""
_UNPREPARED = (object(),) * 7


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
        self._layout = PackedGaussian.layout_of(self._size)
        self._fitting: Any = None
        """The last linear sensor that was found to fit the state's rotations."""
        self._moving: tuple[Any, ...] = _UNPREPARED
        self._sensing: dict[Any, tuple[Any, ...]] = {}
        """The last motion and the last few sensors, each with what a step needs of it. Looking that up would
        take as long as a small step does."""

    @property
    def belief(self) -> Gaussian:
        belief = PackedGaussian()
        belief.data, belief.layout, belief.manifold = self._moments.tobytes(), self._layout, self._manifold
        return belief

    @belief.setter
    def belief(self, belief: Belief) -> None:
        moments = belief.moments if type(belief) is Gaussian else None
        if moments is None or len(moments) != self._size + 1:
            moments = self._checked_belief(belief, self._size).collapse().moments
        self._moments, self._refusals = moments.astype(FLOAT, order="C"), None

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
            "_moving": _UNPREPARED,
            "_sensing": {},
        }

    def predict(self, u: Any = None, dt: float = 1.0, motion: Any = None) -> None:
        model, moments = self.motion if motion is None else motion, self._moments
        known, known_dt, step, linear, F, Q, kinds = self._moving
        if model is not known or dt is not known_dt:
            dt = float(dt) if isinstance(dt, float) and 0.0 <= dt < inf else checks.duration(dt)
            if model is not known or (linear is not model and dt != known_dt):
                _, _, step, linear, F, Q, kinds = self._moving = self._prepare_motion(
                    model, dt, model is known
                )
        if linear is None:
            step(moments, *model.linearize(moments[-1], moments[:-1], u, dt, self.sigma), kinds, False)
        else:
            step(moments, self._no_shift if u is None else linear.shift(u), F, Q, kinds, True)

    def update(self, z: Any, *args: Any, sensor: Any = None, R: Any = None) -> bool:
        model = self.sensor if sensor is None else sensor
        try:
            prepared = self._sensing[model]
        except (KeyError, TypeError):
            prepared = None
        step, H, noise, z_kinds, kinds, report = prepared or self._prepare_sensor(model)
        if type(z) is not ndarray or z.dtype is not FLOAT or z.ndim != 1:
            z = checks.measurement(z, len(noise))
        linear, given = H is not None, z
        if not linear:
            z = z if len(z) == len(noise) else checks.measurement(z, len(noise))
            given, H, noise = self._linearized(model if R is None else model.with_noise(R), z, args)
        elif args:
            model.check_size(self._size, args)
        elif R is not None:  # the kernel checks the rest of z and R, in less time than Python takes to look
            plain = type(R) is ndarray and R.dtype is FLOAT and R.ndim == 2
            noise = R if plain else checks.covariance(R, "R", len(noise))
        limit, moments = inf if self.gate is None else gate_limit(self.gate, z), self._moments
        nis, log_likelihood = step(
            moments, given, H, noise, z_kinds, kinds, limit, report, linear, noise is R
        )
        if nis != nis:  # the kernel found a flaw, and these name it
            checks.measurement(z, len(model.R))
            checks.covariance(noise, "R", len(model.R))
            raise InputError("the belief or the measurement has overflowed")
        inflation = None
        if nis > limit or self._refusals is not None:
            inflation = self._inflation(nis <= limit, moments[:-1], report[-1], H)
            if inflation is not None:
                moments[:-1] += np.diag(inflation)
                nis, log_likelihood = step(
                    moments, given, H, noise, z_kinds, kinds, limit, report, linear, False
                )
        self._last = report, nis, log_likelihood, limit, inflation
        return nis <= limit

    def _prepare_motion(self, model: Any, dt: float, checked: bool) -> tuple[Any, ...]:
        """The model, dt and the kernel; a linear model at that dt, with its F and Q, or None; the kinds."""
        if not checked:
            self._adopt(self._motion(model).manifold)
        step, kinds = predictor(self._size), model.manifold.kinds
        if model.function is not None:
            return model, dt, step, None, None, None, kinds
        linear = model.at(dt)
        if linear.size != self._size:
            linear.check_size(self._size)
        return model, dt, step, linear, linear.F, linear.Q, kinds

    def _prepare_sensor(self, model: Any) -> tuple[Any, ...]:
        """The kernel; H or None, and R; the kinds in z and in the state; room for a report."""
        linear, state = self._sensor(model).function is None, self._manifold
        model.check_size(self._size)
        if linear and (state.rotations or model.manifold.rotations) and model is not self._fitting:
            model.manifold.check_linear(model.H, state, "H")
            self._fitting = model
        H, m = model.H if linear else None, len(model.R)
        if len(self._sensing) >= MOST_SENSORS:
            self._sensing = {}
        self._sensing[model] = (
            updater(self._size, m),
            H,
            model.R,
            model.manifold.kinds,
            state.kinds,
            np.empty((m + 1, m)),
        )
        return self._sensing[model]

    def _adopt(self, manifold: Manifold) -> None:
        if manifold is not self._manifold:
            super()._adopt(manifold)
            self._sensing = {}

    def _linearized(self, sensor: Any, z: Array, args: tuple[Any, ...]) -> tuple[Array, Array, Array]:
        """The innovation, Jacobian and noise. Each further iteration linearizes at the last one's answer."""
        mean, P, state = self._moments[-1], self._moments[:-1], self._manifold
        expected, H, R = sensor.linearize(mean, P, *args, sigma=self.sigma, state=state)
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
        setup = FilterSetup(motions, sensors, self.sigma, self.iterations, self.gate)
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
        self.sigma = SigmaPoints(*checks.vector([alpha, beta, kappa], "alpha, beta or kappa", 3).tolist())
        if not (alpha > 0 and kappa > -self._size):
            raise InputError(f"alpha must be above 0 and kappa above {-self._size}, not {alpha} and {kappa}")
