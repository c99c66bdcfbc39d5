"""Track what moves in a video: the motion detector's blobs are the detections."""

import math
from collections import deque
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.tracking.association import Detections
from wayfix.tracking.blobs import BlobHistory
from wayfix.tracking.contracts import ImageObservation, StateEstimator
from wayfix.tracking.grouping import corners, has_parted, regrouped
from wayfix.tracking.modes import MotionMode, MultipleModelFilter
from wayfix.tracking.placement import Projection, TargetPlacement
from wayfix.tracking.smoothing import Smoothable
from wayfix.tracking.targets import DetectionModel, Targets
from wayfix.tracking.track import Track, oldest_first
from wayfix.tracking.travel import STEADY_BLOBS, Travel
from wayfix.vision import Blob, Camera, Detector, MotionDetector, find_blobs
from wayfix.vision.blobs import MIN_AREA
from wayfix.vision.matting import refined
from wayfix.vision.stabilizer import FURTHEST_SHIFT, displacement

MAX_BLOBS = 1000
"""Only this many of a frame's largest blobs are followed."""
MODES = (
    MotionMode(0.3, 0.0, 2.0, 0.0),
    MotionMode(10.0, 0.0, 8.0, 0.0),
    MotionMode(2000.0, 2000.0, 60.0, 300.0, prior=0.3),
)
"""How blobs move in the picture: as boxes do, but their centroids jump as an outline changes."""
RATES = ((0, 1.0, 0), (0.2, 0, 1.0), (0.01, 0.05, 0))
MOTION = DetectionModel(
    birth=-2.0,
    miss=4.0,
    hidden_miss=1.0,
    fit_weight=0.25,
    correlation_time=1e-9,
    confirm=2.0,
    drop=-3.0,
    ceiling=6.0,
    size_drift=1.0,
)
CENTROID_NOISE, SIZE_NOISE = 0.1, 0.15
"""As shares of a blob's size: how far association expects these to be off, beyond a pixel."""
USUAL_CLUTTER = 0.002
"""Of the picture's area. False blobs are about as rare as they are larger than this, so size is evidence."""
SHOWN_SPREAD = 1.0
"""Of a target's width: in the open, it coasts unreported once its position is less certain than this."""
CLUTTER_MEMORY = 3.0
"""Seconds for which a false blob counts against new targets near it."""
LEAST_CLUTTER = 0.05
"""How many false or new blobs are expected even in a frame that shows none."""


@dataclass
class _BlobTarget:
    """What is kept of a target besides its row of `Targets`, which follows it in the picture."""

    history: BlobHistory
    travel: Travel
    estimator: StateEstimator


class Tracker(Smoothable):
    """Follows what moves on the plane z = `height` of the camera's world, or in pixels with no camera.

    Targets that are `size` metres across, or `ballistic`, are followed in three dimensions instead. One that
    is not seen coasts for `patience` seconds. That clock stands still while it is behind the ignored pixels.
    """

    def __init__(
        self,
        camera: Camera | None = None,
        height: float = 0.0,
        *,
        detector: Detector | None = None,
        patience: float = 1.0,
        min_area: float = MIN_AREA,
        size: float | None = None,
        ballistic: bool = False,
        smooth: bool = False,
    ) -> None:
        super().__init__(smooth)
        if camera is None and (size is not None or ballistic):
            raise InputError("tracking in three dimensions needs a camera")
        if not min_area >= 0:
            raise InputError(f"min_area must be at least 0 pixels, not {min_area}")
        # With no camera, the plane z = 1 before a lens of focal length 1 has the pixels' own coordinates.
        lens, plane = (camera, height) if camera else (Camera((1, 1), np.eye(3)), 1.0)
        self._placement, self._calibrated = TargetPlacement(lens, plane, size, ballistic), camera is not None
        self._detector, self._min_area = detector or MotionDetector(), min_area
        self._targets = Targets(MultipleModelFilter(2, MODES, RATES), MOTION, patience)
        self._followed: dict[int, _BlobTarget] = {}
        """By the targets' serial numbers, in the order of their rows."""
        self._ignore: Array | None = None
        self._dropped: deque[BlobHistory] = deque(maxlen=MAX_BLOBS)
        """Recent targets that were never confirmed, which mark where clutter is."""
        self._posed = np.eye(3)
        """The map from the first frame's pixels to those of the last frame that came with a pose."""
        self.mask: Array | None = None
        """The last frame's foreground."""
        self.blobs: list[Blob] = []
        """The last frame's blobs."""
        self.withheld = False
        """Whether the last frame's tracks were withheld: the camera was panning, or has left its pose."""
        self.off_plane = 0
        """How many blobs gave no position, because their rays miss the plane."""

    def update(
        self, frame: Array, time: float, ignore: Array | None = None, pose: ArrayLike | None = None
    ) -> list[Track]:
        """The confirmed tracks at `time`, oldest first.

        Pixels where `ignore` is not zero, such as the robot's own arm, are neither target nor background.
        `pose` is the camera's from this frame on.
        """
        targets, self._ignore = self._targets, None if ignore is None else np.asarray(ignore)
        targets.check_time(time)
        if pose is not None and not self._calibrated:
            raise InputError("a pose needs a camera: give one to Tracker")
        self.mask = self._detector.apply(frame, ignore)
        self.blobs = find_blobs(self.mask, self._min_area)
        self._follow_camera((frame.shape[1], frame.shape[0]), pose)
        self._predict(time)

        confirmed = targets.table["id"] > 0
        boxes = self._boxes()[confirmed]
        areas = np.array([each.history.area for each in self._followed.values()])[confirmed]
        blobs, largest = regrouped(self.blobs[:MAX_BLOBS], boxes, areas)
        if self._placement.axes == 3:
            blobs = [refined(blob, frame, self.mask) for blob in blobs]
        blobs, observations = self._observe(blobs)

        hidden = confirmed & self._ignored(targets.positions)
        hidden[confirmed] |= largest
        clutter = max(len(blobs) - max(len(boxes), 1), LEAST_CLUTTER) / self.mask.size
        targets.update(_detections(blobs, self.mask.size), math.log(clutter), hidden)
        alive = []
        for row, (serial, column) in enumerate(targets.table[["serial", "detection"]].tolist()):
            if (target := self._followed.get(serial)) is None:
                parted = has_parted(blobs[column], boxes, areas)
                self._followed[serial] = self._start(blobs[column], observations[column], parted)
            elif column >= 0 and not self._correct(target, blobs[column], observations[column]):
                continue
            alive.append(row)
        self._keep(alive)
        self._confirm(blobs)
        return self._tracks()

    @property
    def pixels(self) -> Projection:
        """The function from tracks' positions to where they are in the last frame."""
        if self.mask is None:
            raise InputError("the tracker has seen no frame yet")
        return self._placement.projection

    def _follow_camera(self, size: tuple[int, int], pose: ArrayLike | None) -> None:
        """Only what the picture has moved since the last pose counts as shake."""
        camera = self._placement.camera
        if camera.size != size:
            camera = camera.resized(size) if self._calibrated else replace(camera, size=size)
        moved = np.eye(3) if self._detector.shake is None else np.vstack([self._detector.shake, [0, 0, 1]])
        if pose is not None:
            camera, self._posed = camera.at(pose), moved
        shake = moved @ np.linalg.inv(self._posed)
        self.withheld = self._detector.panning or (
            self._calibrated and displacement(shake, size) > FURTHEST_SHIFT
        )
        if camera is not self._placement.camera or (shake != self._placement.shake).any():
            shifts = self._placement.move(camera, shake, [each.estimator for each in self._followed.values()])
            self._targets.shift(shifts)
            for each, shift in zip(self._followed.values(), shifts):
                each.travel.camera_shift += shift

    def _predict(self, time: float) -> None:
        """Move the targets on, and drop those that have coasted out of view."""
        targets, before, followed = self._targets, self._targets.time, list(self._followed.values())
        targets.predict(time)
        for each in followed:
            each.estimator.predict(time)
        if coasting := [row for row, each in enumerate(followed) if each.history.last_seen < before]:
            # The estimators know such a target's course better than its boxes do, which shrank as it went.
            pixels = targets.positions.copy()
            pixels[coasting] = self._placement.pixels([followed[row].estimator.position for row in coasting])
            targets.shift(np.nan_to_num(pixels - targets.positions))
            in_view = self._placement.camera.contains(targets.positions)
            self._keep(np.flatnonzero(in_view | (targets.table["detection"] >= 0)))

    def _observe(self, blobs: list[Blob]) -> tuple[list[Blob], list[ImageObservation]]:
        """The blobs that can be placed, and their observations."""
        centroids = np.array([blob.centroid for blob in blobs])
        observations = self._placement.observe(centroids, np.array([blob.spread for blob in blobs]))
        self.off_plane = sum(each is None for each in observations)
        return list(compress(blobs, observations)), [each for each in observations if each]

    def _start(self, blob: Blob, observation: ImageObservation, parted: bool) -> _BlobTarget:
        time, placement = self._targets.time, self._placement
        history = BlobHistory(blob, time, placement.camera.size, self._ignore, placement.axes)
        target = _BlobTarget(history, Travel(history, parted), placement.estimator(time))
        target.estimator.update(observation, *history.errors())
        return target

    def _correct(self, target: _BlobTarget, blob: Blob, observation: ImageObservation) -> bool:
        """Take in a blob, unless too little of the target is in it. False if only a remnant of it is left."""
        history, time, ignore = target.history, self._targets.time, self._ignore
        if history.is_cut_short(blob, ignore):
            pixel = self._placement.pixels(target.estimator.position)[0]
            if history.is_near(blob, pixel):
                return True
        if history.confirmed and history.is_remnant(blob):
            return time - history.last_seen <= self._targets.patience
        if history.comes_clear(blob, ignore) and not history.confirmed:
            history.restart(blob, time, ignore)
            target.estimator = self._placement.estimator(time)
        else:
            history.add(blob, time, ignore)
        if not history.confirmed:
            target.travel.add()
        target.estimator.update(observation, *history.errors())
        return True

    def _keep(self, rows: ArrayLike) -> None:
        """Drop all targets but these, and remember those that were never confirmed as clutter."""
        self._targets.keep(np.asarray(rows, int))
        kept = {serial: self._followed.pop(serial) for serial in self._targets.table["serial"].tolist()}
        self._dropped += [each.history for each in self._followed.values() if not each.history.confirmed]
        while self._dropped and self._dropped[0].last_seen < self._targets.time - CLUTTER_MEMORY:
            self._dropped.popleft()
        self._followed = kept

    def _confirm(self, blobs: list[Blob]) -> None:
        """A target needs both a high track score and to have travelled."""
        followed = self._followed.values()
        new = [each.history for each in followed if not each.history.confirmed]
        clutter = [*(history for history in new if history.count < STEADY_BLOBS), *self._dropped]
        moving = [not each.history.confirmed and each.travel.exceeds(clutter, blobs) for each in followed]
        self._targets.confirm(np.array(moving, bool))
        for each, id in zip(followed, self._targets.table["id"].tolist()):
            each.history.confirmed = id > 0

    def _tracks(self) -> list[Track]:
        time, tracks, measured = self._targets.time, [], {}
        rows = zip(self._followed.items(), self._targets.table["id"].tolist(), frozen(self._boxes()))
        for (serial, target), id, box in () if self.withheld else rows:
            history = target.history
            blob = history.blob if history.last_seen == time else None
            if (id or (blob and self._smoother)) and (estimate := target.estimator.estimate()):
                box = frozen(corners([blob])[0]) if blob else box
                track = Track(id, time, *estimate, history.last_seen, box, None, blob)
                if blob:
                    measured[serial] = track
                if id and (blob or self._is_shown(track, history)):
                    tracks.append(track)
        if self._smoother:
            self._smoother.add(time, measured)
        return oldest_first(tracks)

    def _is_shown(self, track: Track, history: BlobHistory) -> bool:
        """Whether to report a coasting track. If not, it still keeps its id until its patience runs out."""
        variances, axes = np.linalg.eigh(track.covariance[: track.axes, : track.axes])
        pixels = self._placement.pixels([track.position, *(track.position + (axes * np.sqrt(variances)).T)])
        if not self._placement.camera.contains(pixels[0]):
            return False
        if self._ignore is not None and (all(history.cuts) or self._ignored(pixels[:1])[0]):
            return True
        spread = float(np.linalg.norm(pixels - pixels[0]))
        return spread < SHOWN_SPREAD * math.sqrt(history.area) and not history.is_leaving

    def _boxes(self) -> Array:
        centres, halves = self._targets.positions, self._targets.table["size"] / 2
        return np.hstack([centres - halves, centres + halves])

    def _ignored(self, pixels: Array) -> Array:
        if self._ignore is None:
            return np.zeros(len(pixels), bool)
        columns, rows = pixels.clip(0, np.subtract(self._placement.camera.size, 1)).astype(int).T
        return self._ignore[rows, columns] != 0


def _detections(blobs: list[Blob], picture_area: int) -> Detections:
    centroids = np.array([blob.centroid for blob in blobs]).reshape(-1, 2)
    sizes = np.array([blob.box[2:] for blob in blobs], float).reshape(-1, 2)
    covariances = (1 + (CENTROID_NOISE * sizes[:, :, None]) ** 2) * np.eye(2)
    evidence = np.log1p(np.array([blob.area for blob in blobs]) / (USUAL_CLUTTER * picture_area)) / 2
    return Detections(centroids, covariances, sizes, SIZE_NOISE**2 + 2 / sizes**2, evidence)
