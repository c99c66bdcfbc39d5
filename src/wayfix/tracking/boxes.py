"""Track the boxes of an object detector."""

import math
from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats, frozen
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.tracking.association import CUT_VARIANCE, Detections
from wayfix.tracking.contracts import StateEstimator
from wayfix.tracking.modes import MotionMode, MultipleModelFilter
from wayfix.tracking.placement import Projection, TargetPlacement
from wayfix.tracking.smoothing import Smoothable
from wayfix.tracking.targets import DetectionModel, Targets
from wayfix.tracking.track import Track, oldest_first
from wayfix.vision import Camera

MODES = (
    MotionMode(0.05, 0.0, 0.9, 0.0),  # walking straight on
    MotionMode(0.7, 0.0, 2.0, 0.0, prior=0.5),  # turning, or seen from a moving camera
    MotionMode(1000.0, 1000.0, 50.0, 200.0, prior=0.02),  # a ball
)
"""Their scale is the square root of a box's area, which is about a metre for a person."""
RATES = ((0, 0.65, 0), (0.02, 0, 0.5), (0, 1e-3, 0))
DETECTOR = DetectionModel(
    birth=-2.4,
    miss=2.4,
    hidden_miss=0.3,
    fit_weight=0.25,
    correlation_time=0.055,
    confirm=2.0,
    drop=-3.4,
    ceiling=13.0,
    size_drift=0.02,
)
CENTRE_NOISE, SIZE_NOISE = (0.12, 0.07), (0.3, 0.08)
"""Standard deviations across and down, as shares of a sure box's width and height."""
UNSURE_NOISE = 2.7
"""They grow by this many times the score's shortfall from 1."""
LOGITS = (-3.0, 8.5)
"""The range in which a score's logit is believed."""
EVEN_LOGITS, EVEN_MARGIN = (-1.0, 2.5), 1.0
"""Detectors' scores are not calibrated. The logit that is no evidence either way lies this far under the mean
of the detector's own, and within this range."""
CLUTTER = 3.0
"""False and new boxes are taken to be this many times as dense in the picture as all of a frame's boxes."""
SHOWN_SCORE, SHOWN_SPREAD = 2.0, 0.35
"""A missed target is reported while its track score is above the first, and its position's standard
deviation under the second share of its width. After that it keeps its id, unreported."""
EDGE_NOISE, EDGE_BIAS = 0.04, 0.02
"""Of a box's height: the error of its edges, as placing it in the world sees that."""


class BoxTracker(Smoothable):
    """Gives each target an id and a filtered box. One that is missed keeps its id for `patience` seconds.

    With a `camera`, a box's `anchor` is placed on the plane z = `height`. With a `size`, the targets' height
    in metres, or if they are `ballistic`, its centre is placed in three dimensions instead.
    """

    def __init__(
        self,
        camera: Camera | None = None,
        height: float = 0.0,
        *,
        anchor: Literal["foot", "centre"] = "foot",
        size: float | None = None,
        ballistic: bool = False,
        patience: float = 2.5,
        smooth: bool = False,
    ) -> None:
        super().__init__(smooth)
        _load_kernels()
        if anchor not in ("foot", "centre"):
            raise InputError(f"a box's anchor must be foot or centre, not {anchor!r}")
        if camera is None and (size is not None or ballistic):
            raise InputError("tracking in three dimensions needs a camera")
        self._placement = TargetPlacement(camera, height, size, ballistic) if camera else None
        self._drop = 0.5 if anchor == "foot" and not (size or ballistic) else 0.0
        """How far below its centre a box is placed, as a share of its height."""
        self._targets = Targets(MultipleModelFilter(2, MODES, RATES), DETECTOR, patience)
        self._estimators: dict[int, StateEstimator] = {}
        self._extent = np.array([math.inf, -math.inf, 1.0, 1.0])
        """The leftmost and rightmost edges so far, and the least width and height that the picture has."""
        self._logits = np.zeros(2)
        """The sum of the scores' logits so far, and their count."""
        self.off_plane = 0
        """How many of the last frame's boxes gave no position, because their rays miss the plane."""

    def update(self, boxes: ArrayLike, time: float, pose: ArrayLike | None = None) -> list[Track]:
        """The confirmed tracks at `time`, oldest first.

        `boxes` has rows of left, top, right, bottom and a score from 0 to 1. `pose` is the camera's from this
        frame on.
        """
        targets, boxes = self._targets, _checked(boxes)
        targets.check_time(time)
        *measured, rows, wrong = _measure(boxes, self._extent, self._logits)
        if wrong >= 0:
            raise InputError(
                f"a box must be finite, with left <= right and top <= bottom, not {boxes[wrong].tolist()}"
            )
        if pose is not None:
            self._follow_camera(pose)
        targets.predict(time)
        found = Detections(*measured)
        targets.update(found, math.log(CLUTTER * max(len(rows), 1) / (self._extent[2] * self._extent[3])))
        targets.confirm()

        filtered, shown = _shown(targets.table, *targets.beliefs[1:], self._extent)
        if self._placement:
            self._estimate(found)
        if self._smoother:
            columns = targets.table["detection"]
            seen = np.flatnonzero(columns >= 0)
            self._smoother.add(time, self._placed(targets.tracks(seen, boxes[rows[columns[seen]], :4], rows)))
        tracks = targets.tracks(shown, frozen(filtered.take(shown, 0)), rows)
        return oldest_first(self._placed(tracks).values())

    @property
    def pixels(self) -> Projection:
        """The function from tracks' positions to where they are in the last frame."""
        if self._placement:
            return self._placement.projection
        return lambda positions: np.reshape(positions, (-1, 2))

    def _follow_camera(self, pose: ArrayLike) -> None:
        """Move the camera, and the boxes with it."""
        if self._placement is None:
            raise InputError("a pose needs a camera: give one to BoxTracker")
        estimators = [self._estimators.get(serial) for serial in self._targets.table["serial"].tolist()]
        self._targets.shift(self._placement.move(self._placement.camera.at(pose), np.eye(3), estimators))

    def _estimate(self, found: Detections) -> None:
        """Give each target's estimator in the world its box."""
        assert self._placement is not None
        time, table, heights = self._targets.time, self._targets.table, found.sizes[:, 1]
        anchors = found.positions + np.outer(heights, (0, self._drop))
        observations = self._placement.observe(anchors, np.multiply.outer((heights / 4) ** 2, np.eye(2)))
        self.off_plane = sum(each is None for each in observations)
        before, self._estimators = self._estimators, {}
        for serial, column in table[["serial", "detection"]].tolist():
            if estimator := before.get(serial):
                estimator.predict(time)
            if column >= 0 and (observation := observations[column]):
                estimator = estimator or self._placement.estimator(time)
                extent = heights[column] ** 2 * np.diag([1.0, 1, 2])
                estimator.update(observation, EDGE_NOISE**2 * extent, EDGE_BIAS**2 * extent)
            if estimator:
                self._estimators[serial] = estimator

    def _placed(self, tracks: dict[int, Track]) -> dict[int, Track]:
        """With a camera, the tracks that have a state in the world, with that state."""
        if self._placement is None:
            return tracks
        return {
            serial: replace(track, belief=estimate[0], densities=estimate[1])
            for serial, track in tracks.items()
            if serial in self._estimators and (estimate := self._estimators[serial].estimate())
        }


@cache
def _load_kernels() -> None:
    """Load or compile them now, so that a live tracker's first update is as quick as the rest."""
    targets, extent = Targets(MultipleModelFilter(2, MODES, RATES), DETECTOR, 1.0), np.ones(4)
    for time in range(2):
        *measured, rows, _ = _measure(np.array([[0.0, 0, 9, 9, 1]]), extent, np.zeros(2))
        targets.predict(time)
        targets.update(Detections(*measured), -10.0)
        targets.confirm()
        targets.tracks(_shown(targets.table, *targets.beliefs[1:], extent)[1], None, rows)


def _checked(boxes: ArrayLike) -> Array:
    boxes = floats(boxes, "boxes")
    if boxes.ndim == 2 and boxes.shape[1] == 5:
        return boxes
    if not boxes.size:
        return np.zeros((0, 5))
    if boxes.ndim > 2 or boxes.shape[-1:] not in ((4,), (5,)):
        raise InputError(
            f"boxes must be rows of left, top, right, bottom and score, not of shape {boxes.shape}"
        )
    boxes = np.atleast_2d(boxes)
    return np.column_stack([boxes, np.ones(len(boxes))])[:, :5].copy()


@kernel
def _measure(
    boxes: Array, extent: Array, logits: Array
) -> tuple[Array, Array, Array, Array, Array, Array, int]:
    """The `Detections` of the boxes that have an area, their rows, and a row that is no box or -1."""
    rows, count, wrong = np.empty(len(boxes), np.int64), 0, -1
    for row, box in enumerate(boxes):
        if not (
            box[0] <= box[2] and box[1] <= box[3] and abs(box[2] - box[0] + box[3] - box[1] + box[4]) < 1e12
        ):
            wrong = row
        elif box[0] < box[2] and box[1] < box[3]:
            rows[count], count = row, count + 1
    centres, covariances = np.empty((count, 2)), np.zeros((count, 2, 2))
    sizes, variances, evidence = np.empty((count, 2)), np.empty((count, 2)), np.empty(count)
    for j in range(count if wrong < 0 else 0):
        box = boxes[rows[j]]
        score = min(max(box[4], 0.0), 1.0)
        unsure = 1 + UNSURE_NOISE * (1 - score)
        for axis in range(2):
            centres[j, axis], sizes[j, axis] = (box[axis] + box[axis + 2]) / 2, box[axis + 2] - box[axis]
            covariances[j, axis, axis] = (unsure * CENTRE_NOISE[axis] * sizes[j, axis]) ** 2
            # Detectors clip their boxes, so the picture's far edge is one that they reach again and again.
            cut = abs(box[axis]) <= 1 or abs(box[axis + 2] - extent[2 + axis]) <= 0.01
            variances[j, axis] = CUT_VARIANCE if cut else (unsure * SIZE_NOISE[axis]) ** 2
            extent[2 + axis] = max(extent[2 + axis], abs(box[axis + 2]), sizes[j, axis])
        evidence[j] = min(max(np.log(score / (1 - score)), LOGITS[0]), LOGITS[1])
        logits[0], logits[1] = logits[0] + evidence[j], logits[1] + 1
        extent[0], extent[1] = min(extent[0], box[0]), max(extent[1], box[2])
    for j in range(count):
        evidence[j] -= min(max(logits[0] / logits[1] - EVEN_MARGIN, EVEN_LOGITS[0]), EVEN_LOGITS[1])
    return centres, covariances, sizes, variances, evidence, rows[:count], wrong


@kernel
def _shown(table: Array, means: Array, covariances: Array, extent: Array) -> tuple[Array, Array]:
    """Each target's box, and the rows of those to report. One that coasts past all boxes so far has left."""
    boxes, shown = np.empty((len(table), 4)), np.zeros(len(table), np.bool_)
    for i, target in enumerate(table):
        for axis in range(2):
            boxes[i, axis] = means[i, -1, axis] - target.size[axis] / 2
            boxes[i, axis + 2] = means[i, -1, axis] + target.size[axis] / 2
        sharp = covariances[i, 0, 0, 0] < (SHOWN_SPREAD * target.size[0]) ** 2
        likely = target.score > SHOWN_SCORE and extent[0] < boxes[i, 0] and boxes[i, 2] < extent[1]
        shown[i] = target.id > 0 and (target.detection >= 0 or (sharp and likely))
    return boxes, np.flatnonzero(shown)
