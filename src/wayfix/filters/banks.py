"""A bank of Kalman filters, one for each component of a mixture."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.base import GaussianFilter
from wayfix.filters.consistency import Innovation
from wayfix.filters.gating import gate_limit
from wayfix.filters.gaussian import Belief
from wayfix.filters.kalman import KalmanFilter
from wayfix.filters.mixture import GaussianMixture, moment_match
from wayfix.filters.sequences.ancestry import BankStep, smooth_mixtures
from wayfix.filters.sequences.history import Smoother
from wayfix.filters.sequences.passes import filter_step
from wayfix.filters.sequences.record import Record, Smoothed
from wayfix.filters.sequences.schedules import MotionSchedule, SensorSchedule

Kind = Callable[..., KalmanFilter]
"""A Kalman filter's class, or anything called like one."""
_INNOVATION_FIELDS = attrgetter("residual", "covariance", "nis", "log_likelihood")


class Bank(GaussianFilter):
    """The belief is a `GaussianMixture`. The gate refuses only what no component can explain.

    Each step branches the components, filters each branch, and joins branches again. Branching and joining
    are both a matrix of flows, in which row j holds the weight that each old component gives new one j.
    """

    def __init__(self, prior: Belief, motion: Any, sensor: Any, gate: float | None, kind: Kind) -> None:
        super().__init__(prior, motion, sensor, gate)
        self._member = kind(self._mixture[0], None if motion is None else self._alternatives(motion)[0])
        self.innovation = None
        self._step: Any = None
        """The `BankStep` of the last predict, and of the update after it."""

    @property
    def belief(self) -> GaussianMixture:
        return self._mixture

    @belief.setter
    def belief(self, belief: Belief) -> None:
        self._checked_belief(belief, self._size)
        if not isinstance(belief, GaussianMixture):
            belief = GaussianMixture.of(np.ones(1), [belief])
        angles = self._manifold.angles or belief.angles
        self._mixture = self._started(GaussianMixture.of(belief.weights, list(belief), angles))
        self._refusals = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy gets its own filter to work in."""
        return vars(self) | {"_member": self._member.copy()}

    def predict(self, u: Any = None, dt: float = 1.0, motion: Any = None) -> None:
        shares, motions = weighted(self.motion if motion is None else motion, "motion")
        flows, member, moved = self._branches(shares), self._member, []
        branches = self._mixture if flows is None else self._mixture.mixed(flows)
        for j, branch in enumerate(branches):
            member.belief = branch
            member.predict(u, dt, self._motion(motions[j % len(motions)]))
            moved.append(member.belief)
        self._step = BankStep(motions, u, dt, self._mixture, flows)
        self._mixture = GaussianMixture.of(branches.weights, moved, motions[0].angles or branches.angles)

    def update(self, z: Any, *args: Any, sensor: Any = None, R: ArrayLike | None = None) -> bool:
        shares, sensors = weighted(self.sensor if sensor is None else sensor, "sensor")
        self.innovation, after, branches = self._updated(shares, sensors, z, args, R)
        if not (self.innovation.accepted and self._refusals is None):
            whole, old = self._mixture.collapse(), self._mixture
            _, H, _ = sensors[0].linearize(whole.mean, whole.covariance, *args, state=self._manifold)
            added = self._inflation(self.innovation.accepted, whole.covariance, self.innovation.residual, H)
            if added is not None:
                self._mixture = old.from_arrays(
                    old.weights, old.means, old.covariances + np.diag(added), old.angles
                )
                innovation, after, branches = self._updated(shares, sensors, z, args, R)
                self.innovation = replace(innovation, inflation=added)
                self._step = self._step and self._step._replace(inflation=added)
        if self.innovation.accepted:
            mixture = GaussianMixture.of(after, branches, self._mixture.angles)
            flows = self._joins(mixture)
            self._mixture = mixture if flows is None else mixture.mixed(flows)
            if self._step and flows is not None:
                self._step = self._step._replace(updated=mixture, joining=flows)
        return self.innovation.accepted

    def _updated(
        self, shares: Array, sensors: list[Any], z: Any, args: tuple[Any, ...], R: ArrayLike | None
    ) -> tuple[Innovation, Array, list[Belief]]:
        """The mixture's innovation, and the weight and belief of each component under each sensor."""
        member, branches, innovations = self._member, list[Belief](), []
        for component in self._mixture:
            for model in sensors:
                member.belief = component
                member.update(z, *args, sensor=self._sensor(model), R=R)
                branches.append(member.belief)
                innovations.append(member.innovation)
        before = (self._mixture.weights[:, None] * shares).ravel()
        return *_combined(before, innovations, self.gate), branches

    @abstractmethod
    def _branches(self, shares: Array) -> Array | None:
        """The flows into the branches of a predict, or None if each component is its own branch.

        `shares` are the motions' weights. Branch j takes motion `j % len(shares)`.
        """

    @abstractmethod
    def _joins(self, branches: GaussianMixture) -> Array | None:
        """The flows out of the branches of an update, or None if each stays as it is."""

    def _started(self, mixture: GaussianMixture) -> GaussianMixture:
        return mixture

    def _alternatives(self, model: Any) -> list[Any]:
        return [] if model is None else weighted(model, "motion or sensor")[1]

    def _filter(
        self, record: Record, motions: MotionSchedule, sensors: SensorSchedule, starts: Sequence[Belief]
    ) -> Smoother:
        sensors.zs = sensors.zs.copy()
        smoother = partial(self.copy()._smooth, motions, sensors, starts)
        self._filter_in_python(record, motions, sensors, starts)
        return smoother

    def _smooth(
        self,
        motions: MotionSchedule,
        sensors: SensorSchedule,
        starts: Sequence[Belief],
        record: Record,
        with_gains: bool,
        last: Belief | None,
    ) -> Smoothed:
        """A history holds only moments, so each track is filtered again to learn what came from what."""
        if last is not None:
            raise InputError("a mixture cannot be smoothed in pieces: run the whole recording")
        out, worker = Smoothed(record.means.copy(), record.covariances.copy(), np.empty(0)), self.copy()
        scratch = Record.start(starts, motions.tracks, motions.steps, sensors.outputs, "means", None)
        for track in range(motions.tracks):
            worker._begin(record, starts, track)
            steps = []
            for k in range(motions.steps):
                filter_step(worker, scratch, motions, sensors, track, k)
                steps.append(worker._step)
            for k, belief in smooth_mixtures(steps, worker.belief, self._member.sigma):
                out.means[track, k], out.covariances[track, k] = belief.mean, belief.covariance
        return out


def _combined(weights: Array, parts: list[Any], gate: float | None) -> tuple[Innovation, Array]:
    """The innovation of a whole mixture, and the weights after it.

    Its NIS is the mean over the parts, but within the gate whenever one part is.
    """
    residuals, covariances, nis, scores = map(np.array, zip(*map(_INNOVATION_FIELDS, parts)))
    residual, covariance, after = np.empty_like(residuals[0]), np.empty_like(covariances[0]), weights.copy()
    _mixed_residual(weights, residuals, covariances, residual, covariance)
    log_likelihood, mean_nis, least_nis = _reweigh(after, scores, nis)
    limit = math.inf if gate is None else gate_limit(gate, residual)
    accepted = least_nis <= limit
    mean_nis = min(mean_nis, limit) if accepted else mean_nis
    return Innovation(residual, covariance, mean_nis, log_likelihood, accepted), after


@kernel
def _mixed_residual(weights: Array, residuals: Array, covariances: Array, residual: Array, S: Array) -> None:
    """Fill the mixture's `residual` and its covariance. A missing entry stays NaN, and adds no spread."""
    present = residuals.copy()
    for k, i in np.ndindex(present.shape):
        present[k, i] = 0.0 if math.isnan(present[k, i]) else present[k, i]
    moment_match(weights, present, covariances, np.zeros(len(S), np.bool_), residual, S)
    for i in range(len(S)):
        residual[i] = math.nan if math.isnan(residuals[0, i]) else residual[i]


@kernel
def _reweigh(weights: Array, log_likelihoods: Array, nis: Array) -> tuple[float, float, float]:
    """Bayes' rule on `weights`, in place. Returns the log-likelihood, the mean NIS and the least one."""
    peak, least, total, mean = -math.inf, math.inf, 0.0, 0.0
    for k in range(len(weights)):
        least = min(least, nis[k]) if weights[k] > 0 else least
        weights[k] = math.log(weights[k]) + log_likelihoods[k]
        peak = max(peak, weights[k])
    for k in range(len(weights)):
        weights[k] = math.exp(weights[k] - peak)
        total, mean = total + weights[k], mean + weights[k] * nis[k]
    return peak + math.log(total), mean / total, least


def weighted(models: Any, name: str) -> tuple[Array, list[Any]]:
    """The weights and models in one model, a list of equally likely ones, or a list of (weight, model)."""
    given = models if isinstance(models, list | tuple) else [models]
    if not given:
        raise InputError(f"{name} must hold at least one model")
    if not any(isinstance(each, list | tuple) for each in given):
        return np.array([1 / len(given)] * len(given)), list(given)
    pairs = [each if isinstance(each, list | tuple) and len(each) == 2 else (1.0, each) for each in given]
    weights, alternatives = zip(*pairs)
    return checks.distribution(weights, f"the {name} weights"), list(alternatives)
