"""The recordings, maps and parameter files of other people's robots."""

import gzip
import math

import numpy as np
import pytest

from wayfix import read_log, read_map
from wayfix.formats.parameters import read_parameters
from wayfix.formats.trajectories import read_trajectory

# The bag, its scans, its base, the lidar's yaw in degrees, and the topic of its odometry.
BAGS = [
    ("turtlebot4_olin/macfirst_floor_take_2", 357, "base_link", 90, "/tf"),
    ("turtlebot4_olin/converted_mcap", 357, "base_link", 90, "/tf"),
    ("turtlebot4_maze_static/point2", 116, "base_link", 90, "/tf"),
    ("neato_olin/run.bag", 607, "base_link", 180, "/tf"),
    ("pioneer_hokuyo/trace0.bag", 958, "base_link", 0, "/tf"),
    ("turtlebot_kinect_tf_only/test_turtlebot.bag", 819, "base_footprint", 0, "/tf"),
    ("corner_lidar_odom_topic_only/test5.bag", 132, "base_footprint", 46, "/odom_enc"),
    ("variable_beams_no_odom/rosbag", 238, "laser_front", 0, None),
    ("old_index/demo.bag", 360, "laser", 0, None),
    ("tb3_sim_all_inf/path.mcap", 132, "base_footprint", 0, "/tf"),
]


@pytest.mark.parametrize(("bag", "count", "base", "yaw", "topic"), BAGS)
def test_bags(data, bag, count, base, yaw, topic):
    log = read_log(data / "bags" / bag)
    scans, odometry = zip(*log)
    assert (len(scans), log.count, log.layout.base) == (count, count, base)
    assert {round(abs(math.degrees(scan.mount[2]))) for scan in scans} == {yaw}
    assert (log.layout.odometry and log.layout.odometry.topic) == topic
    assert not any("damaged" in note for note in log.notes)
    assert odometry.count(None) <= 1 if topic else set(odometry) == {None}


def test_both_carmen_dialects_agree(data, tmp_path):
    lines = gzip.decompress((data / "carmen/csail-oldcarmen.log.gz").read_bytes()).splitlines(keepends=True)
    (tmp_path / "old.log").write_bytes(b"".join(line for line in lines if not line.startswith(b"ROBOTLASER")))
    pairs = list(
        zip(read_log(tmp_path / "old.log"), read_log(data / "carmen/csail-newcarmen.log.gz"), strict=True)
    )
    assert len(pairs) == 1988
    for (old, old_odometry), (new, new_odometry) in pairs[::50]:
        assert (old.time, old_odometry) == (new.time, new_odometry)
        np.testing.assert_allclose(old.beams().points(), new.beams().points(), atol=0.01)


def test_every_map_has_free_space_and_obstacles(data):
    paths = [*data.glob("maps/*/*.yaml"), *data.glob("bags/*/*.yaml")]
    assert len(paths) == 16
    for path in paths:
        cells = read_map(path).cells
        assert (cells == 0).any() and (cells == 100).any()


def test_the_map_in_a_bag_is_the_one_on_disk(data):
    recorded, saved = (
        read_map(data / "bags/neato_olin/run.bag"),
        read_map(data / "bags/neato_olin/ac109_1.yaml"),
    )
    assert (recorded.resolution, recorded.origin) == (saved.resolution, saved.origin)
    np.testing.assert_array_equal(recorded.cells, saved.cells)


def test_parameter_files(data):
    ros1, ros2 = (read_parameters(data / f"params/beluga/default.{name}.yaml") for name in ("ros", "ros2"))
    assert ros1.amcl == ros2.amcl and ros1.amcl.alpha2 == 0.05
    assert ros1.start == ros2.start == (0, 2, 0) and ros1.start_covariance == [0.25, 0.25, 0.0685]
    burger = read_parameters(data / "params/turtlebot3/burger.yaml")
    assert (burger.start, burger["transform_tolerance"]) == (None, 0.5)
    assert read_parameters(data / "params/nav2/nav2_params.yaml").amcl == burger.amcl


def test_relations_are_not_taken_for_a_trajectory(data):
    assert len(read_trajectory(data / "buildings/intel/reference.tum").times) == 910
    with pytest.raises(ValueError, match="line 1"):
        read_trajectory(data / "carmen/intel.relations")
