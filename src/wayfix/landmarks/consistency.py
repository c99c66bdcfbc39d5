"""Consistency checks of a smoothed run: of the whole, of each identity, and of each pose."""

from dataclasses import replace

import numpy as np

from wayfix.arrays import Array
from wayfix.landmarks.contracts import LIMITS, SLAM_LIMITS
from wayfix.landmarks.graph import LandmarkGraph
from wayfix.landmarks.sensor import RangeBearing
from wayfix.landmarks.sightings import UNKNOWN, Sightings
from wayfix.landmarks.smoothing import correlation
from wayfix.poses.integrity import IntegrityMonitor

CREDIBLE = 0.4
"""The share of its sightings that a path, a stretch of it or an identity must explain to be believed."""
STRETCH = 40
"""Sightings in such a stretch."""
SYSTEMATIC = 0.7
"""The correlation between successive residuals past which they are not noise."""
IMPLAUSIBLE = 7.0
"""No real robot has a systematic error of this many times its usual spread."""


def credible(graph: LandmarkGraph, explained: Array) -> bool:
    """Whether the fit explains enough sightings, with noise and errors that a real robot could have.

    Forced onto the map of another place, a fit has residuals both wide and systematic, or implausible errors.
    """
    broad = RangeBearing().variances(graph.sighting_terms)
    wide = np.median(graph.sensor.variances(graph.sighting_terms) / broad, axis=0) > 1
    systematic = correlation(graph, graph.sighting_residuals()) > SYSTEMATIC
    implausible = abs(graph.prior_factors().residuals[-len(graph.assumed) :]) > IMPLAUSIBLE
    if graph.surveyed:  # identities in a survey can vouch for any error
        implausible &= np.mean(graph.sightings.identities == UNKNOWN) > 0.5
    else:  # wheels that turn the wrong way would mirror the map
        implausible = implausible[: len(graph.wheels.errors)]
    share = np.average(explained, weights=graph.new_evidence)
    return bool(share > CREDIBLE and not (wide & systematic).any() and not implausible.any())


def without_false_identities(sightings: Sightings, explained: Array) -> Sightings:
    """Forget each identity that is seldom where the map has it, as when two markers were swapped."""
    _, groups = np.unique(sightings.identities, return_inverse=True)
    true = np.bincount(groups, explained) > CREDIBLE * np.bincount(groups)
    return replace(sightings, identities=np.where(true[groups], sightings.identities, UNKNOWN))


def statuses(graph: LandmarkGraph, explained: Array, covariances: Array) -> Array:
    """The status of each pose."""
    following, total = np.searchsorted(graph.sightings.times, graph.times), np.cumsum([0, *explained])
    first, stop = (np.clip(following + side * STRETCH // 2, 0, len(explained)) for side in (-1, 1))
    fits = total[stop] - total[first] >= CREDIBLE * (stop - first)
    probabilities = np.where(_carried(graph, explained), 0.5, 1.0)  # at the old place, or at the new
    monitor = IntegrityMonitor(LIMITS if graph.surveyed else SLAM_LIMITS)
    return np.array([*map(monitor.judge, probabilities.tolist(), fits.tolist(), covariances)])


def _carried(graph: LandmarkGraph, explained: Array) -> Array:
    """The poses of each blind stretch in which the path jumps. Nothing tells when the robot was carried."""
    sighted = np.isin(np.arange(len(graph.times)), graph.nodes[explained])
    gaps, (steps, noise_terms) = sighted.cumsum(), graph.odometry_steps
    slips = np.hypot(*(graph.step_residuals() * np.sqrt(graph.wheels.variances(noise_terms)))[:, :2].T)
    jumps = slips > LIMITS.deviation / 2 + np.hypot(*steps[:, :2].T)
    return np.isin(gaps, gaps[:-1][jumps]) & ~sighted
