import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wayfix import InputError
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import IDENTITY, as_pose, axes, between, compose, invert

poses = st.tuples(st.floats(-100, 100), st.floats(-100, 100), st.floats(-10, 10))


def assert_same(a, b):
    np.testing.assert_allclose([a[0] - b[0], a[1] - b[1], wrap(a[2] - b[2])], 0, atol=1e-9)


def test_a_known_composition():
    assert_same(compose((1, 2, np.pi / 2), (3, 0, np.pi)), (1, 5, -np.pi / 2))


@given(poses, poses, poses)
def test_poses_form_a_group(a, b, c):
    assert_same(compose(compose(a, b), c), compose(a, compose(b, c)))
    assert_same(compose(a, invert(a)), IDENTITY)
    assert_same(compose(a, between(a, b)), b)


@given(poses, poses)
def test_axes_turn_a_step_as_composing_does(pose, step):
    assert_same(pose + axes(pose[2]) @ step, compose(pose, step))


@given(st.floats(-1e3, 1e3))
def test_wrapping_keeps_the_direction(angle):
    assert abs(wrap(angle)) <= np.pi + 1e-12
    assert np.exp(1j * wrap(angle)) == pytest.approx(np.exp(1j * angle))


@pytest.mark.parametrize("value", [(1, 2), (1, 2, np.nan), "here"])
def test_a_bad_pose_is_named(value):
    with pytest.raises(InputError, match="start"):
        as_pose(value, "start")
