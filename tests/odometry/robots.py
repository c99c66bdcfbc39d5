"""A simulated robot whose sensors each report at their own rate, and may be at fault."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np

import wayfix
from tests.localization.default.runs import scored
from wayfix.geometry.planar import IDENTITY, between, compose
from wayfix.odometry import ImuReading, Odometry, OdometryReading
from wayfix.sim.lidar import Lidar, Route, Wheels

TICK = 0.025
SPINNING = Lidar(rate=8, sweep_time=0.125, range_max=12, mount=(0.1, 0, 0))


def smoothed(route, seconds=None):
    """The route after a second at rest, with accelerations that a robot could make."""
    times = np.arange(0, min(route.duration, seconds or np.inf) + 1, TICK)
    poses = np.mean([route.at(times - 1 - lag) for lag in np.arange(0, 0.6, TICK)], axis=0)
    return Route(times, poses.T)


@dataclass(frozen=True)
class Robot:
    """`lidar` is the true one, and `stated` turns each of its scans into what the driver gives."""

    lidar: Lidar = SPINNING
    wheels: Wheels = Wheels(0.01, 0.01, 1.02, 0.98, 0.005)  # noqa: RUF009
    late: float = 0.0
    stated: Callable = lambda scan: scan
    reported: Callable = lambda time, step: step
    """What the wheels report for a true step, before their ordinary errors."""
    gyro: Callable | None = None
    """What it reports at a time, for a true rate."""

    def measurements(self, world, route, seed=0):
        rng, pose, readings = np.random.default_rng(seed), IDENTITY, []
        truths = route.at(np.arange(0, route.duration, TICK)).T
        for tick, (before, after) in enumerate(pairwise(truths), 1):
            time, step = tick * TICK, between(before, after)
            pose = compose(pose, self.wheels.measure(self.reported(time, step), rng))
            readings.append((time, OdometryReading(time, tuple(map(float, pose)))))
            if self.gyro:
                rate = self.gyro(time, step[2] / TICK + rng.normal(0, 0.003))
                readings.append((time, ImuReading(time - TICK / 2, (0.0, 0.0, float(rate)))))
        for time in np.arange(0.35, route.duration - 0.8, 1 / self.lidar.rate).tolist():
            scan = self.lidar.scan(world, route, time, time + self.late, rng)
            readings.append((time + 0.5, self.stated(scan)))
        return [measurement for _, measurement in sorted(readings, key=lambda pair: pair[0])]


def with_fields(**fields):
    return lambda scan: replace(scan, **fields)


def during(first, last, reported):
    return lambda time, step: reported if first < time < last else step


def reckon(measurements):
    """The odometry part after all of them, and its motions."""
    odometry, motions = Odometry(), []
    for measurement in measurements:
        if isinstance(measurement, wayfix.Scan):
            motions.append(odometry.update(measurement))
        else:
            odometry.add(measurement)
    return odometry, motions


def follow(grid, route, measurements, start=True):
    """As `localize` in the default method's tests, with each estimate's time and reason."""
    localizer = wayfix.Localizer(grid, route.poses[0] if start is True else start)
    estimates = [estimate for measurement in measurements if (estimate := localizer.add(measurement))]
    run = scored(estimates, [SimpleNamespace(truth=route.at(estimate.time)) for estimate in estimates])
    run.localizer, run.kinds = localizer, [event.kind for event in localizer.events]
    run.times, run.reasons, run.followed = (
        np.array([getattr(estimate, name) for estimate in estimates])
        for name in ("time", "reason", "followed")
    )
    run.wrong = run.tracking & ((run.errors > 0.3) | (np.abs(run.gaps[:, 2]) > np.radians(10)))
    run.inside = np.einsum("ni,nij,nj->n", run.gaps, np.linalg.inv(run.covariances), run.gaps) < 11.345
    return run
