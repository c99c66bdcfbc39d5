"""Monte Carlo localization (Dellaert and others 1999): the one particle filter, on a lidar and wheels."""

from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import Gaussian
from wayfix.filters.contracts import ResidualSensor, offers
from wayfix.filters.particles import ParticleFilter
from wayfix.geometry.planar import Pose
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Beams
from wayfix.localization.classic.checks import ModeChecks
from wayfix.localization.classic.driving import control_of, usable_beams
from wayfix.localization.classic.free_space import FreeSpace
from wayfix.localization.classic.mode import strongest_mode
from wayfix.odometry import ScanMotion
from wayfix.poses.estimate import NO_GUESS, Estimate, PoseBelief


class MonteCarlo:
    """A localizer's method. `parts` are `ParticleFilter`'s keyword arguments.

    With no start, it scatters `scattered` particles over the map. If that is None, it draws its
    `particles` from the first scan instead, which needs a sensor with `sample_states`.
    """

    def __init__(
        self,
        grid: OccupancyGrid,
        motion: Any,
        sensor: Any,
        seed: int,
        particles: int,
        scattered: int | None = None,
        **parts: Any,
    ) -> None:
        self._free_space, self._checks = FreeSpace(grid), ModeChecks(grid, seed)
        self._wheels = motion
        self._sensor, self._parts, self._rng = sensor, parts, np.random.default_rng(seed)
        self._particles, self._scattered = particles, scattered
        self._as_vector = offers(sensor, ResidualSensor)  # its measurement is zeros, given the beams

    def reset(self, start: Pose | None, covariance: Array) -> None:
        if start is None:
            self._begin(self._free_space.sample(self._scattered or self._particles, self._rng))
        else:
            self._begin(Gaussian(start, covariance).sample(self._particles, self._rng))
        self._uninitialized = start is None
        self._checks.reset(known=start is not None)

    def update(self, motion: ScanMotion) -> Estimate:
        beams = usable_beams(motion)
        if self._uninitialized and beams is None:
            return NO_GUESS
        self._advance(beams, motion)
        return self._checks(self._mode, motion)

    def _advance(self, beams: Beams | None, motion: ScanMotion) -> None:
        model, control = control_of(motion, self._wheels)
        if self._uninitialized and self._scattered is None:
            self._begin(self._sensor.sample_states(self._particles, beams, rng=self._rng))
        else:
            self.filter.predict(control, motion=model)
            if beams is not None:
                self.filter.update(*((np.zeros(len(self._sensor.R)), beams) if self._as_vector else (beams,)))
        self._uninitialized, belief = False, self.filter.belief
        self._mode = strongest_mode(belief.states, belief.weights, self._rng)

    @property
    def belief(self) -> PoseBelief:
        return PoseBelief(self.filter.belief.states, self.filter.belief.weights)

    def _begin(self, poses: Array) -> None:
        self.filter = ParticleFilter(poses, self._wheels, self._sensor, seed=self._rng, **self._parts)
