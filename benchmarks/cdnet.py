"""Sequences with masks, and their score by the rules of the Change Detection benchmark."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from wayfix.arrays import Array

SEQUENCES = {"cdnet_highway": 0, "cdnet_traffic": 1000, "sbi_caviar2": 0, "sbi_board": 0}
"""And the first frame that is scored, beside temporalROI.txt: the traffic excerpt gets 50 to settle."""
MOVING, SHADOW, UNKNOWN = 255, 50, 170


def frames(sequence: Path, grey: bool = False) -> Iterator[Array]:
    for path in sorted((sequence / "input").iterdir()):
        frame = cv2.imread(str(path))
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if grey else frame


def labelled(sequence: Path, start: int = 0, grey: bool = False) -> Iterator[tuple[Array, Array | None]]:
    """Each frame with its labels, or None before frame `start` and outside temporalROI.txt."""
    first, last = map(int, (sequence / "temporalROI.txt").read_text().split())
    roi = sequence / "ROI.bmp"
    scored = cv2.imread(str(roi), cv2.IMREAD_GRAYSCALE) > 0 if roi.exists() else True
    for frame, path in zip(frames(sequence, grey), sorted((sequence / "groundtruth").iterdir())):
        known = max(first, start) <= int(path.stem.removeprefix("gt")) <= last
        yield frame, np.where(scored, cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), UNKNOWN) if known else None


def f_measure(detector: Any, sequence: Path, grey: bool = False) -> float:
    """Over all scored pixels of the sequence. A shadow counts as background."""
    hits = mistakes = 0
    for frame, truth in labelled(sequence, SEQUENCES.get(sequence.name, 0), grey):
        found = detector.apply(frame) == MOVING
        if truth is not None:
            hits += np.count_nonzero(found & (truth == MOVING))
            mistakes += np.count_nonzero(np.where(found, truth <= SHADOW, truth == MOVING))
    return 2 * hits / (2 * hits + mistakes)
