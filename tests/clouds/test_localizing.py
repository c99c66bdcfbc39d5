from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.clouds.scenes import hall, seen_at, tunnel
from wayfix import Cloud, CloudMap, InputError, Localizer, OccupancyGrid, Scan
from wayfix.geometry.angles import wrap
from wayfix.geometry.spatial import as_transform, from_matrix
from wayfix.odometry import PoseFix
from wayfix.poses.algebra import row_of
from wayfix.sim.cloud import CloudLidar, CloudScene, block, drive, path_along
from wayfix.sim.lidar import Route

LIDAR = CloudLidar(columns=300)


@cache
def onto_the_ramp():
    """Ten seconds: round a corner and up the slope, among people and moved goods."""
    scene = hall()[0].rearranged(0.25)
    return list(drive(replace(scene, path=scene.path[3700:4700]), LIDAR, people=6))


def follow(localizer, samples, wheels=True, imu=False):
    estimates = []
    for sample in samples:
        for reading in sample.odometry * wheels + sample.imu * imu:
            localizer.add(reading)
        estimates.append(localizer.add(sample.cloud))
    return estimates


def errors_of(estimates, samples):
    errors = np.array([e.spatial[0] - row_of(from_matrix(s.truth)) for e, s in zip(estimates, samples)])
    errors[:, 2] = wrap(errors[:, 2])
    return errors, np.array([e @ np.linalg.solve(each.spatial[1], e) for e, each in zip(errors, estimates)])


def distance(estimate, truth):
    return np.linalg.norm(estimate.matrix[:3, 3] - truth[:3, 3])


@pytest.mark.parametrize(("wheels", "imu"), [(True, True), (True, False), (False, True), (False, False)])
def test_it_is_found_and_tracked_in_space_with_any_sensors(wheels, imu):
    samples, localizer = onto_the_ramp(), Localizer(hall()[1])
    estimates = follow(localizer, samples, wheels, imu)
    errors, squares = errors_of(estimates[2:], samples[2:])
    assert {estimate.status for estimate in estimates[2:]} == {"tracking"} and not localizer.events
    assert np.sqrt(np.mean(np.sum(errors[:, [0, 1, 3]] ** 2, axis=1))) < 0.02
    assert np.mean(squares < 12.6) > 0.85 and np.median(squares) > 1.5


def test_a_kidnapped_robot_is_found_and_never_sure_of_the_old_place():
    scene, site = hall()
    localizer, here = Localizer(site, seen_at(scene, 10.0)[1]), (0.0, 0.0, 0.0)
    for time in range(8):
        cloud, truth = seen_at(scene, 10.0 if time < 4 else 66.0, seed=time)
        estimate = localizer.update(replace(cloud, time=time / 10), here)
        assert estimate.status != "tracking" or distance(estimate, truth) < 0.05
    assert estimate.status == "tracking" and localizer.events[-1].kind == "jump"


@pytest.mark.parametrize("time", [2.0, 66.0])
def test_a_planar_start_gets_its_height_under_the_deck_or_on_it_in_a_tilted_map_in_utm(time):
    (scene, level), moved = hall(), np.eye(4)
    moved[:3] = np.c_[Rotation.from_euler("YX", [0.45, 0.25]).as_matrix(), (500_000, 5_400_000, 300)]
    cloud, truth = seen_at(scene, time)
    site, truth = CloudMap(level.points() @ moved[:3, :3].T + moved[:3, 3]), moved @ truth
    localizer = Localizer(site, np.add(as_transform(truth, "truth").planar(), (0.2, -0.2, 0.1)))
    estimate = localizer.update(cloud)
    assert estimate.status == "tracking" and len(localizer.belief.poses) == 1
    np.testing.assert_allclose(estimate.matrix, truth, atol=0.02, rtol=0)
    np.testing.assert_allclose(localizer.belief.poses[0], estimate.pose, rtol=0, atol=1e-6)


def open_ground():
    path = path_along(Route.through([(-20, 0), (20, 0)], 2))
    scene = CloudScene(block((0, 0, -0.1), (400, 400, 0.2))[None], np.empty((0, 15)), path)
    return scene, CloudMap(scene.survey(2.0))


@pytest.mark.parametrize(("make", "held"), [(tunnel, [1, 2, 3, 4, 5]), (open_ground, [3, 4, 5])])
def test_the_covariance_grows_where_nothing_holds_the_pose(make, held):
    scene, site = make()
    samples = list(drive(replace(scene, path=scene.path[:900]), replace(LIDAR, rate=5.0)))
    estimates = follow(Localizer(site, samples[0].truth, start_covariance=(1e-4,) * 3), samples)
    deviations = estimates[-1].spatial[1].diagonal() ** 0.5
    assert deviations[held].max() < 0.02 and deviations[0] > 0.2
    assert errors_of(estimates, samples)[1].max() < 25 and all(estimate.followed for estimate in estimates)


def test_a_tunnel_with_no_start_is_ambiguous_and_another_map_never_fits():
    scene, site = tunnel()
    in_tunnel = list(drive(replace(scene, path=scene.path[1000:1060]), LIDAR))
    assert {estimate.status for estimate in follow(Localizer(site), in_tunnel)} == {"ambiguous"}
    assert "tracking" not in {estimate.status for estimate in follow(Localizer(site), onto_the_ramp()[:5])}


def test_a_fix_chooses_between_two_like_rooms():
    (scene, level), beside = hall(), (0.0, 50.0, 0.0)
    localizer = Localizer(CloudMap(np.vstack([level.points(1), level.points(1) + beside])))
    cloud, truth = seen_at(scene, 20.0)
    assert localizer.update(cloud).reason == "rivals"
    localizer.add(PoseFix(cloud.time, (*truth[:2, 3] + beside[:2], np.nan), np.eye(3)))
    estimate = localizer.update(replace(cloud, time=20.1))
    assert estimate.status == "tracking" and estimate.pose[1] == pytest.approx(truth[1, 3] + 50, abs=0.05)


def test_a_driver_that_repeats_its_cloud_is_not_tracking():
    samples = onto_the_ramp()[:30]
    hung = [each._replace(cloud=replace(samples[9].cloud, time=each.cloud.time)) for each in samples[10:]]
    estimates = follow(Localizer(hall()[1], samples[0].truth), samples[:10] + hung)
    assert estimates[-1].reason == "scans" and distance(estimates[-1], samples[-1].truth) < 0.3


@pytest.mark.parametrize("wheels", [True, False])
def test_a_tilted_lidar_is_tracked_on_a_grid(wheels):
    walls = [block((x, 0, 1), (0.2, 12, 3)) for x in (-6.1, 6.1)] + [block((3, 2, 1), (1, 1, 3))]
    walls += [block((0, y, 1), (12, 0.2, 3)) for y in (-4.1, 4.1)] + [
        block((0, 0, z), (12, 12, 0.2)) for z in (-0.1, 2.6)
    ]
    room = CloudScene(
        np.array(walls), np.empty((0, 15)), path_along(Route.through([(-3, -2), (0, -2), (0, 1)]))
    )
    cells = np.pad(np.zeros((160, 240)), 1, constant_values=100)
    cells[111:131, 171:191] = 100
    mount = as_transform((0.2, 0, 0.7, *Rotation.from_euler("ZY", [1.0, 0.4]).as_quat()), "mount")
    samples = list(drive(room, CloudLidar(32, 400, (-0.7, 0.7), mount=mount)))
    estimates = follow(
        Localizer(OccupancyGrid(cells, 0.05, (-6.05, -4.05, 0)), samples[0].truth), samples, wheels
    )
    assert all(e.status == "tracking" and distance(e, s.truth) < 0.06 for e, s in zip(estimates, samples))


def test_an_empty_cloud_is_skipped_and_what_needs_a_grid_is_refused():
    site = hall()[1]
    localizer = Localizer(site, (900.0, 0.0, 0.0))
    for points in np.empty((0, 3)), np.full((50, 3), np.nan), np.zeros((50, 3)):
        assert (
            localizer.update(Cloud(points, times=np.zeros(len(points))), np.full((4, 4), np.nan)).status
            == "lost"
        )
    assert localizer.skipped == 3 and "off the map" in localizer.notes[0]
    with pytest.raises(InputError, match="needs a 3-D lidar"):
        localizer.update(Scan(np.ones(9), angle_min=0, angle_increment=0.1, range_max=9))
    with pytest.raises(InputError, match="needs an occupancy grid"):
        Localizer(site, method="amcl")
