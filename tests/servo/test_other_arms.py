"""Stations that follow from a URDF, and grasps with them."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

pytest.importorskip("mujoco")

from tests.arm.trained import FIVE_JOINTS, SEVEN_JOINTS
from wayfix.arm import Arm, DampedLeastSquares
from wayfix.errors import InputError
from wayfix.formats.urdf import read_arm
from wayfix.geometry.angles import wrap
from wayfix.servo import Station, grasp
from wayfix.sim.grasp.passes import random_pass
from wayfix.sim.grasp.robot import SimulatedRobot
from wayfix.sim.grasp.trials import score
from wayfix.sim.grasp.workcell import Workcell, nao_workcell

both_arms = pytest.mark.parametrize("urdf", [FIVE_JOINTS, SEVEN_JOINTS], ids=["five", "seven"])


@cache
def workcell_of(urdf):
    return Workcell.around(read_arm(urdf))


def attempt_with(workcell, speed, **changes):
    moving = replace(random_pass(0, speed, lane=workcell.lane), **changes)
    robot = SimulatedRobot(workcell, moving)
    return robot, grasp(
        robot, DampedLeastSquares(workcell.station.arm), workcell.station, wait=moving.duration
    )


def test_the_urdfs_own_fingers_are_used_and_an_arm_without_gets_some():
    own, plain = workcell_of(SEVEN_JOINTS).station, workcell_of(FIVE_JOINTS).station
    np.testing.assert_allclose([own.pinch, own.opening, own.closing], np.eye(4, 3)[[3, 2, 1]], atol=1e-9)
    assert (own.joints[-1].upper, own.joints[-1].speed) == (0.038, 0.12)
    np.testing.assert_allclose([plain.pinch, plain.opening], [[0.105, 0, 0], [1, 0, 0]], atol=1e-9)


@both_arms
def test_the_fingers_can_come_down_wherever_the_station_says(urdf):
    station = workcell_of(urdf).station
    ready = station.tool.at(station.ready)
    points = ready.position + np.random.default_rng(0).uniform(-0.4, 0.4, (80, 3))
    points[:, 2] = station.target_height
    inside = [point for point in points if station.room(point) > 0.01]
    assert ready.tilt < 0.01 and 10 < len(inside) < len(points)
    for point in inside:
        _, state = station.tool.solve(point, station.ready)
        assert math.dist(state.position, point) < 0.003 and state.tilt < 0.3


def test_the_tools_jacobian_is_the_derivative_of_its_position():
    tool, q = workcell_of(FIVE_JOINTS).station.tool, np.array([0.3, 0.2, -0.4, 0.9, 0.5])
    differences = [tool.at(q + step).position - tool.at(q - step).position for step in 1e-6 * np.eye(5)]
    np.testing.assert_allclose(tool.at(q).jacobian[:3], np.transpose(differences) / 2e-6, atol=1e-7)


def test_an_arm_that_cannot_face_down_is_refused():
    arm = read_arm(FIVE_JOINTS)
    stiff = [replace(joint, lower=-0.1, upper=0.1) for joint in arm.joints]
    with pytest.raises(InputError, match="cannot come down from above"):
        Station.from_arm(Arm(stiff, arm.base, arm.hand), table=0.0)


@both_arms
@pytest.mark.parametrize("yaw", [0.6, -0.4])
def test_the_fingers_face_down_and_turn_to_a_cube_within_the_acceleration_limit(urdf, yaw):
    station = workcell_of(urdf).station
    robot, attempt = attempt_with(workcell_of(urdf), 0.3, shape="cube", yaw=yaw)
    assert attempt.holding and score(robot, attempt).grasped
    closing = station.tool.at(next(tick.q for tick in attempt.ticks if tick.phase == "close"))
    assert closing.tilt < 0.05 and abs(wrap(4 * (closing.yaw - yaw)) / 4) < math.radians(10)
    accelerations = np.diff([tick.speeds for tick in attempt.ticks], axis=0) / robot.period
    assert np.max(np.abs(accelerations) / station.accelerations) <= 1 + 1e-9


def test_the_hand_waits_above_the_path_of_a_target_that_is_briefly_in_reach():
    workcell = workcell_of(FIVE_JOINTS)
    reach = workcell.station.room
    narrow = replace(workcell.station, room=lambda point: min(reach(point), 0.07 - abs(point[1] + 0.12)))
    robot, attempt = attempt_with(replace(workcell, station=narrow), 0.25)
    waiting = [tick for tick in attempt.ticks if tick.phase == "wait"]
    assert waiting[-1].fingers[1] < -0.04 and waiting[-1].target[1] > waiting[-1].fingers[1] + 0.05
    assert score(robot, attempt).grasped


def test_ur5_grasps_and_naos_urdf_is_nao(data):
    robot, attempt = attempt_with(workcell_of(data / "robots/ur5/ur5_robot.urdf"), 0.3)
    assert score(robot, attempt).grasped
    assert workcell_of(data / "robots/nao/nao_v50.urdf") is nao_workcell()
