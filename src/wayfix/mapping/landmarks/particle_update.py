"""What one moment's readings do to each FastSLAM particle: its pose, its map and its weight."""

import math
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import inlined, kernel
from wayfix.filters.kernels import corrector, propagator, sampler
from wayfix.geometry.angles import wrap
from wayfix.landmarks.geometry import (
    GATE,
    OUTER_GATE,
    correct_pose,
    linearize_sight,
    place,
    place_jacobian,
    place_variance,
    score_pose,
)
from wayfix.landmarks.sensor import RangeBearings
from wayfix.landmarks.sightings import UNKNOWN
from wayfix.mapping.landmarks.forest import EMPTY, IDENTITY, KEY, SUPPORT, cell_of, copy_path, key_of, turn

WIDEST_SEARCH = 10.0
"""Metres from where a reading puts its landmark. It bounds the work, however unsure the pose is."""
NEW_LANDMARK_DENSITY = 1e-3
"""Unmapped landmarks in a square metre: what a reading is worth when it starts a new one."""
_correct_point, _propagate_point, _draw_pose = corrector(2, 2), propagator(2), sampler(3)


@kernel
def update_particles(
    poses: Array,
    covariances: Array,
    roots: Array,
    links: Array,
    moments: Array,
    readings: RangeBearings,
    draws: Array,
) -> tuple[Array, Array]:
    """Correct each Gaussian pose by the readings, draw from it, and update its map, all in place.

    Returns each particle's log-likelihood, and how many of the readings fit its landmarks less those that
    contradict them.
    """
    log_likelihoods, fits = np.zeros(len(poses)), np.zeros(len(poses))
    found = np.empty((len(readings.identities), 3), np.int64)
    for row in range(len(poses)):
        pose, covariance = poses[row], covariances[row]
        for index, identity in enumerate(readings.identities):
            reading, noise = readings.values[index], readings.covariances[index]
            if identity != UNKNOWN:
                node, depth = _named(links, roots[row], identity)
            else:
                node, depth = _likeliest(
                    links, moments, roots[row], found[:index], pose, covariance, reading, noise
                )
            gain, fit = math.log(NEW_LANDMARK_DENSITY * reading[0]), True
            if node != EMPTY:
                gain, fit = _correct_pose(pose, covariance, moments[node], reading, noise)
                fits[row] += 1 if fit else -1
            log_likelihoods[row] += gain
            found[index, 0], found[index, 1], found[index, 2] = node, depth, fit
        _draw_pose(pose, covariance, draws[row])
        pose[2] = wrap(pose[2])
        for index, identity in enumerate(readings.identities):
            reading, noise = readings.values[index], readings.covariances[index]
            roots[row] = _record(links, moments, roots[row], found[index], pose, reading, noise, identity)
    return log_likelihoods, fits


@kernel
def _likeliest(
    links: Array,
    moments: Array,
    root: int,
    taken: Array,
    pose: Array,
    covariance: Array,
    reading: Array,
    noise: Array,
) -> tuple[int, int]:
    """The node and depth of the likeliest landmark in the squares around, of those not `taken` already."""
    x, y = place(pose, reading)
    reach = min(math.sqrt(OUTER_GATE * place_variance(covariance, reading, noise)), WIDEST_SEARCH)
    best, likeliest = (EMPTY, -1), math.log(NEW_LANDMARK_DENSITY * reading[0])
    for column in range(cell_of(x - reach), cell_of(x + reach) + 1):
        for row in range(cell_of(y - reach), cell_of(y + reach) + 1):
            node, depth, key = root, 0, key_of(column, row)
            while node != EMPTY:
                if links[node, KEY] == key and links[node, IDENTITY] == UNKNOWN and not _among(node, taken):
                    innovation, by_pose, spread = _linearize(pose, moments[node], reading, noise)
                    nis, log_likelihood = score_pose(covariance, innovation, by_pose, spread)
                    if log_likelihood > likeliest and nis < OUTER_GATE:
                        best, likeliest = (node, depth), log_likelihood
                node, depth = links[node, turn(key, depth)], depth + 1
    return best


@inlined
def _among(node: int, found: Array) -> bool:
    count = 0
    for index in range(len(found)):
        count += found[index, 0] == node
    return count > 0


@inlined
def _named(links: Array, root: int, identity: int) -> tuple[int, int]:
    node, depth, key = root, 0, key_of(identity, identity)
    while node != EMPTY and links[node, IDENTITY] != identity:
        node, depth = links[node, turn(key, depth)], depth + 1
    return node, depth if node != EMPTY else -1


@kernel
def _linearize(pose: Array, landmark: Array, reading: Array, noise: Array) -> tuple[Any, Any, Array]:
    """The innovation, its Jacobian by the pose, and its covariance were the pose known."""
    (innovation, by_pose, by_point), spread = linearize_sight(pose, landmark[2], reading), np.empty((2, 2))
    _propagate_point(landmark[:2], by_point, noise, spread)
    return innovation, by_pose, spread


@kernel
def _correct_pose(
    pose: Array, covariance: Array, landmark: Array, reading: Array, noise: Array
) -> tuple[float, bool]:
    """FastSLAM 2.0's proposal. Past the gate, the likelihood falls only as a power of the NIS."""
    innovation, by_pose, spread = _linearize(pose, landmark, reading, noise)
    nis, log_likelihood = correct_pose(pose, covariance, innovation, by_pose, spread, OUTER_GATE)
    if nis > GATE:
        log_likelihood += (nis - GATE - GATE * math.log(nis / GATE)) / 2
    return log_likelihood, nis <= OUTER_GATE


@kernel
def _record(
    links: Array,
    moments: Array,
    root: int,
    found: Array,
    pose: Array,
    reading: Array,
    noise: Array,
    identity: int,
) -> int:
    """The root of a new map, in which the reading has started, refined or told against its landmark."""
    known, depth, fit = found
    x, y = place(pose, reading)
    if identity != UNKNOWN:  # an earlier reading of this moment may have started it
        (known, depth), key = _named(links, root, identity), key_of(identity, identity)
    else:
        key = key_of(cell_of(x), cell_of(y)) if known == EMPTY else links[known, KEY]
    root, node = copy_path(links, moments, root, key, depth)
    support = 0 if known == EMPTY else links[node, SUPPORT] + (1 if fit else -1)
    covariance, point = moments[node, :2], moments[node, 2]
    if support <= 0:
        _propagate_point(noise, place_jacobian(pose, reading), np.zeros((2, 2)), covariance)
        point[0], point[1] = x, y
    elif fit:
        innovation, _, by_point = linearize_sight(pose, point, reading)
        _correct_point(point, covariance, innovation, by_point, noise, OUTER_GATE)
    links[node, IDENTITY], links[node, SUPPORT] = identity, max(support, 1)
    return root
