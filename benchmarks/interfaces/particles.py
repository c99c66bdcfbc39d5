"""Particle filters, the lidar's and the wheels' models, the localizer's other methods, and evaluation."""

from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numba
import numpy as np

import wayfix
from benchmarks.interfaces import Case
from wayfix.evaluation import pose_error
from wayfix.evaluation.ranking import rank
from wayfix.evaluation.suite import SuiteLog, SuiteRun
from wayfix.filters import Gaussian, LinearMotion, LinearSensor, Motion, ParticleFilter, Sensor
from wayfix.filters import particles as parts
from wayfix.lidar.beam_model import BeamModel
from wayfix.lidar.likelihood_field import LikelihoodField
from wayfix.lidar.raycast import cast_rays
from wayfix.localization.methods import METHODS, settings_of
from wayfix.sim.lidar import Lidar, building, drive
from wayfix.wheels.odometry import DifferentialOdometry, OmnidirectionalOdometry


def swing(x, u, dt):
    return x[0] + 0.1 * x[1], x[1] - 0.3 * x[0] / (1 + x[0] ** 2)


def sight(x):
    return x[0], x[0] * x[1]


PRIOR, Q, R = Gaussian([1, 0], [1, 1]), [0.05, 0.1], [0.1, 0.1]
LINEAR = LinearMotion([[1, 0.1], [-0.1, 0.9]], Q), LinearSensor(np.eye(2), R)
COMPILED = Motion(numba.njit(swing), Q), Sensor(numba.njit(sight), R)
VECTORIZED = Motion(swing, Q, vectorized=True), Sensor(sight, R, vectorized=True)
PLACES = {
    "proposal": [
        (parts.Optimal(), parts.ExtendedProposal(), parts.UnscentedProposal()),
        (parts.Auxiliary(), parts.Annealed(), parts.RealTime()),
        (parts.Dual(), parts.Mixture()),
        (parts.HeavyTailed(), parts.Adaptive()),
    ],
    "selection": [
        (parts.Partial(), parts.Generalized(), parts.RejectionControl()),
        (parts.Sharing(0.2), parts.Crowding(0.2), parts.Coevolution(0.2)),
        (parts.GaussianFit(), parts.GaussianSumFit()),
    ],
    "moves": [
        (parts.Metropolis(), parts.Regularize(), parts.Genetic(), parts.Tournament()),
        (parts.RandomInjection(PRIOR.sample), parts.SensorResetting(0.0)),
    ],
}
WITH_PARTICLES = [name for name in METHODS if "particles" in settings_of(name)]


def readings(steps):
    return 0.3 * np.random.default_rng(5).normal(size=(steps, 2)) + (1, 0)


def together(*calls):
    return lambda: [call() for call in calls]


def filtering(models, count, steps=5, prior=PRIOR, **given):
    return lambda: ParticleFilter(prior, *models, count, **given).run(readings(steps)).means


def with_each(place, family, count):
    given = ({place: [part] if place == "moves" else part} for part in family)
    return together(*(filtering(LINEAR, count, schedule=parts.Every(1), **each) for each in given))


def sized(count):
    size, proposal = parts.KLD(0.01, count // 10, count), parts.LikelihoodSized(np.log(count), 1, count)
    return together(filtering(LINEAR, count, size=size), filtering(LINEAR, count, proposal=proposal))


def conditional(count):
    motion = parts.ConditionalMotion(LinearMotion(0.9, 0.1), LINEAR[0].F, Q)
    sensor = parts.ConditionalSensor(np.eye(2), lambda sampled: np.exp(sampled)[..., None] * np.diag(R))
    return filtering((motion, sensor), count, prior=parts.ConditionalPrior(Gaussian(0, 1), PRIOR))


def resampling(count):
    rng = np.random.default_rng(0)
    weights, each = (
        rng.random(count) ** 4,
        (parts.systematic, parts.stratified, parts.residual, parts.multinomial),
    )
    return together(*(partial(resampler, weights, count, rng) for resampler in each))


def looking_back(steps):
    history = ParticleFilter(PRIOR, *LINEAR, 500).run(readings(steps))
    return lambda: (history.smooth().means, history.surviving_ancestors())


def learning(steps):
    start, zs = ParticleFilter(PRIOR, *LINEAR, 200), readings(steps)
    return lambda: (parts.fit_noise(start, zs, iterations=2), parts.sample_noise(start, zs, draws=2))


def comparing(count):
    return lambda: parts.compare_runs(partial(ParticleFilter, PRIOR, *LINEAR, count), readings(5))


@cache
def scene():
    rooms = building(seed=11, columns=3, rows=2)
    return rooms.world.grid(0.05), list(islice(drive(rooms.world, rooms.route, Lidar(rate=5)), 200))


def poses(count):
    return Gaussian(scene()[1][0].truth, [0.1, 0.1, 0.05]).sample(count)


def weighing(model, count):
    (grid, run), states = scene(), poses(count)
    return lambda: model(grid).log_likelihood(states, run[0].scan.beams())


def driving(count):
    states, rng, step = poses(count), np.random.default_rng(0), (0.2, 0.01, 0.1)
    models = [kind((0.1,) * 5, 0.01, 0.01) for kind in (DifferentialOdometry, OmnidirectionalOdometry)]
    return together(*(partial(model.sample, states, step, 1.0, rng) for model in models))


def localizing(methods, particles=None, scans=4):
    grid, run = scene()

    def follow(method):
        localizer = wayfix.Localizer(grid, run[0].truth, method=method, particles=particles)
        return [localizer.update(scan, odometry) for scan, odometry, _ in run[:scans]]

    return together(*(partial(follow, method) for method in methods))


def pose_errors(count):
    times = np.arange(count) / 10
    truth = np.column_stack([times, np.sin(times), np.cos(times)])

    def score():
        reference = pose_error.associate(times + 0.03, times, truth)
        aligned = pose_error.align(truth, reference)
        return pose_error.absolute_errors(aligned, reference), pose_error.relative_errors(aligned, reference)

    return score


def ranking(count):
    first = SuiteRun(SuiteLog("log", Path("map"), Path("log"), Path("truth")), "", (), "track", 0)
    runs = (replace(first, method=f"method {row % 10}", seed=row // 10) for row in range(count))
    return partial(rank, {run: {"capped_error": run.seed % 7 / 10} for run in runs})


def names(family):
    return ", ".join(f"`{type(part).__name__}`" for part in family)


N = "particles"
CASES = [
    Case("`ParticleFilter.run`, 5 steps: `@njit` models", N, 100, 100_000, partial(filtering, COMPILED)),
    Case("... vectorized models", N, 100, 100_000, partial(filtering, VECTORIZED)),
    Case("... plain models", N, 100, 1000, partial(filtering, (Motion(swing, Q), Sensor(sight, R)))),
    Case("... linear, 1,000 `Particles`", "steps", 10, 300, partial(filtering, LINEAR, 1000)),
    *(
        Case(f"... {names(family)}", N, 100, 10_000, partial(with_each, place, family))
        for place, families in PLACES.items()
        for family in families
    ),
    Case("... `KLD`, `LikelihoodSized`", N, 100, 10_000, sized),
    Case("... `ConditionalPrior`, `ConditionalMotion`, `ConditionalSensor`", N, 100, 10_000, conditional),
    Case(
        "... `GeneticMotion` with `StudentSensor`",
        *(N, 100, 10_000),
        partial(filtering, (parts.GeneticMotion(LINEAR[0]), parts.StudentSensor(LINEAR[1]))),
    ),
    Case("The four resamplers", "weights", 100, 100_000, resampling),
    Case("`ParticleHistory`: `smooth`, `surviving_ancestors`", "steps", 10, 50, looking_back),
    Case("`fit_noise`, `sample_noise`", "steps", 10, 20, learning),
    Case("`compare_runs`", N, 100, 10_000, comparing),
    Case("`LikelihoodField`", N, 100, 100_000, partial(weighing, LikelihoodField)),
    Case("`BeamModel`", N, 100, 10_000, partial(weighing, BeamModel)),
    Case("`cast_rays`", "rays", 100, 100_000, lambda count: partial(cast_rays, scene()[0], poses(count))),
    Case("`DifferentialOdometry`, `OmnidirectionalOdometry`", N, 100, 100_000, driving),
    Case("`Localizer`: 4 scans by every particle method", N, 100, 2000, partial(localizing, WITH_PARTICLES)),
    *(
        Case(f"`Localizer`: `{method}`", "scans", 4, 20, partial(localizing, [method], None))
        for method in ("extended-kalman", "multi-hypothesis", "markov")
    ),
    Case("`associate`, `align`, `absolute_errors`, `relative_errors`", "poses", 100, 30_000, pose_errors),
    Case("`rank`", "runs", 100, 3000, ranking),
]
