"""SLAM among landmarks, against simulated and recorded truth."""

from dataclasses import replace

import numpy as np
import pytest

from tests.landmarks.runs import TRUE_WHEELS, calibrated, feed, map_error, path_error, tracking
from wayfix.filters import Particles
from wayfix.formats.landmarks import read_run
from wayfix.landmarks.geometry import sight
from wayfix.landmarks.sensor import RangeBearings
from wayfix.mapping.landmarks import METHODS, LandmarkSlam, build_map
from wayfix.mapping.landmarks.ekf_slam import EkfSlam
from wayfix.mapping.landmarks.forest import DEEPEST, EMPTY, IDENTITY, USED, Forest, copy_path, key_of
from wayfix.mapping.lineage import SWEEP, Lineage
from wayfix.poses.algebra import PoseStep
from wayfix.sim.landmarks import MarkerCamera, simulate


@pytest.fixture(scope="module")
def solution():
    return build_map(calibrated().odometry, calibrated().sightings, calibrated().truth.poses[0])


def test_the_default_maps_in_the_frame_of_the_start(solution):
    assert tracking(solution) == 1
    assert solution.landmarks.identities.tolist() == list(range(24))
    assert map_error(calibrated(), solution) < 0.08  # two laps fix the scale to about 1%
    assert path_error(calibrated(), solution) < 0.2


@pytest.mark.parametrize("method", [None, *METHODS])
@pytest.mark.parametrize("named", [True, False])
def test_every_method_places_the_landmarks(method, named, solution):
    run = calibrated()
    sightings = run.sightings if named else run.sightings.anonymous()
    models = {"wheels": solution.wheels, "sensor": solution.sensor, "learn": False}
    found = build_map(run.odometry, sightings, method=method, particles=100, **models)
    assert 23 <= len(found.landmarks) <= 26
    assert map_error(run, found) < 0.15
    assert path_error(run, found, mapped=True) < 0.15


def test_a_live_robot_maps_as_it_goes(solution):
    run = calibrated()
    robot = LandmarkSlam(run.truth.poses[0], wheels=solution.wheels, sensor=solution.sensor, particles=100)
    assert {fix.status for _, fix in feed(robot, run)} == {"tracking"}
    true = run.landmarks.positions[robot.landmarks.identities]
    assert np.median(np.hypot(*(robot.landmarks.positions - true).T)) < 0.3


def test_misreads_do_not_stretch_the_map():
    run = simulate(3, 3, encoders=TRUE_WHEELS, camera=MarkerCamera(range_scale=1.0, misreads=0.2))
    assert build_map(run.odometry, run.sightings).sensor.errors.range_scale == pytest.approx(1, abs=0.005)


def test_mirrored_bearings_give_no_map():
    run = calibrated()
    mirrored = replace(run.sightings, bearings=-run.sightings.bearings)
    assert tracking(build_map(run.odometry, mirrored)) == 0


def test_ekf_slam_learns_nothing_of_the_pose_from_a_landmark_that_it_has_just_placed():
    slam, noise = EkfSlam((0.0, 0.0, 0.0)), np.diag([0.04, 0.0025])
    slam.move(PoseStep((1.0, 0.0, 0.0), np.diag([0.1, 0.2, 0.3])))
    for _ in range(2):
        slam.sense(RangeBearings(np.array([[2.0, 0.0]]), noise[None], np.array([7])))
    assert slam.mean == pytest.approx([1, 0, 0, 3, 0])
    assert slam.covariance.diagonal() == pytest.approx([0.1, 0.2, 0.3, 0.1 + 0.02, 0.2 + 4 * (0.3 + 0.00125)])


def test_trees_share_nodes_stay_shallow_and_never_change():
    forest, roots = Forest(), np.array([EMPTY, EMPTY])
    for identity in range(2000):
        roots = forest.make_room(roots, 1)
        roots[0], node = copy_path(forest.links, forest.moments, roots[0], key_of(identity, identity), -1)
        forest.links[node, IDENTITY] = identity
        roots[1] = roots[0] if identity == 999 else roots[1]
    for root, count in zip(roots, (2000, 1000)):
        assert sorted(forest.links[forest.nodes(root), IDENTITY]) == list(range(count))
    assert forest.links[EMPTY, DEEPEST] < 20
    assert forest.links[EMPTY, USED] < 8000


def test_look_alike_landmarks_are_told_apart_by_where_they_are():
    points = np.random.default_rng(0).permutation(np.mgrid[-3:4, -3:4].reshape(2, -1).T * 3.0 + 1.5)
    robot = LandmarkSlam(particles=20)
    for time in range(4):
        robot.update(time, np.column_stack(sight((0, 0, 0), points.T)))
    apart = np.linalg.norm(robot.landmarks.positions[:, None] - points, axis=2)
    assert sorted(apart.argmin(axis=1)) == list(range(49))


def test_a_lineage_forgets_only_the_extinct():
    rng, lineage, paths = np.random.default_rng(0), Lineage(), np.zeros((20, 0))
    for _ in range(4 * SWEEP + 10):
        parents, states = rng.integers(20, size=20), rng.random((20, 1))
        lineage.add(Particles(states).take(parents).moved(states))
        paths = np.hstack([paths[parents], states])
    assert all((lineage.path(row)[:, 0] == paths[row]).all() for row in range(20))


def test_fastslam_on_utias(data):
    run = read_run(data / "landmarks" / "mrclam6", 1)
    assert map_error(run, build_map(run.odometry, run.sightings, method="fastslam2", particles=300)) < 0.15


def test_victoria_park_closes_its_loops(data):
    run = read_run(data / "landmarks" / "victoria_park")
    solution = build_map(run.odometry, run.sightings)
    assert solution.explained.mean() > 0.97
    assert path_error(run, solution, mapped=True) < 2.5
