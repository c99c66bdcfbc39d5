from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from tests.mapping.logs import ROOMS, SLOW, rmse, simulate
from wayfix.errors import InputError
from wayfix.geometry.planar import IDENTITY, between, compose
from wayfix.mapping.breaks import split_at_breaks
from wayfix.mapping.closures import LoopCloser
from wayfix.mapping.known_poses import map_along
from wayfix.mapping.result import quietly
from wayfix.mapping.slam import build_map
from wayfix.odometry.calibration import Calibration
from wayfix.sim.lidar import Lidar, Route, aisles, corridor, loop

SHORT = Lidar(rate=2, range_max=8)


def test_the_filter_alone_maps_and_the_seed_fixes_it():
    log, truth = simulate(ROOMS)
    first, again, other = (
        build_map(iter(log), filter_only=True, particles=5, seed=seed) for seed in (0, 0, 1)
    )
    assert (first.fault, first.draft, len(first.closures)) == ("", None, 0)
    assert rmse(first.poses, truth) < 0.08
    assert np.array_equal(first.poses, again.poses)
    assert not np.array_equal(first.poses, other.poses)


def test_a_loop_that_drifted_by_metres_is_closed():
    log, truth = simulate(loop(2, 30, 20), Lidar(rate=1.9))
    (frames,) = split_at_breaks(log, 0, quietly)
    bent = [IDENTITY]
    for x, y, yaw in frames.chain().steps:
        bent.append(compose(bent[-1], (x, y, yaw + 0.0006)))
    frames = replace(frames, poses=frames.every_pose(np.array(bent)))
    graph = LoopCloser(frames, np.array(bent), 5.0)
    for frame in range(len(bent)):
        graph.consider(frame)
    ends = np.array([[10, len(bent) - 10]]).T
    true_gap = between(*truth[frames.rows][ends[:, 0]])[:2]
    assert np.hypot(*np.subtract(between(*np.array(bent)[ends[:, 0]])[:2], true_gap)) > 1
    assert between(*graph.poses[ends[:, 0]])[:2] == pytest.approx(true_gap, abs=0.1)


def test_identical_aisles_are_not_folded_together():
    route = Route.through(
        [(22, 1), (2, 1), (2, 1.3), (22, 1.3), (22, 4), (2, 4), (2, 4.3), (22, 4.3), (22, 7), (2, 7)]
    )
    log, truth = simulate(replace(aisles(4, 20), route=route), SHORT)
    mapping = build_map(log, particles=2)
    assert (mapping.fault, rmse(mapping.poses, truth) < 0.3) == ("", True)


def reversing_as_forward(log):
    odometry, spoiled = IDENTITY, []
    for (_, before), (scan, after) in zip([log[0], *log], log):
        x, y, yaw = between(before, after)
        odometry = compose(odometry, (abs(x), y, yaw))
        spoiled.append((scan, odometry))
    return spoiled


FAULTS = {
    "no odometry": lambda log: [(scan, None) for scan, _ in log],
    "reversing as forward": reversing_as_forward,
    "a reset": lambda log: log[:30] + [(scan, between(log[30][1], odometry)) for scan, odometry in log[30:]],
    "absurd readings": lambda log: [
        (s, (1e256, np.nan, 0) if i % 9 == 4 else o) for i, (s, o) in enumerate(log)
    ],
    "empty scans": lambda log: [
        (replace(s, ranges=[]) if i % 9 == 0 else s, o) for i, (s, o) in enumerate(log)
    ],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faulty_logs_still_give_every_scan_its_pose(fault):
    there = ROOMS.route.at(np.arange(0, 12, 0.1)).T
    log, truth = simulate(replace(ROOMS, route=Route(np.arange(240) / 8, np.vstack([there, there[::-1]]))))
    mapping = build_map(FAULTS[fault](log), particles=2)
    assert (mapping.fault, rmse(mapping.poses, truth) < 0.02) == ("", True)


def test_two_lidars_that_face_apart_are_both_used():
    (front, truth), (rear, _) = (
        simulate(ROOMS, replace(SLOW, field_of_view=3, mount=(x, 0, yaw)))
        for x, yaw in ((0.3, 0), (-0.3, np.pi))
    )
    log = [
        pair
        for (a, odometry), (b, _) in zip(front, rear)
        for pair in ((a, odometry), (replace(b, lidar="rear"), odometry))
    ]
    mapping = build_map(log, particles=2)
    assert (mapping.fault, rmse(mapping.poses[::2], truth) < 0.03) == ("", True)
    assert 0.3 < np.mean(mapping.keyframes % 2) < 0.7


def clockwise_but_reversed():
    """As the RPLidar's driver gives its scans."""
    log, truth = simulate(ROOMS, Lidar(rate=6, field_of_view=-2 * np.pi, sweep_time=0.15))
    angles = {"angle_min": np.radians(-179), "angle_increment": np.radians(1)}
    return [(replace(scan, ranges=scan.ranges[::-1], **angles), odometry) for scan, odometry in log], truth


def test_the_true_order_of_the_beams_is_learned_at_speed():
    log, truth = clockwise_but_reversed()
    assert rmse(build_map(log, particles=2).poses, truth) < 0.02
    assert rmse(build_map(FAULTS["no odometry"](log), particles=2).poses, truth) < 0.03
    assert map_along(log, lambda times: ROOMS.route.at(times).T, 0.05).conflicts.mean() < 0.01


def test_an_absurd_time_between_beams_is_ignored():
    log = [(replace(scan, time_increment=0.01), odometry) for scan, odometry in simulate(ROOMS)[0]]
    assert map_along(log, lambda times: ROOMS.route.at(times).T, 0.05).conflicts.mean() < 0.01


def test_a_featureless_corridor_keeps_its_length_with_odometry_and_is_refused_without():
    log, truth = simulate(corridor(50), replace(SHORT, rate=5))
    mapping = build_map(log, particles=2)
    assert mapping.fault == ""
    assert mapping.poses[-1, 0] == pytest.approx(truth[-1, 0] - truth[0, 0], rel=0.04)
    assert "neither odometry nor walls" in build_map(FAULTS["no odometry"](log), particles=2).fault


def test_a_crowd_is_no_fault():
    log, truth = simulate(ROOMS, people=20)
    mapping = build_map(log, particles=2)
    assert (mapping.fault, rmse(mapping.poses, truth) < 0.03) == ("", True)


@pytest.mark.parametrize("scans", [1, 30])
def test_a_robot_at_rest_maps_what_it_sees(scans):
    log, _ = simulate(replace(ROOMS, route=Route([0, 10], [ROOMS.route.poses[0]] * 2)))
    mapping = build_map(log[:scans])
    assert (mapping.fault, len(mapping.keyframes)) == ("", 1)
    assert np.abs(mapping.poses - (0, 0, mapping.poses[0, 2])).max() < 0.01
    assert (mapping.grid.cells == 100).sum() > 200


@pytest.mark.parametrize(
    "settings", [{"resolution": 0}, {"resolution": np.nan}, {"particles": 0}, {"particles": 2.5}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        build_map([], **settings)


def test_late_stamps_are_learned_and_the_poses_are_on_the_odometrys_clock():
    scene = replace(ROOMS, route=Route(1.5 * ROOMS.route.times, ROOMS.route.poses))
    log, _ = simulate(scene, Lidar(rate=10))
    late = [(replace(scan, time=now.time), odometry) for (scan, _), (now, odometry) in zip(log, log[2:])]
    mapping = build_map(late, particles=1)
    assert mapping.parts[0].learned["scan_delay_s"] == pytest.approx(0.2, abs=0.03)
    assert (mapping.fault, rmse(mapping.poses, scene.route.at(mapping.times).T) < 0.03) == ("", True)


def test_a_delay_that_was_believed_for_a_while_leaves_no_trace(monkeypatch):
    calls, apply = count(), Calibration._apply

    def briefly_wrong(calibration):
        apply(calibration)
        if 60 < next(calls) < 200:
            calibration.applied, calibration.delay = (0.08, 0.0, 0.0, 0.0), 0.08
            calibration.applied_variances = np.array([0.05**2, 0, 0, 0])  # too unsure for an event

    monkeypatch.setattr(Calibration, "_apply", briefly_wrong)
    log, truth = simulate(ROOMS, Lidar(rate=10))
    assert rmse(build_map(log, particles=1).poses, truth) < 0.005


def mirrored(log):
    return [(replace(s, angle_min=-s.angle_min, angle_increment=-s.angle_increment), o) for s, o in log]


def frozen(log):
    return [(replace(scan, ranges=log[min(row, 60)][0].ranges), o) for row, (scan, o) in enumerate(log)]


@pytest.mark.parametrize(
    ("spoil", "cause"), [(mirrored, "upside down"), (frozen, "starts to repeat its ranges")]
)
def test_a_lidar_that_contradicts_the_wheels_gives_no_map(spoil, cause):
    assert cause in build_map(spoil(simulate(ROOMS, Lidar(rate=5))[0]), particles=1).fault


def test_dead_wheels_in_a_bare_corridor_give_no_map():
    log, _ = simulate(corridor(30), replace(SHORT, rate=5))
    assert "neither odometry nor walls" in build_map([(scan, IDENTITY) for scan, _ in log], particles=1).fault
