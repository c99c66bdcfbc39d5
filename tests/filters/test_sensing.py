"""Gates, several sensors and late measurements."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2

from tests.filters.oracle import random_problem
from wayfix import InputError, filters
from wayfix.filters import (
    Gaussian,
    Information,
    InformationFilter,
    KalmanFilter,
    LinearMotion,
    LinearSensor,
    Timeline,
)

STILL, POSITION = LinearMotion(np.eye(4), np.zeros(4)), LinearSensor(np.eye(2, 4), [1, 1])


@pytest.mark.parametrize("kind", [KalmanFilter, InformationFilter, filters.GaussianSumFilter])
@pytest.mark.parametrize(
    ("z", "passes"), [([4, 0], True), ([4, np.nan], False), ([4, 2], False), ([np.nan] * 2, True)]
)
def test_the_gate_counts_the_entries_present(kind, z, passes):
    """An NIS of 8 is inside the 99% gate for two entries, and outside it for one."""
    kf = kind(Gaussian(np.zeros(4), np.ones(4)), STILL, POSITION, gate=0.99)
    history = kf.copy().run([z])
    assert kf.update(z) is passes
    assert history.accepted.tolist() == [passes]
    assert [kf.belief.mean[0], history.means[0, 0]] == pytest.approx([np.nan_to_num(z[0]) / 2 * passes] * 2)
    assert history.log_likelihood == pytest.approx(kf.innovation.log_likelihood * passes)


def test_chi_square_bounds():
    assert filters.chi_square_bounds(4, 50) == pytest.approx(np.array(chi2(200).interval(0.95)) / 50)
    assert filters.nees([[1e-9, 2e9]], [np.diag([1e-18, 1e18])]) == pytest.approx([5])


def test_nis_bounds_tell_a_right_filter_from_a_wrong_one():
    zs, prior = np.random.default_rng(0).normal(size=(2000, 2)), Gaussian(np.zeros(4), np.ones(4))
    for R, right in (([1, 1], True), ([1.3, 1.3], False)):
        history = KalmanFilter(prior, STILL, POSITION.with_noise(R)).run(zs)
        low, high = history.nis_bounds()
        assert (low < history.nis.mean() < high) == right


def test_many_sensors_add_up_to_least_squares():
    rng = np.random.default_rng(0)
    H, zs = rng.normal(size=(20, 2, 4)), rng.normal(size=(20, 2))
    kf = InformationFilter(Information.nothing(4))
    kf.update(zs[0], sensor=LinearSensor(H[0], [1, 1]))
    assert not kf.belief.proper
    assert all(kf.update_all((LinearSensor(rows, [1, 1]), z) for rows, z in zip(H[1:], zs[1:])))
    np.testing.assert_allclose(kf.belief.mean, np.linalg.lstsq(H.reshape(-1, 4), zs.ravel(), rcond=None)[0])


@given(st.permutations(range(7)))
def test_any_order_of_arrival_gives_the_timely_answer(order):
    problem, times = random_problem(1), np.array([0.1, 0.25, 0.25, 0.7, 1.0, 1.1, 2.0])
    kf = KalmanFilter(problem.prior, filters.constant_velocity(2, 1.0), problem.linear()[1])
    timeline, buffer = Timeline(kf), np.empty(2)
    for k in order:
        buffer[:] = problem.zs[k]
        timeline.update(times[k], buffer)
    history = kf.run(problem.zs, dt=np.diff(times, prepend=0))
    np.testing.assert_allclose(timeline.belief.mean, history.means[-1], atol=1e-10)
    np.testing.assert_allclose(timeline.belief_at(0.7).covariance, history.covariances[3], atol=1e-10)


def test_controls_and_the_horizon():
    timeline = Timeline(KalmanFilter(Gaussian(0, 1), LinearMotion(1, 0, B=1), LinearSensor(1, 1)), horizon=3)
    timeline.update(4, None)
    timeline.control(2, 1.5)
    assert timeline.belief.mean[0] == 3
    timeline.update(10, None)
    for bad, message in (
        (lambda: timeline.update(3, 0), "horizon"),
        (lambda: timeline.update(10.5, 0), "fixed F"),
        (lambda: timeline.update(1.8e9, 0), "fixed F"),
        (lambda: timeline.control(10, [1, 2]), "u must"),
        (lambda: timeline.update([10, 11], 0), "one finite number"),
    ):
        with pytest.raises(InputError, match=message):
            bad()
    assert timeline.belief_at(11).mean[0] == 13.5


def test_a_brief_control_may_be_one_that_would_soon_leave_the_grid():
    motion = filters.Motion(lambda x, u, dt: x + u * dt, lambda dt: 1e-4 * dt, vectorized=True)
    cells = filters.Cells([(-1, 1)], 50)
    timeline = Timeline(filters.HistogramFilter(Gaussian(0, 0.01), motion, cells=cells))
    timeline.control(0.0, 5.0)
    assert timeline.belief_at(0.05).mean == pytest.approx([0.25])


def test_steps_of_numpy_numbers_are_those_of_a_run():
    dts, zs = np.array([0.1, 0.1, 0.3, 0.1, 0.0]), np.ones((5, 2))
    kf = KalmanFilter(Gaussian(np.ones(4), np.ones(4)), filters.constant_velocity(2, 1.0), POSITION)
    history = kf.copy().run(zs, dt=dts)
    for dt, z in zip(dts, zs):
        kf.predict(dt=dt)
        kf.update(z)
    np.testing.assert_allclose(kf.belief.moments, history[-1].moments)


def test_a_batch_of_one_track_takes_its_controls():
    kf = KalmanFilter(Gaussian([0.0], [1.0]), LinearMotion(1, 0, B=1), LinearSensor(1, 1))
    zs, us = np.arange(3.0)[:, None], np.ones((3, 1))
    np.testing.assert_allclose(kf.run(zs[None], controls=us[None]).means[0], kf.run(zs, controls=us).means)
