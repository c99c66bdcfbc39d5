"""Track what moves in a video: the motion detector's blobs are the detections."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.tracking.association import Detections
from wayfix.tracking.blobs import BlobHistory, moving
from wayfix.tracking.grouping import corners, has_parted, regrouped
from wayfix.tracking.contracts import ImageObservation, StateEstimator
from wayfix.tracking.modes import Mode, MultipleModelFilter
from wayfix.tracking.placement import Placement, Projection
from wayfix.tracking.smoothing import Smoothable
from wayfix.tracking.targets import SensorModel, Targets
from wayfix.tracking.track import Track, oldest_first
from wayfix.vision import Blob, Camera, Detector, MotionDetector, find_blobs
from wayfix.vision.blobs import MIN_AREA
from wayfix.vision.matting import refined
from wayfix.vision.stabilizer import FURTHEST_SHIFT, displacement

MAX_BLOBS = 1000
"""Only this many of a frame's largest blobs are followed."""
MODES = (
    Mode(0.3, 0.0, 2.0, 0.0),
    Mode(10.0, 0.0, 8.0, 0.0),
    Mode(2000.0, 2000.0, 60.0, 300.0, prior=0.3),
)
"""How blobs move in the picture: the modes of boxes, widened for centroids that jump as an outline changes."""
RATES = ((0, 1.0, 0), (0.2, 0, 1.0), (0.01, 0.05, 0))
MOTION = SensorModel(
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
        self._placement = Placement(
            camera or Camera((1, 1), np.eye(3)), height if camera else 1.0, size, ballistic
        )
        self._calibrated, self._detector, self._min_area = (
            camera is not None,
            detector or MotionDetector(),
            min_area,
        )
        self._targets = Targets(MultipleModelFilter(2, MODES, RATES), MOTION, patience)
        self._histories: dict[int, BlobHistory] = {}
        self._estimators: dict[int, StateEstimator] = {}
        """Both by the targets' serial numbers, in the order of their rows."""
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
        """How many of them gave no position, because their rays miss the plane."""

    def update(
        self, frame: Array, time: float, ignore: Array | None = None, pose: ArrayLike | None = None
    ) -> list[Track]:
        """The confirmed tracks at `time`, oldest first.

        Pixels where `ignore` is not zero, such as the robot's own arm, are neither target nor background.
        `pose` is the camera's from this frame on.
        """
        self._targets.check_time(time)
        self.mask = self._detector.apply(frame, ignore)
        self.blobs, size = find_blobs(self.mask, self._min_area), (frame.shape[1], frame.shape[0])
        self._aim(size, pose)
        hidden = self._predict(time, size, ignore)

        targets, confirmed = self._targets, np.flatnonzero(self._targets.table["id"])
        histories = list(self._histories.values())
        areas = np.array([histories[row].area for row in confirmed])
        boxes = self._boxes()[confirmed]
        blobs, largest = regrouped(self.blobs[:MAX_BLOBS], boxes, areas)
        hidden[confirmed] |= largest
        if self._placement.axes == 3:
            blobs = [refined(blob, frame, self.mask) for blob in blobs]
        observed = self._observe(blobs)
        clutter = max(len(observed) - max(len(confirmed), 1), LEAST_CLUTTER) / (size[0] * size[1])
        targets.update(_detections([blob for blob, _ in observed], size), math.log(clutter), hidden)
        self._correct(observed, size, ignore)
        for history in self._histories.values():
            if history.born == time:
                history.parted = has_parted(history.blob, boxes, areas)
        if not targets.table["id"].all():
            targets.confirm(moving(list(self._histories.values()), targets.table["id"] == 0, self._dropped, blobs))
        return self._tracks(ignore)

    @property
    def pixels(self) -> Projection:
        """The function from tracks' positions to where they are in the last frame."""
        if self.mask is None:
            raise InputError("the tracker has seen no frame yet")
        return self._placement.projection

    def _aim(self, size: tuple[int, int], pose: ArrayLike | None) -> None:
        """Follow the camera. Only what the picture has moved since the last pose counts as shake."""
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
            shifts = self._placement.move(camera, shake, list(self._estimators.values()))
            self._targets.shift(shifts)
            for history, shift in zip(self._histories.values(), shifts):
                history.camera_shift += shift

    def _predict(self, time: float, size: tuple[int, int], ignore: Array | None) -> Array:
        """Move the targets on, and drop those that have coasted out of view. Returns which are hidden."""
        targets, before = self._targets, self._targets.time
        targets.predict(time)
        for estimator in self._estimators.values():
            estimator.predict(time)
        centres = targets.positions
        if coasting := [row for row, each in enumerate(self._histories.values()) if each.last_seen < before]:
            # The estimators know such a target's course better than its boxes do, which shrank as it went.
            estimators, shifts = list(self._estimators.values()), np.zeros_like(centres)
            shifts[coasting] = (
                self._placement.pixels([estimators[row].position for row in coasting]) - centres[coasting]
            )
            targets.shift(np.nan_to_num(shifts))
            gone = ~((centres >= 0) & (centres < size)).all(axis=1) & (targets.table["detection"] < 0)
            if gone.any():
                targets.keep(np.flatnonzero(~gone))
                self._forget()
        if ignore is None:
            return np.zeros(len(targets.table), bool)
        columns, rows = targets.positions.clip(0, np.subtract(size, 1)).astype(int).T
        return (np.asarray(ignore)[rows, columns] != 0) & (targets.table["id"] > 0)

    def _boxes(self) -> Array:
        centres, halves = self._targets.positions, self._targets.table["size"] / 2
        return np.hstack([centres - halves, centres + halves])

    def _observe(self, blobs: list[Blob]) -> list[tuple[Blob, ImageObservation]]:
        """The blobs that can be placed."""
        centroids, spreads = (
            np.array([blob.centroid for blob in blobs]),
            np.array([blob.spread for blob in blobs]),
        )
        observed = [
            (blob, each) for blob, each in zip(blobs, self._placement.observe(centroids, spreads)) if each
        ]
        self.off_plane = len(blobs) - len(observed)
        return observed

    def _correct(
        self, observed: list[tuple[Blob, ImageObservation]], size: tuple[int, int], ignore: Array | None
    ) -> None:
        """Give each estimator its target's blob, unless too little of the target is in it."""
        targets, time = self._targets, self._targets.time
        alive = np.ones(len(targets.table), bool)
        for row, (serial, id, column) in enumerate(targets.table[["serial", "id", "detection"]].tolist()):
            if column < 0:
                continue
            (blob, observation), history = observed[column], self._histories.get(serial)
            if history is None:
                history = self._histories[serial] = BlobHistory(
                    blob, time, size, ignore, self._placement.axes
                )
            elif history.comes_clear(blob, ignore) and not id:
                history.restart(blob, time, ignore)
            elif history.is_cut_short(blob, ignore) and history.is_near(
                blob, self._placement.pixels(self._estimators[serial].position)[0]
            ):
                continue
            elif id and history.is_remnant(blob):
                alive[row] = time - history.last_seen <= targets.patience
                continue
            else:
                history.add(blob, time, ignore)
            if history.count == 1:
                self._estimators[serial] = self._placement.estimator(time)
            self._estimators[serial].update(observation, *history.errors())
        if not alive.all():
            targets.keep(np.flatnonzero(alive))
        self._forget()

    def _forget(self) -> None:
        serials = self._targets.table["serial"].tolist()
        kept = {serial: self._histories.pop(serial) for serial in serials}
        self._dropped += [each for each in self._histories.values() if not each.confirmed]
        while self._dropped and self._dropped[0].last_seen < self._targets.time - CLUTTER_MEMORY:
            self._dropped.popleft()
        self._histories = kept
        self._estimators = {serial: self._estimators[serial] for serial in serials}

    def _tracks(self, ignore: Array | None) -> list[Track]:
        time, tracks, measured = self._targets.time, [], {}
        for (serial, id), box in zip(self._targets.table[["serial", "id"]].tolist(), frozen(self._boxes())):
            history = self._histories[serial]
            history.confirmed = id > 0
            blob = history.blob if history.last_seen == time else None
            if (id or (blob and self._smoother)) and (estimate := self._estimators[serial].estimate()):
                box = frozen(corners([blob])[0]) if blob else box
                track = Track(id, time, *estimate, history.last_seen, box, None, blob)
                if blob and not self.withheld:
                    measured[serial] = track
                if id and not self.withheld and (blob or self._is_shown(track, history, ignore)):
                    tracks.append(track)
        if self._smoother:
            self._smoother.add(time, measured)
        return oldest_first(tracks)

    def _is_shown(self, track: Track, history: BlobHistory, ignore: Array | None) -> bool:
        """Whether to report a coasting track. If not, it still keeps its id until its patience runs out."""
        spreads, axes = np.linalg.eigh(track.covariance[: track.axes, : track.axes])
        pixel, *others = self._placement.pixels(
            [track.position, *(track.position + (axes * np.sqrt(spreads)).T)]
        )
        if not (
            0 <= pixel[0] < self._placement.camera.size[0] and 0 <= pixel[1] < self._placement.camera.size[1]
        ):
            return False
        if ignore is not None and (all(history.cuts) or ignore[int(pixel[1]), int(pixel[0])]):
            return True
        return not history.is_leaving and np.linalg.norm(others - pixel) < SHOWN_SPREAD * math.sqrt(
            history.area
        )


def _detections(blobs: list[Blob], size: tuple[int, int]) -> Detections:
    centroids = np.array([blob.centroid for blob in blobs]).reshape(-1, 2)
    sizes = np.array([blob.box[2:] for blob in blobs], float).reshape(-1, 2)
    covariances = (1 + (CENTROID_NOISE * sizes[:, :, None]) ** 2) * np.eye(2)
    evidence = np.log1p(np.array([blob.area for blob in blobs]) / (USUAL_CLUTTER * size[0] * size[1])) / 2
    return Detections(centroids, covariances, sizes, SIZE_NOISE**2 + 2 / sizes**2, evidence)
