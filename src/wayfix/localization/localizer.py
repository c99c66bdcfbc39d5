"""The localizer: scans and odometry in, poses out."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats
from wayfix.errors import InputError
from wayfix.geometry.planar import IDENTITY, Pose, as_pose, between, compose
from wayfix.lidar.beam_order import BeamOrder
from wayfix.lidar.grid import NO_OBSTACLES, OCCUPIED, OccupancyGrid
from wayfix.lidar.scan import MAX_BEAMS, Beams, Scan
from wayfix.lidar.surfaces import surfaces_of
from wayfix.localization.methods import METHODS, build
from wayfix.localization.settings import (
    MAX_PARTICLES,
    MOTIONS,
    SENSORS,
    AmclSettings,
    Setup,
    check_choice,
    check_whole,
)
from wayfix.poses.estimate import NO_GUESS, Estimate, PoseBelief
from wayfix.wheels.odometer import Odometer, as_reading

START_VARIANCES = (0.25**2, 0.25**2, math.radians(10) ** 2)
"""Of x, y and yaw: about as well as a person can point at a map."""


class Localizer:
    """Finds and follows a robot on `grid`, from `start` (x, y, yaw) or, with none, from anywhere.

    `method` is a name in `wayfix.localization.methods.METHODS`. The default needs no settings, and
    like any method ignores those that it has no use for:

    - `particles` and `beams`: how many to use, where the method's own choice will not do.
    - `sensor`: "likelihood-field" or "beam".
    - `motion`: "differential" or "omnidirectional".
    - `amcl`: Nav2's parameters. The arguments above override them.

    `skipped` counts the scans in which no beam met anything, and `beams` is the latest scan, de-skewed.
    """

    def __init__(
        self,
        grid: OccupancyGrid,
        start: ArrayLike | None = None,
        seed: int = 0,
        method: str = "default",
        particles: int | None = None,
        beams: int | None = None,
        sensor: str = "likelihood-field",
        *,
        start_covariance: ArrayLike | None = None,
        motion: str | None = None,
        amcl: AmclSettings | None = None,
    ) -> None:
        _check_grid(grid)
        check_choice(method, tuple(METHODS), "method")
        check_choice(sensor, SENSORS, "sensor")
        if motion is not None:
            check_choice(motion, MOTIONS, "motion")
        seed = check_whole(seed, "seed", 0, 2**64)
        particles = None if particles is None else check_whole(particles, "particles", 1, MAX_PARTICLES)
        beams = None if beams is None else check_whole(beams, "beams", 1, MAX_BEAMS)
        self.grid, self.skipped, self.beams = grid, 0, Beams(np.empty((0, 6)), 0, 0.0)
        self.method = build(method, Setup(grid, seed, particles, beams, sensor, motion, amcl))
        self._amcl, self._odometer, self._order = amcl, Odometer(), BeamOrder()
        self.reset(start, start_covariance)

    def reset(self, start: ArrayLike | None = None, covariance: ArrayLike | None = None) -> None:
        """Believe that the next scan is taken at `start` or, with none, anywhere on the map.

        `covariance` is 3 x 3, or the three variances.
        """
        pose = None if start is None else as_pose(start, "start")
        self.method.reset(pose, _as_covariance(START_VARIANCES if covariance is None else covariance))
        self._latest = self._at_last_reading = NO_GUESS
        self._fresh = True

    def update(self, scan: Scan, odometry: ArrayLike | None = None) -> Estimate:
        """Where the base was at the scan's stamp, given its pose (x, y, yaw) in the odometry's frame then."""
        if not isinstance(scan, Scan):
            raise InputError(f"scan must be a wayfix.Scan, not {type(scan).__name__}")
        reading = as_reading(odometry)
        step = self._step(reading)
        sweep = self._odometer.sweep(scan.time, scan.duration, reading)
        scan = self._within_limits(scan)
        if self._latest.status != "lost" and self._order.can_learn(scan, sweep):
            expected = between(self.grid.origin, compose(self._latest.pose, step or IDENTITY))
            self._order.observe(scan, sweep, surfaces_of(self.grid), expected)
        self.beams = beams = self._order.beams(scan, sweep)
        self.skipped += not beams.returns
        self._latest = self.method.update(beams if beams.returns else None, step)
        if reading is not None:
            self._at_last_reading = self._latest
        return self._latest

    @property
    def belief(self) -> PoseBelief:
        """The particles or hypotheses: `poses` with shape (n, 3), and their `weights`."""
        return self.method.belief

    def _step(self, reading: Pose | None) -> Pose | None:
        """The base's step since the last scan, or None if the odometry cannot tell."""
        step = None if reading is None else self._odometer.step(reading)
        if self._fresh:
            self._fresh = False
            return IDENTITY
        before, latest = self._at_last_reading, self._latest
        if step is None or before is latest:
            return step
        # The step spans scans that had no odometry, and the method has already made part of it.
        if before.status == latest.status == "tracking":
            x, y, yaw = between(latest.pose, compose(before.pose, step))
            return float(x), float(y), float(yaw)
        return None

    def _within_limits(self, scan: Scan) -> Scan:
        if self._amcl is None:
            return scan
        nearest, farthest = self._amcl.laser_min_range, self._amcl.laser_max_range
        if nearest > scan.range_min:
            scan = replace(scan, range_min=nearest)
        return replace(scan, range_max=farthest) if 0 < farthest < scan.range_max else scan


def _check_grid(grid: OccupancyGrid) -> None:
    if not isinstance(grid, OccupancyGrid):
        raise InputError(f"grid must be a map from wayfix.read_map, not {type(grid).__name__}")
    if not any(OCCUPIED in row for row in grid.cells):
        raise InputError(NO_OBSTACLES)


def _as_covariance(value: ArrayLike) -> Array:
    given = floats(value, "the start's covariance")
    covariance = np.diag(given) if given.shape == (3,) else given
    if covariance.shape != (3, 3) or not np.isfinite(covariance).all():
        raise InputError(f"the start's covariance must be 3 x 3 or three variances, not {value!r:.80}")
    covariance = (covariance + covariance.T) / 2
    least, *_, most = np.linalg.eigvalsh(covariance)
    if least < -1e-9 * most:
        raise InputError(f"the start's covariance has a negative variance along some direction: {least:.3g}")
    return covariance
