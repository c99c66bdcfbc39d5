"""The one multi-target tracker: predict, associate, correct, and weigh births and deaths by evidence.

Each target has a track score, the log-odds that it exists. Detections raise it and misses lower it, and a
target is confirmed or dropped as in Wald's sequential test. Boxes, blobs and points differ only in their
`DetectionModel`.
"""

import math
from itertools import repeat
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.filters import Gaussian
from wayfix.filters.kernels import corrector
from wayfix.tracking.assignment import assign
from wayfix.tracking.association import (
    CUT_VARIANCE,
    SIZE_TAILS,
    Detections,
    pair_scorer,
    position_noise,
    size_innovation,
)
from wayfix.tracking.modes import Mixtures, MultipleModelFilter
from wayfix.tracking.track import Track

TARGET = np.dtype(
    [
        ("serial", np.int64),  # counts all targets
        ("id", np.int64),  # counts confirmed ones, and is 0 until then
        ("detection", np.int64),  # its row among the last detections, or -1
        ("score", float),
        ("born", float),
        ("last_seen", float),
        ("coasted", float),  # seconds since then for which it was not known to be hidden
        ("size", float, 2),
        ("size_variance", float, 2),  # of the logarithms
    ]
)
_correct_size = corrector(1, 1)


class DetectionModel(NamedTuple):
    """What a sensor's detections and misses are worth. Scores and evidence are natural logarithms."""

    birth: float
    """The score of a new target, before its detection's own evidence."""
    miss: float
    """What a miss in plain view costs: -log(1 - probability of detection)."""
    hidden_miss: float
    """And a miss wholly behind another detection."""
    fit_weight: float
    """The share of a detection's fit to its prediction that counts. False detections may repeat too."""
    correlation_time: float
    """Seconds: frames that are closer than this repeat each other's evidence, so they share one's worth."""
    confirm: float
    drop: float
    ceiling: float
    """The scores at which a new target is confirmed or dropped, and the highest: any target may leave."""
    size_drift: float
    """Per second: the variance that the logarithm of a size gains."""


class Targets:
    """All targets, confirmed or not, as the rows of `table` and `beliefs`.

    A confirmed target that is not seen coasts for `patience` seconds.
    """

    def __init__(self, motion: MultipleModelFilter, sensor: DetectionModel, patience: float) -> None:
        if not patience >= 0:
            raise InputError(f"patience must be at least 0 seconds, not {patience}")
        self.motion, self._sensor, self.patience = motion, sensor, float(patience)
        axes = motion.axes
        self.table, self.scales = np.zeros(0, TARGET), np.zeros(0)
        self.beliefs = motion.start(np.zeros((0, axes)), np.zeros((0, axes, axes)), self.scales)
        self.time, self.dt = -math.inf, math.inf
        self._counts = np.zeros(2, np.int64)
        """Of serial numbers and of ids."""

    @property
    def positions(self) -> Array:
        return self.beliefs.means[:, -1, : self.motion.axes]

    def check_time(self, time: float) -> None:
        if not self.time < time < math.inf:
            raise InputError(f"times must be finite and rise, but {time} follows {self.time}")

    def shift(self, offsets: Array) -> None:
        """Move each target by its row, as when the camera turns."""
        self.beliefs.means[:, :, : self.motion.axes] += offsets[:, None]

    def predict(self, time: float) -> None:
        """Move all targets on to `time`."""
        self.check_time(time)
        self.dt, self.time = float(time - self.time), float(time)
        if len(self.table):
            self.motion.predict(self.beliefs, self.scales, self.dt)

    def update(self, found: Detections, log_clutter: float, hidden: Array | None = None) -> None:
        """Give each target its detection, drop those that have gone, and start one at each detection left.

        `log_clutter` is the log-density of false and new detections, per unit of area or volume.
        Targets that are known to be `hidden` lose nothing by a miss.
        """
        table, sensor, axes = self.table, self._sensor, self.motion.axes
        order = found.positions[:, 0].argsort()
        rows, columns, ratios, covered = pair_scorer(axes)(*self.beliefs, table, log_clutter, found, order)
        chosen = assign(rows, columns, ratios, (len(table), len(order)))
        rows, columns, ratios = rows[chosen], columns[chosen], ratios[chosen]

        noises, unused = _correct_sizes(table, self.scales, rows, columns, found, sensor.size_drift * self.dt)
        self.motion.update(self.beliefs, rows, found.positions.take(columns, 0), noises)
        hidden = np.zeros(len(table), bool) if hidden is None else hidden
        step = self.time, self.dt, self.patience
        alive = _score(table, rows, ratios, found.evidence, covered, hidden, sensor, *step)
        if len(alive) < len(table):
            self.keep(alive)
        if len(unused):
            self._start(found, unused)

    def confirm(self, eligible: Array | None = None) -> None:
        """Give an id to each new target whose score is high enough, if it is `eligible`."""
        eligible = np.ones(len(self.table), bool) if eligible is None else eligible
        _confirm(self.table, eligible, self._sensor.confirm, self._counts)

    def keep(self, rows: Array) -> None:
        """Drop all targets but these."""
        self.table, self.scales = self.table.take(rows), self.scales.take(rows)
        self.beliefs = Mixtures(*[each.take(rows, 0) for each in self.beliefs])

    def tracks(self, rows: Array, boxes: Array | None, numbers: Array) -> dict[int, Track]:
        """These targets by their serial numbers, with a box for each. `numbers` renumbers the detections."""
        moments, densities, labels, seen = _export(
            self.table, rows, numbers, self.scales, self.motion.densities, *self.beliefs
        )
        time, belief = self.time, Gaussian.from_moments
        return {
            serial: Track(id, time, belief(state), density, last_seen, box, None if number < 0 else number)
            for (serial, id, number), last_seen, state, density, box in zip(
                labels.tolist(),
                seen.tolist(),
                moments,
                frozen(densities),
                repeat(None) if boxes is None else boxes,
            )
        }

    def _start(self, found: Detections, columns: Array) -> None:
        self.table, scales = _born(self.table, found, columns, self._sensor.birth, self.time, self._counts)
        new = self.motion.start(found.positions.take(columns, 0), found.covariances.take(columns, 0), scales)
        self.beliefs = Mixtures(*map(np.concatenate, zip(self.beliefs, new)))
        self.scales = np.concatenate((self.scales, scales))


@kernel
def _correct_sizes(
    table: Array, scales: Array, rows: Array, columns: Array, found: Detections, drift: float
) -> tuple[Array, Array]:
    """Note each target's detection, and filter its size. Returns the pairs' noises, and the rest."""
    axes, used = found.positions.shape[1], np.zeros(len(found.positions), np.bool_)
    noises, mean, P = np.empty((len(rows), axes, axes)), np.empty(1), np.empty((1, 1))
    for target in table:
        target.detection = -1
    for pair, i in enumerate(rows):
        target, j = table[i], columns[pair]
        target.detection, used[j] = j, True
        position_noise(found.covariances[j], found.sizes[j], target.size, noises[pair])
        for axis in range(2 if found.size_variances[j, 0] else 0):
            if found.size_variances[j, axis] == CUT_VARIANCE:  # follow the part that is in view
                target.size[axis], target.size_variance[axis] = found.sizes[j, axis], CUT_VARIANCE
                continue
            mean[0], P[0, 0], R = 0.0, target.size_variance[axis], found.size_variances[j, axis]
            innovation, nis = size_innovation(found.sizes[j, axis], target.size[axis], P[0, 0] + R)
            R *= (SIZE_TAILS + nis) / (SIZE_TAILS + 1)  # Student's t, as a reweighted Gaussian
            _correct_size(mean, P, (innovation,), ((1.0,),), ((R,),), math.inf)
            target.size[axis], target.size_variance[axis] = target.size[axis] * math.exp(mean[0]), P[0, 0]
        scales[i] = math.sqrt(target.size[0] * target.size[1])
    for target in table:
        for axis in range(2):
            target.size_variance[axis] += drift
    return noises, np.flatnonzero(~used)


@kernel
def _score(
    table: Array,
    rows: Array,
    ratios: Array,
    evidence: Array,
    covered: Array,
    hidden: Array,
    sensor: DetectionModel,
    time: float,
    dt: float,
    patience: float,
) -> Array:
    """Add this frame's evidence to each track score. Returns the rows that live on."""
    share, alive = min(dt / sensor.correlation_time, 1.0), np.ones(len(table), np.bool_)
    for pair, i in enumerate(rows):
        target = table[i]
        gain = share * (sensor.fit_weight * ratios[pair] + evidence[target.detection])
        target.score = min(max(target.score, sensor.drop) + gain, sensor.ceiling)
        target.last_seen, target.coasted = time, 0.0
    for i, target in enumerate(table):
        if target.detection < 0 and not hidden[i]:
            target.score -= share * (sensor.miss + covered[i] * (sensor.hidden_miss - sensor.miss))
            target.coasted += dt
        # A target's velocity says little about a gap that is much longer than the time it was seen for.
        overdue = target.coasted > min(patience, 2 * (target.last_seen - target.born + dt))
        alive[i] = not overdue and (target.id > 0 or target.score > sensor.drop)
    return np.flatnonzero(alive)


@kernel
def _confirm(table: Array, eligible: Array, threshold: float, counts: Array) -> None:
    for i, target in enumerate(table):
        if target.id == 0 and eligible[i] and target.detection >= 0 and target.score > threshold:
            counts[1] += 1
            target.id = counts[1]


@kernel
def _export(
    table: Array,
    rows: Array,
    numbers: Array,
    scales: Array,
    modes: Array,
    weights: Array,
    means: Array,
    covariances: Array,
) -> tuple[Array, Array, Array, Array]:
    """Copies of what the tracks of these rows hold."""
    count, n = len(rows), means.shape[2]
    moments, densities = np.empty((count, n + 1, n)), np.zeros((count, 2))
    labels, last_seen = np.empty((count, 3), np.int64), np.empty(count)
    for at, i in enumerate(rows):
        target = table[i]
        labels[at, 0], labels[at, 1], last_seen[at] = target.serial, target.id, target.last_seen
        labels[at, 2] = numbers[target.detection] if target.detection >= 0 else -1
        for column in range(n):
            moments[at, n, column] = means[i, -1, column]
            for row in range(n):
                moments[at, row, column] = covariances[i, -1, row, column]
        for k in range(len(modes)):
            for kind in range(2):
                densities[at, kind] += scales[i] ** 2 * weights[i, k] * modes[k, kind]
    return moments, densities, labels, last_seen


@kernel
def _born(
    table: Array, found: Detections, columns: Array, score: float, time: float, counts: Array
) -> tuple[Array, Array]:
    """The table with a new target for each of these detections, and their scales."""
    grown, scales = np.empty(len(table) + len(columns), table.dtype), np.empty(len(columns))
    for i in range(len(table)):
        grown[i] = table[i]
    for at, j in enumerate(columns):
        counts[0] += 1
        target = grown[len(table) + at]
        target.serial, target.id, target.detection, target.score = counts[0], 0, j, score + found.evidence[j]
        target.born, target.last_seen, target.coasted = time, time, 0.0
        for axis in range(2):
            target.size[axis], target.size_variance[axis] = (
                found.sizes[j, axis],
                found.size_variances[j, axis],
            )
        scales[at] = math.sqrt(target.size[0] * target.size[1])
    return grown, scales
