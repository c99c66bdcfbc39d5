"""A target in free flight, seen by one camera. Gravity gives its parabola a scale, and so a depth.

A few bearings say too little about depth for a Kalman filter to linearize about, so the whole flight is
fitted again at each frame, by Gauss-Newton from a linear solution.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import Gaussian
from wayfix.filters.stacks import symmetric, times, whitening
from wayfix.tracking.contracts import ImageObservation
from wayfix.tracking.modes import transition

GRAVITY = np.array([0.0, 0.0, -9.81])
DRAG = 0.02
"""Per metre: the standard deviation of k, where air slows a target by k v². It is a tennis ball's k."""
SIZE_ERROR = 0.02
"""The share by which a given size may be off."""
FEWEST, MOST = 4, 120
"""Observations in a fit. Anything fits over a short time, so after a failure twice the fewest are needed."""
ITERATIONS = 4
MOST_NIS = 4.0
"""Per degree of freedom. A worse fit spans a throw or a bounce, and loses its oldest observations."""
LEAST_FACTOR = 0.1
"""The observations' variances are scaled to match the residuals, but by no less than this."""
MOST_SPREAD = 0.2
"""Of the range: a position that is less certain than this is not reported."""
_NODES, _WEIGHTS = np.linspace(0, 1, 5), np.array([1, 4, 2, 4, 1]) / 12
"""Simpson's rule, by which drag is summed along a flight."""
_SIZE, _OUTLINE, _DRAG = 6, 7, 8
"""The unknowns after position and velocity: the size, the width's bias in standard deviations, and k."""


class _Bearing(NamedTuple):
    time: float
    value: Array
    """The target's x, y and width on the optical plane z = 1."""
    noise: Array
    bias: Array
    pose: Array


class FlightEstimator:
    """A `StateEstimator` in a world whose z is up. `size` is the target's in metres, if it is known."""

    def __init__(self, time: float, size: float | None) -> None:
        self._time, self._size = time, size
        self._bearings: deque[_Bearing] = deque(maxlen=MOST)
        self._belief: Gaussian | None = None
        self._stale, self._fewest = False, FEWEST

    def predict(self, time: float) -> None:
        if self._belief is not None:
            F = transition(3, time - self._time)[0]
            covariance = symmetric(F @ self._belief.covariance @ F.T)
            self._belief = Gaussian.from_arrays(F @ self._belief.mean, covariance)
        self._time = time

    def update(self, observation: ImageObservation, noise: Array, bias: Array) -> None:
        value, J, pose, _ = observation
        self._bearings.append(_Bearing(self._time, value, J @ noise @ J.T, J @ bias @ J.T, pose))
        self._stale = True

    @property
    def position(self) -> Array:
        return np.full(3, np.nan) if self._belief is None else self._belief.mean[:3]

    def estimate(self) -> tuple[Gaussian, Array] | None:
        if self._stale:
            self._belief, self._stale = None, False
            while len(self._bearings) >= self._fewest:
                belief, nis = _fit(self._bearings, self._time, self._size)
                if belief and nis <= MOST_NIS:
                    distance = math.dist(belief.mean[:3], self._bearings[-1].pose[:3, 3])
                    if belief.covariance[:3, :3].trace() < (MOST_SPREAD * distance) ** 2:
                        self._belief = belief
                    break
                self._fewest = 2 * FEWEST
                for _ in range(len(self._bearings) // 4):
                    self._bearings.popleft()
        return None if self._belief is None else (self._belief, np.zeros(2))


def along_flight(belief: Gaussian, age: float) -> Gaussian:
    """A fitted flight's state `age` seconds from its own time."""
    velocity, F = belief.mean[3:6], np.eye(9)
    now = _braking(velocity)
    to_k = now / (now @ now or 1)  # from the acceleration less gravity
    effects = _drag_effects(velocity, to_k @ (belief.mean[6:] - GRAVITY), np.array([[age]]))
    F[:3, 3:6], F[:, 6:] = age * np.eye(3), np.outer(effects, to_k)
    mean = F @ (belief.mean - np.pad(GRAVITY, (6, 0))) + np.outer([age**2 / 2, age, 1], GRAVITY).ravel()
    return Gaussian.from_arrays(mean, symmetric(F @ belief.covariance @ F.T))


def _braking(velocity: Array) -> Array:
    """The acceleration by drag, for k = 1."""
    return -np.linalg.norm(velocity, axis=-1, keepdims=True) * velocity


def _drag_effects(velocity: Array, k: float, ages: Array) -> Array:
    """(3, n, 3): what drag adds to position, velocity and acceleration after (n, 1) `ages`, over k."""
    spans = _NODES[:, None, None] * ages
    braking = _braking(velocity + spans * (GRAVITY + k * _braking(velocity + GRAVITY * spans / 2)))
    position, change = np.tensordot([_WEIGHTS * (1 - _NODES), _WEIGHTS], braking, 1)
    return np.array([position * ages**2, change * ages, braking[-1]])


def _fit(bearings: deque[_Bearing], now: float, size: float | None) -> tuple[Gaussian | None, float]:
    """The state at `now`, and the mean squared residual, in standard deviations, per degree of freedom."""
    stamps, values, noises, biases, poses = map(np.array, zip(*bearings))
    ages, whiten, outline = (stamps - now)[:, None], whitening(noises), np.sqrt(biases[:, 2, 2])
    inward = poses[:, :3, :3].swapaxes(1, 2)
    # In each optical frame, the target is at `motion @ unknowns + fall`.
    motion, fall = np.zeros((len(ages), 3, 9)), times(inward, GRAVITY * ages**2 / 2 - poses[:, :3, 3])
    motion[:, :, :3], motion[:, :, 3:6] = inward, inward * ages[:, None]
    prior, strengths = np.zeros(9), np.zeros(9)
    prior[_SIZE], strengths[_SIZE:] = size or 0, [(SIZE_ERROR * size) ** -2 if size else 0, 1, DRAG**-2]

    # Multiplied by the depth, the equations are linear.
    linear = -values[:, :, None] * motion[:, 2:]
    linear[:, :2] += motion[:, :2]
    linear[:, 2, _SIZE] = 1
    known = values * fall[:, 2:] - fall * [1, 1, 0]
    factor = 1.0
    with np.errstate(all="ignore"):
        unknowns, _, _ = _solve(whiten @ linear, times(whiten, known), prior, strengths)
        for _ in range(ITERATIONS):
            motion[:, :, _DRAG] = times(inward, _drag_effects(unknowns[3:6], unknowns[_DRAG], ages)[0])
            local = motion @ unknowns + fall
            depths = local[:, 2:].copy()
            local[:, 2] = unknowns[_SIZE]
            jacobian = -(local / depths)[:, :, None] * motion[:, 2:]
            jacobian[:, :2] += motion[:, :2]
            jacobian[:, 2, _SIZE] = 1
            jacobian /= depths[:, None]
            jacobian[:, 2, _OUTLINE] = outline
            residuals = values - local / depths - np.outer(outline * unknowns[_OUTLINE], [0, 0, 1])
            rows = whiten / math.sqrt(factor)
            step, spread, cost = _solve(rows @ jacobian, times(rows, residuals), prior - unknowns, strengths)
            unknowns, nis = unknowns + step, factor * cost / (values.size - 6 - (not size))
            factor = max(nis, LEAST_FACTOR)
    if not (depths.min() > 0 and unknowns[_SIZE] > 0 and nis < math.inf):
        return None, math.inf

    to_state = np.diag([1.0] * 6 + [0.0] * 3)
    to_state[6:, _DRAG] = _braking(unknowns[3:6])
    covariance = to_state @ spread @ to_state.T
    sideways = inward[-1, :2] * depths[-1]
    covariance[:3, :3] += sideways.T @ biases[-1, :2, :2] @ sideways
    return Gaussian.from_arrays(to_state @ unknowns + np.pad(GRAVITY, (6, 0)), symmetric(covariance)), nis


def _solve(jacobian: Array, residuals: Array, prior: Array, strengths: Array) -> tuple[Array, Array, float]:
    """Least squares on whitened rows, with a prior of this information: the result, covariance and cost."""
    jacobian, residuals = jacobian.reshape(-1, len(prior)), residuals.ravel()
    try:
        covariance = np.linalg.inv(jacobian.T @ jacobian + np.diag(strengths))
    except np.linalg.LinAlgError:
        covariance = np.full((len(prior), len(prior)), np.nan)
    result = covariance @ (jacobian.T @ residuals + strengths * prior)
    cost = np.sum((jacobian @ result - residuals) ** 2) + strengths @ (result - prior) ** 2
    return result, covariance, float(cost)
