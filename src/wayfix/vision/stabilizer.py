"""How far a shaking camera has moved from where it saw the background."""

import math

import cv2
import numpy as np

from wayfix.arrays import Array
from wayfix.vision.lighting import medians
from wayfix.vision.regions import halved

THUMBNAIL = 256
"""Pictures are halved until their longer side is at most this. Lengths below are in such pixels."""
CORNERS = 48
FEWEST_CORNERS = 8
WATCH_EVERY = 4
"""While the camera is at rest, only one corner in this many is watched."""
AGREEMENT = 0.7
"""Pixels: a corner this near to where a motion puts it votes for that motion."""
AT_REST = 0.12
"""Pixels: a corner that has moved less votes for a camera that has not moved."""
LEAST_SPREAD = 0.08
"""Of the picture: corners that agree but lie closer together than this are one moving thing."""
MISMATCH = (3, 15)
"""Grey levels: a smaller difference is noise, and a larger one counts no more, since it may be a target."""
MOVED_MISMATCH = 0.9
"""A motion must cut the mismatch to this share. Most cameras stand still."""
GROSS_MISMATCH, ROUGH_MISMATCH = 2.0, 0.7
"""A shift that no corners confirm is tried above this mean mismatch, and must cut it to this share."""
FURTHEST_SHIFT = 0.1
"""Of the picture's diagonal. Beyond this, a similarity is too poor a model of a camera's turn."""
RECOGNIZED = 0.6
"""A corner is found again if its window's mean residual is under this share of its standard deviation. On
plain ground the corners are only noise, whose residual is 0.8 or more."""
FLOW_WINDOW = (15, 15)
FLOW = {
    "winSize": FLOW_WINDOW,
    "maxLevel": 0,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02),
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
}


class Stabilizer:
    """Follows the background's corners into each frame by Lucas-Kanade flow, and fits a similarity."""

    def __init__(self, background: Array) -> None:
        self._motion: Array | None = None
        self.anchor(background)

    def anchor(self, background: Array) -> None:
        """Measure from this grey picture from now on."""
        self._reference, self._scale = _thumbnail(background)
        corners = cv2.goodFeaturesToTrack(self._reference, CORNERS, 0.01, max(self._reference.shape) / 12)
        self._corners = np.zeros((0, 1, 2), np.float32) if corners is None else corners
        windows = (cv2.getRectSubPix(self._reference, FLOW_WINDOW, at) for at in self._corners[:, 0].tolist())
        self._contrasts = np.array([cv2.meanStdDev(window)[1].item() for window in windows])

    def locate(self, frame: Array) -> Array | None:
        """The 2 x 3 map from the background's pixels to this grey frame's, or None if they are the same."""
        if len(self._corners) >= FEWEST_CORNERS and min(self._reference.shape) > max(FLOW_WINDOW):
            self._follow(_thumbnail(frame)[0])
        return None if self._motion is None else enlarged(self._motion, self._scale)

    def _follow(self, picture: Array) -> None:
        """Of no motion, the last one and a new fit, keep what best lays the picture on the reference."""
        gain = medians(((picture[::8, ::8] + 1.0) / (self._reference[::8, ::8] + 1.0)).ravel())
        reference = cv2.convertScaleAbs(self._reference, alpha=float(gain))
        corners, limits = self._corners, RECOGNIZED * gain * self._contrasts
        watched = corners[::WATCH_EVERY], limits[::WATCH_EVERY]
        if self._motion is None and _at_rest(*_flow(reference, picture, *watched, np.zeros(2))):
            return
        shift = _shift(reference, picture)
        fit = _fit(*_flow(reference, picture, corners, limits, shift), picture.shape)
        best, least = None, MOVED_MISMATCH * _mismatch(reference, picture)
        for motion in (fit, self._motion):
            if motion is not None and (mismatch := _mismatch(reference, stabilize(picture, motion))) < least:
                best, least = motion, mismatch
        far = FLOW_WINDOW[0] / 2 < np.hypot(*shift) < max(picture.shape) / 3
        if fit is None and far and least > GROSS_MISMATCH:  # a quick pan blurs the corners
            rough = np.column_stack([np.eye(2), shift.round()])
            best = rough if _mismatch(reference, stabilize(picture, rough)) < ROUGH_MISMATCH * least else best
        self._motion = best


def _flow(
    reference: Array, picture: Array, corners: Array, limits: Array, guess: Array
) -> tuple[Array, Array]:
    """The corners that were found again, with a residual under their `limits`, before and after."""
    start = corners + guess.astype(np.float32)
    flowed, found, residuals = cv2.calcOpticalFlowPyrLK(reference, picture, corners.copy(), start, **FLOW)
    kept = np.flatnonzero(found)  # the residuals of the others are uninitialized
    kept = kept[residuals[kept, 0] < limits[kept]]
    return corners[kept, 0], flowed[kept, 0]


def _at_rest(before: Array, after: Array) -> bool:
    """Whether over a third of the corners have stayed put. The rest may be on targets."""
    return bool(3 * np.count_nonzero(np.abs(after - before).max(axis=1) < AT_REST) > len(before))


def _fit(before: Array, after: Array, shape: tuple[int, ...]) -> Array | None:
    """The similarity that most corners agree on, if they are enough and lie all over the picture."""
    if len(before) < FEWEST_CORNERS or _at_rest(before, after):
        return None
    motion, agree = cv2.estimateAffinePartial2D(before, after, None, cv2.RANSAC, AGREEMENT, 100)
    voters = before[agree[:, 0] > 0]
    widespread = len(voters) >= FEWEST_CORNERS and (voters.std(axis=0) / shape[::-1]).min() > LEAST_SPREAD
    return motion if widespread else None


def _mismatch(reference: Array, picture: Array) -> float:
    difference = cv2.absdiff(reference, picture).clip(*MISMATCH)
    return cv2.mean(difference)[0] - MISMATCH[0]


def displacement(motion: Array, size: tuple[int, ...]) -> float:
    """How far a motion takes the middle of a picture of this width and height, as a share of its diagonal."""
    middle = np.divide(size, 2)
    return math.dist(motion[:2, :2] @ middle + motion[:2, 2], middle) / math.hypot(*size)


def enlarged(motion: Array, scale: int) -> Array:
    """The same motion, in pictures of `scale` times the size."""
    turn, centre = motion[:, :2], np.full(2, (scale - 1) / 2)
    return np.column_stack([turn, scale * motion[:, 2] + centre - turn @ centre])


def stabilize(picture: Array, motion: Array) -> Array:
    """The picture as a camera that had not made this motion would have taken it."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, motion, picture.shape[1::-1], None, flags, cv2.BORDER_REPLICATE)


def _shift(reference: Array, picture: Array) -> Array:
    """The shift of the whole picture, roughly, by phase correlation."""
    halves = [halved(each).astype(np.float32) for each in (reference, picture)]
    window = cv2.createHanningWindow(halves[0].shape[::-1], cv2.CV_32F)
    return 2 * np.array(cv2.phaseCorrelate(*halves, window)[0])


def _thumbnail(picture: Array) -> tuple[Array, int]:
    scale = 1
    while max(picture.shape) > THUMBNAIL and min(picture.shape) > 1:
        picture, scale = halved(picture), 2 * scale
    return picture, scale
