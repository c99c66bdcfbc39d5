"""The ready models, against exact motions, finite differences and simulated truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.filters.test_manifolds import turns
from wayfix import InputError
from wayfix.filters import ExtendedKalmanFilter, Motion, Sensor, UnscentedKalmanFilter
from wayfix.inertial import ATTITUDE, NAVIGATION, PositionFix, Strapdown, WheelSpeed, east_north_up
from wayfix.inertial.models import GRAVITY

P = 1e-4 * np.eye(NAVIGATION.size)


@given(turns, st.integers(0, 99))
def test_jacobians_are_the_derived_ones(turn, seed):
    rng = np.random.default_rng(seed)
    x, u = np.r_[turn, rng.normal(0, 0.3, 16)], rng.normal(0, [1, 1, 1, 9, 9, 9])
    for manifold in (NAVIGATION, ATTITUDE):
        motion, n = Strapdown(manifold=manifold), manifold.size
        derived = Motion(motion.function, None, manifold=manifold)
        exact, close = (each.linearize(x[:n], P[:n, :n], u, 0.005)[1] for each in (derived, motion))
        np.testing.assert_allclose(close, exact, atol=2e-6)
    for sensor, args in ((PositionFix(1, u[:3]), ()), (WheelSpeed(1, [1, 2, 3, *u[2:]]), (u[:3],))):
        derived = Sensor(sensor.function, sensor.R).linearize(x, P, *args, state=NAVIGATION)
        np.testing.assert_allclose(sensor.linearize(x, P, *args)[1], derived[1], atol=1e-7)


@pytest.mark.parametrize("kind", [ExtendedKalmanFilter, UnscentedKalmanFilter])
def test_half_a_circle(kind):
    """At 2 m/s on a radius of 2 m, with a biased IMU that is 0.5 m to the left of the base."""
    motion, bias = Strapdown(), np.array([0.1, -0.2, 0.05])
    known = dict.fromkeys(NAVIGATION.parts, 1e-6)
    kf = kind(motion.prior(known, velocity=[2, 0, 0], gyro_bias=bias, accelerometer_bias=bias), motion)
    for _ in range(100):
        kf.predict(np.r_[0, 0, 1, 0, 2, GRAVITY] + np.tile(bias, 2), np.pi / 100)
    x = kf.belief.mean
    np.testing.assert_allclose(x[NAVIGATION.entries("position")], [0, 4, 0], atol=1e-3)
    assert Rotation.from_rotvec(x[:3].copy()).apply([1, 0, 0]) == pytest.approx([-1, 0, 0], abs=1e-5)
    assert PositionFix(lever_arm=[1, 0, 2]).function(x) == pytest.approx([-1, 4, 2], abs=1e-3)
    assert WheelSpeed(base=[0, -0.5, 0]).function(x, bias + np.array([0, 0, 1])) == pytest.approx(
        [2.5, 0, 0], abs=1e-3
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda kf: kf.predict([1, 2, 3]), "u must be"),
        (lambda kf: kf.predict(), "u must be"),
        (lambda kf: kf.predict([np.nan] * 6), "u must be"),
        (lambda kf: kf.run(np.zeros((2, 3))), "u must be"),
        (lambda kf: kf.update([1, 0, 0], sensor=WheelSpeed()), "gyro's 3 rates"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call(ExtendedKalmanFilter(Strapdown().prior({}), Strapdown(), PositionFix()))


def test_latitude_and_longitude():
    """On the equator, an arc second is 30.715 m to the north and 30.922 m to the east."""
    places = east_north_up([[1 / 3600, 180, 0], [0, -180 + 1 / 3600, 5]], [0, 180, 0])
    np.testing.assert_allclose(places, [[0, 30.715, 0], [30.922, 0, 5]], atol=1e-3)
    with pytest.raises(InputError, match="latitude"):
        east_north_up([-122, 37, 0], [37, -122, 0])
