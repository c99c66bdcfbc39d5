"""Learn the noise of a Gaussian filter's models from measurements alone, by EM."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters.banks import Bank
from wayfix.filters.base import GaussianFilter
from wayfix.filters.gaussian import root_of
from wayfix.filters.learning import Fit, Models, check_learn, expectation_maximization
from wayfix.filters.linearization import FIRST_ORDER
from wayfix.filters.manifolds import Manifold
from wayfix.filters.motions import PolynomialMatrix
from wayfix.filters.sequences.record import Smoothed
from wayfix.filters.sequences.schedules import MotionSchedule, SensorSchedule, measurements
from wayfix.filters.stacks import generalized_inverse, symmetric, times, transposed


def learn_noise(
    filter: GaussianFilter,
    zs: ArrayLike,
    controls: Any = None,
    dt: ArrayLike = 1.0,
    args: Any = None,
    learn: Collection[str] = ("Q", "R"),
    iterations: int = 500,
    tolerance: float = 1e-4,
) -> Fit[Models]:
    """The motion and sensor whose Q and R make `zs` most likely. The filter is left as it was.

    The inputs are those of `run`, and the filter's own noise is the first guess. A Q that is a function of
    `dt` keeps its form, and only its scale is learned.
    """
    check_learn(learn)
    if isinstance(filter, Bank):
        raise InputError("learn_noise needs a filter with one hypothesis, such as ExtendedKalmanFilter")
    if "Q" in learn and filter.motion is not None and (filter.motion.Q is None or filter.motion.noise):
        raise InputError('only a motion whose noise is all in Q can have it learned: give learn="R"')

    def expect(models: Models) -> tuple[tuple[Smoothed, MotionSchedule, SensorSchedule], float]:
        worker = filter.copy()
        worker.motion, worker.sensor = models
        history = worker.run(zs, controls, dt, args)
        smoothed = history.backward_pass(with_gains=True)
        tracks, steps, size = len(smoothed.means), len(history), smoothed.means.shape[-1]
        if not (tracks and steps and np.isfinite(smoothed.means).all()):
            raise InputError("zs holds too few measurements to learn from")
        passed = np.where(history.accepted[..., None], measurements(zs, len(worker.sensor.R)), np.nan)
        motions = MotionSchedule(worker.motion, size, tracks, steps, controls, dt)
        sensors = SensorSchedule(worker.sensor, size, passed.reshape(tracks, steps, -1), args)
        return (smoothed, motions, sensors), np.sum(history.log_likelihood)

    def maximize(statistics: tuple[Smoothed, MotionSchedule, SensorSchedule]) -> Models:
        smoothed, motions, sensors = statistics
        motion, sensor = motions.model, sensors.model
        return (
            motion.with_noise(_process_noise(smoothed, motions)) if "Q" in learn else motion,
            sensor.with_noise(_sensor_noise(smoothed, sensors, motion.manifold)) if "R" in learn else sensor,
        )

    return expectation_maximization((filter.motion, filter.sensor), expect, maximize, iterations, tolerance)


def _process_noise(smoothed: Smoothed, motions: MotionSchedule) -> Any:
    """The mean of w w', where w is what each step adds to the motion."""
    means, covariances, gains = smoothed
    state, steps = motions.model.manifold, slice(0, motions.steps)
    Q, _, F, shifts = motions.linear_block(steps, means[:, :-1], covariances[:, :-1], FIRST_ORDER, state)
    predicted = times(F, means[:, :-1]) + shifts
    lagged = covariances[:, 1:] @ gains @ transposed(F)
    moments = _outer(state.minus(means[:, 1:], predicted))
    moments += covariances[:, 1:] - lagged - transposed(lagged) + F @ covariances[:, :-1] @ transposed(F)
    form = motions.model.Q
    if not callable(form):
        noisy = form.diagonal() > 0
        return _positive(moments.mean(axis=(0, 1)) * np.outer(noisy, noisy))
    weights = generalized_inverse(Q)
    dimensions = np.sum(np.broadcast_to(weights * Q, moments.shape))
    return _scaled(form, float(np.sum(weights * moments) / dimensions))


def _sensor_noise(smoothed: Smoothed, sensors: SensorSchedule, state: Manifold) -> Array:
    """The mean of v v', where v is each measurement's error. A missing error is inferred from the others."""
    means, covariances, R = smoothed.means[:, 1:], smoothed.covariances[:, 1:], sensors.model.R
    _, _, H, shifts = sensors.linear_block(slice(0, sensors.steps), means, covariances, FIRST_ORDER, state)
    errors = sensors.model.manifold.minus(sensors.zs, times(H, means) + shifts)
    moments = _outer(np.nan_to_num(errors)) + H @ covariances @ transposed(H)
    moments = moments.reshape(-1, *R.shape)
    present = ~np.isnan(errors).reshape(-1, len(R))
    total, count = np.zeros_like(R), np.count_nonzero(present.any(axis=1))
    for seen in np.unique(present, axis=0) if not present.all() else present[:1]:
        if seen.any():
            rows = moments[(present == seen).all(axis=1)]
            infer = R[:, seen] @ generalized_inverse(R[seen][:, seen]) @ np.eye(len(R))[seen]
            total += infer @ rows.sum(axis=0) @ infer.T + len(rows) * (R - infer @ R)
    return _positive(total / count) if count else R


def _outer(errors: Array) -> Array:
    return errors[..., :, None] * errors[..., None, :]


def _positive(matrix: Array) -> Array:
    """The same covariance, less any negative variance that rounding left in it."""
    root = root_of(symmetric(matrix))
    return root.T @ root


@dataclass(frozen=True)
class _Scaled:
    """A function of dt, times a number."""

    form: Any
    factor: float

    def __call__(self, dt: float) -> Array:
        return self.factor * np.asarray(self.form(dt))


def _scaled(form: Any, factor: float) -> Any:
    if isinstance(form, PolynomialMatrix):
        return PolynomialMatrix(factor * form.coefficients, form.powers)
    return _Scaled(form.form, factor * form.factor) if isinstance(form, _Scaled) else _Scaled(form, factor)
