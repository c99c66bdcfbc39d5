"""Drawn masks, which test the tracker without the detector."""

import numpy as np

from wayfix.tracking import Tracker
from wayfix.vision import Detector

ROWS, COLUMNS = np.indices((240, 320))


class Masks(Detector):
    """Frames are their own masks."""

    def apply(self, frame, ignore=None):
        return frame


def discs(*centres, radius=10.3):
    inside = [(COLUMNS - x) ** 2 + (ROWS - y) ** 2 < radius**2 for x, y in centres]
    return np.any([COLUMNS < 0, *inside], axis=0)


def follow(masks, ignore=None, times=None, **settings):
    tracker = Tracker(detector=Masks(), **settings)
    times = np.arange(len(masks)) / 30 if times is None else times
    return [tracker.update(mask.astype(np.uint8), time, ignore) for mask, time in zip(masks, times)]


def ids(run):
    return {track.id for tracks in run for track in tracks}
