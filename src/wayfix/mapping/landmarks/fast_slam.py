"""FastSLAM 1.0 and 2.0 (Montemerlo and others 2002, 2003): a path and a map in each particle."""

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters import ParticleFilter, Particles
from wayfix.filters.noise import standard_normal
from wayfix.filters.particles import Step
from wayfix.geometry.planar import Pose
from wayfix.landmarks.sensor import RangeBearings
from wayfix.landmarks.sightings import LandmarkMap, confirmed_map
from wayfix.landmarks.stepping import moved
from wayfix.mapping.landmarks.forest import EMPTY, IDENTITY, SUPPORT, Forest
from wayfix.mapping.landmarks.monitor import SlamMonitor
from wayfix.mapping.landmarks.particle_update import update_particles
from wayfix.mapping.lineage import Lineage
from wayfix.poses.algebra import PoseStep, predict
from wayfix.poses.estimate import Estimate
from wayfix.wheels.steps import StepMotion

NOISE_INFLATION, TEMPERING = 6.0, 0.3
"""Readings count as this much noisier than they are, and their likelihood is raised to this power.

Both give up the exact posterior. A sharp sensor would otherwise leave all particles with one ancestor within
seconds, and with it the variety of maps that closing a loop chooses from.
"""
NO_STEP = PoseStep((0.0, 0.0, 0.0), np.zeros((3, 3)))


class FastSlam:
    """The particle filter with a proposal that updates maps. A particle's payload is its map's root.

    Version 1 draws each pose from the odometry. Version 2 corrects it by the readings before it draws.
    Steps add up between sightings, so that one draw spans a whole blind stretch. With `remember`, every
    particle's path is kept, for `path`.
    """

    def __init__(self, start: Pose, version: int, particles: int, seed: int, remember: bool = False) -> None:
        prior = Particles(np.tile(start, (particles, 1)), payload=np.full(particles, EMPTY))
        self.filter = ParticleFilter(prior, StepMotion(), None, seed=seed, proposal=self._propose)
        self._version, self._forest = version, Forest()
        self._step = NO_STEP
        self._lineage, self._monitor = Lineage() if remember else None, SlamMonitor()
        self._fits = np.zeros(particles)

    @property
    def estimate(self) -> Estimate:
        """The mean and covariance of the particles, moved by the steps since the last sighting."""
        belief = self.filter.belief
        return self._monitor.estimate(*moved(belief.mean, belief.covariance, self._step))

    @property
    def landmarks(self) -> LandmarkMap:
        """The map of the heaviest particle."""
        belief, forest = self.filter.belief, self._forest
        nodes = forest.nodes(belief.payload[belief.weights.argmax()])
        return confirmed_map(
            forest.moments[nodes, 2], forest.links[nodes, IDENTITY], forest.links[nodes, SUPPORT]
        )

    def path(self) -> Array:
        """That particle's pose at each moment with sightings, with shape (moments, 3)."""
        if self._lineage is None:
            raise InputError("FastSlam keeps paths only if it was made with remember=True")
        return self._lineage.path(int(self.filter.belief.weights.argmax())).reshape(-1, 3)

    def move(self, step: PoseStep) -> None:
        """Add a step to those since the last sighting."""
        total, covariance = moved(np.array(self._step.mean), self._step.covariance, step)
        self._step = PoseStep(tuple(total.tolist()), covariance)

    def sense(self, readings: RangeBearings) -> bool:
        """Resample if that is due, draw each particle's pose, and update its map."""
        self.filter.predict(self._step)
        self.filter.update(readings._replace(covariances=NOISE_INFLATION * readings.covariances))
        belief = self.filter.belief
        self._step = NO_STEP
        if self._lineage is not None:
            self._lineage.add(belief)
        return self._monitor.note(bool(belief.weights @ self._fits >= 0))

    def _propose(self, step: Step, rng: np.random.Generator) -> Particles:
        readings, covariances = step.readings[-1].measurement, np.zeros((len(step.parents), 3, 3))
        poses = (step.predicted if self._version == 1 else step.parents).states.copy()
        if self._version == 2:
            poses, covariances = predict(poses, covariances, step.transition.control)
        forest = self._forest
        roots = forest.make_room(step.parents.payload.copy(), len(readings.identities))
        draws = standard_normal(rng, poses.shape)
        log_likelihoods, self._fits = update_particles(
            poses, covariances, roots, forest.links, forest.moments, readings, draws
        )
        return step.parents.moved(poses, roots).weighed(TEMPERING * log_likelihoods)
