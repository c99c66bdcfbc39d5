"""Track points that come with a covariance, as from a radar or a lidar's clusters."""

import math

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.tracking.association import Detections
from wayfix.tracking.modes import MotionMode, MultipleModelFilter
from wayfix.tracking.smoothing import Smoothable
from wayfix.tracking.targets import DetectionModel, Targets
from wayfix.tracking.track import Track, oldest_first

MODES = (
    MotionMode(0.02, 0.0, 1.5, 0.0),  # a walker
    MotionMode(1.0, 0.1, 15.0, 1.0),  # a car
    MotionMode(30.0, 30.0, 100.0, 10.0, prior=0.2),  # a drone, a ball or an aircraft
)
"""In metres."""
RATES = ((0, 0.2, 0), (0.05, 0, 0.2), (0, 0.02, 0))
RANGING = DetectionModel(
    birth=-4.0,
    miss=2.0,
    hidden_miss=2.0,
    fit_weight=1.0,
    correlation_time=1e-9,
    confirm=7.0,
    drop=-7.0,
    ceiling=12.0,
    size_drift=0.0,
)
CLUTTER_RATE = 0.1
"""The weight of one scan in the running count of points that no confirmed target explains."""
LEAST_CLUTTER, LEAST_RANGE = 0.1, 30.0
"""Such points that are expected in a scan, and standard deviations that the sensor sees across, at least."""


class PointTracker(Smoothable):
    """Follows points on two or three `axes`, in metres. A missed target coasts for `patience` seconds.

    By default that is a second, or five scans if those take longer.
    """

    def __init__(self, axes: int = 2, *, patience: float | None = None, smooth: bool = False) -> None:
        super().__init__(smooth)
        if axes not in (2, 3):
            raise InputError(f"points must have 2 or 3 axes, not {axes}")
        self._patience = patience
        self._targets = Targets(
            MultipleModelFilter(axes, MODES, RATES), RANGING, 1.0 if patience is None else patience
        )
        self._low, self._high = np.full(axes, np.inf), np.full(axes, -np.inf)
        self._clutter, self._scans = 0.0, 0

    def update(self, points: ArrayLike, covariances: ArrayLike, time: float) -> list[Track]:
        """The confirmed tracks at `time`, oldest first.

        `covariances` has a matrix for each row of `points`, or one matrix or variance for all.
        """
        targets, found = self._targets, self._checked(points, covariances)
        targets.predict(time)
        if self._patience is None and self._scans:
            targets.patience = max(1.0, 5 * targets.dt)
        if count := len(found.positions):
            margins = LEAST_RANGE / 2 * np.sqrt(found.covariances.diagonal(0, 1, 2))
            self._low = np.minimum(self._low, (found.positions - margins).min(axis=0))
            self._high = np.maximum(self._high, (found.positions + margins).max(axis=0))
        volume = np.prod(self._high - self._low) if count else 1.0
        targets.update(found, math.log(max(self._clutter, LEAST_CLUTTER) / volume))
        targets.confirm()

        confirmed, seen = targets.table["id"] > 0, targets.table["detection"] >= 0
        self._scans += 1
        self._clutter += max(CLUTTER_RATE, 1 / self._scans) * (np.sum(seen & ~confirmed) - self._clutter)
        if self._smoother:
            self._smoother.add(time, targets.tracks(np.flatnonzero(seen), None, np.arange(count)))
        return oldest_first(targets.tracks(np.flatnonzero(confirmed), None, np.arange(count)).values())

    def _checked(self, points: ArrayLike, covariances: ArrayLike) -> Detections:
        axes, points, spreads = len(self._low), floats(points, "points"), floats(covariances, "covariances")
        points = checks.finite(np.atleast_2d(points), "points") if points.size else np.zeros((0, axes))
        if points.shape[1:] != (axes,):
            raise InputError(
                f"points must have shape (n, {axes}), not {points.shape}: see PointTracker(axes)"
            )
        shape, count = (len(points), axes, axes), len(points)
        stack: Array = np.zeros(shape)
        if count:
            if spreads.shape not in ((), shape[1:], shape):
                raise InputError(
                    f"covariances must be a number, or have shape {shape[1:]} or {shape}, not {spreads.shape}"
                )
            stack = checks.covariances(
                stack + (spreads if spreads.ndim else spreads * np.eye(axes)), "covariances"
            )
            if stack.diagonal(0, 1, 2).min() <= 0:
                raise InputError("a point's variance must be positive on each axis")
        return Detections(points, stack, np.ones((count, 2)), np.zeros((count, 2)), np.zeros(count))
