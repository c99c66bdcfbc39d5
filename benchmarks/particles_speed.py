"""Particle filter speed.

Time per particle and step to build and run the bootstrap filter on Gordon's growth model: float64, warm, no
history, systematic resampling under half the effective size. Only wayfix also computes each step's mean and
covariance. smcx is timed last, since its threads stay busy.
"""

import math
import os
import tracemalloc

import numba
import numpy as np

from benchmarks.harness import Figure, UnavailableError, duration, figures, race, speedup
from wayfix.filters import Gaussian, Motion, Sensor
from wayfix.filters.particles import ParticleFilter, systematic

Q, R, PRIOR = 10.0, 1.0, 4.0
MILLION = 1_000_000


def grow(x, step, dt):
    return (0.5 * x[0] + 25 * x[0] / (1 + x[0] ** 2) + 8 * np.cos(1.2 * step),)


def square(x):
    return (0.05 * x[0] ** 2,)


COMPILED = Motion(numba.njit(grow), Q), Sensor(numba.njit(square), R)
VECTORIZED = Motion(grow, Q, vectorized=True), Sensor(square, R, vectorized=True)


def readings(steps):
    rng, x, zs = np.random.default_rng(0), (0.0,), []
    for step in range(steps):
        x = (grow(x, step, 1.0)[0] + rng.normal(0, math.sqrt(Q)),)
        zs.append(square(x)[0] + rng.normal(0, math.sqrt(R)))
    return np.array(zs)


def ours(models, zs, count):
    steps = np.arange(len(zs), dtype=float)
    return lambda: ParticleFilter(Gaussian(0, PRIOR), *models, count).run(zs, controls=steps)


def with_particles(zs, count):
    import particles
    from particles import state_space_models as models

    model = models.Bootstrap(ssm=models.Gordon_etal(), data=zs)
    return lambda: particles.SMC(fk=model, N=count, resampling="systematic", collect="off").run()


def with_smcx(zs, count):
    import jax
    import jax.numpy as jnp
    import smcx

    def start(key, count, step):
        return math.sqrt(PRIOR) * jax.random.normal(key, (count, 1))

    def move(key, x, step):
        return (
            0.5 * x
            + 25 * x / (1 + x**2)
            + 8 * jnp.cos(1.2 * step)
            + math.sqrt(Q) * jax.random.normal(key, (1,))
        )

    def weigh(z, x, step):
        return -0.5 * (z[0] - 0.05 * x[0] ** 2) ** 2 / R

    @jax.jit
    def run(key, zs, steps):
        return smcx.bootstrap_filter(key, start, move, weigh, zs, count, inputs=steps, store_history=False)

    inputs = jax.random.key(0), jnp.asarray(zs), jnp.arange(len(zs), dtype=float)
    return lambda: jax.block_until_ready(run(*inputs))


def in_turns(runners, **timing):
    """JAX's threads tidy up after a call has returned, so smcx runs last and on its own."""
    others = {name: run for name, run in runners.items() if name != "smcx"}
    return race(others, **timing) | race({"smcx": runners["smcx"]}, **timing)


def bootstrap(count, steps, **timing):
    zs = readings(steps)
    runners = {"wayfix": ours(COMPILED, zs, count), "numpy": ours(VECTORIZED, zs, count)}
    runners |= {"particles": with_particles(zs, count), "smcx": with_smcx(zs, count)}
    each = {name: seconds / (count * steps) for name, seconds in in_turns(runners, **timing).items()}
    plain = {"wayfix": each.pop("numpy"), "particles": each["particles"]}
    return [
        speedup(f"`@njit`, {count:,} particles", each, 4),
        speedup("... vectorized NumPy", plain, 1),
    ]


def resampling(**timing):
    import jax
    import smcx
    from particles import resampling

    rng = np.random.default_rng(0)
    weights = rng.exponential(size=MILLION)
    weights /= weights.sum()
    compiled, inputs = (
        jax.jit(smcx.systematic, static_argnums=2),
        (jax.random.key(0), jax.numpy.asarray(weights)),
    )
    runners = {
        "wayfix": lambda: systematic(weights, MILLION, rng),
        "particles": lambda: resampling.systematic(weights),
        "smcx": lambda: compiled(*inputs, MILLION).block_until_ready(),
    }
    return speedup("Systematic resampling of a million weights", in_turns(runners, **timing), 3)


def scaling(count, steps=10, **timing):
    run = ours(COMPILED, readings(steps), count)
    seconds = race({"wayfix": run}, **timing | {"rounds": 1})["wayfix"]
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Figure(
        f"`@njit`, {count:,} particles",
        f"{duration(seconds / count / steps)}, {peak / count:.0f} bytes at peak",
    )


def measure(**timing) -> str:
    if hasattr(os, "sched_setaffinity"):  # JAX starts a thread for each core that it may use
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["JAX_ENABLE_X64"] = "1"
    try:
        rows = [*bootstrap(1000, 500, **timing), *bootstrap(100_000, 30, **timing), resampling(**timing)]
    except ModuleNotFoundError as error:
        raise UnavailableError(f"{error.name} is not installed") from None
    return figures([*rows, scaling(MILLION, **timing), scaling(10 * MILLION, **timing)])
