"""A recording as a stream of stamped measurements."""

import math

import numpy as np
import pytest

from tests.formats.bags import BEGINS, MOUNT, Bag, path_at
from wayfix import InputError, Scan, read_log
from wayfix.formats.bags.links import link_decoder
from wayfix.formats.bags.mcap import Mcap
from wayfix.formats.bags.recording import Recording
from wayfix.formats.messages import TRANSFORMS, links_of
from wayfix.geometry.planar import compose
from wayfix.odometry.measurements import LONGEST_DELAY, ImuReading, OdometryReading, PoseFix
from wayfix.odometry.pairs import measurements_of

TIMES = BEGINS + np.arange(60) / 25


@pytest.fixture
def read(tmp_path):
    def read(bag, kind=object, **choices):
        path = tmp_path / "run"
        log = read_log(path if path.exists() else bag.save(path), **choices)
        return [item for item in log.measurements() if isinstance(item, kind)], log.notes

    return read


def assert_scans_follow(measurements, kind):
    last = max(item.time for item in measurements if isinstance(item, kind))
    reached = -math.inf
    for item in measurements:
        if isinstance(item, kind):
            reached = item.time
        elif isinstance(item, Scan):
            needed = min(item.time + item.duration + LONGEST_DELAY, last)
            assert needed - 1e-6 <= reached < needed + 0.11 and item.sweep is None


@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize("ros1", [True, False])
@pytest.mark.parametrize("robot", [{}, {"tf": False, "odom": True}])
def test_each_scan_follows_the_odometry_around_it(tmp_path, robot, ros1, in_order):
    bag = Bag(ros1).robot(150, pause=0.1 / 299, **robot)
    measurements = list(read_log(bag.save(tmp_path / "run", in_order=in_order)).measurements())
    assert_scans_follow(measurements, OdometryReading)
    readings = [item for item in measurements if isinstance(item, OdometryReading)]
    assert (len(readings), len(measurements)) == (380, 530)
    for time, pose, spatial in readings:
        x, y, yaw = path_at(time)
        assert pose == spatial.planar() == pytest.approx((x, y, math.remainder(yaw, math.tau)), abs=1e-5)


def test_a_bag_is_read_in_one_pass(tmp_path, monkeypatch):
    log = read_log(Bag().robot(200).save(tmp_path / "run"))
    seen, messages = [], Mcap.messages
    monkeypatch.setattr(Mcap, "messages", lambda *given: (seen.append(1) or row for row in messages(*given)))
    assert len(list(log.measurements())) == 705 and len(seen) < 715


def test_odometry_reaches_a_base_further_down_the_tree(read):
    for time, pose, _ in read(Bag().robot(), OdometryReading, base_frame="laser")[0]:
        assert pose == pytest.approx(compose(path_at(time), MOUNT), abs=1e-5)


@pytest.mark.parametrize("ros1", [True, False])
def test_transforms_are_unpacked_as_rosbags_does_whatever_their_names_lengths(tmp_path, ros1):
    bag = Bag(ros1)
    for parent, child in np.ndindex(9, 9):
        bag.link(BEGINS + parent / 7, "p" * parent, "c" * child, (parent, child, 0.3), roll=0.2)
    links = [message.transforms[0] for *_, message in bag.messages]
    bag.messages = [(BEGINS, "/tf", bag.store.types[TRANSFORMS](links))]
    recording = Recording(bag.save(tmp_path / "run"))
    decode, expected = link_decoder(recording, "/tf"), links_of(bag.messages[0][2])
    ((*_, samples),) = recording.messages(["/tf"], {"/tf": decode})
    assert [(*link[1:], stamp, pose) for link, stamp, pose in samples] == expected
    if not ros1:
        assert (
            decode(bytes(bag.store.serialize_cdr(bag.messages[0][2], TRANSFORMS, little_endian=False)))
            == samples
        )


def with_imu(mounted=True, **imu):
    bag = Bag().robot(tf=False)
    if mounted:
        bag.link(BEGINS, "base_link", "imu", (0.1, 0, math.pi / 2), "/tf_static", roll=math.pi)
    for time in TIMES:
        bag.imu(time, (0.1, 0.0, -0.5), **imu)
    return bag


def test_the_imu_is_found_and_turned_into_the_base_frame(read):
    bag = with_imu()
    for time in TIMES:
        bag.imu(time, (0, 0, 0), topic="/a", absent=["gyro"])
    measurements, _ = read(bag)
    assert_scans_follow(measurements, ImuReading)
    readings = [item[1:] for item in measurements if isinstance(item, ImuReading)]
    np.testing.assert_allclose(readings, [[(0, 0.1, 0.5), (0, 0, -9.8)]] * 60, atol=1e-9)
    assert not read(bag, ImuReading, imu_topic="none")[0]


def test_what_an_imu_does_not_measure_is_none(read):
    assert {item.acceleration for item in read(with_imu(absent=["accelerometer"]), ImuReading)[0]} == {None}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"absent": ["gyro"]}, "no gyro"),
        ({"clock": -500}, "another clock"),
        ({"mounted": False}, "--imu-topic"),
    ],
)
def test_an_imu_that_cannot_be_used_is_left_out(read, fault, words):
    readings, notes = read(with_imu(**fault), ImuReading)
    assert not readings and words in " ".join(notes)


def test_a_named_imu_with_no_transform_has_the_bases_axes(read):
    assert read(with_imu(mounted=False), ImuReading, imu_topic="imu")[0][0].rates == (0.1, 0, -0.5)


def test_fixes_are_read_only_from_a_named_topic(read):
    bag = Bag().robot()
    bag.pose(BEGINS + 1, (4, 5, 1))
    bag.pose(BEGINS + 1.5, (4, 5, 1), (0.01, 0.02, 1e6))
    bag.pose(BEGINS + 1.6, (math.nan, 5, 1))
    bag.pose(BEGINS + 1.7, (4, 5, 1), frame="odom")
    assert not read(bag, PoseFix)[0]
    (whole, position), notes = read(bag, PoseFix, fix_topic="/tag")
    assert whole.pose == pytest.approx((4, 5, 1)) and whole.covariance.diagonal().tolist() == [
        0.01,
        0.02,
        0.03,
    ]
    assert position.pose[:2] == (4, 5) and math.isnan(position.pose[2])
    assert "not valid numbers" in notes[0] and "'odom' moves with the robot" in notes[1]
    with pytest.raises(InputError, match="--fix-topic, from /tag"):
        read(bag, fix_topic="/gnss")


def test_a_fix_of_a_sensor_on_the_robot_is_carried_to_the_base(read):
    bag = Bag().robot()
    bag.odometry(BEGINS + 1, "map", "laser", compose((4, 5, 1), MOUNT), "/gnss")
    (fix,), _ = read(bag, PoseFix, fix_topic="/gnss")
    assert fix.pose == pytest.approx((4, 5, 1)) and fix.covariance[0, 0] > 0.25


def test_pairs_keep_their_order_where_stamps_step_back():
    times = [0, 0.2, 0.4, 0.6, 0.5, 0.5, 2]
    scans = [Scan([1], angle_min=0, angle_increment=0, range_max=2, time=time) for time in times]
    order = [
        f"s{scans.index(item)}" if isinstance(item, Scan) else f"o{item.pose[0]}"
        for item in measurements_of((scan, (at, 0, 0)) for at, scan in enumerate(scans))
    ]
    assert " ".join(order) == "o0 o1 o2 s0 o3 s1 s2 s3 o4 s4 o5 s5 o6 s6"
