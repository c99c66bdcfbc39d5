"""The whole loop, from rendered pixels to the physics, and everything that must stop it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

pytest.importorskip("mujoco")

from tests.arm.trained import stored_controller
from wayfix.arm import nao
from wayfix.errors import InputError
from wayfix.servo import Frame, Robot, RobotError, grasp, nao_station
from wayfix.servo.silhouette import Silhouette
from wayfix.sim.grasp.passes import random_pass
from wayfix.sim.grasp.robot import SimulatedNao
from wayfix.sim.grasp.trials import Conditions, TrialSeries, score

STATION = nao_station()
PASS = random_pass(0, 0.1)


class OnlyTheProtocol:
    """Hides the simulator's truth, and from `after` seconds on lets `faults` change what it answers."""

    def __init__(self, robot, after=0.0, **faults):
        self._robot, self._after, self._faults = robot, after, faults

    def __getattr__(self, name):
        assert name in Robot.__annotations__ or name in vars(Robot)
        member = getattr(self._robot, name)
        if name in self._faults and self._robot.data.time >= self._after:
            return lambda: self._faults[name](member())
        return member


def attempt_with(moving=PASS, after=0.0, **faults):
    robot = SimulatedNao(moving)
    return robot, grasp(OnlyTheProtocol(robot, after, **faults), stored_controller(), STATION, wait=4)


@cache
def undisturbed():
    return attempt_with()


@pytest.mark.parametrize("detector", ["default", "vibe"])
def test_it_grasps_every_shape_on_every_path_from_both_sides(detector):
    series = TrialSeries(stored_controller(), Conditions(0.2, detector, grey=detector == "vibe"))
    scores = [series.run(number).score for number in (0, 1, 8, 9, 16, 17)]
    assert sum(score.grasped for score in scores) >= 5
    assert np.median([score.miss for score in scores]) < 0.005


@pytest.mark.parametrize("yaw", [0.2, 0.6, 1.0, 1.4])
def test_fingers_that_come_to_rest_on_a_large_cube_still_close(yaw):
    robot, attempt = attempt_with(replace(PASS, shape="cube", size=0.039, yaw=yaw))
    assert not attempt.stopped and score(robot, attempt).grasped


@pytest.mark.parametrize("number, path", [(0, "lying"), (1, "put down"), (2, "stopping")])
def test_it_grasps_what_is_at_rest(number, path):
    robot, attempt = attempt_with(moving := random_pass(number, 0.0))
    assert moving.path == path and attempt.holding and score(robot, attempt).grasped


def test_an_attempt_says_when_the_hand_closed_on_nothing():
    robot = SimulatedNao(random_pass(0, 0.2))
    robot.camera = robot.camera.at(robot.camera.pose + np.outer([0, 0.07, 0, 0], [0, 0, 0, 1]))
    attempt = grasp(robot, stored_controller(), STATION)
    assert not score(robot, attempt).grasped
    assert (attempt.stopped, attempt.holding) == ("the hand closed on nothing", False)
    assert attempt_with(read=lambda reading: replace(reading, grip=None))[1].holding is None


def test_a_controller_with_the_joints_in_another_order_moves_nothing():
    robot, backward = SimulatedNao(PASS), replace(stored_controller(), names=STATION.arm.names[::-1])
    with pytest.raises(InputError, match="another order"):
        grasp(robot, backward, STATION)
    assert robot.data.time == 0


def test_the_protocol_is_all_it_needs_and_limits_hold():
    robot = SimulatedNao(PASS)
    robot.speeds = 0.25 * robot.speeds
    attempt = grasp(OnlyTheProtocol(robot), stored_controller(), STATION)
    assert score(robot, attempt).grasped and not attempt.stopped
    q, speeds = (np.array([getattr(tick, name) for tick in attempt.ticks]) for name in ("q", "speeds"))
    assert 0.5 < np.max(np.abs(speeds) / robot.speeds) <= 1 + 1e-9
    assert np.max(np.abs(np.diff(speeds, axis=0)) / robot.period / STATION.accelerations) <= 1 + 1e-9
    assert np.all((q > robot.limits[0] - 0.01) & (q < robot.limits[1] + 0.01))


def test_the_same_seed_gives_the_same_trial():
    first, second = (TrialSeries(stored_controller(), Conditions(0.2), seed=4).run(3).score for _ in range(2))
    assert first == second


def test_prediction_calibration_and_an_observed_hand_each_shrink_the_miss():
    def miss(**conditions):
        return TrialSeries(stored_controller(), Conditions(0.1, **conditions)).run(0).score.miss

    assert miss() < 0.005 < 0.01 < miss(predict=False)
    assert miss(camera_error=0.1) < 0.005 < 0.01 < miss(camera_error=0.1, calibrate=False)
    assert miss(link_scale=1.1, observed=True) < 0.007 < 0.01 < miss(link_scale=1.1)


def test_the_silhouette_covers_the_arm_and_little_else():
    robot, attempt = undisturbed()
    tick = next(tick for tick in attempt.ticks if tick.phase == "close")
    index = round(tick.time * nao.FRAME_RATE) - 1
    robot.exposures[index][-7:] = robot.exposures[5][-7:]  # the object, back out of view
    pictures = [robot.draw(at, "robot", nao.IMAGE_SIZE) for at in (5, index)]
    arm = (pictures[0] != pictures[1]).any(axis=2)
    silhouette = Silhouette(STATION, robot.camera)
    ready, mask = (silhouette.draw(robot.exposures[at][:5], np.zeros(3)) > 0 for at in (5, index))
    assert arm.sum() > 3000
    assert not (arm & ~mask & ~ready).any()
    assert mask.sum() < 1.8 * arm.sum()


def cut_link(_):
    raise RobotError("the link is cut")


def blot_out(frame):
    """The same frame with an empty table."""
    return frame and Frame(frame.time, undisturbed()[0].picture(5))


@pytest.mark.parametrize(
    "faults, reason",
    [
        ({"frame": lambda frame: None}, "frames are stale"),
        ({"frame": lambda frame: frame and replace(frame, time=frame.time - 1)}, "frames are stale"),
        ({"frame": blot_out}, "target was lost"),
        ({"read": cut_link}, "link is cut"),
        ({"read": lambda reading: replace(reading, q=reading.q * np.nan)}, "not a finite number"),
        ({"read": lambda reading: replace(reading, hand=np.full(3, np.inf))}, "not a finite number"),
        ({"read": lambda reading: replace(reading, q=reading.q + 3)}, "outside the trained range"),
    ],
)
def test_a_fault_during_the_approach_stops_the_arm(faults, reason):
    began = next(tick.time for tick in undisturbed()[1].ticks if tick.phase == "approach")
    robot, attempt = attempt_with(after=began + 0.02, **faults)
    assert reason in attempt.stopped
    assert attempt.ticks[-1].phase == "approach"
    *_, settled, later = (robot.read().q for _ in range(15))
    np.testing.assert_allclose(later, settled, atol=0.002)


@pytest.mark.parametrize("ahead, reason", [(0.215, "out of reach"), (0.45, "no target")])
def test_the_arm_stays_still_for_what_it_cannot_reach_or_see(ahead, reason):
    _, attempt = attempt_with(replace(PASS, ahead=ahead, heading=-np.pi / 2))
    assert reason in attempt.stopped
    assert not any(tick.speeds.any() for tick in attempt.ticks)


def test_a_hand_below_the_table_is_not_brought_up_through_it():
    hanging = np.array([1.5, -0.2, 1.0, 0.4, 0.0])
    _, attempt = attempt_with(read=lambda reading: replace(reading, q=hanging))
    assert "lower than the table" in attempt.stopped
