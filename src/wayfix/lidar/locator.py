"""The scan matcher and the search, in the map frame and in the terms of a sensor model."""

from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.filters.particles import systematic
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import between, compose
from wayfix.lidar.correspondences import RangeErrors
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.matcher import Matches, match
from wayfix.lidar.scan import Beams
from wayfix.lidar.search import search_of
from wayfix.lidar.surfaces import surfaces_of

PLACES = 30
"""Places that a search returns."""
SCATTER = (0.08, 0.08, 0.025)
"""Metres and radians: a little wider than one peak of a sensor model's likelihood."""
TRIES = 4
"""Poses that are scattered for each one that is drawn."""


class Locator:
    """Matches up to `points` of a scan to `grid`. Poses and information are in the map frame."""

    def __init__(self, grid: OccupancyGrid, points: int = 128, errors: RangeErrors | None = None) -> None:
        self.grid, self._points, self.errors = grid, points, errors or RangeErrors()
        self._searched: tuple[Beams, Matches] | None = None

    def near(self, beams: Beams, starts: Array) -> Matches:
        """The pose that fits the scan best near each of the (m, 3) `starts`."""
        return self._match(beams, np.column_stack(between(self.grid.origin, starts.T)))

    def anywhere(self, beams: Beams) -> Matches:
        """The `PLACES` poses on the whole map that fit the scan best."""
        if self._searched is None or self._searched[0] is not beams:
            candidates = search_of(self.grid).candidates(downsample(beams), PLACES)
            self._searched = beams, self._match(beams, candidates)
        return self._searched[1]

    def _match(self, beams: Beams, starts: Array) -> Matches:
        found = match(
            surfaces_of(self.grid), downsample(beams).sparse(self._points), starts, errors=self.errors
        )
        poses = np.column_stack(compose(self.grid.origin, found.poses.T))
        return Matches(poses, self.grid.axes @ found.information @ self.grid.axes.T, found.fits)


class InvertibleSensor:
    """A likelihood field or beam `model`, with what the optimal, dual and resetting techniques ask for."""

    def __init__(self, model: Any, locator: Locator) -> None:
        self.log_likelihood, self._model, self._locator = model.log_likelihood, model, locator

    def refine(self, states: Array, measurement: Beams) -> tuple[Array, Array]:
        """The likelihood's peak near each of the (n, 3) poses, and its (n, 3, 3) curvature there."""
        poses, information, _ = self._locator.near(measurement, states)
        # The matcher trusts each point more than the model does, and counts them all.
        trust = (self._locator.errors.noise / self._model.sigma) ** 2
        return poses, information * trust * min(self._model.worth / len(downsample(measurement).rays), 1)

    def sample_states(self, count: int, measurement: Beams, *, rng: np.random.Generator) -> Array:
        """`count` poses in proportion to their likelihood, from around the places that a search finds."""
        places = self._locator.anywhere(measurement).poses
        noise = rng.standard_normal((TRIES * count + 100 * len(places), 3))
        poses = places[np.arange(len(noise)) % len(places)] + noise * SCATTER
        poses[:, 2] = wrap(poses[:, 2])
        log_weights = self.log_likelihood(poses, measurement) + 0.5 * (noise**2).sum(axis=1)
        return poses[rng.permutation(systematic(np.exp(log_weights - log_weights.max()), count, rng))]
