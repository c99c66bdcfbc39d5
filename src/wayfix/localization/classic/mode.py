"""The strongest mode of a belief over poses. The mean of all its modes may lie inside a wall."""

from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel
from wayfix.filters.particles import systematic
from wayfix.filters.particles.weights import moments
from wayfix.geometry.angles import wrap
from wayfix.poses.mixture import SAME_HEADING, SAME_PLACE

DRAWS, SEEDS = 480, 30
"""The draws that stand for the belief, and those among them that are tried as the mode's centre."""
GROWTH = 3.0
"""A wider mode, as in a corridor, reaches this many times its own spread."""


class Mode(NamedTuple):
    """A mode's mean and 3 x 3 covariance, and its share of the belief's weight."""

    pose: Array
    covariance: Array
    share: float


def strongest_mode(poses: Array, weights: Array, rng: np.random.Generator) -> Mode:
    """Of (n, 3) `poses` with these (n,) `weights`."""
    mean, covariance = np.empty(3), np.empty((3, 3))
    share = _strongest(poses.take(systematic(weights, DRAWS, rng), axis=0), mean, covariance)
    return Mode(mean, covariance, share)


@fast_kernel
def _strongest(draws: Array, mean: Array, covariance: Array) -> float:
    squares, weights, stride = np.empty(DRAWS), np.empty(DRAWS), DRAWS // SEEDS
    centre, most = 0, 0
    for seed in range(0, DRAWS, stride):
        neighbours = 0
        for other in range(0, DRAWS, stride):
            neighbours += _squared_distance(draws, seed, other) < SAME_PLACE**2
        if neighbours > most:
            centre, most = seed, neighbours
    for i in range(DRAWS):
        squares[i] = _squared_distance(draws, centre, i)
    members, reach, tried = 0, SAME_PLACE**2, 0.0
    while reach > tried:
        members, total, tried = 0, 0.0, reach
        for i in range(DRAWS):
            members += squares[i] < reach
            total += squares[i] if squares[i] < reach else 0.0
        reach = GROWTH**2 * total / members
    for i in range(DRAWS):
        weights[i] = (squares[i] < tried) / members
    moments(draws, weights, np.array([False, False, True]), mean, covariance)
    return members / DRAWS


@fast_kernel
def _squared_distance(poses: Array, first: int, second: int) -> float:
    """Square metres between two poses, or infinity if no one heading is the same as both of theirs."""
    square = (poses[first, 0] - poses[second, 0]) ** 2 + (poses[first, 1] - poses[second, 1]) ** 2
    return square if abs(wrap(poses[first, 2] - poses[second, 2])) < 2 * SAME_HEADING else np.inf
