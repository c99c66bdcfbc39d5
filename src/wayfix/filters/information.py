"""The information filter: the Kalman filter in canonical form, where measurements simply add up."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.filters import checks
from wayfix.filters.base import GaussianFilter
from wayfix.filters.canonical import Information, exact_product, inverse, null_space
from wayfix.filters.consistency import Innovation
from wayfix.filters.gating import gate_limit
from wayfix.filters.gaussian import Belief, Gaussian
from wayfix.filters.linearization import FIRST_ORDER
from wayfix.filters.manifolds import VECTORS
from wayfix.filters.sequences.history import Smoother
from wayfix.filters.sequences.passes import FilterSetup, filter_compiled, filter_step
from wayfix.filters.sequences.record import Record, Smoothed
from wayfix.filters.sequences.schedules import MotionSchedule, SensorSchedule
from wayfix.filters.sequences.smoothing import smooth
from wayfix.filters.stacks import symmetric
from wayfix.filters.steps import predictor, updater


class InformationFilter(GaussianFilter):
    """Can start from `Information.nothing(n)`, but cannot hold a variance of zero.

    While a measurement tells of something wholly unknown, it has no NIS, passes any gate and adds nothing
    to the log-likelihood.
    """

    linear_only = True

    def __init__(
        self, prior: Belief, motion: Any = None, sensor: Any = None, gate: float | None = None
    ) -> None:
        super().__init__(prior, motion, sensor, gate)
        self._manifold.refuse_rotations()
        self.innovation = None

    @property
    def belief(self) -> Information:
        return self._belief

    @belief.setter
    def belief(self, belief: Belief) -> None:
        self._belief, self._refusals = Information.of(self._checked_belief(belief, self._size)), None

    def predict(self, u: Any = None, dt: float = 1.0, motion: Any = None) -> None:
        model, belief = self._motion(self.motion if motion is None else motion), self._belief
        value, F, Q = model.linearize(belief.centre, _spread(belief), u, checks.duration(dt))
        moments = _moments(belief)
        predictor(self._size)(moments, value, F, Q, model.manifold.kinds, False)
        if model.angles:
            self._adopt(model.manifold)
        if belief.proper:
            self._belief = Information.from_gaussian(Gaussian.from_moments(moments))
            return
        known, _ = null_space(exact_product(F, belief.unknown).T)  # what no unknown direction reaches
        matrix = known @ inverse(known.T @ moments[:-1] @ known, "the predicted covariance") @ known.T
        self._belief = Information.around(moments[-1], symmetric(matrix))

    def update(self, z: Any, *args: Any, sensor: Any = None, R: ArrayLike | None = None) -> bool:
        model = self._sensor(self.sensor if sensor is None else sensor)
        return self.update_all([(model if R is None else model.with_noise(R), z, *args)])[0]

    def update_all(self, readings: Iterable[Sequence[Any]]) -> list[bool]:
        """Add up `(sensor, z, *args)` readings of one moment, and solve once. Says which passed the gate."""
        belief, innovation, accepted = self._belief, self.innovation, []
        matrix, gradient, spread = np.zeros((self._size, self._size)), np.zeros(self._size), _spread(belief)
        for sensor, z, *args in readings:
            expected, H, R = self._sensor(sensor).linearize(
                belief.centre, spread, *args, state=self._manifold
            )
            innovation = self._compared(belief, sensor.residual(z, expected), H, R)
            if belief.proper and not (innovation.accepted and self._refusals is None):
                inflation = self._inflation(innovation.accepted, belief.covariance, innovation.residual, H)
                if inflation is not None:
                    belief = Information.of(Gaussian(belief.mean, belief.covariance + np.diag(inflation)))
                    innovation = self._compared(belief, innovation.residual, H, R)
                    innovation = replace(innovation, inflation=inflation)
            accepted.append(innovation.accepted)
            if innovation.accepted:
                residual = innovation.residual
                if not checks.all_finite(residual):
                    present = ~np.isnan(residual)
                    residual, H, R = residual[present], H[present], R[present][:, present]
                weighted = H.T.dot(inverse(R, "R"))
                matrix += weighted.dot(H)
                gradient += weighted.dot(residual)
        self._belief, self.innovation = belief.plus(matrix, gradient, self._manifold), innovation
        return accepted

    def _compared(self, belief: Information, residual: Array, H: Array, R: Array) -> Innovation:
        m, none = len(R), VECTORS.kinds
        if not belief.proper and exact_product(H[~np.isnan(residual)], belief.unknown).any():
            return Innovation(residual, np.full((m, m), np.nan), math.nan, 0.0, accepted=True)
        report, only_score = np.empty((m + 1, m)), -1.0
        step = updater(self._size, m)
        nis, log_likelihood = step(
            _moments(belief), residual, H, R, none, none, only_score, report, False, False
        )
        return Innovation(residual, report[:-1], nis, log_likelihood, nis <= gate_limit(self.gate, residual))

    def _filter(
        self, record: Record, motions: MotionSchedule, sensors: SensorSchedule, starts: Sequence[Belief]
    ) -> Smoother:
        """A history holds moments, so once every track has them, the compiled moment form goes on."""
        setup = FilterSetup(motions, sensors, FIRST_ORDER, 1, self.gate)
        workers = [self.copy() for _ in range(motions.tracks)]
        for track, worker in enumerate(workers):
            worker._begin(record, starts, track)
        early: list[list[Information]] = []
        for k in range(motions.steps):
            if not all(worker.belief.proper for worker in workers):
                early.append([worker.belief for worker in workers])
            elif setup.compilable:
                filter_compiled(setup, record, first=k)
                workers[-1].belief = Information.from_gaussian(record.last_belief())
                workers[-1].innovation, workers[-1]._refusals = None, record.refusals[-1]
                break
            for track, worker in enumerate(workers):
                filter_step(worker, record, motions, sensors, track, k)
        if workers:
            vars(self).update(vars(workers[-1]))
        return partial(_smooth, setup, early)


class ExtendedInformationFilter(InformationFilter):
    """The information filter on the models' Jacobians at the belief's `centre`."""

    linear_only = False


def _moments(belief: Information) -> Array:
    return np.concatenate((belief.known_covariance, belief.centre[None]))


def _spread(belief: Information) -> Array:
    """The covariance that sizes finite differences. An unknown entry's deviation is its size, or 1."""
    if belief.proper:
        return belief.known_covariance
    unknown = belief.unknown.any(axis=1)
    return np.diag(np.where(unknown, np.maximum(belief.centre**2, 1), belief.known_covariance.diagonal()))


def _smooth(
    setup: FilterSetup,
    early: list[list[Information]],
    record: Record,
    with_gains: bool,
    last: Gaussian | None,
) -> Smoothed:
    """Smooth as usual, and then on through the `early` beliefs, which had unknown directions."""
    out, state = smooth(setup, record, with_gains, last, first=len(early)), setup.motions.model.manifold
    for k in reversed(range(len(early))):
        for track, belief in enumerate(early[k]):
            predicted, F, Q = setup.motions.linearize(
                track, k, belief.centre, _spread(belief), FIRST_ORDER, state
            )
            gain = out.gains[track, min(k, out.gains.shape[1] - 1)] = _diffuse_gain(belief, F, Q)
            correction = state.minus(out.means[track, k + 1], predicted)
            kept = np.eye(belief.size) - gain.T @ F
            P = kept @ belief.known_covariance @ kept.T + gain.T @ (Q + out.covariances[track, k + 1]) @ gain
            out.means[track, k] = state.plus(belief.centre, correction @ gain)
            out.covariances[track, k] = symmetric(P)
    return out


def _diffuse_gain(belief: Information, F: Array, Q: Array) -> Array:
    """The transposed gain of least variance among those that take all that is unknown from the next state.

    NaN if the motion forgets an unknown direction, since then nothing ever tells of it.
    """
    P, unknown = belief.known_covariance, belief.unknown
    image, count = exact_product(F, unknown), unknown.shape[1]
    if null_space(image)[0].size:
        return np.full_like(P, np.nan)
    system = np.block([[F @ P @ F.T + Q, image], [image.T, np.zeros((count, count))]])
    return np.linalg.solve(system, np.vstack((F @ P, unknown.T)))[: len(P)]
