"""Walkers as an object detector sees them, with exact truth."""

import math
from collections.abc import Iterator

import numpy as np

from wayfix.arrays import Array

RATE = 25.0
"""Frames per second."""
SIZE, SPACING, SPEED = (40.0, 100.0), 200.0, 50.0
"""Pixels: a walker's width and height, the side of the ground that each has, and a usual pace per second."""


def crowd(count: int, frames: int, missed: float = 0.1, seed: int = 0) -> Iterator[tuple[Array, Array]]:
    """For each frame, the detected boxes with their scores, and every walker's true box."""
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, SPACING * math.sqrt(count), (count, 2))
    velocities = rng.normal(0, SPEED, (count, 2))
    for index in range(frames):
        corners = starts + velocities * index / RATE
        truth = np.hstack([corners, corners + SIZE])
        boxes = np.column_stack([truth + rng.normal(0, 2, truth.shape), rng.uniform(0.8, 1, count)])
        yield rng.permutation(boxes[rng.random(count) >= missed]), truth
