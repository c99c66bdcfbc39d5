"""What localization and mapping share: initialize with a filter, then smooth and learn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import Gaussian
from wayfix.landmarks.consistency import credible, statuses, without_false_identities
from wayfix.landmarks.contracts import LandmarkFilter
from wayfix.landmarks.graph import LandmarkGraph
from wayfix.landmarks.replay import FilterTrack, LoggedRun
from wayfix.landmarks.sensor import RangeBearing
from wayfix.landmarks.sightings import UNKNOWN, LandmarkMap, Sightings, confirmed_map
from wayfix.landmarks.smoothing import new_evidence, pose_covariances, smooth, weigh

FilterPass = Callable[[LoggedRun], tuple[FilterTrack, Array, LandmarkMap]]
"""One run of a filter. It gives the track, the rows of it that sightings confirmed, and the map."""

ROUNDS = 3
"""Of initializing and smoothing, at most. Each reads the run with the models that the last one learned."""
CLEAN, PROGRESS = 0.95, 0.01
"""Rounds stop once this share of the sightings is explained, or the share grows by this little."""
ANYWHERE = np.diag([1e4, 1e4, 1e2])
"""The covariance of a start that is not given: it only keeps the problem from being singular."""


@dataclass(frozen=True, eq=False)
class Solution:
    """A run's estimates, ten a second or more, with the map and the models that they rest on."""

    times: Array
    poses: Array
    covariances: Array
    statuses: Array
    landmarks: LandmarkMap
    wheels: Any
    sensor: RangeBearing
    sightings: Sightings
    """The m that were used."""
    residuals: Array
    """(m, 2): by how many metres and radians each sighting misses the smoothed path, or NaN."""
    explained: Array
    """(m,): which sightings are not outliers."""


def filter_pass(build: Callable[[], LandmarkFilter]) -> FilterPass:
    """The pass of a filter that `build` makes afresh."""

    def run(replay: LoggedRun) -> tuple[FilterTrack, Array, LandmarkMap]:
        method = build()
        return *replay.through(method), method.landmarks

    return run


def solve(
    replay: LoggedRun,
    initializer: FilterPass,
    method: FilterPass | None,
    start: Gaussian | None,
    *,
    surveyed: bool,
    learn: bool,
    seed: int,
) -> Solution:
    """The smoothed run or, with a `method`, that filter's track under the models that smoothing learned."""
    graph, track, landmarks = _best_graph(replay, initializer, start, surveyed, learn, seed)
    residuals, explained = np.full((len(replay.sightings), 2), np.nan), np.zeros(len(replay.sightings), bool)
    if graph is not None:
        replay, explained = replace(replay, wheels=graph.wheels, sensor=graph.sensor), weigh(graph).explained
        residuals = -graph.sighting_residuals() * graph.sighting_deviations
    if method is not None:
        track, _, landmarks = method(replay)
    elif graph is not None:
        covariances = pose_covariances(graph, seed)
        track = FilterTrack(graph.times, graph.poses, covariances, statuses(graph, explained, covariances))
        if not surveyed:
            support = np.bincount(graph.rows, explained, len(graph.points))
            landmarks = confirmed_map(graph.points, landmarks.identities, support)
    if graph is None:
        track = track._replace(statuses=np.where(track.statuses == "tracking", "lost", track.statuses))
    filled = replay.filled(track, smoothed=method is None and graph is not None)
    return Solution(*filled, landmarks, replay.wheels, replay.sensor, replay.sightings, residuals, explained)


def _best_graph(
    replay: LoggedRun, initializer: FilterPass, start: Gaussian | None, surveyed: bool, learn: bool, seed: int
) -> tuple[LandmarkGraph | None, FilterTrack, LandmarkMap]:
    """The smoothed graph, or None if no path explains the sightings; and its initializer's track and map."""
    assumed, share = np.array([*replay.wheels.errors, *replay.sensor.errors]), -1.0
    found = None
    for _ in range(ROUNDS):
        track, anchors, landmarks = initializer(replay)
        if not len(anchors) or not len(landmarks):
            return found or (None, track, landmarks)
        poses = replay.path(track.times, anchors, track.poses[anchors])
        guess = LandmarkGraph(
            odometry=replay.odometry,
            times=track.times,
            sightings=replay.sightings,
            start=start or Gaussian(poses[0], ANYWHERE),
            surveyed=surveyed,
            poses=poses,
            points=landmarks.positions,
            rows=landmarks.rows(replay.sightings.identities),
            new_evidence=new_evidence(poses, np.searchsorted(track.times, replay.sightings.times)),
            wheels=_broadened(replay.wheels) if learn else replay.wheels,
            sensor=_broadened(replay.sensor) if learn else replay.sensor,
            assumed=assumed,
            learning=learn,
        )
        graph = smooth(guess, seed)
        explained = weigh(graph).explained
        before, share = share, np.average(explained, weights=graph.new_evidence)
        if share > before - PROGRESS and credible(graph, explained):
            found = graph, track, landmarks
        # Among look-alike landmarks a path can be one landmark off and still explain most sightings.
        may_be_shifted = surveyed and UNKNOWN in replay.sightings.identities
        if share < before + PROGRESS or (share > CLEAN and not may_be_shifted):
            break
        sightings = without_false_identities(replay.sightings, explained) if surveyed else replay.sightings
        replay = LoggedRun(replay.odometry, sightings, graph.wheels, graph.sensor)
    return found or (None, track, landmarks)


def _broadened(model: Any) -> Any:
    """The model with at least the default noise. Learning shrinks noise more reliably than it grows it."""
    return replace(model, noise=np.maximum(model.noise, type(model)().noise))
