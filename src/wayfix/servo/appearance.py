"""What pictures say of targets: where things lie on the table, how large one is, and how it is turned."""

import math

import cv2
import numpy as np

from wayfix.arrays import Array
from wayfix.servo.station import Station
from wayfix.vision import Blob, Camera, find_blobs

GRID = 10
"""Pixels between those at which the table is sampled."""
DEVIATIONS, LEAST_CONTRAST = 4.0, 15.0
"""A thing differs from the table by so many of the table's standard deviations, and so many grey levels."""
MAD_TO_DEVIATION = 1.4826
MOST_RESIZE = 0.25
"""The share by which a target may be taller or shorter than the station says. Its outline gives no height."""

_YAWS = np.linspace(0, math.pi / 2, 18, endpoint=False)
_ANGLES = np.linspace(0, math.tau, 32, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class TableSegmenter:
    """Finds what differs from the table's usual colour within the reach. It needs no motion."""

    def __init__(self, station: Station, camera: Camera) -> None:
        pixels = np.dstack(np.meshgrid(*(np.arange(GRID // 2, side, GRID) for side in camera.size)))
        points = np.nan_to_num(camera.on_plane(pixels, station.target_height)[0], nan=1e3).reshape(-1, 2)
        room = np.reshape([station.room(np.array([x, y, station.target_height])) for x, y in points], (-1, 1))
        self._columns, self._rows = pixels.reshape(-1, 2)[room[:, 0] > 0].T

    def find(self, image: Array, arm: Array) -> tuple[list[Blob], Array]:
        """The blobs, and their mask."""
        free = arm[self._rows, self._columns] == 0
        if not free.any():
            return [], np.zeros_like(arm)
        samples = image[self._rows[free], self._columns[free]].reshape(free.sum(), -1)
        colour = np.median(samples, axis=0)
        deviation = MAD_TO_DEVIATION * np.median(np.abs(samples - colour), axis=0)
        tolerance = np.maximum(DEVIATIONS * deviation, LEAST_CONTRAST)
        table = cv2.inRange(image, tuple(colour - tolerance), tuple(colour + tolerance))
        mask = cv2.morphologyEx(~(table | arm), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        return find_blobs(mask), mask


class TargetShape:
    """Compares a target's outlines with those of a ball, an upright cylinder, and a cube at each yaw.

    An outline is described by its support function: how far it extends in each direction. That is linear
    in the outline's size and position, so least squares takes those out. Residuals add up over frames.
    """

    def __init__(self, station: Station, camera: Camera) -> None:
        self._camera, self._half = camera, station.target_size / 2
        corners = math.sqrt(2) * np.exp(1j * (_YAWS[:, None] + math.pi / 4 + np.arange(4) * math.pi / 2))
        rims = np.concatenate([corners.ravel(), _CIRCLE[::2] @ [1, 1j]])
        self._solids = np.array([[(rim.real, rim.imag, z) for z in (-1, 1)] for rim in rims]).reshape(-1, 3)
        self._starts = np.append(8 * np.arange(len(_YAWS) + 1), len(self._solids))
        self._costs, self._scales, self._frames = np.zeros(len(self._starts)), np.zeros(len(self._starts)), 0

    def add(self, mask: Array, blob: Blob, centre: Array) -> None:
        """Take in a blob of `mask` that shows the whole target, whose centre is at `centre`."""
        left, top, width, height = blob.box
        hull = cv2.convexHull(cv2.findNonZero(mask[top : top + height, left : left + width])).reshape(-1, 2)
        seen = (hull @ _CIRCLE.T).max(axis=0)
        sight = centre - self._camera.pose[:3, 3]
        ball = _CIRCLE @ np.linalg.svd(sight[np.newaxis])[2][1:]
        pixels = self._camera.project(centre + self._half * np.concatenate([self._solids, ball]))
        models = np.maximum.reduceat(pixels @ _CIRCLE.T, self._starts)
        supports = np.vstack([models, seen])
        supports -= supports @ _CIRCLE @ _CIRCLE.T * (2 / len(_CIRCLE))
        models, seen = supports[:-1], supports[-1]
        if np.isfinite(scales := models @ seen / np.sum(models**2, axis=1)).all():
            self._costs += seen @ seen - scales * (models @ seen)
            self._scales, self._frames = self._scales + scales, self._frames + 1

    @property
    def rise(self) -> float:
        """How far the target's centre is above that of a target of the station's size."""
        scale = self._scales[np.argmin(self._costs)] / self._frames if self._frames else 1.0
        return self._half * (min(max(scale, 1 - MOST_RESIZE), 1 + MOST_RESIZE) - 1)

    @property
    def yaw(self) -> float | None:
        """The direction of one of the cube's faces, or None if the target is round or was not seen."""
        best = int(np.argmin(self._costs))
        return float(_YAWS[best]) if best < len(_YAWS) and self._frames else None
