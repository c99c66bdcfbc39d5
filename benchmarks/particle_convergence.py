"""Particle-filter convergence.

The slope of log RMS error against log particles (400, 1,600, 6,400 and 25,600; 40 seeds), over every
technique that claims the exact posterior (`benchmarks/particle_convergence.py`). The Monte Carlo rate is
-0.5, a bias would flatten it, and a slope is good to about 0.04. Runs are six steps of a linear model,
against the Kalman filter, and of a two-mode growth model, against a fine grid. The Gaussian fit and
regularization are exact only on the first.
"""

import numpy as np

from benchmarks.harness import table
from wayfix.filters import Gaussian, KalmanFilter, LinearMotion, LinearSensor, Motion, Sensor
from wayfix.filters import particles as parts

COUNTS, SEEDS = (400, 1600, 6400, 25_600), 40
PRIOR = Gaussian([0.5, -1.0], [[1.0, 0.3], [0.3, 0.8]])
MOTION = LinearMotion([[0.9, 0.3], [-0.1, 0.8]], [[0.5, 0.2], [0.2, 0.4]])
SENSOR = LinearSensor([[1.0, 0.0], [0.5, 1.0]], [[0.6, 0.1], [0.1, 0.5]])
LINEAR = PRIOR, MOTION, SENSOR


def simulate(prior, motion, sensor, steps, seed=0):
    rng = np.random.default_rng(seed)
    state, errors = prior.sample(1, rng), Gaussian(np.zeros(len(sensor.R)), sensor.R).sample(steps, rng)
    states = [state := motion.sample(state, None, 1.0, rng) for _ in range(steps)]
    return sensor.expected(np.concatenate(states)) + errors


ZS = simulate(*LINEAR, steps=6)


def kalman(zs=ZS, models=LINEAR):
    return KalmanFilter(*models).run(zs)


def grow(x, u, dt):
    return (0.5 * x[0] + 5 * x[0] / (1 + x[0] ** 2),)


def square(x):
    return (0.2 * x[0] ** 2,)


GROWTH = Gaussian(1.0, 2.0), Motion(grow, 2.0, vectorized=True), Sensor(square, 1.0, vectorized=True)


def on_a_grid(zs):
    """The growth model's posterior means and log-likelihood, by plain sums over a fine grid."""

    def normal(error, variance):
        return np.exp(-0.5 * error**2 / variance) / np.sqrt(2 * np.pi * variance)

    x, width = np.linspace(-15, 15, 601, retstep=True)
    moves = normal(x[:, None] - grow([x], None, 1)[0], 2.0) * width
    belief, means, log_likelihood = normal(x - 1, 2.0) * width, [], 0.0
    for z in zs:
        belief = moves @ belief * normal(z - square([x])[0], 1.0)
        log_likelihood += np.log(belief.sum())
        belief /= belief.sum()
        means.append([belief @ x])
    return np.array(means), log_likelihood


class Refining:
    """A sensor that offers its mode and information, as a scan matcher does, and nothing else."""

    log_likelihood = LINEAR[2].log_likelihood

    def refine(self, states, z):
        H, R = LINEAR[2].H, LINEAR[2].R
        information = H.T @ np.linalg.solve(R, H)
        return np.tile(np.linalg.solve(H, z), (len(states), 1)), np.tile(information, (len(states), 1, 1))


ANY_MODEL = {
    "bootstrap": {},
    "multinomial": {"resampler": parts.multinomial, "schedule": parts.Every(1)},
    "residual": {"resampler": parts.residual, "schedule": parts.Every(1)},
    "stratified": {"resampler": parts.stratified, "schedule": parts.Every(2)},
    "partial": {"selection": parts.Partial()},
    "generalized": {"selection": parts.Generalized()},
    "rejection control": {"selection": parts.RejectionControl()},
    "crowding": {"selection": parts.Crowding(1.0)},
    "coevolution": {"selection": parts.Coevolution(1.0)},
    "resample-move": {"moves": [parts.Metropolis()]},
    "auxiliary": {"proposal": parts.Auxiliary()},
    "auxiliary with moves": {"proposal": parts.Auxiliary(), "moves": [parts.Metropolis()]},
    "annealed": {"proposal": parts.Annealed()},
    "extended": {"proposal": parts.ExtendedProposal()},
    "unscented": {"proposal": parts.UnscentedProposal()},
    "heavy-tailed": {"proposal": parts.HeavyTailed()},
    "adaptive": {"proposal": parts.Adaptive()},
    "KLD": lambda count: {"size": parts.KLD(1.0, 10, 10 * count, error=40 / count)},
    "likelihood-sized": lambda count: {"proposal": parts.LikelihoodSized(np.log(count) - 3, 10, 100 * count)},
}
LINEAR_ONLY = {
    "optimal": {"proposal": parts.Optimal()},
    "optimal by refining": {"proposal": parts.Optimal(), "sensor": Refining()},
    "dual": {"proposal": parts.Dual()},
    "mixture": {"proposal": parts.Mixture(0.3)},
    "Gaussian fit": {"selection": parts.GaussianFit()},
    "regularized": {"moves": [parts.Regularize()]},
}


def linear_case(models=LINEAR, zs=ZS):
    """The models, the readings, and the exact means and log-likelihood."""
    exact = kalman(zs, models)
    return models, zs, exact.means, exact.log_likelihood


def growth_case():
    zs = simulate(*GROWTH, steps=6)[:, 0]
    return GROWTH, zs, *on_a_grid(zs)


def conditional_case():
    """The first entry is sampled. It drives the second and adds to the reading, so all is jointly linear."""
    motion = LinearMotion([[0.9, 0], [0.45, 0.8]], [[0.4, 0.2], [0.2, 0.4]])
    _, *answers = linear_case((Gaussian([0.5, -1], [1, 2]), motion, LinearSensor([0.3, 1], 0.5)), ZS[:, 0])
    models = (
        parts.ConditionalPrior(Gaussian(0.5, 1), Gaussian(-1, 2)),
        parts.ConditionalMotion(LinearMotion(0.9, 0.4), F=0.8, Q=0.3, offset=lambda s, u, dt: 0.5 * s),
        parts.ConditionalSensor(H=1, R=0.5, offset=lambda s: 0.3 * s),
    )
    return models, *answers


def errors(case, technique, count, seeds):
    """The root mean square errors of the means and of the log-likelihood."""
    models, zs, means, log_likelihood = case
    given = dict(zip(("prior", "motion", "sensor"), models)) | (
        technique(count) if callable(technique) else technique
    )
    runs = [parts.ParticleFilter(**given, particles=count, seed=seed).run(zs) for seed in range(seeds)]
    squares = [
        (((run.means - means) ** 2).mean(), (run.log_likelihood - log_likelihood) ** 2) for run in runs
    ]
    return np.sqrt(np.mean(squares, axis=0))


def slopes(case, technique):
    measured = np.log([errors(case, technique, count, SEEDS) for count in COUNTS])
    return np.polyfit(np.log(COUNTS), measured, 1)[0]


def summary(model, found):
    """Rows for the mean and for the evidence, from each technique's pair of slopes."""
    for what, values in zip(("mean", "evidence"), np.transpose(list(found.values()))):
        steepest, flattest = (
            f"{values[at]:.2f}, {list(found)[at]}" for at in (values.argmin(), values.argmax())
        )
        row = {"Slope of": f"{model}: {what}", "Techniques": str(len(found))}
        yield row | {"Median": f"{np.median(values):.2f}", "Steepest": steepest, "Flattest": flattest}


def measure() -> str:
    linear, growth = linear_case(), growth_case()
    on_linear = {name: slopes(linear, given) for name, given in (ANY_MODEL | LINEAR_ONLY).items()}
    on_linear["mixture Kalman"] = slopes(conditional_case(), {})
    on_growth = {name: slopes(growth, given) for name, given in ANY_MODEL.items()}
    return table([*summary("Linear", on_linear), *summary("Growth", on_growth)])
