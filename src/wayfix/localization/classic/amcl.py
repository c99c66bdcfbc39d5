"""Adaptive Monte Carlo localization, as Nav2 runs it.

With no settings it uses `UNTUNED`, with the recovery of the method `injection`. Nav2's own rule averages a
whole scan's likelihood, and with `likelihood_field_prob` one good scan then holds off recovery for dozens.

Given settings, it differs from Nav2 in these ways:

- Scans are de-skewed, invalid readings are dropped before beams are chosen, and the map's yaw is applied.
- Resampling is systematic, and the covariance is that of the strongest mode.
- The beam model's rays pass through unknown cells.
- `update_min_d` is tested along the axes of the first odometry pose.
- A belief within one bin gets `min_particles`, where Nav2 draws `max_particles`.
- Particles are injected only if 0 < `recovery_alpha_slow` < `recovery_alpha_fast`.
- The two models that add cubes leave a wide cloud, so "tracking" needs only 70% of the weight within 1 m.
"""

import math
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.filters.particles import KLD, Every, Particles, RandomInjection, Step
from wayfix.geometry.planar import IDENTITY, Pose, between, compose
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.likelihood_field import WORTH
from wayfix.lidar.locator import Locator
from wayfix.lidar.scan import Beams
from wayfix.localization.classic.checks import POINTS, ModeChecks
from wayfix.localization.classic.driving import MODELS, usable_beams
from wayfix.localization.classic.free_space import FreeSpace
from wayfix.localization.classic.monte_carlo import MonteCarlo
from wayfix.localization.classic.nav2_sensors import nav2_sensor
from wayfix.localization.settings import AmclSettings
from wayfix.odometry import ScanMotion
from wayfix.poses.estimate import NO_GUESS, Estimate
from wayfix.poses.integrity import IntegrityLimits
from wayfix.poses.mixture import same_place

KLD_BIN = (0.5, 0.5, math.radians(10))
UNTUNED = AmclSettings(
    alpha1=0.05,
    alpha2=0.02,
    alpha3=0.5,
    alpha4=0.05,
    alpha5=0.01,
    robot_model_type="nav2_amcl::OmniMotionModel",
    laser_model_type="likelihood_field_prob",
    sigma_hit=0.15,
    min_particles=2000,
    max_particles=20_000,
    recovery_alpha_slow=0.001,
    recovery_alpha_fast=0.1,
    update_min_d=0.05,
    update_min_a=0.05,
)
"""What is used when no settings are given. Nav2's own defaults lose the robot if scans are a metre apart."""


class Amcl(MonteCarlo):
    """The filter runs once the robot has moved far enough. Until then, odometry carries the estimate.

    `as_nav2` keeps Nav2's rule for recovery, for `settings` that were tuned there.
    """

    def __init__(
        self, grid: OccupancyGrid, settings: AmclSettings, drive: str, seed: int, as_nav2: bool
    ) -> None:
        alphas = settings.alpha1, settings.alpha2, settings.alpha3, settings.alpha4, settings.alpha5
        fewest, most = max(settings.min_particles, 1), settings.max_particles
        parts: dict[str, Any] = {
            "schedule": Every(settings.resample_interval),
            "size": _ScheduledKLD(KLD_BIN, fewest, most, settings.pf_err, settings.pf_z),
            "moves": _recovery(grid, settings, as_nav2),
        }
        motion, sensor = MODELS[drive](alphas), nav2_sensor(grid, settings)
        super().__init__(grid, motion, sensor, seed, most, most, **parts)
        self._settings = settings
        if settings.laser_model_type != "likelihood_field_prob":
            self._checks = _WideModeChecks(grid, seed)
        self._odometry = self._at_update = IDENTITY

    def reset(self, start: Pose | None, covariance: Array) -> None:
        super().reset(start, covariance)
        self._at_update = self._odometry
        self.request_update()

    def request_update(self) -> None:
        """Run the filter at the next scan, even if the robot has not moved."""
        self._requested = True

    def update(self, motion: ScanMotion) -> Estimate:
        beams = usable_beams(motion)
        if self._uninitialized and beams is None:
            return NO_GUESS
        step = motion.step.mean if motion.by_wheels else None
        self._odometry = compose(self._odometry, step or IDENTITY)
        pending = between(self._at_update, self._odometry)
        if step is None or self._requested or (beams is not None and self._has_moved(pending)):
            if step is None:  # make the known part of the way before the guessed one
                self.filter.predict(pending)
            self._advance(beams, motion._replace(step=motion.step._replace(mean=pending)) if step else motion)
            self._at_update, self._requested, pending = self._odometry, beams is None, IDENTITY
        carried = self._mode._replace(pose=np.array(compose(self._mode.pose, pending)))
        return self._checks(carried, motion)

    def _has_moved(self, pending: Pose) -> bool:
        x, y, _ = (abs(now - then) for now, then in zip(self._odometry, self._at_update))
        return max(x, y) > self._settings.update_min_d or abs(pending[2]) > self._settings.update_min_a


def _recovery(grid: OccupancyGrid, settings: AmclSettings, as_nav2: bool) -> list[RandomInjection]:
    """Random injection, by Nav2's rule or the textbook's.

    Nav2 averages a whole scan's evidence. A product over beams swings by orders of magnitude, so that one
    good scan holds off injection for dozens. The evidence for each independent beam does not.
    """
    slow, fast = settings.recovery_alpha_slow, min(settings.recovery_alpha_fast, math.nextafter(1, 0))
    if not 0 < slow < fast:
        return []
    source = FreeSpace(grid).sample
    return [_Nav2Injection(source, slow, fast) if as_nav2 else RandomInjection(source, slow, fast, 1 / WORTH)]


class _ScheduledKLD(KLD):
    """Waits for `resample_interval`."""

    def urgent(self) -> bool:
        return False


class _Nav2Injection(RandomInjection):
    """Waits for `resample_interval` too. Its running means start anew whenever it has scattered particles."""

    def start(self) -> None:
        self.share, self._anew = 0.0, True

    def urgent(self) -> bool:
        return False

    def share_after(self, log_evidence: float) -> float:
        if self._anew:
            self._log_means, self._anew = np.full(2, log_evidence), False
            return 0.0
        return self._update_means(np.array([self.slow, self.fast]), log_evidence)

    def __call__(self, particles: Particles, step: Step, rng: np.random.Generator) -> Particles:
        self._anew = self.share > 0
        return super().__call__(particles, step, rng)


class _WideModeChecks(ModeChecks):
    """Nav2's models leave a cloud far wider than the error of its mean, and that mean a few degrees off."""

    limits = IntegrityLimits(sure=0.7, still_sure=0.7, deviation=1.0)

    def __init__(self, grid: OccupancyGrid, seed: int) -> None:
        super().__init__(grid, seed)
        self._locator = Locator(grid, points=POINTS)

    def _fit_at(self, pose: Array, beams: Beams) -> float:
        (matched,) = self._locator.near(beams, pose[None]).poses
        return super()._fit_at(matched if same_place(pose, matched) else pose, beams)
