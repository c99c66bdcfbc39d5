"""The poses that a robot's own localizer left in a bag."""

import numpy as np
import pytest

from tests.formats.bags import BEGINS, Bag, path_at
from wayfix import InputError, read_log
from wayfix.formats.trajectories import read_trajectory
from wayfix.geometry.planar import compose
from wayfix.localization.comparison import RecordedPose

CORRECTION = (5.0, -2.0, 1.0)


def with_localizer(source, scans=80, **robot):
    """It starts after 4 s, as one does that waits for a first pose."""
    bag = Bag().robot(scans, **robot)
    for time in BEGINS + np.arange(4, 8.3, 0.1):
        if source == "/tf":
            bag.link(time + 0.5, "map", "odom", CORRECTION, late=-0.5)
    if source != "/tf":
        for time in BEGINS + np.array([4, 4.52]):
            bag.pose(time, compose(CORRECTION, path_at(time)), topic=source)
    return bag


def assert_corrected(times, poses):
    np.testing.assert_allclose(poses, [compose(CORRECTION, path_at(time)) for time in times], atol=1e-3)


@pytest.mark.parametrize("robot", [{}, {"tf": False, "odom": True}])
@pytest.mark.parametrize("source", ["/tf", "/amcl_pose"])
def test_each_scan_gets_the_recorded_pose(tmp_path, source, robot):
    log = read_log(with_localizer(source, **robot).save(tmp_path / "run"))
    recorded = [each for each in log.measurements(recorded=True) if isinstance(each, RecordedPose)]
    assert 40 <= len(recorded) <= 45
    assert_corrected(*zip(*recorded))
    assert not any(isinstance(each, RecordedPose) for each in log.measurements())


def test_a_bag_with_only_transforms_is_a_reference(tmp_path):
    bag = with_localizer("/tf")
    bag.messages = [row for row in bag.messages if row[1] == "/tf"]
    times, poses = read_trajectory(bag.save(tmp_path / "run"), notes := [])
    assert 100 <= len(times) <= 145 and "on /tf" in notes[0]
    assert_corrected(times, poses)


def test_a_topic_of_poses_is_a_reference_and_two_are_listed(tmp_path):
    bag = with_localizer("/amcl_pose")
    bag.pose(BEGINS, (0, 0, 0), topic="/initialpose")
    assert_corrected(*read_trajectory(bag.save(tmp_path / "one")))
    bag.odometry(BEGINS + 1, "world", "base_link", (1, 2, 0), "/truth")
    with pytest.raises(InputError, match="--reference-topic, from /amcl_pose, /truth"):
        read_trajectory(bag.save(tmp_path / "two"))
    assert read_trajectory(tmp_path / "two", topic="truth").poses.tolist() == [[1, 2, 0]]
