"""The velocity and steering models, against circles that can be worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wayfix.errors import InputError
from wayfix.filters import ExtendedKalmanFilter, Gaussian, ParticleFilter, UnscentedKalmanFilter
from wayfix.geometry.planar import compose
from wayfix.landmarks.sensor import RangeBearing
from wayfix.wheels.steering import Steering
from wayfix.wheels.velocity import VelocityModel, WheelErrors


def test_a_quarter_circle_and_then_a_line():
    steps, _ = VelocityModel().steps([(0, np.pi, np.pi / 2), (1, 3, 0)], [0, 1, 3])
    assert steps == pytest.approx(np.array([(2, 2, np.pi / 2), (6, 0, 0)]))


def test_systematic_errors_act_as_documented():
    errors = WheelErrors(speed_scale=2, drift=0.0, latency=0.25)
    assert VelocityModel(errors).steps([(0, 0, 0), (1, 1, 0)], [0, 2])[0][0] == pytest.approx((1.5, 0, 0))
    errors = WheelErrors(turn_scale=0.5, drift=0.1, turn_bias=0.01, asymmetry=0.2)
    assert VelocityModel(errors).steps([(0, 2, -1)], [0, 1])[0][0, 2] == pytest.approx(
        -0.5 + 0.2 + 0.01 + 0.2
    )


@given(st.floats(0.01, 2.99), st.integers(0, 100))
def test_where_a_run_is_cut_changes_neither_path_nor_noise(cut, seed):
    rows = np.column_stack([np.arange(6) / 2, np.random.default_rng(seed).normal(size=(6, 2))])
    model = VelocityModel(WheelErrors(slowdown=0.5, latency=0.1))
    (whole,), (noise_terms,) = model.steps(rows, [0, 3])
    parts, exposures = model.steps(rows, [0, cut, 3])
    assert compose(*parts) == pytest.approx(whole)
    assert exposures.sum(axis=0) == pytest.approx(noise_terms)


def test_a_car_turns_about_its_rear_axle_whichever_wheel_is_measured():
    radius = 2.5 / np.tan(0.3)
    assert Steering(2.5, encoder=0.8).velocities(radius - 0.8, 0.3) == pytest.approx((radius, 1.0))


@pytest.mark.parametrize("kind", [ExtendedKalmanFilter, UnscentedKalmanFilter, ParticleFilter])
def test_the_models_work_with_any_filter(kind):
    car = kind(Gaussian([0, 0, 0], [1e-4] * 3), Steering(2.0).motion(), RangeBearing().sensor(3.0))
    car.predict((1.0, np.arctan(0.2)), 1.0)
    pose = (10 * np.sin(0.1), 10 * (1 - np.cos(0.1)), 0.1)
    spread = car.belief.covariance[0, 0]
    car.update(RangeBearing().expect(pose, (4, 0)), (4, 0))
    assert car.belief.mean == pytest.approx(pose, abs=0.03)
    assert car.belief.covariance[0, 0] < 0.7 * spread


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Steering(0.0), "wheelbase"),
        (lambda: VelocityModel(noise=[1, 2]), "noise"),
        (lambda: VelocityModel(WheelErrors(latency=np.nan)), "errors"),
        (lambda: VelocityModel().steps([], [0, 1]), "odometry"),
    ],
)
def test_bad_values_are_named(make, named):
    with pytest.raises(InputError, match=named):
        make()
