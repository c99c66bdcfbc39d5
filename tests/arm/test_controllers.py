import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("mujoco")

from tests.arm.trained import nao_controller
from wayfix.arm import Arm, DampedLeastSquares, limits, nao, network, random_moves, reach, reaching, train
from wayfix.arm.moves import pose_change
from wayfix.arm.reaching import NotReachedError
from wayfix.arm.training import held_out_error
from wayfix.errors import InputError
from wayfix.formats.urdf import read_arm

ARM = nao.right_arm()
postures = st.tuples(*(st.floats(low, high) for low, high in zip(ARM.lower, ARM.upper))).map(np.array)
steps = st.tuples(*[st.floats(-1, 1)] * 3).map(np.array)


@pytest.fixture(scope="module", params=["relu", "dls"])
def controller(request):
    return nao_controller() if request.param == "relu" else DampedLeastSquares(ARM)


def test_it_reaches_99_percent_of_naos_targets(controller):
    assert np.mean(reaching.misses(ARM, controller, 1000, seed=11) < 0.005) >= 0.99


@given(postures)
def test_zero_error_gives_zero_motion(controller, q):
    assert not controller.step(q, (0, 0, 0)).any()


@given(postures, steps)
def test_no_step_is_long_or_passes_a_limit(controller, q, dx):
    for drift in (None, np.ones(5)):
        dq = controller.step(q, dx, drift)
        assert np.linalg.norm(dq) <= limits.MAX_STEP + 1e-12
        assert np.all((q + dq >= ARM.lower - 1e-11) & (q + dq <= ARM.upper + 1e-11))


@given(steps)
def test_away_from_limits_it_is_odd(controller, dx):
    np.testing.assert_allclose(controller.step(ARM.middle, dx), -controller.step(ARM.middle, -dx), atol=1e-15)


def test_a_drift_leaves_the_hand_alone(controller):
    dq = controller.step(ARM.middle, (0, 0, 0), [0, 0, 0.02, 0, 0])
    assert dq[2] > 0.005
    assert np.linalg.norm(ARM.jacobian(ARM.middle)[:3] @ dq) < 2e-4


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_number_that_is_not_finite_gives_no_motion(controller, bad):
    assert not controller.step([bad, 0, 0, 1, 0], (0.01, 0, 0)).any()
    assert not controller.step(ARM.middle, (0.01, bad, 0)).any()
    assert not controller.step(ARM.middle, (0.01, 0, 0), [0, bad, 0, 0, 0]).any()


def test_reach_says_when_it_does_not_get_there(controller):
    assert math.dist(ARM.position(reach(ARM, controller, near := (0.15, -0.05, 0.05))), near) < 1e-3
    with pytest.raises(NotReachedError, match="mm from the target") as failure:
        reach(ARM, controller, far := (0.5, -0.1, 0.1))
    assert failure.value.distance == pytest.approx(math.dist(ARM.position(failure.value.q), far))


def test_arguments_of_the_wrong_shape_are_named():
    for arguments, message in (([0, 0], [0] * 3), "5 numbers"), (([0] * 5, [0] * 6), "position only"):
        with pytest.raises(InputError, match=message):
            nao_controller().step(*arguments)


def test_pinning_a_joint_solves_damped_least_squares_over_the_others():
    rng, damping = np.random.default_rng(0), 0.1
    J, dx = rng.normal(size=(3, 5)), 0.05 * rng.normal(size=3)
    projector = limits.null_projector(J, damping)
    dq = limits.damped_inverse(J, projector, damping) @ dx
    np.testing.assert_allclose(dq, J.T @ np.linalg.solve(J @ J.T + damping**2 * np.eye(3), dx))
    bounds = np.array([[-1.0] * 5, [1.0] * 5])
    bounds[int(dq[0] > 0), 0] = 0
    limits.redistribute(dq, projector, np.zeros(5), np.zeros(5), bounds)
    rest = J[:, 1:]
    expected = rest.T @ np.linalg.solve(rest @ rest.T + damping**2 * np.eye(3), dx)
    np.testing.assert_allclose(dq, [0, *expected], atol=1e-12)


@pytest.mark.parametrize("sigmoid", [False, True])
def test_the_network_is_the_plain_formula(sigmoid):
    rng = np.random.default_rng(0)
    weights = rng.normal(0, 0.1, network.weight_count(31, 15)).astype(np.float32)
    values = inputs = rng.normal(size=(3, 31)).astype(np.float32)
    for layer in network.matrices(weights, 31):
        sums = values @ layer[:-1] + layer[-1]
        values = 1 / (1 + np.exp(-sums)) if sigmoid else np.maximum(sums, 0)
    np.testing.assert_allclose(network.forward(weights, inputs, sigmoid)[2], sums, atol=1e-5)
    for row, expected in zip(inputs, sums.reshape(3, 3, 5)):
        np.testing.assert_allclose(network.evaluate(weights, row, sigmoid, 2, 5), expected[:2], atol=1e-5)


def test_the_held_out_error_tells_a_trained_controller_from_another_arms():
    moves = random_moves(ARM, 200, seed=5)
    good, bad = (held_out_error(nao_controller(), m) for m in (moves, replace(moves, dx=moves.dx[:, ::-1])))
    assert max(good.prediction, good.control) < 0.15 * good.move
    assert bad.prediction > 0.5 * bad.move


def test_a_controller_for_other_joints_or_other_links_is_refused():
    reaching.check_fit(ARM, nao_controller())
    large = [replace(joint, xyz=tuple(2 * x for x in joint.xyz)) for joint in nao.RIGHT_ARM]
    for arm, cause in (
        (Arm(large, "torso", "r_gripper"), "miss by"),
        (Arm(large, "torso", "RElbow"), "joints"),
    ):
        with pytest.raises(InputError, match=f"another arm.*{cause}"):
            reaching.check_fit(arm, nao_controller())


def test_moves_that_teach_nothing_are_refused():
    moves = random_moves(ARM, 200)
    for bad, cause in (
        (moves[:20], "too few"),
        (replace(moves, dq=moves.dq * [1, 1, 0, 1, 1]), "RElbowYaw never"),
    ):
        with pytest.raises(InputError, match=cause):
            train(bad)


def test_the_same_code_trains_ur5_in_position_and_orientation(data, monkeypatch):
    monkeypatch.setattr("wayfix.arm.training.MAX_STEPS", 3000)  # the benchmark trains it in full
    arm = read_arm(data / "robots/ur5/ur5_robot.urdf")
    controller = train(random_moves(arm, 10_000))
    assert np.mean(reaching.misses(arm, controller, 200) < 0.005) >= 0.95
    start = np.array([0.3, -1.2, 1.5, -1.0, 1.3, 0.2])
    goal = arm.pose(start + np.array([0.4, 0.3, -0.3, 0.4, -0.3, 0.5]))
    assert np.linalg.norm(pose_change(arm.pose(reach(arm, controller, goal, start)), goal)) < 1e-3
