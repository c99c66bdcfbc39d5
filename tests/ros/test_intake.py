import math
from types import SimpleNamespace

import numpy as np
import pytest

from tests.formats.bags import Bag
from wayfix import InputError
from wayfix.formats.parameters import Parameters
from wayfix.ros.intake import Intake, imu_topics


class Robot(Bag):
    """Hands each message to an intake as it is made. The base's x is the time."""

    def __init__(self):
        super().__init__()
        self.intake = Intake(Parameters({"base_frame_id": "base_link"}))
        self.link(0, "base_link", "laser", (0, 0, 0))
        self.intake.add_transforms(self.messages[-1][2], static=True)

    def moves(self, *times):
        for time in times:
            self.link(time, "odom", "base_link", (time, 0, 0))
            self.intake.add_transforms(self.messages[-1][2], static=False)

    def scans(self, time, now=0.0, frame="laser"):
        self.scan(time, frame)
        self.intake.add_scan(self.messages[-1][2], now)

    def ready(self, now=0.0):
        return [odometry[0] for _, odometry in self.intake.ready(now)]

    def start(self, time, frame="map", turn=(0.383, 0.924), scale=1):
        pose = SimpleNamespace(
            position=SimpleNamespace(x=scale, y=2 * scale, z=0),
            orientation=SimpleNamespace(x=0, y=0, z=turn[0], w=turn[1]),
        )
        covariance = scale * (np.eye(6) - 0.5 * (np.eye(6, k=1) + np.eye(6, k=-1)))
        header = self._header(time, frame)
        return self.intake.start_of(
            SimpleNamespace(header=header, pose=SimpleNamespace(pose=pose, covariance=covariance))
        )


def test_a_scan_waits_for_its_odometry_unless_that_is_a_moment_old():
    robot = Robot()
    robot.moves(1.0, 1.1)
    robot.scans(1.11)
    robot.scans(1.15)
    assert robot.ready() == pytest.approx([1.11])
    robot.moves(1.2)
    assert robot.ready() == pytest.approx([1.15])


def test_a_scan_that_waits_in_vain_names_both_clocks():
    robot = Robot()
    robot.moves(1.0)
    robot.scans(500)
    assert (robot.ready(now=0.5), robot.intake.dropped) == ([], 0)
    assert (robot.ready(now=1.5), robot.intake.dropped) == ([], 1)
    assert "500.0 s" in robot.intake.trouble and "1.0 s" in robot.intake.trouble


def test_a_lidar_with_no_mount_holds_up_no_other():
    robot = Robot()
    robot.moves(1.0)
    for _ in range(30):
        robot.scans(1.0, frame="rear")
        assert robot.ready() == []
    assert len(robot.intake.waiting) == 10 and "'rear' to 'base_link'" in robot.intake.trouble
    robot.scans(1.0)
    assert robot.ready() == [1.0]


def test_an_initial_pose_as_people_type_it():
    robot = Robot()
    assert robot.start(0).odometry is None
    robot.moves(10, 11)
    start = robot.start(10.5, "/map")
    assert start.pose == pytest.approx((1, 2, math.pi / 4), abs=1e-3) and start.covariance[0, 1] == -0.5
    assert (start.odometry[0], robot.start(0).odometry[0]) == (10.5, 11)
    for bad in ({"frame": "odom"}, {"turn": (0, 0)}):
        with pytest.raises(InputError):
            robot.start(0, **bad)


def test_the_simple_commanders_blank_pose_is_no_start_but_a_stamped_origin_is():
    robot = Robot()
    assert robot.start(0, turn=(0, 1), scale=0) is None
    assert robot.start(5, turn=(0, 1), scale=0).pose == (0, 0, 0)


def test_each_new_odometry_is_one_reading():
    robot = Robot()
    robot.moves(1.0, 1.0, 1.5)
    assert [reading.pose[0] for reading in robot.intake.readings()] == [1.0, 1.5]
    assert robot.intake.readings() == []


def test_another_robots_imu_is_left_alone():
    topics = {name: ["sensor_msgs/msg/Imu"] for name in ("/camera/imu", "/imu", "/r2/imu/data", "/r22/imu")}
    topics |= {name: ["tf2_msgs/msg/TFMessage"] for name in ("/tf", "/r2/tf", "/r22/tf")}
    assert imu_topics(topics, "/") == ["/imu", "/camera/imu"]
    assert imu_topics(topics, "/r2") == ["/r2/imu/data"]
