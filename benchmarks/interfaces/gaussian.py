"""Gaussian and discrete filters, with 4 states and 2 measured unless stated."""

from functools import partial

import numba
import numpy as np

from benchmarks.interfaces import Case, each, minor
from wayfix import filters as f

PRIOR, DT = f.Gaussian(np.zeros(4), np.full(4, 9.0)), 0.2
CALM, WILD = f.constant_velocity(2, 0.3), f.constant_velocity(2, 20.0)
GPS = f.LinearSensor(np.eye(2, 4), [0.5, 0.5])
OUTLIERS = [(0.9, GPS), (0.1, GPS.with_noise([50, 50]))]


def drift(x, u, dt):
    return x[0] + dt * x[2], x[1] + dt * x[3], x[2] - 0.01 * dt * x[3], x[3] + 0.01 * dt * x[2]


def see(x):
    return x[0] + 0.1 * np.sin(x[1]), x[1]


PLAIN = f.Motion(drift, CALM.Q(DT)), f.Sensor(see, GPS.R)
COMPILED = f.Motion(numba.njit(drift), CALM.Q(DT)), f.Sensor(numba.njit(see), GPS.R)


def readings(*shape):
    rng = np.random.default_rng(5)
    return rng.normal(0, 0.2, (*shape, 2)).cumsum(axis=-2) + rng.normal(0, 0.7, (*shape, 2))


def stepping(kind, *models, **options):
    def step_through(zs):
        kf = kind(PRIOR, *models, **options)
        for z in zs:
            kf.predict(dt=DT)
            kf.update(z)
        return kf.belief.mean, kf.innovation

    return lambda steps: partial(step_through, readings(steps))


def smoothing(kind, *models, prior=PRIOR, **options):
    def prepare(size):
        zs = readings(size)
        return lambda: kind(prior, *models, **options).run(zs, dt=DT).smooth()

    return prepare


def timeline(count):
    events = list(zip(DT * (np.arange(count) + 3 * (np.arange(count) % 5 > 0)), readings(count)))

    def feed():
        line = f.Timeline(f.KalmanFilter(PRIOR, CALM, GPS))
        return [line.update(time, z) for time, z in events]

    return feed


def turning(steps):
    """A rotation that is read directly, and drifts."""
    space = f.Manifold(orientation="rotation")
    motion = f.Motion(lambda x, u, dt: x, [1e-3] * 3, manifold=space)
    models, zs = (
        (motion, f.Sensor(lambda x: x, [0.01] * 3, manifold=space)),
        np.tile([0.1, 0.2, 3], (steps, 1)),
    )
    return lambda: f.ExtendedKalmanFilter(f.Gaussian(zs[0], [0.1] * 3), *models).run(zs).smooth().columns()


def learning(steps):
    return partial(f.learn_noise, f.KalmanFilter(PRIOR, CALM, GPS), readings(steps), dt=DT, iterations=5)


def merging(count):
    mixture = f.GaussianMixture(np.ones(count), PRIOR.sample(count), [np.eye(4)] * count)
    return lambda: mixture.merge(2.0).prune(most=32)


def grid(count):
    cells = f.Cells([(-0.2 * count**0.5, 0.2 * count**0.5)] * 2, [round(count**0.5)] * 2)
    models = f.LinearMotion(np.eye(2), [0.3, 0.3]), f.LinearSensor(np.eye(2), [1e3, 1e3])
    return lambda: f.HistogramFilter(f.Histogram.uniform(cells), *models).run(readings(5)).smooth()


def named_states(steps):
    rng = np.random.default_rng(5)
    motion, sensor = rng.dirichlet(np.ones(30), 30), rng.dirichlet(np.ones(8), 30)
    zs = rng.integers(8, size=steps)
    return lambda: f.DiscreteBayesFilter(np.ones(30), motion, sensor).run(zs).smooth()


CASES = [
    *minor(
        Case("`KalmanFilter`, stepping", 5000, "steps", stepping(f.KalmanFilter, CALM, GPS)),
        Case("`KalmanFilter`, smoothed", 50_000, "steps", smoothing(f.KalmanFilter, CALM, GPS)),
        Case(
            "`InformationFilter`, smoothed",
            *(50_000, "steps"),
            smoothing(f.InformationFilter, CALM, GPS, prior=f.Information.nothing(4)),
        ),
        Case(
            "`ExtendedKalmanFilter`, `ExtendedInformationFilter`, stepping",
            *(500, "steps"),
            each(stepping(f.ExtendedKalmanFilter, *PLAIN), stepping(f.ExtendedInformationFilter, *PLAIN)),
        ),
    ),
    Case("`Manifold`: a rotation, smoothed", 200, "steps", turning),
    *minor(
        Case("`UnscentedKalmanFilter`, smoothed", 500, "steps", smoothing(f.UnscentedKalmanFilter, *PLAIN)),
        Case(
            "`UnscentedKalmanFilter`, `@njit`", 20_000, "steps", smoothing(f.UnscentedKalmanFilter, *COMPILED)
        ),
        Case(
            "`GaussianSumFilter`, smoothed",
            50,
            "steps",
            smoothing(f.GaussianSumFilter, CALM, OUTLIERS, most=8),
        ),
        Case(
            "`InteractingMultipleModels`, smoothed",
            *(100, "steps"),
            smoothing(f.InteractingMultipleModels, [CALM, WILD], GPS),
        ),
        Case("`Timeline`, a fifth late", 1000, "readings", timeline),
        Case("`learn_noise`, 5 iterations", 10_000, "steps", learning),
        Case("`GaussianMixture.merge`", 500, "components", merging),
        Case("`HistogramFilter`, 5 steps", 20_000, "cells", grid),
        Case("`DiscreteBayesFilter`, 30 states", 500, "steps", named_states),
    ),
]
