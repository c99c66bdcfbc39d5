"""Lidars, bases and odometry are found in a bag, or the message says what to choose from."""

import math
from dataclasses import replace

import numpy as np
import pytest

from tests.formats.bags import BEGINS, MOUNT, Bag, assert_is_the_robot, path_at
from wayfix import InputError, OccupancyGrid, read_log, read_map
from wayfix.formats.bags.recording import Recording
from wayfix.formats.bags.writer import open_bag, write_bag
from wayfix.formats.messages import links_of
from wayfix.geometry.planar import between, compose, transform
from wayfix.poses.estimate import NO_GUESS, Estimate

TIMES = BEGINS + np.arange(60) / 25


@pytest.fixture
def read(tmp_path):
    def read(bag, **choices):
        path = tmp_path / "run"
        return read_log(path if path.exists() else bag.save(path), **choices)

    return read


@pytest.mark.parametrize(
    "robot",
    [
        {"space": "/r1", "prefix": "r1/"},
        {"prefix": "r1_"},
        {"prefix": "/"},
        {"topic": "/sensors/front/scan"},
        {"tf": False, "odom": True},
        {"odom": True},
    ],
    ids=str,
)
def test_topics_and_frames_are_found(read, robot):
    assert_is_the_robot(read(Bag().robot(**robot)))


@pytest.mark.parametrize("roll", [0, math.pi])
@pytest.mark.parametrize("mount", [(0, 0, 0), (0.3, -0.2, math.pi), (-0.1, 0.2, 1.0)])
@pytest.mark.parametrize("step", [0.01, -0.01])
def test_every_mount_puts_the_points_in_the_same_place(read, roll, mount, step):
    scan, _ = next(iter(read(Bag().robot(1, mount=mount, roll=roll, angles=(0.4, step)))))
    angles, ranges = 0.4 + step * np.arange(300), np.linspace(1, 4, 300)
    expected = transform(mount, ranges * np.cos(angles), ranges * np.sin(angles) * math.cos(roll))
    np.testing.assert_allclose(scan.beams().points().T, expected, atol=1e-5)


def test_the_sweep_comes_from_the_transforms(read):
    for scan, odometry in read(Bag().robot(pause=0.1 / 299)):
        np.testing.assert_allclose(scan.sweep, between(odometry, path_at(scan.time + 0.1)), atol=2e-4)


def test_odometry_that_resets_during_a_scan_does_not_skew_it(read):
    bag = Bag().robot(1, tf=False, pause=0.1 / 299)
    for time in TIMES:
        bag.link(time, "odom", "base_link", (50 * (time < BEGINS + 0.05), 0, 0))
    assert [scan.sweep for scan, _ in read(bag)] == [None]


def test_a_sweep_that_no_lidar_has_is_not_believed(read):
    scan, _ = next(iter(read(Bag().robot(pause=0.01))))
    assert (scan.sweep, scan.time_increment) == (None, 0)


@pytest.mark.parametrize("topic", ["/scan", "/rear"])
def test_two_lidars_are_both_used(read, topic):
    bag = Bag().robot()
    bag.link(BEGINS, "base_link", "rear", (-0.3, 0, 3), "/tf_static")
    for time in BEGINS + 0.06 + np.arange(20) / 10:
        bag.scan(time, "rear", topic, ranges=np.ones(454 + round(time * 10) % 2))
    scans = [scan for scan, _ in read(bag)]
    assert [scan.lidar for scan in scans] == ["laser", "rear"] * 20
    np.testing.assert_allclose([scan.mount for scan in scans], [MOUNT, (-0.3, 0, 3)] * 20)


def test_topics_that_repeat_a_lidar_count_once(read):
    bag = Bag().robot().robot(tf=False, topic="/scan_filtered", ranges=[1, 2])
    assert_is_the_robot(read(bag))
    assert "--scan-topic /scan_filtered" in read(bag).notes[0]
    assert {len(scan.ranges) for scan, _ in read(bag, scan_topics=["/scan_filtered"])} == {2}


@pytest.mark.parametrize("child", ["odom", "base_link"])
def test_a_recorded_map_frame_is_ignored(read, child):
    bag = Bag().robot()
    for time in TIMES:
        bag.link(time, "map", child, (5, time % 1, 1))
    assert_is_the_robot(read(bag))


def test_a_recorded_pose_is_not_taken_for_odometry(read):
    bag = Bag().robot(tf=False)
    for time in TIMES:
        bag.link(time, "map", "base_link", path_at(time))
        bag.odometry(time, "map", "base_link", path_at(time), "/ground_truth")
    assert {odometry for _, odometry in read(bag)} == {None}


@pytest.mark.parametrize("prefixes", [("", ""), ("a/", "b/")])
def test_two_robots_are_listed(read, prefixes):
    bag = Bag().robot(space="/a", prefix=prefixes[0], mount=(1, 1, 1)).robot(space="/b", prefix=prefixes[1])
    with pytest.raises(InputError, match="--scan-topic, from /a/scan, /b/scan"):
        read(bag)
    assert_is_the_robot(read(bag, scan_topics=["/b/scan"]))


def test_two_robots_on_one_tf_topic_are_listed(read):
    bag = Bag().robot(prefix="a/", topic="/a/scan", mount=(1, 1, 1)).robot(prefix="b/", topic="/b/scan")
    for robot in "ab":
        bag.link(BEGINS, "world", f"{robot}/odom", (0, 0, 0), "/tf_static")
    with pytest.raises(InputError, match="--base-frame, from a/base_link, b/base_link"):
        read(bag)
    assert_is_the_robot(read(bag, base_frame="b/base_link"))


def test_two_odometry_topics_are_listed(read):
    bag = Bag().robot(tf=False, odom=True)
    for time in TIMES:
        bag.odometry(time, "odom", "base_link", (0, 0, 0), "/visual")
    with pytest.raises(InputError, match="--odom-topic, from /odom, /visual"):
        read(bag)
    assert_is_the_robot(read(bag, odom_topic="/odom"))


@pytest.mark.parametrize("child", ["chassis", ""])
def test_a_base_with_another_name_is_the_odometrys_child(read, child):
    bag = Bag().robot(tf=False, mount=None)
    bag.link(BEGINS, child or "base_link", "laser", MOUNT, "/tf_static")
    for time in TIMES:
        bag.odometry(time, "start", child, path_at(time))
    assert_is_the_robot(read(bag))


def test_a_missing_mount_is_not_guessed(read):
    bag = Bag().robot(mount=None)
    with pytest.raises(InputError, match=r"'laser' to the base 'base_link'.*--mount"):
        read(bag)
    assert_is_the_robot(read(bag, mount=(0.2, -0.1, 0.5)))
    assert {odometry for _, odometry in read(bag, base_frame="laser")} == {None}


def test_transforms_that_come_late_are_waited_for(read):
    bag = Bag().robot(100, tf=False, mount=None)
    bag.link(BEGINS, "base_link", "laser", MOUNT, "/tf_static", late=60)
    for time in BEGINS + np.arange(260) / 25:
        bag.link(time, "odom", "base_link", path_at(time), late=6)
    assert_is_the_robot(read(bag), 100)


def test_a_gap_in_the_odometry_is_not_bridged(read):
    bag = Bag().robot(100)
    bag.messages = [row for row in bag.messages if row[1] != "/tf" or not 3 < row[0] - BEGINS < 7]
    log = read(bag)
    missing = [scan.time - BEGINS for scan, odometry in log if odometry is None]
    assert 3 < min(missing) < 3.2 and 6.8 < max(missing) < 7
    assert f"{len(missing)} of 100 scans had no odometry" in log.notes[0]


@pytest.mark.parametrize("fault", [math.nan, math.inf, 1e256])
def test_odometry_that_is_no_pose_is_left_out(read, fault):
    bag = Bag().robot()
    bag.link(BEGINS + 1.005, "odom", "base_link", (fault, 0, 0))
    log = read(bag)
    assert_is_the_robot(log)
    assert "not valid numbers" in log.notes[0]


@pytest.mark.parametrize(
    ("clock", "words"), [(-365 * 86400, "365 days, 0:00:00 behind"), (30, "0:00:30 ahead of")]
)
def test_clocks_that_differ_are_both_named(read, clock, words):
    bag = Bag().robot(600, clock=clock, ranges=[1])
    with pytest.raises(
        InputError, match=rf"{words}.*/scan start at {BEGINS + clock:.0f}.*/tf at {BEGINS:.0f}"
    ):
        read(bag)
    assert read(bag, odom_topic="none").count == 600


def test_a_tilted_lidar_is_left_out(read):
    bag = Bag().robot()
    bag.link(BEGINS, "base_link", "cliff", (0.3, 0, 0), "/tf_static", pitch=1.0)
    bag.scan(BEGINS + 1, "cliff", "/cliff")
    assert_is_the_robot(read(bag))
    assert "/cliff is left out" in read(bag).notes[0]


def test_a_broken_scan_keeps_its_row(read):
    bag = Bag().robot()
    bag.scan(BEGINS + 2, angles=(math.nan, 0.01))
    log = read(bag)
    scan, odometry = list(log)[-1]
    assert (scan.time, scan.beams().returns) == (BEGINS + 2, 0) and odometry
    assert "1 of 21 scans could not be used: angle_min" in log.notes[0]


def test_too_many_beams_are_refused(read):
    with pytest.raises(InputError, match="100,001 beams"):
        list(read(Bag().robot(1, ranges=np.ones(100_001))))


@pytest.mark.parametrize(
    ("choice", "listed"),
    [({"scan_topics": ["x"]}, "/scan"), ({"base_frame": "x"}, "base_link"), ({"odom_frame": "x"}, "odom")],
)
def test_a_wrong_choice_gets_the_candidates(read, choice, listed):
    with pytest.raises(InputError, match=f"from {listed}"):
        read(Bag().robot(), **choice)


def test_a_bag_with_no_scans_or_map_says_so(read, tmp_path):
    with pytest.raises(InputError, match=r"no scans .* only /tf, /tf_static"):
        read(Bag().robot(0))
    with pytest.raises(InputError, match="holds no map"):
        read_map(tmp_path / "run")


def test_our_own_bag_holds_the_scans_and_the_map(read, tmp_path):
    grid = OccupancyGrid(np.array([[0, 100, -1], [0, 0, 100]]), 0.05, (5e5, 4e6, 1))
    write_bag(tmp_path / "ours.mcap", read(Bag().robot()), grid)
    assert_is_the_robot(read_log(tmp_path / "ours.mcap"))
    back = read_map(tmp_path / "ours.mcap")
    assert back.cells.tolist() == grid.cells.tolist() and back.resolution == 0.05
    assert back.origin == pytest.approx(grid.origin)


def test_scans_of_ones_own_with_arrays_and_a_mount_that_moves(read, tmp_path):
    scans = [replace(scan, mount=(at // 2, 0, 0)) for at, (scan, _) in enumerate(read(Bag().robot(4)))]
    write_bag(str(tmp_path / "ours.mcap"), [(scan, np.array([1.0, 2, 3])) for scan in scans])
    rows = [
        (scan.mount[0], *odometry) for scan, odometry in read_log(tmp_path / "ours.mcap", scan_topics="/scan")
    ]
    np.testing.assert_allclose(rows, [[x, 1, 2, 3] for x in (0, 0, 1, 1)])


def test_an_export_has_transforms_for_poses_and_none_for_guesses(read, tmp_path):
    rows = list(read(Bag().robot(3)))
    estimates = [
        NO_GUESS,
        Estimate([1, 1, 0], np.eye(3), "ambiguous"),
        Estimate([4, 5, 1], np.eye(3), "tracking"),
    ]
    with open_bag(tmp_path / "replay.mcap") as bag:
        for row, estimate in zip(rows, estimates):
            bag.add(*row, estimate)
    recording = Recording(tmp_path / "replay.mcap")
    links = [link for *_, message in recording.messages(["/tf"]) for link in links_of(message)]
    (correction,) = [pose.planar() for parent, _, _, pose in links if parent == "map"]
    assert compose(correction, rows[2][1]) == pytest.approx((4, 5, 1))
    assert [recording.topics[topic].messages for topic in ("/amcl_pose", "/localization_status")] == [1, 3]
