"""The group laws and Jacobians of rotations and poses, through ±180° and the poles."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from wayfix import InputError
from wayfix.geometry import rotations, spatial

close = partial(np.testing.assert_allclose, atol=1e-11, rtol=0)
EDGES = [0, 1e-170, 1e-9, 0.0499, 0.0501, math.pi / 2, math.pi - 1e-9, math.pi, -math.pi]
ANGLES = st.sampled_from(EDGES) | st.floats(-math.pi, math.pi)
POINTS = st.tuples(*[st.floats(-10, 10)] * 3).map(np.array)
AXES = st.sampled_from(list(np.eye(3))) | POINTS.filter(lambda v: v @ v > 1e-6).map(
    lambda v: v / np.linalg.norm(v)
)
TURNS = st.builds(np.multiply, AXES, ANGLES)
POLES = st.builds(rotations.from_euler, ANGLES, st.sampled_from([-math.pi / 2, math.pi / 2]), ANGLES)
QUATERNIONS = TURNS.map(rotations.exp) | POLES
POSES = st.builds(lambda point, q: (*point, *q), POINTS, QUATERNIONS)


def matrix(q):
    return np.array(rotations.to_matrix(q))


def slopes(function, size):
    return np.transpose([np.subtract(function(d), function(-d)) / 2e-6 for d in 1e-6 * np.eye(size)])


@given(QUATERNIONS, QUATERNIONS, POINTS)
def test_rotations_are_a_group_that_acts_on_vectors(a, b, v):
    close(matrix(a), Rotation.from_quat(a).as_matrix())
    close(matrix(rotations.multiply(a, b)), matrix(a) @ matrix(b))
    close(rotations.multiply(a, rotations.invert(a)), (0, 0, 0, 1))
    close(rotations.rotate(a, v), matrix(a) @ v)
    close(matrix(rotations.from_matrix(matrix(a))), matrix(a))
    close(rotations.rotate(rotations.level(v), v), [0, 0, np.linalg.norm(v)])


@given(TURNS, st.sampled_from([1, -1, 0.87]))
def test_exp_and_log_undo_each_other(v, norm):
    close(matrix(rotations.exp(v)), expm(np.array(rotations.skew(v))))
    back = rotations.log(np.multiply(rotations.exp(v), norm))
    close(matrix(rotations.exp(back)), matrix(rotations.exp(v)))
    assert np.linalg.norm(back) == pytest.approx(np.linalg.norm(v))


@given(ANGLES, ANGLES, ANGLES)
def test_euler_angles_are_about_fixed_axes(roll, pitch, yaw):
    close(
        matrix(rotations.from_euler(roll, pitch, yaw)),
        Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix(),
    )


@given(TURNS)
def test_the_left_jacobian_and_its_inverse(v):
    back, J = rotations.invert(rotations.exp(v)), np.array(rotations.left_jacobian(v))
    close(J, slopes(lambda d: rotations.log(rotations.multiply(rotations.exp(v + d), back)), 3), atol=1e-8)
    close(J @ rotations.inverse_left_jacobian(v), np.eye(3))


@given(POSES, POSES, POINTS)
def test_poses_are_a_group_that_acts_on_points(a, b, point):
    A, B = spatial.to_matrix(a), spatial.to_matrix(b)
    close(spatial.to_matrix(spatial.compose(a, b)), A @ B)
    close(spatial.to_matrix(spatial.invert(a)), np.linalg.inv(A))
    close(spatial.compose(a, spatial.between(a, b)), b)
    close(spatial.transform(a, point), (A @ [*point, 1])[:3])
    close(spatial.to_matrix(spatial.as_transform(A, "pose")), A)


@given(POSES)
def test_a_twist_is_the_matrix_logarithm(pose):
    twist, generator = spatial.log(pose), np.zeros((4, 4))
    generator[:3, :3], generator[:3, 3] = rotations.skew(twist[3:]), twist[:3]
    close(expm(generator), spatial.to_matrix(pose))
    close(spatial.to_matrix(spatial.exp(twist)), spatial.to_matrix(pose))


def test_a_kernel_gives_what_python_does():
    def work(pose):
        step = spatial.between(spatial.exp(spatial.log(pose)), spatial.invert(pose))
        return spatial.from_matrix(spatial.to_matrix(spatial.compose(pose, step)))

    pose = np.array([1, 2, 3, *rotations.from_euler(3, -1, 2)])
    close(njit(work)(pose), work(pose))


@pytest.mark.parametrize(
    "bad", [np.eye(3), 2 * np.eye(4), np.diag([1, 1, -1, 1]), np.eye(4) + np.eye(4, k=-3), [0] * 7]
)
def test_what_is_no_pose_is_refused(bad):
    with pytest.raises(InputError, match="start must be a 4 x 4 pose"):
        spatial.as_transform(bad, "start")
