"""Which way is up, from the surfaces alone: most of them are level or upright."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.surfels import FLAT, NORMAL, TILT
from wayfix.geometry import rotations

STEEPEST = math.radians(35)
"""The tilt that is looked for when nothing else says which way is up."""
SQUARE = 0.1
"""Radians within which a normal counts as along the vertical, or across it."""
NORMALS, TRIALS = 1000, 200
"""How many normals are used, and how many directions are tried."""


def upward(surfels: Array, guess: rotations.Vector = (0.0, 0.0, 1.0), within: float = STEEPEST) -> Array:
    """The unit vector, `within` this angle of a `guess`, that most normals lie along or across."""
    flat = np.flatnonzero(surfels[:, TILT] < FLAT)
    normals = surfels[flat[:: len(flat) // NORMALS + 1], NORMAL : NORMAL + 3]
    turns = np.arange(TRIALS)  # a sunflower spiral covers the cap evenly
    tilts, bearings = within * np.sqrt(turns / TRIALS), turns * math.pi * (3 - math.sqrt(5))
    trials = np.array([np.sin(tilts) * np.cos(bearings), np.sin(tilts) * np.sin(bearings), np.cos(tilts)])
    trials = np.array(rotations.to_matrix(rotations.level(guess))).T @ trials
    squares = (normals @ trials.astype(np.float32)) ** 2
    votes = np.maximum(1 - np.minimum(squares, 1 - squares) / SQUARE**2, 0).sum(0)
    up = trials[:, np.argmax(votes * np.cos(tilts))]  # of equals, as before a lone wall, the nearest
    for _ in range(3):
        cosines = normals @ up
        walls, floors = normals[cosines**2 < SQUARE**2], normals[1 - cosines**2 < SQUARE**2]
        up = np.linalg.eigh(walls.T @ walls - floors.T @ floors - 5 * np.outer(up, up))[1][:, 0]
    return up * np.sign(up @ guess)
