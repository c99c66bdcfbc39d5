"""Closed loop, without the middleware: a robot that halts without map-to-odom has to reach its goals."""

import math

import numpy as np
import pytest

from tests.ros.closed_loop import Robot, bare_aisle, open_hall, racks, unmapped_room
from wayfix.formats.parameters import Parameters
from wayfix.odometry.measurements import OdometryReading
from wayfix.ros.broadcast import PostDating
from wayfix.ros.live import LiveLocalizer, Start

LOOKS_LIKE_ANOTHER = 18, 8.75, 0


class Node:
    def __init__(self, site):
        self.live, self._post_dating = LiveLocalizer(Parameters({})), PostDating()
        self.live.set_map(site.grid)

    def __call__(self, robot):
        report = self.live.update(robot.scan(), robot.odometry, [OdometryReading(robot.time, robot.odometry)])
        if report.correction:
            for stamp in self._post_dating.stamps(robot.time, 1.0, report.correction, robot.odometry):
                robot.transforms.add(stamp, report.correction)


def started(site):
    node = Node(site)
    node.live.set_start(Start(site.start))
    return Robot(site), node


@pytest.mark.parametrize("make", [bare_aisle, open_hall, unmapped_room])
def test_the_goal_is_reached_without_a_halt(make):
    site = make()
    robot, node = started(site)
    assert robot.follow(node, site.waypoints, seconds=math.dist(site.start[:2], site.waypoints[-1]) + 3)
    assert math.dist(robot.truth[:2], site.waypoints[-1]) < 0.4
    assert make is not bare_aisle or np.abs(np.array(robot.path)[:, 1]).max() < 0.1


def test_a_restart_in_mid_aisle_goes_on_from_the_saved_pose():
    site = bare_aisle()
    robot, node = started(site)
    assert robot.follow(node, [(30, 0)], seconds=35)
    saved, node = node.live.last, Node(site)
    robot.time, robot.odometry = robot.time + 3600, (0.0, 0.0, 0.0)
    assert not robot.follow(node, site.waypoints, seconds=2) and robot.believed() is None
    node = Node(site)
    node.live.saved = saved
    assert robot.follow(node, site.waypoints, seconds=36)
    assert math.dist(robot.truth[:2], site.waypoints[-1]) < 0.4


def test_a_start_in_mid_aisle_keeps_the_distance_scale():
    """The wheels' sideways noise is all that bare walls show of it, and must not shrink it."""
    site = bare_aisle()._replace(start=(14.0, 0.0, 0.0))
    robot, node = started(site)
    assert robot.follow(node, [(45, 0)], seconds=35)
    x, last = robot.truth[0], node.live.last
    assert abs(last.pose[0] - x) < math.sqrt(last.covariance[0, 0]) < 2.5


def test_a_robot_that_turned_during_a_slow_restart_goes_on_from_where_it_is():
    site = bare_aisle()
    robot, node = started(site)
    assert robot.follow(node, [(20, 0)], seconds=25)
    saved, node = node.live.last, Node(site)
    node.live.saved = saved
    for _ in range(100):
        robot.move(0.02 * (robot.path[-1][2] < 0.2), 0.025, 1.0)
    assert robot.follow(node, [(25, 0)], seconds=10)
    assert math.dist(robot.truth[:2], (25, 0)) < 0.8 and not robot.driven_wrong


@pytest.mark.parametrize("place", [(9, 8.7, 0), (17, 5.3, math.pi), (8, 1.5, 0.2), LOOKS_LIKE_ANOTHER])
def test_a_kidnapped_robot_drives_no_further_than_its_last_transform(place):
    site = racks()
    robot, node = Robot(site, speed=0.5), Node(site)
    assert robot.follow(node, [(8.2, 5.25)], seconds=14)
    robot.truth = place
    robot.follow(node, [(22, place[1])], seconds=3)
    assert robot.driven_wrong <= 0.5 and not robot.is_wrong()
    assert robot.believed() or place == LOOKS_LIKE_ANOTHER
