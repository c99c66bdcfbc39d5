"""States and measurements with rotations and poses, against SciPy's rotations and simulated truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from wayfix import InputError, filters
from wayfix.filters import (
    ExtendedKalmanFilter,
    Gaussian,
    LinearMotion,
    LinearSensor,
    Manifold,
    Motion,
    Sensor,
    UnscentedKalmanFilter,
)
from wayfix.geometry import rotations

MIXED = Manifold(speed=1, heading="angle", camera="rotation", base="pose")
SPINNING, ROTATION = Manifold(orientation="rotation", rate=3), Manifold(orientation="rotation")
POLES = [[0, 0, 0], [np.pi, 0, 0], [0, 0, -np.pi], [0, np.pi / 2, 0], [0, -np.pi / 2, 0], [0, 3.14159, 1e-9]]
turns = st.sampled_from(POLES) | st.lists(st.floats(-1.8, 1.8), min_size=3, max_size=3)


def matrix(pose):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_rotvec(pose[3:]).as_matrix(), pose[:3]
    return result


@given(turns, turns, st.lists(st.floats(-1.8, 1.8), min_size=11, max_size=11))
def test_plus_and_minus_undo_each_other(camera, base, step):
    x = MIXED.pack(speed=2, heading=3.1, camera=camera, base=[1, -2, 3, *base])
    y = MIXED.plus(x, step)
    np.testing.assert_allclose(MIXED.minus(y, x), step, atol=1e-9)
    np.testing.assert_allclose(MIXED.minus(MIXED.plus(y, MIXED.minus(x, y)), x), 0, atol=1e-9)
    assert max(abs(y[1]), np.linalg.norm(y[2:5]), np.linalg.norm(y[8:])) <= np.pi + 1e-12
    turned = Rotation.from_rotvec(step[2:5]) * Rotation.from_rotvec(camera)
    assert (turned.inv() * Rotation.from_rotvec(y[2:5])).magnitude() < 1e-9

    twist, back = np.zeros((4, 4)), matrix(x[5:])[:3, :3].T
    twist[:3, :3], twist[:3, 3] = rotations.skew(back @ step[8:]), back @ step[5:8]
    np.testing.assert_allclose(matrix(y[5:]), matrix(x[5:]) @ expm(twist), atol=1e-9)


def test_a_part_is_packed_from_any_usual_form():
    turn, pose = Rotation.from_rotvec([0.3, -2, 1]), np.array([1, 2, 3, 0.3, -2, 1])
    for camera, base in ((2 * turn.as_quat(), [1, 2, 3, *turn.as_quat()]), (turn.as_matrix(), matrix(pose))):
        np.testing.assert_allclose(MIXED.pack(camera=camera, base=base), [0, 0, *pose[3:], *pose])


def spin(x, u, dt):
    turn = rotations.multiply(rotations.exp(x[:3]), rotations.exp((x[3] * dt, x[4] * dt, x[5] * dt)))
    return (*rotations.log(turn), x[3], x[4], x[5])


def orientation(x):
    return x[0], x[1], x[2]


@given(turns)
def test_a_derived_jacobian_is_right_at_every_rotation(turn):
    x, R = SPINNING.pack(orientation=turn), Rotation.from_rotvec(turn).as_matrix()
    _, F, _ = Motion(spin, None, manifold=SPINNING).linearize(x, 0.01 * np.eye(6), dt=0.1)
    np.testing.assert_allclose(F, np.block([[np.eye(3), 0.1 * R], [np.zeros((3, 3)), np.eye(3)]]), atol=1e-7)


def tumbling(seed, steps=60, prepare=lambda function: function, noise=0.01):
    """A body that turns through 180 degrees many times, and a sensor of its whole orientation."""
    rng, Q = np.random.default_rng(seed), SPINNING.pack(orientation=0.005, rate=0.01)
    prior = Gaussian(SPINNING.pack(orientation=[0, 3.1, 0], rate=[1, 2, -1]), np.full(6, 0.02), SPINNING)
    motion, states = Motion(spin, lambda dt: dt * Q, manifold=SPINNING), [prior.sample(1, rng)]
    for _ in range(steps):
        states.append(motion.sample(states[-1], None, 0.2, rng))
    truth = np.concatenate(states[1:])
    zs = ROTATION.plus(truth[:, :3], rng.normal(0, 0.1, (steps, 3)))
    zs[5] = np.nan
    motion = Motion(prepare(spin), motion.Q, manifold=SPINNING)
    return truth, zs, (prior, motion, Sensor(prepare(orientation), [noise] * 3, manifold=ROTATION))


@pytest.mark.parametrize("kind", [ExtendedKalmanFilter, UnscentedKalmanFilter])
def test_errors_on_a_rotation_are_as_large_as_claimed(kind):
    filtered, smoothed = [], []
    for seed in range(8):
        truth, zs, parts = tumbling(seed)
        history = kind(*parts).run(zs, dt=0.2)
        filtered.append(history.nees(truth))
        smoothed.append(history.smooth().nees(truth))
    assert (np.mean(filtered), np.mean(smoothed)) == pytest.approx((6, 6), abs=0.8)


def test_compiled_linear_iterated_and_late_agree():
    _, zs, (prior, motion, sensor) = tumbling(0, 20)
    plain = ExtendedKalmanFilter(prior, motion, sensor).run(zs, dt=0.2)
    selection = LinearSensor(np.eye(3, 6), sensor.R, manifold=ROTATION)
    compiled = ExtendedKalmanFilter(prior, tumbling(0, 20, njit)[2][1], selection).run(zs, dt=0.2)
    np.testing.assert_allclose(compiled.means, plain.means, atol=1e-6)
    iterated = ExtendedKalmanFilter(prior, motion, sensor, iterations=3).run(zs, dt=0.2)
    assert np.abs(SPINNING.minus(iterated.means, plain.means)).max() < 0.02
    timeline = filters.Timeline(ExtendedKalmanFilter(prior, motion, selection))
    for k in np.random.default_rng(0).permutation(20):
        timeline.update(0.2 * (k + 1), zs[k])
    np.testing.assert_allclose(
        timeline.belief.part("orientation").mean, plain.part("orientation")[-1], 0, 1e-6
    )


def test_the_noise_of_a_rotation_is_learned():
    _, zs, parts = tumbling(1, 150, noise=0.1)
    fit = filters.learn_noise(ExtendedKalmanFilter(*parts), zs, dt=0.2, iterations=6)
    np.testing.assert_allclose(fit.parameters[1].R, 0.01 * np.eye(3), atol=0.004)


def test_a_pose_is_averaged_across_half_a_turn():
    pose = Manifold(base="pose")
    prior = Gaussian([0, 0, 0, 0, 0, 3.1], np.ones(6), pose)
    kf = filters.KalmanFilter(prior, sensor=LinearSensor(np.eye(3, 6, 3), np.ones(3), manifold=ROTATION))
    kf.update([0, 0, -3.0])
    np.testing.assert_allclose(kf.belief.mean, [0, 0, 0, 0, 0, 0.05 - np.pi], atol=1e-12)


def test_named_columns():
    _, zs, parts = tumbling(0, 8)
    history = ExtendedKalmanFilter(*parts).run(zs, dt=0.2)
    columns = history.columns()
    assert list(columns)[:8] == [
        *(f"orientation_q{a}" for a in "xyzw"),
        "rate_x",
        "rate_y",
        "rate_z",
        "orientation_rx_std",
    ]
    quaternions = np.transpose(list(columns.values())[:4])
    np.testing.assert_allclose(Rotation.from_quat(quaternions).as_rotvec(), history.part("orientation"))
    np.testing.assert_allclose(columns["rate_z_std"] ** 2, history.covariances[:, 5, 5])

    models = filters.constant_velocity(2, 1.0), LinearSensor(np.eye(2, 4), [1, 1])
    tracks = filters.KalmanFilter(Gaussian(np.zeros(4), np.ones(4)), *models).run(np.ones((3, 5, 2)))
    frame = pytest.importorskip("pandas").DataFrame(tracks.columns()).set_index(["track", "step"])
    assert frame.loc[(2, 3), "velocity_y"] == tracks.means[2, 3, 3]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda prior, motion: Manifold(q="quaternion"), "rotation"),
        (lambda prior, motion: Gaussian(np.zeros(7), np.ones(7), SPINNING), "7 entries"),
        (lambda prior, motion: SPINNING.pack(speed=1), "no part"),
        (lambda prior, motion: Motion(spin, None, angles=[0], manifold=SPINNING), "either"),
        (lambda prior, motion: ExtendedKalmanFilter(prior, Motion(spin, None)), "that manifold too"),
        (
            lambda prior, motion: LinearMotion(np.eye(6) + np.eye(6, k=3), np.ones(6), manifold=SPINNING),
            "copy",
        ),
        (
            lambda prior, motion: ExtendedKalmanFilter(prior).update(0, sensor=LinearSensor(np.eye(1, 6), 1)),
            "copy",
        ),
        (lambda prior, motion: filters.GaussianSumFilter(prior, motion), "has a rotation"),
        (lambda prior, motion: filters.ExtendedInformationFilter(prior, motion), "has a rotation"),
        (lambda prior, motion: filters.ParticleFilter(prior, motion, None), "has a rotation"),
    ],
)
def test_what_would_mistreat_a_rotation_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make(*tumbling(0, 6)[2][:2])
