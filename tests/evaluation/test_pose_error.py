import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wayfix.evaluation.localized import _error_from
from wayfix.evaluation.pose_error import absolute_errors, align, associate, relative_errors, root_mean_square
from wayfix.formats.trajectories import Trajectory
from wayfix.geometry.planar import compose

NAN = [np.nan] * 3
TURNS = np.linspace(0, 5, 40)
PATH = np.column_stack([3 * np.cos(TURNS), 2 * np.sin(TURNS), TURNS - 3])


def test_the_reference_is_interpolated_across_short_gaps_only():
    times, poses = np.array([0, 0.2, 5]), np.array([[0, 0, 3.1], [2, 0, -3.1], [9, 9, 0]])
    found = associate([0.05, 0.2, 2, 4.99, 5.01, 6, -1], times, poses)
    quarter = 3.1 + (2 * np.pi - 6.2) / 4
    expected = [[0.5, 0, quarter], poses[1], NAN, poses[2], poses[2], NAN, NAN]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_absolute_errors_wrap_and_skip_unknown_poses():
    errors = absolute_errors(np.array([[3, 4, 3.1], NAN]), np.array([[0, 0, -3.1], [0, 0, 0]]))
    np.testing.assert_allclose(errors, [[5, np.nan], [2 * np.pi - 6.2, np.nan]])
    assert root_mean_square(errors.position) == 5


@given(st.tuples(*[st.floats(-50, 50)] * 3))
def test_a_rigid_motion_changes_no_relative_error_and_is_undone_by_alignment(motion):
    moved = np.column_stack(compose(motion, PATH.T))
    assert root_mean_square(relative_errors(moved, PATH).position) < 1e-9
    assert np.max(absolute_errors(align(moved, PATH), PATH)) < 1e-9


def test_relative_error_shows_a_wrong_scale():
    line = np.column_stack([np.arange(9) / 2, np.zeros((9, 2))])
    errors = relative_errors(1.1 * line, line).position
    assert errors[:7] == pytest.approx(0.1)
    assert np.isnan(errors[7:]).all()


@pytest.mark.parametrize("rounding", [-4e-4, 4e-4])
def test_one_pose_meets_a_sparse_reference_whose_stamps_are_rounded(rounding):
    error = _error_from(Trajectory(np.array([0.0, 2, 4]) + rounding, np.zeros((3, 3))))
    assert [error(time, np.array([3.0, 4, 0])) for time in (0, 2, 3, 4)] == [5, 5, 0, 5]
