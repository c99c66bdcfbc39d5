"""The sensor, the chaining of steps and the least squares, against plain formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wayfix.errors import InputError
from wayfix.geometry.planar import compose
from wayfix.landmarks.geometry import linearize_sight, sight
from wayfix.landmarks.sensor import RangeBearing, SensorErrors
from wayfix.landmarks.sightings import LandmarkMap, Sightings
from wayfix.landmarks.stepping import bridge, dead_reckon, moved, with_short_steps
from wayfix.poses.algebra import PoseStep
from wayfix.poses.least_squares import Factors, Posterior, differences

seeds = st.integers(0, 1000)


def slope(function, at):
    value = np.array([function(at)])
    return differences(lambda change: np.array([function(at + change)]), np.full(len(at), 1e-7), value)[0]


def test_a_camera_reads_scaled_depth_from_its_mount():
    camera = RangeBearing(SensorErrors(x=1.0, range_scale=1.03, depth=1.0))
    assert camera.expect((0.0, 0.0, np.pi / 2), (-3.0, 5.0)) == pytest.approx((4.12, np.arctan2(3, 4)))


@given(seeds)
def test_correcting_undoes_the_errors_and_carries_the_noise(seed):
    rng = np.random.default_rng(seed)
    errors = SensorErrors() + rng.uniform(-1, 1, 11) * RangeBearing.spread
    sensor, point = RangeBearing(errors), (rng.uniform(3, 6), rng.uniform(-1, 1))

    def corrected(raw):
        return sensor.correct(Sightings([0], raw[:1], raw[1:], [-1]))

    raw = np.array(sensor.expect((0.0, 0.0, 0.0), point))
    assert corrected(raw).values[0] == pytest.approx(sight((0, 0, 0), point), abs=1e-4)
    gain = slope(lambda z: corrected(z).values[0], raw)
    expected = gain * sensor.variances(sensor.noise_terms(raw[:1])) @ gain.T
    assert corrected(raw).covariances[0].diagonal() == pytest.approx(expected.diagonal(), rel=0.25)


@given(seeds)
def test_jacobians_match_finite_differences(seed):
    rng = np.random.default_rng(seed)
    pose, step = rng.uniform(-1, 1, (2, 3))
    point = np.array([4.0, 1.0])
    _, by_pose, by_point = map(np.array, linearize_sight(pose, point, (1.0, 0.0)))
    assert by_pose == pytest.approx(slope(lambda x: sight(x, point), pose), abs=1e-5)
    assert by_point == pytest.approx(slope(lambda x: sight(pose, x), point), abs=1e-5)
    F, G = slope(lambda x: compose(x, step), pose), slope(lambda x: compose(pose, x), step)
    P, Q = np.diag([1.0, 2.0, 3.0]), np.diag([0.4, 0.2, 0.1])
    assert moved(pose, P, PoseStep(tuple(step), Q))[1] == pytest.approx(F @ P @ F.T + G @ Q @ G.T, abs=1e-4)


def test_a_bridge_meets_its_anchors_and_shares_out_the_gap():
    steps = np.tile((1.0, 0.0, 0.0), (6, 1))
    path = bridge(steps, np.array([1, 5]), np.array([(0, 0, np.pi / 2), (0.4, 4, np.pi / 2)]))
    assert path[:, 0] == pytest.approx([0, 0, 0.1, 0.2, 0.3, 0.4, 0.4])
    assert path[:, 1] == pytest.approx(dead_reckon(steps)[:, 0] - 1)


def test_short_steps_keep_every_given_time():
    times = 1248444187.156 + np.array([0, 0.001, 1.2])
    filled = with_short_steps(times)
    assert len(filled) == 5
    assert np.isin(times, filled).all()


def test_the_posterior_equals_the_dense_solution():
    rng = np.random.default_rng(0)
    columns = np.column_stack([rng.integers(6, size=40), np.full(40, 6), np.full(40, 7)])
    factors = Factors(rng.normal(size=(40, 1)), rng.normal(size=(40, 1, 3)), columns)
    dense = np.zeros((40, 8))
    np.put_along_axis(dense, columns, factors.jacobians[:, 0], axis=1)
    posterior, covariance = Posterior([factors], rng.permutation(6), 2), np.linalg.inv(dense.T @ dense)
    assert posterior.best_change() == pytest.approx(-covariance @ dense.T @ factors.residuals[:, 0])
    assert posterior.log_determinant() == pytest.approx(-np.linalg.slogdet(covariance)[1])
    draws, (spare,) = posterior.draw(20_000, rng)
    assert np.cov(draws) == pytest.approx(covariance, abs=0.05 * covariance.max())
    assert spare[:, 0] == pytest.approx(1 - np.diag(dense @ covariance @ dense.T), abs=0.05)


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Sightings([0], [1, 2], [0], [0]), "ranges"),
        (lambda: Sightings([0], [1], [0], [1.5]), "whole number"),
        (lambda: LandmarkMap([(0, 0), (1, 1)], [4, 4]), "identity 4"),
        (lambda: LandmarkMap([1, 2, 3]), "positions"),
        (lambda: RangeBearing(noise=np.zeros((4, 2))), "noise"),
    ],
)
def test_bad_values_are_named(make, named):
    with pytest.raises(InputError, match=named):
        make()
