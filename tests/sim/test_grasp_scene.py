"""The scene keeps to the conditions that make its grasps mean something."""

import os
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("mujoco")

import mujoco

from wayfix.arm import nao
from wayfix.arm.moves import pose_change
from wayfix.servo import Attempt
from wayfix.sim.grasp.passes import random_pass
from wayfix.sim.grasp.robot import SimulatedNao, Truth
from wayfix.sim.grasp.trials import score
from wayfix.sim.grasp.workcell import ModelErrors


def test_nothing_but_contact_holds_the_object():
    model = SimulatedNao(random_pass(0, 0.1)).model
    assert model.body("object").mass == pytest.approx(0.02)
    assert model.joint("object").type == mujoco.mjtJoint.mjJNT_FREE
    assert set(model.eq_type) == {int(mujoco.mjtEq.mjEQ_JOINT)}
    assert set(model.eq_obj2id) == {model.joint(nao.GRIP).id}
    assert model.geom_friction[:, 0].max() <= 1
    efforts = [joint.effort for joint in nao.RIGHT_ARM if not joint.mimic]
    np.testing.assert_array_equal(model.actuator_forcerange, np.outer(efforts, [-1, 1]))
    assert model.actuator_forcelimited.all()


@pytest.mark.parametrize("number, speed", [(0, 0.2), (1, 0.2), (2, 0.2), (7, 0.2), (14, 0.2), (2, 0), (4, 0)])
def test_the_table_carries_the_object_along_its_path(number, speed):
    moving = random_pass(number, speed)
    robot = SimulatedNao(moving)
    while robot.read().time < 2:
        assert np.linalg.norm(robot.truth[-1].target[:2] - moving.state(robot.truth[-1].time)[0]) < 0.005


def test_frames_come_at_30_a_second_60_ms_late_with_noise():
    robot = SimulatedNao(random_pass(0, 0.1))
    pairs = [(robot.read().time, robot.frame()) for _ in range(20)]
    frames = [frame for _, frame in pairs if frame]
    np.testing.assert_allclose(np.diff([frame.time for frame in frames]), 1 / 30)
    assert all(0.0599 < now - frame.time < 0.08 for now, frame in pairs if frame)
    assert np.std(frames[-1].image.astype(int)[99:, 99:] - frames[-2].image[99:, 99:]) == pytest.approx(
        3 * 2**0.5, rel=0.1
    )


@pytest.mark.parametrize("angle", [0, 0.05])
def test_the_rendered_camera_is_off_by_its_error_from_the_one_that_the_servo_is_told_of(angle):
    errors = ModelErrors.random(angle, 5, np.random.default_rng(1))
    shift, turn = np.linalg.norm(pose_change(np.eye(4), errors.camera).reshape(2, 3), axis=1)
    assert (shift, turn) == pytest.approx((0.01 * bool(angle), angle))
    robot = SimulatedNao(random_pass(0, 0.5), errors=errors)
    np.testing.assert_array_equal(robot.camera.pose, SimulatedNao().camera.pose)
    camera = robot.camera.at(robot.camera.pose @ errors.camera)
    for _ in range(30):
        robot.read()
    ball = (robot.draw(5, "robot", nao.IMAGE_SIZE) != robot.draw(17, "robot", nao.IMAGE_SIZE)).any(axis=2)
    centroid = np.argwhere(ball).mean(axis=0)[::-1]
    np.testing.assert_allclose(centroid, camera.project(robot.exposures[17][-7:-4]), atol=1)


@pytest.mark.parametrize(
    "height, held, grasped",
    [(0.031, [True] * 51, True), (0.029, [True] * 99, False), (0.05, ([True] * 50 + [False]) * 2, False)],
)
def test_a_grasp_is_3_cm_up_for_a_second_without_a_break(height, held, grasped):
    robot, origin = SimulatedNao(random_pass(0, 0.1)), np.zeros(3)
    robot.truth = [Truth(0, origin, origin, False)]
    robot.truth += [Truth(0, origin, np.array([0, 0, height]), touching) for touching in held]
    assert score(robot, Attempt((), "")).grasped == grasped


@pytest.mark.parametrize("opengl, advice", [("disable", "apt install libegl1"), ("unknown", "libosmesa6")])
def test_with_no_opengl_it_names_the_package_to_install(opengl, advice):
    code = "from wayfix.sim.grasp.robot import renderer; renderer()"
    environment = os.environ | {"MUJOCO_GL": opengl}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert "MissingExtraError" in result.stderr and advice in result.stderr
