"""The target observer: it picks the target in the pictures, and predicts where that is by now."""

import math
from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from wayfix.arrays import Array
from wayfix.servo.appearance import TableSegmenter, TargetShape
from wayfix.servo.robot import Frame
from wayfix.servo.silhouette import Silhouette
from wayfix.servo.station import Station
from wayfix.servo.target_filter import TargetFilter, TargetState
from wayfix.tracking import Tracker
from wayfix.vision import Blob, Camera, Detector

READINGS_KEPT = 50
"""To know where the arm was when a late frame was exposed."""
MISSED_FRAMES = 5
"""A target that should be in plain view, and is not in so many frames in a row, is lost."""
LONGEST_HIDDEN = 2.0
"""Seconds for which a prediction is trusted behind the hand."""
SIZES = (0.4, 2.5)
"""A target looks between these many times as wide as the station says it is."""
REST_TIME, REST_SPEED = 0.3, 0.005
"""A thing is at rest if, over so many seconds, it moves at less than so many m/s."""


class TargetObserver:
    """Follows the first thing of the right size that moves on the table, or else one at rest within reach.

    With `predict` off it reports where the target was last seen, as if it stood there.
    """

    def __init__(
        self, station: Station, camera: Camera, detector: Detector | None = None, predict: bool = True
    ) -> None:
        self._station, self.camera, self._predict = station, camera, predict
        self._tracker = Tracker(camera, station.target_height, detector=detector)
        self._silhouette, self._segmenter = Silhouette(station, camera), TableSegmenter(station, camera)
        self._times: deque[float] = deque(maxlen=READINGS_KEPT)
        self._postures: deque[Array] = deque(maxlen=READINGS_KEPT)
        self._shift, self._missed, self._searched = np.zeros(3), 0, -math.inf
        self._lying: list[Array] = []
        self._filter: TargetFilter | None = None
        self._track: int | None = None
        """The id of the target's track, or None if it was found at rest."""
        self._shape = TargetShape(station, camera)
        self.target: TargetState | None = None
        """None before it is found, and once it is lost."""
        self.found = math.inf
        """When the target was found."""

    @property
    def yaw(self) -> float | None:
        """The direction of one of the target's faces, if it is a cube."""
        return None if self.target is None else self._shape.yaw

    def add_posture(self, time: float, q: Array, shift: Array) -> None:
        """Take in the encoders, and how far the hand is from where they put it."""
        self._times.append(time)
        self._postures.append(q)
        self._shift = shift

    def add_frame(self, frame: Frame, choosing: bool = True) -> None:
        """Take in a frame, with the arm left out of it. Only while `choosing` may the target change."""
        then = np.array([np.interp(frame.time, self._times, joint) for joint in np.transpose(self._postures)])
        arm = self._silhouette.draw(then, self._shift)
        tracks, mask = self._tracker.update(frame.image, frame.time, arm), self._tracker.mask
        assert mask is not None
        for track in tracks:
            wanted = choosing if self._track is None else track.id == self._track
            if wanted and track.blob and self._whole(track.blob, track.position, mask, arm):
                self._measured(frame.time, track.blob, mask if choosing else None, track.id)
                return
        if self._track is not None or not self._find_at_rest(frame, arm, choosing):
            self._not_measured(frame.time, arm)

    def _find_at_rest(self, frame: Frame, arm: Array, choosing: bool) -> bool:
        """Measure the target at rest or, every REST_TIME, look for something that has stayed where it was."""
        if self.target is None and not (choosing and frame.time - self._searched >= REST_TIME):
            return False
        blobs, mask = self._segmenter.find(frame.image, arm)
        before = self._lying if self.target is None else [self.target.position[:2]]
        within = REST_SPEED * REST_TIME if self.target is None else self._station.target_size / 2
        self._searched, self._lying = frame.time, []
        for blob in blobs:
            point = self.camera.on_plane(blob.centroid, self._station.target_height)[0]
            if self._whole(blob, point, mask, arm) and self._station.room(self._on_table(point)) > 0:
                self._lying.append(point)
                if any(math.dist(point, earlier) < within for earlier in before):
                    self._measured(frame.time, blob, mask if choosing else None, None)
                    return True
        return False

    def _measured(self, time: float, blob: Blob, mask: Array | None, track: int | None) -> None:
        """With a `mask`, the blob's outline is taken in too."""
        if self._filter is None or track != self._track:
            resting = {"speed": REST_SPEED} if track is None else {}
            self._filter = TargetFilter(self.camera, self._station.target_height, time, blob, **resting)
            self.found, self._track, self._shape = time, track, TargetShape(self._station, self.camera)
        else:
            self._filter.update(time, blob)
        state, self._missed = self._filter.state, 0
        if mask is not None:
            self._shape.add(mask, blob, state.position)
        sight = self.camera.pose[:3, 3] - state.position  # a taller target is nearer along this line
        position = state.position + sight * self._shape.rise / sight[2]
        position[2] = max(position[2], state.position[2])  # or the fingertips could meet the table
        state = replace(state, position=position)
        self.target = (
            state if self._predict else replace(state, velocity=np.zeros(3), acceleration=np.zeros(3))
        )

    def _not_measured(self, time: float, arm: Array) -> None:
        """A target is not missed where the arm or the picture's edge may cut it off."""
        if self.target is None:
            return
        point = self.target.at(time)[0]
        pixel, width = self.camera.project(point), self._width(point)
        if self.camera.contains(pixel, width):
            (left, top), (right, bottom) = np.add.outer([-width, width], pixel).astype(int)
            self._missed += not arm[top:bottom, left:right].any()
        if self._missed >= MISSED_FRAMES or time - self.target.time > LONGEST_HIDDEN:
            self.target = self._filter = self._track = None

    def _whole(self, blob: Blob, position: Array, mask: Array, arm: Array) -> bool:
        """Whether a blob of `mask` is clear of the picture's edge and of the arm, and of the right size."""
        left, top, across, down = blob.box
        if min(left, top, self.camera.size[0] - left - across, self.camera.size[1] - top - down) <= 0:
            return False
        box = slice(top - 1, top + down + 1), slice(left - 1, left + across + 1)
        if (cv2.dilate(mask[box], np.ones((3, 3), np.uint8)) & arm[box]).any():
            return False
        return SIZES[0] < math.sqrt(blob.area) / self._width(self._on_table(position)) < SIZES[1]

    def _on_table(self, position: Array) -> Array:
        return np.array([*position, self._station.target_height])

    def _width(self, point: Array) -> float:
        """How many pixels wide a target would look there."""
        distance = math.dist(point, self.camera.pose[:3, 3])
        return self._station.target_size * self.camera.matrix[0, 0] / distance
