import math

import numba
import numpy as np
import pytest

from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import between, compose
from wayfix.geometry.sines import sine_and_cosine
from wayfix.wheels.odometry import DifferentialOdometry, OmnidirectionalOdometry

ALPHAS = (0.001, 0.002, 0.003, 0.004, 0.005)
START = np.array([5e6, -3.0, 3.0])
MODELS = [DifferentialOdometry, OmnidirectionalOdometry]


def draw(model, step, count=100_000, seed=0):
    return model.sample(np.tile(START, (count, 1)), step, 1.0, np.random.default_rng(seed))


def test_the_polynomial_sine_and_cosine():
    angles = np.linspace(-20, 20, 1001)
    np.testing.assert_allclose(sine_and_cosine(angles), (np.sin(angles), np.cos(angles)), atol=2e-10, rtol=0)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("step", [(1, 0.2, 0.3), (-0.005, 0, 0.1), (0, 0.5, 0), (0, 0, 0)])
def test_without_noise_the_step_is_made_exactly(model, step):
    np.testing.assert_allclose(draw(model((0,) * 5), step, 3)[2], compose(START, step), atol=1e-8, rtol=0)


def test_the_differential_variances_are_those_of_nav2():
    first, second = math.atan2(0.3, 0.4), 1 - math.atan2(0.3, 0.4)
    expected = (
        0.001 * first**2 + 0.002 * 0.25,
        0.003 * 0.25 + 0.004 * (first**2 + second**2),
        0,
        0.001 * second**2 + 0.002 * 0.25,
    )
    assert DifferentialOdometry(ALPHAS).variances((0.4, 0.3, 1)) == pytest.approx(expected)


@pytest.mark.parametrize("distance", [0.005, 0.3])
def test_reversing_is_as_noisy_as_driving_ahead(distance):
    model = DifferentialOdometry(ALPHAS)
    assert model.variances((-distance, 0, 0.1)) == pytest.approx(model.variances((distance, 0, 0.1)))


@pytest.mark.parametrize("model", MODELS)
def test_draws_have_the_stated_moments_and_density(model):
    motion, step = model(ALPHAS, position_floor=0.02, yaw_floor=0.01, slip=3), (0.5, 0.1, 0.2)
    moved = draw(motion, step)
    (mean,), (covariance,) = motion.moments(START[None], step)
    offsets = moved - mean
    offsets[:, 2] = wrap(offsets[:, 2])
    assert np.abs(offsets.mean(axis=0)).max() < 0.001
    np.testing.assert_allclose(np.cov(offsets.T), covariance, atol=0.03 * covariance.max())
    # Over a box, the mean of 1 / density is the box's volume.
    inside = (np.abs(np.array(between(START, moved.T)).T - step) < 0.04).all(axis=1)
    densities = np.exp(motion.log_density(moved, np.tile(START, (len(moved), 1)), step))
    assert np.mean(inside / densities) == pytest.approx(0.08**3, rel=0.03)


def test_draws_do_not_depend_on_threads():
    model, threads = OmnidirectionalOdometry(ALPHAS, slip=3), numba.get_num_threads()
    shared = draw(model, (1, 0, 0.1))
    numba.set_num_threads(1)
    alone = draw(model, (1, 0, 0.1))
    numba.set_num_threads(threads)
    assert np.array_equal(alone, shared)
    assert len(np.unique(alone[:, 1])) == len(alone)
