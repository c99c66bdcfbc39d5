"""What the odometry part learns with no map, against the simulator's truth."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import wayfix
from tests.odometry.robots import SPINNING, Robot, during, reckon, smoothed, with_fields
from wayfix.geometry.planar import IDENTITY, between, compose
from wayfix.odometry import Odometry, OdometryReading
from wayfix.odometry.pairs import measurements_of
from wayfix.sim.lidar import Route, Wheels, World, box, building, corridor, drive, loop

SCENE = building(7)
WORLD, ROUTE = SCENE.world, smoothed(SCENE.route, 40)


def run(world=WORLD, route=ROUTE, **robot):
    return reckon(Robot(**robot).measurements(world, route))


def drift(motions, route=ROUTE):
    """Metres between where the steps lead and where the robot went."""
    pose = IDENTITY
    for motion in motions[1:]:
        pose = compose(pose, motion.step.mean)
    return np.hypot(*between(between(route.at(motions[0].time), route.at(motions[-1].time)), pose)[:2])


def test_a_sound_robot_has_no_event_and_its_errors_are_measured():
    odometry, motions = run(gyro=lambda time, rate: 1.02 * rate + 0.01)
    learned = odometry.learned
    assert odometry.events == []
    assert drift(motions) < 0.15
    truth = {"distance_scale": 1 / 1.02, "gyro_bias_rad_per_s": 0.01, "gyro_scale": 1 / 1.02}
    for name, value in (truth | {"scan_delay_s": 0, "mount_x_m": 0.1, "mount_yaw_rad": 0}).items():
        assert abs(learned[name] - value) < 3.5 * learned[f"{name}_deviation"] < 0.04, name


def test_nothing_is_learned_from_standing_still():
    odometry, _ = run(route=Route([0, 6], [ROUTE.poses[0]] * 2))
    assert set(odometry.learned.values()) == {None}


@pytest.mark.parametrize("late", [-0.28, 0.06, 0.28])
def test_the_delay_is_learned_either_way(late):
    odometry, _ = run(late=late)
    assert odometry.learned["scan_delay_s"] == pytest.approx(late, abs=0.015)
    assert [event.kind for event in odometry.events] == ["clock"]


@pytest.mark.parametrize("seed", [13, 14])
def test_noisy_wheels_on_a_long_straight_show_their_noise_and_no_delay(seed):
    scene = loop(seed)
    samples = islice(drive(scene.world, scene.route, seed=seed), 500)
    odometry, _ = reckon(measurements_of(sample[:2] for sample in samples))
    assert (odometry.events, odometry.learned["scan_delay_s"]) == ([], None)
    assert odometry.learned["yaw_noise_rad_over_1m"] == pytest.approx(Wheels().turn_noise, rel=0.35)


def test_a_bent_mount_is_learned_and_given_as_the_flag():
    bent = replace(SPINNING, mount=(0.21, -0.06, 0.07))
    odometry, _ = run(lidar=bent, stated=with_fields(mount=SPINNING.mount))
    (event,) = odometry.events
    flag = event.message.split("--mount ")[1].split()[0]
    assert np.array(flag.split(","), float) == pytest.approx(bent.mount, abs=0.02)
    assert odometry.learned["mount_yaw_rad"] == pytest.approx(0.07, abs=0.008)


@pytest.mark.parametrize("stated", [0.0, 1e-5])
def test_the_time_of_a_sweep_is_learned_and_not_taken_for_a_delay(stated):
    odometry, _ = run(stated=with_fields(time_increment=stated))
    assert odometry.learned["sweep_time_s"] == pytest.approx(0.125, abs=0.01)
    assert odometry.learned["scan_delay_s"] == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize(
    ("reported", "words"),
    [((0, 0, 0), "pushed"), ((0.08, 0, 0.01), "set aside|spinning")],
    ids=["stuck", "spinning"],
)
def test_failed_wheels_are_set_aside_until_they_agree_again(reported, words):
    odometry, motions = run(reported=during(15, 22, reported))
    (event,) = odometry.events
    assert (event.kind, round(event.time)) == ("odometry", 15)
    assert any(word in event.message for word in words.split("|"))
    assert not any(motion.by_wheels for motion in motions if 15.5 < motion.time < 22)
    assert all(motion.by_wheels for motion in motions if motion.time > 25)
    assert drift(motions) < 0.3


@pytest.mark.parametrize(
    "gyro", [lambda time, rate: -rate, lambda time, rate: np.degrees(rate), lambda time, rate: 0.0]
)
def test_a_gyro_that_is_upside_down_or_in_degrees_or_stuck_is_set_aside(gyro):
    odometry, motions = run(gyro=gyro)
    assert any("gyro" in event.message for event in odometry.current_events)
    assert drift(motions) < 0.3


def test_a_gyro_carries_a_skidding_robot_that_sees_nothing():
    route = smoothed(Route.through([(0, 0), (8, 0), (8, 8), (0, 12), (0, 20)]))
    robot = {"reported": lambda time, step: (*step[:2], step[2] * (1.3 + 0.2 * np.sin(time)))}
    hall = World(box(0, 0, 200, 200), (0, 0))
    assert drift(run(hall, route, gyro=lambda time, rate: rate + 0.02, **robot)[1], route) < 1.0
    assert drift(run(hall, route, **robot)[1], route) > 3


def test_the_robots_own_body_is_left_out_and_a_near_wall_is_not():
    def with_a_mast(scan):
        return replace(scan, ranges=np.where(np.arange(360) < 30, 0.5, scan.ranges))

    odometry, motions = run(stated=with_a_mast)
    assert odometry.learned["body_share"] == pytest.approx(30 / 360, abs=0.01)
    assert np.hypot(*(motions[-1].beams.points() - (0.1, 0)).T).min() > 0.52
    narrow = corridor(20, 0.7)
    assert run(narrow.world, smoothed(narrow.route))[0].learned["body_share"] is None


def test_a_step_between_any_two_times():
    odometry = Odometry()
    for tick in range(101):
        odometry.add(OdometryReading(tick / 50, (tick / 100, 0.0, 0.0)))
    short, long = odometry.step(0.51, 0.71), odometry.step(0.0, 2.0)
    assert short.mean == pytest.approx((0.1, 0, 0))
    assert 0 < short.covariance[0, 0] < long.covariance[0, 0]
    assert odometry.step(1.0, 9.0) is None
    odometry.add(OdometryReading(2.02, (0.0, 0.0, 0.0)))
    assert odometry.step(1.9, 2.02) is None
    assert "reset" in odometry.events[0].message


def real(data, bag, change=lambda scan: scan, **choices):
    measurements = wayfix.read_log(data / "bags" / bag, **choices).measurements()
    return reckon(change(each) if isinstance(each, wayfix.Scan) else each for each in measurements)


def test_a_real_bags_delay_is_learned_and_moves_with_its_stamps(data):
    bag = "turtlebot4_olin/converted_mcap"
    before = real(data, bag)[0].learned
    later = real(data, bag, lambda scan: replace(scan, time=scan.time + 0.1))[0].learned
    assert before["scan_delay_s"] == pytest.approx(0.16, abs=0.02)
    assert later["scan_delay_s"] - before["scan_delay_s"] == pytest.approx(0.1, abs=0.02)


def test_a_real_bags_mount_moves_with_its_angles(data):
    bag = "pioneer_hokuyo/trace0.bag"
    before = real(data, bag)[0].learned
    turned = real(data, bag, lambda scan: replace(scan, angle_min=scan.angle_min + np.radians(2)))[0].learned
    assert np.degrees(before["mount_yaw_rad"] - turned["mount_yaw_rad"]) == pytest.approx(2, abs=0.4)


@pytest.mark.parametrize(
    ("bag", "fault"),
    [
        ("turtlebot3_imu/run.mcap", {"change": lambda scan: replace(scan, angle_min=scan.angle_min - np.pi)}),
        ("neato_olin/run.bag", {"mount": (0, 0, 0)}),
    ],
)
def test_a_real_lidar_that_faces_backward_is_a_fault_within_three_metres(data, bag, fault):
    odometry, motions = real(data, bag, **fault)
    driven = np.cumsum(
        [np.hypot(*motion.sources.wheels[:2]) if motion.sources.wheels else 0 for motion in motions]
    )
    assert {motion.fault for motion, metres in zip(motions, driven) if metres > 3} == {"mount"}
    (message,) = (event.message for event in odometry.events if event.kind == "mount")
    assert abs(float(message.split("--mount ")[1].split()[0].split(",")[2])) == pytest.approx(np.pi, abs=0.1)
