"""Particle filters, over 5 steps unless stated, and the localizer's other methods."""

from functools import cache, partial
from itertools import islice

import numba
import numpy as np

import wayfix
from benchmarks.interfaces import Case, each, minor, together
from wayfix.evaluation import pose_error
from wayfix.filters import Gaussian, LinearMotion, LinearSensor, Motion, ParticleFilter, Sensor
from wayfix.filters import particles as parts
from wayfix.lidar.beam_model import BeamModel
from wayfix.lidar.likelihood_field import LikelihoodField
from wayfix.localization.methods import METHODS, settings_of
from wayfix.sim.lidar import Lidar, building, drive


def swing(x, u, dt):
    return x[0] + 0.1 * x[1], x[1] - 0.3 * x[0] / (1 + x[0] ** 2)


def sight(x):
    return x[0], x[0] * x[1]


PRIOR, Q, R = Gaussian([1, 0], [1, 1]), [0.05, 0.1], [0.1, 0.1]
LINEAR = LinearMotion([[1, 0.1], [-0.1, 0.9]], Q), LinearSensor(np.eye(2), R)
COMPILED = Motion(numba.njit(swing), Q), Sensor(numba.njit(sight), R)
VECTORIZED = Motion(swing, Q, vectorized=True), Sensor(sight, R, vectorized=True)
PROPOSALS = (
    *(parts.Optimal(), parts.ExtendedProposal(), parts.UnscentedProposal(), parts.Auxiliary()),
    *(parts.Annealed(), parts.RealTime(), parts.Dual(), parts.Mixture()),
    *(parts.HeavyTailed(), parts.Adaptive()),
)
SELECTIONS = (
    *(parts.Partial(), parts.Generalized(), parts.RejectionControl(), parts.Sharing(0.2)),
    *(parts.Crowding(0.2), parts.Coevolution(0.2), parts.GaussianFit(), parts.GaussianSumFit()),
)
MOVES = (
    *(parts.Metropolis(), parts.Regularize(), parts.Genetic(), parts.Tournament()),
    *(parts.RandomInjection(PRIOR.sample), parts.SensorResetting(0.0)),
)
WITH_PARTICLES = [name for name in METHODS if "particles" in settings_of(name)]


def readings(steps):
    return 0.3 * np.random.default_rng(5).normal(size=(steps, 2)) + (1, 0)


def filtering(models, count, steps=5, prior=PRIOR, **given):
    return lambda: ParticleFilter(prior, *models, count, **given).run(readings(steps)).means


def with_each(place, family, count):
    given = ({place: [part] if place == "moves" else part} for part in family)
    return together(*(filtering(LINEAR, count, schedule=parts.Every(1), **choice) for choice in given))


def sized(count):
    size, proposal = parts.KLD(0.01, count // 10, count), parts.LikelihoodSized(np.log(count), 1, count)
    return together(filtering(LINEAR, count, size=size), filtering(LINEAR, count, proposal=proposal))


def conditional(count):
    motion = parts.ConditionalMotion(LinearMotion(0.9, 0.1), LINEAR[0].F, Q)
    sensor = parts.ConditionalSensor(np.eye(2), lambda sampled: np.exp(sampled)[..., None] * np.diag(R))
    return filtering((motion, sensor), count, prior=parts.ConditionalPrior(Gaussian(0, 1), PRIOR))


def looking_back(steps):
    history = ParticleFilter(PRIOR, *LINEAR, 500).run(readings(steps))
    return lambda: (history.smooth().means, history.surviving_ancestors())


def learning(steps):
    start, zs = ParticleFilter(PRIOR, *LINEAR, 200), readings(steps)
    return lambda: (parts.fit_noise(start, zs, iterations=2), parts.sample_noise(start, zs, draws=2))


@cache
def scene():
    rooms = building(seed=11, columns=3, rows=2)
    return rooms.world.grid(0.05), list(islice(drive(rooms.world, rooms.route, Lidar(rate=5)), 200))


def poses(count):
    return Gaussian(scene()[1][0].truth, [0.1, 0.1, 0.05]).sample(count)


def weighing(model, count):
    (grid, run), states = scene(), poses(count)
    return lambda: model(grid).log_likelihood(states, run[0].scan.beams())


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


N = "particles"
CASES = [
    *minor(
        Case("`ParticleFilter`, `@njit` models", 100_000, N, partial(filtering, COMPILED)),
        Case("`ParticleFilter`, vectorized models", 100_000, N, partial(filtering, VECTORIZED)),
        Case(
            "`ParticleFilter`, plain models",
            1000,
            N,
            partial(filtering, (Motion(swing, Q), Sensor(sight, R))),
        ),
        Case("`ParticleFilter`, ten proposals", 10_000, N, partial(with_each, "proposal", PROPOSALS)),
        Case("`ParticleFilter`, eight selections", 10_000, N, partial(with_each, "selection", SELECTIONS)),
        Case("`ParticleFilter`, six moves", 10_000, N, partial(with_each, "moves", MOVES)),
        Case(
            "`ParticleFilter`, `KLD`, `LikelihoodSized`, `ConditionalMotion`",
            10_000,
            N,
            each(sized, conditional),
        ),
        Case(
            "`ParticleHistory.smooth`, `fit_noise`, `sample_noise`", 20, "steps", each(looking_back, learning)
        ),
        Case(
            "`LikelihoodField`, `BeamModel`",
            *(10_000, N),
            each(partial(weighing, LikelihoodField), partial(weighing, BeamModel)),
        ),
        Case("`Localizer`, every particle method, 4 scans", 2000, N, partial(localizing, WITH_PARTICLES)),
        Case(
            "`Localizer`: `extended-kalman`, `multi-hypothesis`, `markov`",
            *(20, "scans"),
            partial(localizing, ["extended-kalman", "multi-hypothesis", "markov"], None),
        ),
        Case("`pose_error`", 30_000, "poses", pose_errors),
    ),
]
