"""A whole run as one least-squares problem (GraphSLAM; Thrun and Montemerlo 2006).

The unknowns are, in order: every pose, the landmarks unless they were surveyed, and the systematic errors
of the wheels and of the sensor.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wayfix.arrays import Array
from wayfix.filters import Gaussian
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import between
from wayfix.landmarks.contracts import WheelModel
from wayfix.landmarks.sensor import RangeBearing
from wayfix.landmarks.sightings import Sightings
from wayfix.poses.graph import jacobians
from wayfix.poses.least_squares import Factors, differences, factorize

POSE_DIFFERENCE = 1e-5
"""Metres or radians by which a pose is moved to find a Jacobian: large enough for UTM coordinates."""
ERROR_DIFFERENCE = 0.02
"""The same for a systematic error, as a share of its spread. A latency's must span a few rows of odometry."""
LANDMARK_PRIOR = 1e-4
"""The root information, in 1 / metres, that keeps a landmark in place when nothing else does."""
HELD = 1e-6
"""With learning off, each systematic error's spread is multiplied by this, which holds it in place."""
SEGMENT = 16
"""Poses in one segment of the path, which counts as one node when the order of elimination is chosen."""


class Unknowns(NamedTuple):
    """An index for each unknown: (n, 3) for the poses, (k, 2) for the landmarks, and one for each error."""

    poses: Array
    points: Array
    wheels: Array
    sensor: Array


@dataclass(frozen=True, eq=False)
class LandmarkGraph:
    """A run, and one guess at its unknowns."""

    odometry: Array
    times: Array
    """(n,), of the poses. The time of every sighting is among them."""
    sightings: Sightings
    start: Gaussian
    surveyed: bool
    """Whether the landmarks' `points` were given, and so are not unknowns."""
    poses: Array
    points: Array
    rows: Array
    """The row of `points` that each sighting is of."""
    new_evidence: Array
    """Each sighting's share of new evidence, from 0 to 1."""
    wheels: WheelModel
    sensor: RangeBearing
    assumed: Array
    """The errors of the wheels and then of the sensor, as they were given."""
    learning: bool
    """If not, those errors are held."""

    @cached_property
    def nodes(self) -> Array:
        """The row of `poses` that each sighting was made from."""
        return np.searchsorted(self.times, self.sightings.times)

    @cached_property
    def columns(self) -> Unknowns:
        """Where each unknown is in a change, and in a Jacobian."""
        mapped = 0 if self.surveyed else self.points.size
        ends = np.cumsum([self.poses.size, mapped, len(self.wheels.errors), len(self.sensor.errors)])
        poses, points, wheels, sensor = np.split(np.arange(ends[-1]), ends[:-1])
        return Unknowns(poses.reshape(-1, 3), points.reshape(-1, 2), wheels, sensor)

    @cached_property
    def odometry_steps(self) -> tuple[Array, Array]:
        """The steps that the wheels report between the poses, and their noise terms."""
        return self.wheels.steps(self.odometry, self.times)

    @cached_property
    def sighting_terms(self) -> Array:
        """Each sighting's noise terms."""
        return self.sensor.noise_terms(self.sightings.ranges)

    @cached_property
    def sighting_deviations(self) -> Array:
        """(m, 2): of each range and bearing."""
        return np.sqrt(self.sensor.variances(self.sighting_terms))

    def changed(self, change: Array) -> "LandmarkGraph":
        """The guess with `change` added to its unknowns."""
        poses, points, wheels, sensor = (change[columns] for columns in self.columns)
        return replace(
            self,
            poses=self.poses + poses,
            points=self.points if self.surveyed else self.points + points,
            wheels=_shifted(self.wheels, wheels),
            sensor=_shifted(self.sensor, sensor),
        )

    def step_residuals(self, wheels: WheelModel | None = None) -> Array:
        """(n - 1, 3), in deviations, with these `wheels` or the graph's own."""
        steps, noise_terms = self.odometry_steps
        steps = steps if wheels is None else wheels.steps(self.odometry, self.times)[0]
        residuals = np.column_stack(between(self.poses[:-1].T, self.poses[1:].T)) - steps
        residuals[:, 2] = wrap(residuals[:, 2])
        # The noise scales with the wheels. If it did not, a shrunken map would seem to fit better.
        return residuals / np.sqrt((wheels or self.wheels).variances(noise_terms))

    def sighting_residuals(self, change: Any = 0.0, sensor: RangeBearing | None = None) -> Array:
        """(m, 2), in deviations, after a `change` to the poses or with another `sensor`."""
        poses, points = self.poses[self.nodes] + change, self.points[self.rows]
        ranges, bearings = (sensor or self.sensor).expect(poses.T, points.T)
        residuals = np.column_stack(
            [ranges - self.sightings.ranges, wrap(bearings - self.sightings.bearings)]
        )
        return residuals / self.sighting_deviations

    def step_factors(self) -> Factors:
        """What the odometry says of each two poses in a row."""
        residuals, (poses, _, errors, _) = self.step_residuals(), self.columns
        pairs = np.arange(len(residuals))[:, None] + np.array([0, 1])
        deviations = np.sqrt(self.wheels.variances(self.odometry_steps[1]))
        by_poses = jacobians(self.poses, pairs) / deviations[..., None]
        by_errors = differences(
            lambda change: self.step_residuals(wheels=_shifted(self.wheels, change)),
            ERROR_DIFFERENCE * np.array(self.wheels.spread),
            residuals,
        )
        columns = [poses[:-1], poses[1:], np.tile(errors, (len(residuals), 1))]
        return Factors(residuals, np.dstack([by_poses, by_errors]), np.hstack(columns))

    def sighting_factors(self) -> Factors:
        """What each sighting says of its pose and its landmark."""
        residuals = self.sighting_residuals()
        by_pose = differences(self.sighting_residuals, np.full(3, POSE_DIFFERENCE), residuals)
        by_errors = differences(
            lambda change: self.sighting_residuals(sensor=_shifted(self.sensor, change)),
            ERROR_DIFFERENCE * np.array(self.sensor.spread),
            residuals,
        )
        blocks = [by_pose, by_errors]
        columns = [self.columns.poses[self.nodes], np.tile(self.columns.sensor, (len(residuals), 1))]
        if not self.surveyed:
            blocks.insert(1, -by_pose[..., :2])
            columns.insert(1, self.columns.points[self.rows])
        return Factors(residuals, np.dstack(blocks), np.hstack(columns))

    def start_factor(self) -> Factors:
        """What was believed of the first pose."""
        root = np.linalg.cholesky(np.linalg.inv(self.start.covariance)).T
        residuals = self.poses[0] - self.start.mean
        return Factors((root @ (*residuals[:2], wrap(residuals[2])))[None], root[None], np.arange(3)[None])

    def prior_factors(self) -> Factors:
        """Priors that keep the systematic errors near the assumed ones, and each landmark solvable."""
        loose = np.full(self.columns.points.size, LANDMARK_PRIOR)
        spreads = np.array([*self.wheels.spread, *self.sensor.spread]) * (1.0 if self.learning else HELD)
        offsets = (np.array([*self.wheels.errors, *self.sensor.errors]) - self.assumed) / spreads
        residuals, roots = np.concatenate([0 * loose, offsets]), np.concatenate([loose, 1 / spreads])
        columns = self.poses.size + np.arange(len(roots))
        return Factors(residuals[:, None], roots[:, None, None], columns[:, None])

    def elimination_order(self) -> Array:
        """The unknowns of the poses and landmarks, in an order that keeps their factorization sparse.

        Minimum degree ordering is quadratic in a landmark's sightings. So the poses inside each segment are
        eliminated first, and minimum degree orders only the first pose of each segment and the landmarks.
        """
        if self.surveyed:
            return np.arange(self.poses.size)
        segment, inside = np.divmod(np.arange(len(self.poses)), SEGMENT)
        segments = segment[-1] + 1
        seen = sparse.csr_matrix(
            (np.ones(len(self.rows)), (segment[self.nodes], self.rows)), (segments, len(self.points))
        )
        ties = sparse.hstack([sparse.eye(segments) + sparse.eye(segments, k=1), seen], "csr")
        turns = factorize(ties.T @ ties + sparse.eye(ties.shape[1])).perm_c
        of_poses = np.where(inside, -1, turns[segment])
        return np.argsort(np.concatenate([of_poses.repeat(3), turns[segments:].repeat(2)]), kind="stable")


def _shifted(model: Any, change: Array) -> Any:
    return replace(model, errors=model.errors + change)
