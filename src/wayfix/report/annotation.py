"""Draw tracks on the frames that they were found in."""

from collections import deque

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL.ImageColor import getrgb

from wayfix.arrays import Array
from wayfix.report.curves import ellipse
from wayfix.report.tracks import TrackedFrame, colour_of
from wayfix.tracking import Track
from wayfix.vision.regions import outlines_of

LONGEST_SIDE = 960
"""Pixels. Encoding takes most of a run's time, and a report has no room for more."""
TRAIL = 45
"""Frames."""
NOISE = 7
"""Grey levels: a part of the picture that has changed by no more is shown as it was."""
WITHHELD = ", camera moved: tracks withheld"
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
SHIFT = 4
"""Bits of a pixel to which lines are placed."""
PADDING = 2
"""Pixels around a label's text."""


class Annotator:
    """Outlines the foreground or the boxes, and draws each track's trail and predictions."""

    def __init__(self, ahead: float, height: float) -> None:
        self._ahead, self._height = ahead, height
        self._tracks: list[Track] = []
        self._trails: dict[int, deque[Array]] = {}
        self._shown: Array | None = None
        self._start: float | None = None

    def draw(self, tracked: TrackedFrame) -> Array:
        """A new BGR picture. A frame that was not tracked shows the tracks of the one before."""
        frame, self._pixels = tracked.picture, tracked.pixels
        assert frame is not None
        self._scale = min(1.0, LONGEST_SIDE / max(frame.shape))
        size = [max(2, round(side * self._scale / 2) * 2) for side in frame.shape[1::-1]]  # even, for codecs
        picture = cv2.resize(frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR), size)
        picture = self._without_noise(picture)
        if tracked.mask is not None:
            mask = cv2.resize(tracked.mask, size, interpolation=cv2.INTER_NEAREST)
            cv2.drawContours(picture, outlines_of(mask), -1, WHITE)
        if tracked.tracks is not None:
            self._tracks = tracked.tracks
            self._trails = {
                track.id: self._trails.get(track.id, deque(maxlen=TRAIL)) for track in self._tracks
            }
            for track in self._tracks:
                self._trails[track.id].append(track.position)
        for track in self._tracks:
            self._draw_track(picture, track, boxed=tracked.mask is None)
        self._start = tracked.time if self._start is None else self._start
        label(picture, f"{tracked.time - self._start:.1f} s" + tracked.withheld * WITHHELD)
        for track in self._tracks:
            assert track.box is not None
            text = f"{track.id}" if track.seen else f"({track.id})"
            label(picture, text, track.box[:2] * self._scale, _bgr(track))
        return picture

    def _without_noise(self, picture: Array) -> Array:
        """Hold still where only noise has changed. Noise would take most of the codec's time and bytes."""
        if self._shown is None:
            self._shown = picture
        change = cv2.blur(cv2.cvtColor(cv2.absdiff(picture, self._shown), cv2.COLOR_BGR2GRAY), (5, 5))
        cv2.copyTo(picture, cv2.dilate((change > NOISE).view(np.uint8), np.ones((9, 9))), self._shown)
        return self._shown.copy()

    def _draw_track(self, picture: Array, track: Track, boxed: bool) -> None:
        colour, ahead = _bgr(track), track.predict(self._ahead)
        self._line(picture, self._pixels(self._trails[track.id]), colour, 2)
        self._line(picture, self._pixels([track.position, ahead.mean[: track.axes]]), WHITE, 1)
        if track.axes == 2 and not boxed:
            self._line(picture, self._pixels(ellipse(ahead.mean[:2], ahead.covariance[:2, :2])), colour, 1)
        if landing := track.landing(self._height):
            outline = ellipse(landing.place.mean, landing.place.covariance)
            self._line(picture, self._pixels(np.insert(outline, 2, self._height, axis=1)), colour, 2)
        if boxed and track.box is not None:
            self._line(picture, track.box[[[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]], colour, 1 + track.seen)

    def _line(self, picture: Array, pixels: Array, colour: tuple[int, ...], thickness: int) -> None:
        if (np.abs(pixels * self._scale) < 4 * LONGEST_SIDE).all():
            points = (pixels * self._scale * 2**SHIFT).astype(np.int32)
            cv2.polylines(picture, [points], False, colour, thickness, cv2.LINE_AA, SHIFT)


def label(picture: Array, text: str, corner: ArrayLike = (0, 0), ground: tuple[int, ...] = BLACK) -> None:
    """White text on a `ground` of BGR, whose lower left is as near to `corner` as the picture allows."""
    font, size = cv2.FONT_HERSHEY_SIMPLEX, 0.5 if max(picture.shape) >= LONGEST_SIDE / 2 else 0.4
    across, down = np.add(cv2.getTextSize(text, font, size, 1)[0], 2 * PADDING).tolist()
    height, width = picture.shape[:2]
    x, y = np.clip(corner, (0, down), (max(width - across, 0), height)).astype(int).tolist()
    cv2.rectangle(picture, (x, y - down, across, down), ground, cv2.FILLED)
    cv2.putText(picture, text, (x + PADDING, y - PADDING - 1), font, size, WHITE, 1, cv2.LINE_AA)


def _bgr(track: Track) -> tuple[int, ...]:
    return getrgb(colour_of(track.id))[::-1]
