"""SLAM by a Rao-Blackwellized particle filter on occupancy grids (Grisetti, Stachniss and Burgard 2005).

Each particle is a path, and carries the map that the path would draw.
"""

import numpy as np

from wayfix.arrays import Array
from wayfix.filters.particles import ParticleFilter, Particles, Step
from wayfix.geometry.planar import compose, transform
from wayfix.lidar.downsampling import SPACING
from wayfix.lidar.matcher import Matches, match
from wayfix.lidar.scan import Beams
from wayfix.lidar.surfaces import CELL, fit_surfaces
from wayfix.mapping.lineage import Lineage
from wayfix.mapping.outlines import inner_points
from wayfix.mapping.tiles import TiledMaps
from wayfix.wheels.steps import StepMotion

REACH = 0.2
"""Metres around each point of a scan within which a particle looks for walls."""
SCALES = np.array([0.1, 0.06, 0.03, 0.0, 0.0])
"""The robust kernel's scale in metres, at each of the matcher's iterations. The front end did the rest."""
EVIDENCE = 25.0
"""The log-likelihood of a whole scan that fits. Low, so that rival paths live until a loop judges them."""
SLACK = np.diag([0.02**-2, 0.02**-2, 0.006**-2])
"""The information of the prior that holds a match near the particle's sampled pose.

The step's own noise is sampled before matching. It is large only where the scan says little, as along a
corridor. A match that was free to move there would pull every particle to the ragged end of its map.
"""
MAX_CELLS = 500
"""Along the side of the walls that one scan is matched to, past which the matcher's cells grow."""


def scan_matched(step: Step, rng: np.random.Generator) -> Particles:
    """The proposal: for each particle, the Gaussian at the peak of motion times likelihood in its own map."""
    particles, points = step.predicted, step.readings[-1].measurement
    found = [
        _match_own_map(particles.payload, row, pose, points) for row, pose in enumerate(particles.states)
    ]
    peaks, information, fits = map(np.concatenate, zip(*found))
    roots = np.linalg.cholesky(np.linalg.inv(information + SLACK))
    drawn = peaks + (roots @ rng.standard_normal((len(peaks), 3, 1)))[..., 0]
    costs = (peaks @ SLACK * peaks).sum(axis=1) / 2
    states = np.column_stack(compose(particles.states.T, drawn.T))
    return particles.moved(states).weighed(EVIDENCE * fits - costs)


def _match_own_map(maps: TiledMaps, which: int, pose: Array, points: Array) -> Matches:
    """Match (n, 2) `points` to one of the maps, in the frame of `pose`."""
    obstacles = maps.obstacles_near(which, np.column_stack(transform(pose, *points.T)), REACH)
    if not len(obstacles):
        return Matches(np.zeros((1, 3)), np.zeros((1, 3, 3)), np.zeros(1))
    walls = np.column_stack(transform((0.0, 0.0, -pose[2]), *(obstacles - pose[:2]).T))
    cell = max(CELL, maps.resolution, np.sqrt(np.ptp(points, axis=0).prod()) / MAX_CELLS)
    return match(fit_surfaces(walls, cell), points, np.zeros(3), None, SLACK[None], scales=SCALES)


class GridFilter:
    """Start it on the `first` scan, which fixes the map's frame, then `update` it with each later one."""

    def __init__(self, first: Beams, particles: int, resolution: float, seed: int = 0) -> None:
        start = Particles(np.zeros((particles, 3)), payload=TiledMaps(resolution, particles))
        self._filter = ParticleFilter(start, StepMotion(), None, seed=seed, proposal=scan_matched)
        self._lineage = Lineage()
        self._record(first)

    @property
    def belief(self) -> Particles:
        """The particles' latest poses. Their `payload` is the `TiledMaps`."""
        return self._filter.belief

    def update(self, beams: Beams, step: Array, covariance: Array) -> None:
        """Resample if the weights call for it, move by `step`, weigh, and draw the scan into every map."""
        self._filter.predict((step, covariance))
        self._filter.update(inner_points(beams, SPACING))
        self._record(beams)

    def path(self) -> Array:
        """The (n, 3) poses of the likeliest particle, one for each scan so far."""
        return self._lineage.path(int(self.belief.weights.argmax()))

    def _record(self, beams: Beams) -> None:
        belief = self.belief
        belief.payload.draw(belief.states, beams)
        self._lineage.add(belief)
