"""A robot whose sensors or map are at fault is never "tracking" in the wrong place."""

from dataclasses import replace

import numpy as np
import pytest

import wayfix
from tests.localization.default.runs import localize
from tests.odometry.robots import SPINNING, Robot, during, follow, smoothed, with_fields
from wayfix.formats.trajectories import read_trajectory
from wayfix.odometry import PoseFix
from wayfix.sim.lidar import Kidnap, Lidar, Route, World, aisles, box, building, corridor, drive

SCENE = building(8)
WORLD, GRID, ROUTE = SCENE.world, SCENE.world.grid(), smoothed(SCENE.route, 40)


def run(start=True, **robot):
    return follow(GRID, ROUTE, Robot(**robot).measurements(WORLD, ROUTE), start)


def test_a_sound_robot_has_no_event():
    result = run(start=None)
    assert result.tracking.all()
    assert result.kinds == []
    assert result.inside.mean() > 0.9


def test_a_late_and_bent_lidar_gives_the_base_at_each_stamp():
    bent = replace(SPINNING, mount=(0.0, 0.08, -0.1))
    result = run(late=0.2, lidar=bent, stated=with_fields(mount=SPINNING.mount, time_increment=0.0))
    settled = result.times > 28
    assert result.tracking[settled].all()
    assert result.errors[settled].max() < 0.04
    assert np.abs(result.gaps[settled, 2]).max() < np.radians(1)
    assert result.inside[settled].mean() > 0.9
    assert sorted(result.kinds) == ["clock", "clock", "mount"]


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_lidar_is_corrected_unless_the_wheels_may_be_to_blame(quarters):
    turned = replace(SPINNING, mount=(0.1, 0, quarters * np.pi / 2))
    result = run(None, lidar=turned, stated=with_fields(mount=SPINNING.mount))
    settled = result.times > 4.5
    assert not result.wrong[settled].any()
    assert set(result.reasons[settled]) == {"mount" if quarters == 2 else ""}
    assert result.followed[-1] == (quarters != 2)


@pytest.mark.parametrize("gyro", [None, lambda time, rate: rate], ids=["doubted", "corrected with a gyro"])
def test_a_mirrored_scan(gyro):
    result = run(None, lidar=replace(SPINNING, field_of_view=-2 * np.pi), gyro=gyro, stated=mirrored)
    assert not result.wrong.any()
    assert result.reasons[-1] == ("" if gyro else "mount")
    assert any("upside down" in event.message for event in result.localizer.events)


def mirrored(scan):
    return replace(scan, angle_min=-scan.angle_min, angle_increment=-scan.angle_increment)


def test_odometry_carries_the_pose_while_a_driver_hangs():
    held = []

    def hung(scan):
        held[:] = held if 15 < scan.time < 22 else [scan.ranges]
        return replace(scan, ranges=held[0])

    result = run(stated=hung)
    assert set(result.reasons[(result.times > 15.5) & (result.times < 22)]) == {"scans"}
    assert result.followed.all()
    assert result.tracking[result.times > 22.5].all()
    assert result.errors.max() < 0.3
    assert result.kinds == ["scans"]


def test_a_pushed_robot_is_tracked():
    result = run(reported=during(15, 25, (0, 0, 0)))
    assert result.tracking.mean() > 0.98
    assert result.errors.max() < 0.1


def test_an_unmapped_wing_that_looks_alike_is_crossed_and_the_map_rejoined():
    room = np.vstack(
        [box(2, 2.6, 1, 0.8), box(7, -2.2, 2, 1), box(5, 2, 0.5, 0.5), [(0, 3, 10, 3), (0, -3, 10, -3)]]
    )
    partition = np.array([(0, -3, 0, -0.6), (0, 0.6, 0, 3)])
    walls = [part + np.array([x, 0, x, 0]) for x in (0, 10, 20) for part in (room, partition)]
    world = World(np.vstack([*walls, [(0, -1, 0, 1), (30, -3, 30, 3)]]), (1, 0))
    whole = world.grid()
    cells = np.where(np.arange(whole.cells.shape[1]) * 0.05 + whole.origin[0] > 20.1, -1, whole.cells)
    route = smoothed(Route.through([(14, 0), (22, 0), (26, 1), (28, 0), (25, -1), (22, 0), (14, 0)]))
    result = follow(replace(whole, cells=cells), route, Robot().measurements(world, route))
    assert result.errors.max() < 0.15
    assert result.followed.all()
    assert result.tracking[-1]
    assert result.kinds == ["off-map"]
    outside = np.sqrt(result.covariances[result.reasons == "off-map", 1, 1])
    assert outside.max() > 1.5 * outside[0]


def test_walls_that_go_on_past_the_maps_end_do_not_hold_the_robot_back():
    posts = [box(x, y, 0.3, 0.4) for x, y in ((11.5, 0.8), (12.6, -0.8), (16.5, 0.8), (19, -0.8))]
    world = World(np.vstack([box(15, 0, 14, 2), [(14, 1, 14, 3), (14, -1, 14, -3)], *posts]), (9, 0))
    whole = world.grid()
    cells = np.where(np.arange(whole.cells.shape[1]) * 0.05 + whole.origin[0] > 14.1, -1, whole.cells)
    route = smoothed(Route([0, 12], [(10, 0, 0), (17, 0, 0)]))
    lidar = Lidar(360, 1.5 * np.pi, rate=40, sweep_time=0.019, range_max=12)
    result = follow(replace(whole, cells=cells), route, Robot(lidar).measurements(world, route))
    assert result.kinds == ["off-map"]
    assert result.errors.max() < 0.1


def test_after_a_kidnap_to_a_like_aisle_the_answer_is_a_fresh_starts():
    racks = [box(x, y, length, 1) for y in (3, 6.5, 10) for x, length in ((9.5, 7), (18, 6))]
    boxes = [box(1, 1, 1, 1), box(23, 13.8, 1.2, 0.8), box(12, 14.4, 0.8, 0.8), box(0.6, 9, 0.6, 1.5)]
    world = World(np.vstack([box(12, 7.5, 24, 15), *racks, *boxes]), (2, 5))
    route = Route([0, 6, 6.001, 12], [(5.2, 5.6, 0), (8.2, 5.6, 0), (9, 8.7, 0), (12, 8.7, 0)])
    samples = list(drive(world, route, Lidar(range_max=12), kidnap=Kidnap(5.95, 0.2)))
    result, fresh = localize(world.grid(), samples, True), localize(world.grid(), samples[60:])
    assert list(result.statuses[60:]) == list(fresh.statuses)
    assert result.errors[result.tracking].max() < 0.05
    assert result.tracking[-1]
    assert "jump" in [event.kind for event in result.localizer.events]


def test_two_parallel_walls_do_not_find_a_robot():
    short, long = corridor(14), corridor(60)
    samples = list(drive(long.world, Route.through([(20, 0), (40, 0)]), Lidar(range_max=4, rate=5)))
    cells = short.world.grid().cells.copy()
    cells[:, :40] = cells[:, -40:] = -1
    assert not localize(replace(short.world.grid(), cells=cells), samples).tracking.any()


def test_a_start_off_the_map_is_noted_and_searched_for():
    result = follow(GRID, ROUTE, Robot().measurements(WORLD, smoothed(SCENE.route, 2)), (300, 300, 0))
    assert "off the map" in result.localizer.notes[0]
    assert result.tracking.all()
    assert result.errors.max() < 0.03


AISLES = aisles(length=30)
AISLE_GRID, AISLE_ROUTE = AISLES.world.grid(), smoothed(Route.through([(24, 4), (20, 4)]))
IN_AN_AISLE = Robot(lidar=replace(SPINNING, range_max=5)).measurements(AISLES.world, AISLE_ROUTE)


def with_fixes(*fixes):
    """In the middle of one of six bare aisles.

    Each fix is a time, an offset from the truth and a deviation.
    """
    measurements = list(IN_AN_AISLE)
    for time, offset, deviation in fixes:
        fix = PoseFix(time, tuple(AISLE_ROUTE.at(time) + offset), np.eye(3) * deviation**2)
        measurements.insert(next(i for i, each in enumerate(measurements) if each.time > time + 0.7), fix)
    return measurements


def test_a_late_fix_settles_like_aisles():
    result = follow(AISLE_GRID, AISLE_ROUTE, with_fixes((2.0, (0.03, -0.03, 0), 0.05)), None)
    assert not result.tracking[result.times < 2].any()
    assert result.followed[result.times > 2.5].all()
    assert result.errors[result.times > 2.5].max() < 0.15


def test_a_position_with_no_heading_settles_them_once_the_robot_has_moved():
    fixes = [(time, (0, 0, np.nan), 0.2) for time in (1.0, 2.0, 3.0, 4.0)]
    result = follow(AISLE_GRID, AISLE_ROUTE, with_fixes(*fixes), None)
    assert not result.wrong.any()
    assert result.errors[-1] < 0.3
    assert abs(result.gaps[-1, 2]) < 0.05


def test_one_wrong_fix_does_not_move_a_tracked_robot_and_several_agreeing_ones_do():
    def tracked(*times):
        localizer = wayfix.Localizer(AISLE_GRID, AISLE_ROUTE.poses[0], start_covariance=[1e-4] * 3)
        fixes = with_fixes(*((time, (0, 3, 0), 0.05) for time in times))
        return [estimate for measurement in fixes if (estimate := localizer.add(measurement))]

    assert {round(estimate.pose[1], 1) for estimate in tracked(2.0)} == {4}
    assert [estimate.reason for estimate in tracked(2.0)] == [estimate.reason for estimate in tracked()]
    assert round(tracked(1.0, 2.0, 3.0, 3.8)[-1].pose[1], 1) == 7


def real_wrong(data, name, cells, scans=slice(None)):
    """The share of scans that are "tracking" over 0.5 m from the reference, on a building's altered map."""
    folder = data / "buildings" / name
    grid, truth = wayfix.read_map(folder / "map.yaml"), dict(zip(*read_trajectory(folder / "reference.tum")))
    localizer, wrong = wayfix.Localizer(replace(grid, cells=cells(grid.cells))), []
    times = np.array(list(truth))
    for scan, odometry in list(wayfix.read_log(folder / "run.log.gz"))[scans]:
        estimate, true = localizer.update(scan, odometry), truth[times[np.abs(times - scan.time).argmin()]]
        wrong.append(estimate.status == "tracking" and np.hypot(*(estimate.pose - true)[:2]) > 0.5)
    return np.mean(wrong)


def test_half_of_a_real_map_unknown(data):
    def left_half(cells):
        return np.where(np.arange(cells.shape[1]) < cells.shape[1] // 2, cells, -1)

    assert real_wrong(data, "aces", left_half) == 0


def test_a_real_map_mirrored(data):
    assert real_wrong(data, "aces", np.fliplr, slice(80)) == 0
