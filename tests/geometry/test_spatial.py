import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from wayfix.geometry.spatial import Transform

transforms = st.integers(0, 10**6).map(
    lambda seed: Transform(*np.random.default_rng(seed).normal(size=7)).normalized()
)


def matrix(pose):
    return np.block([[Rotation.from_quat(pose[3:]).as_matrix(), np.c_[list(pose[:3])]], [np.eye(4)[3]]])


@given(transforms, transforms)
def test_composing_and_inverting_are_those_of_matrices(first, second):
    np.testing.assert_allclose(
        matrix(first @ second.inverse()), matrix(first) @ np.linalg.inv(matrix(second)), atol=1e-12
    )


@given(transforms, transforms, st.floats(0, 1))
def test_interpolation_turns_steadily_the_shorter_way(first, second, share):
    turn = Slerp([0, 1], Rotation.from_quat([first[3:], second[3:]]))(share)
    place = (1 - share) * np.array(first[:3]) + share * np.array(second[:3])
    np.testing.assert_allclose(
        matrix(first.interpolate(second, share)), matrix([*place, *turn.as_quat()]), atol=1e-7
    )


@given(transforms)
def test_the_view_from_above(pose):
    axes = matrix(pose)
    assert pose.planar() == pytest.approx((pose.x, pose.y, np.arctan2(axes[1, 0], axes[0, 0])))
    assert pose.cos_tilt() == pytest.approx(axes[2, 2])
    assert Transform.from_planar(pose.planar()).planar() == pytest.approx(pose.planar())


@pytest.mark.parametrize("fault", [{"qw": 0}, {"x": np.nan}, {"y": 1e256}, {"qz": np.inf}])
def test_numbers_that_are_no_pose(fault):
    assert Transform(**fault).normalized() is None
