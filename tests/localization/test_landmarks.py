"""Localization among landmarks, against simulated and recorded truth."""

from dataclasses import replace

import numpy as np
import pytest

from tests.landmarks.runs import calibrated, feed, flawed, path_error, tracking
from wayfix.errors import InputError
from wayfix.evaluation.pose_error import associate
from wayfix.formats.landmarks import read_run
from wayfix.landmarks.geometry import sight
from wayfix.landmarks.sensor import BROAD_NOISE, RangeBearing
from wayfix.landmarks.sightings import LandmarkMap, Sightings
from wayfix.localization.landmarks import METHODS, LandmarkLocalizer, localize


def solve(run, **settings):
    return localize(run.landmarks, run.odometry, run.sightings, **settings)


@pytest.fixture(scope="module")
def solution():
    return solve(flawed())


def test_the_default_finds_its_start_and_covers_the_whole_run(solution):
    assert tracking(solution) == 1
    assert path_error(flawed(), solution) < 0.025
    assert np.diff(solution.times).max() < 0.1
    assert solution.times[[0, -1]].tolist() == flawed().odometry[[0, -1], 0].tolist()


def test_it_learns_the_systematic_errors_and_the_noise(solution):
    wheels, sensor = solution.wheels.errors, solution.sensor.errors
    assert (wheels.speed_scale, wheels.turn_scale, wheels.latency) == pytest.approx(
        (0.96, 1.08, 0.15), abs=0.02
    )
    assert (sensor.range_scale, sensor.depth, sensor.x, sensor.yaw) == pytest.approx(
        (1.04, 1, 0.15, 0.03), abs=0.02
    )
    noise = np.sqrt(solution.sensor.variances(solution.sensor.noise_terms(np.array([4.0]))))
    assert noise[0] == pytest.approx((0.04, 0.005), rel=0.25)
    assert 1 - solution.explained.mean() == pytest.approx(0.03, abs=0.015)


def test_its_covariance_is_honest(solution):
    misses = (solution.poses - associate(solution.times, *flawed().truth))[:, :2, None]
    assert 0.5 < np.mean(misses * np.linalg.solve(solution.covariances[:, :2, :2], misses)) < 2


def test_it_invents_no_errors():
    errors = solve(calibrated()).sensor.errors
    assert (errors.range_scale, errors.depth, errors.yaw) == pytest.approx((1, 0, 0), abs=0.02)


def anonymous(run):
    return replace(run, sightings=run.sightings.anonymous())


def swapped(run):
    names = run.landmarks.identities.copy()
    names[[3, 11]] = 11, 3
    return replace(run, landmarks=LandmarkMap(run.landmarks.positions, names))


def cluttered(run):
    seen, rng = run.sightings, np.random.default_rng(0)
    ranges = np.where(rng.random(len(seen)) < 0.25, rng.uniform(1, 7, len(seen)), seen.ranges)
    return replace(run, sightings=replace(seen, ranges=ranges))


def in_utm(run):
    truth = run.truth._replace(times=run.truth.times + 1.7e9, poses=np.add(run.truth.poses, (5e5, 5e6, 0)))
    landmarks = LandmarkMap(np.add(run.landmarks.positions, (5e5, 5e6)), run.landmarks.identities)
    sightings = replace(run.sightings, times=run.sightings.times + 1.7e9)
    return replace(
        run,
        odometry=np.add(run.odometry, (1.7e9, 0, 0)),
        sightings=sightings,
        landmarks=landmarks,
        truth=truth,
    )


def wrong_marker_size(run):
    return replace(run, sightings=replace(run.sightings, ranges=1.2 * run.sightings.ranges))


def glitches(run):
    odometry = run.odometry.copy()
    odometry[[100, 900], 1] = np.nan, 1e256
    return replace(run, odometry=odometry)


@pytest.mark.parametrize("spoil", [anonymous, swapped, cluttered, in_utm, wrong_marker_size, glitches])
def test_the_default_copes(spoil):
    run = spoil(flawed())
    solution = solve(run)
    assert tracking(solution) == 1
    assert path_error(run, solution) < 0.04


def test_standing_for_long_with_a_frozen_picture_teaches_nothing():
    run, times = flawed(), np.arange(-60, 0, 0.1)
    seen, view = run.sightings, run.sightings[run.sightings.times == 0]
    columns = [(view.ranges, seen.ranges), (view.bearings, seen.bearings), (view.identities, seen.identities)]
    longer = [np.append(np.tile(frozen, len(times)), rest) for frozen, rest in columns]
    sightings = Sightings(np.append(times.repeat(len(view)), seen.times), *longer)
    solution = solve(replace(run, odometry=np.vstack([(-60, 0, 0), run.odometry]), sightings=sightings))
    assert tracking(solution) == 1
    assert path_error(run, solution) < 0.025


def test_being_carried_while_blind_is_ambiguous_until_the_next_sighting():
    run, odometry = flawed(), flawed().odometry.copy()
    odometry[(odometry[:, 0] > 57) & (odometry[:, 0] < 64), 1:] = 0
    solution = solve(replace(run, odometry=odometry))
    assert 0.85 < tracking(solution) < 0.95
    assert path_error(run, solution) < 0.05


def test_a_wrong_start_is_overruled():
    assert path_error(flawed(), solve(flawed(), start=(-3, 2, 1))) < 0.03


def test_the_map_of_another_place_is_never_tracked():
    elsewhere = LandmarkMap(np.random.default_rng(0).uniform(-7, 7, (24, 2)), np.arange(24))
    assert tracking(solve(replace(flawed(), landmarks=elsewhere))) == 0


def test_one_landmark_or_none_gives_no_answer():
    seen = flawed().sightings
    for kept in (seen.identities == 5, seen.identities < 0):
        assert tracking(solve(replace(flawed(), sightings=seen[kept]))) == 0


def test_the_same_seed_gives_the_same_result():
    run = flawed()
    run = replace(run, odometry=run.odometry[:500])
    first, second = (solve(run, method="particle", particles=200) for _ in range(2))
    np.testing.assert_array_equal(first.poses, second.poses)
    assert tracking(first) > 0.5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("known", [True, False], ids=["identities and start", "neither"])
def test_every_filter_follows_a_live_robot(method, known, solution):
    run = flawed() if known else anonymous(flawed())
    start = run.truth.poses[0] if known else None
    robot = LandmarkLocalizer(run.landmarks, start, method, wheels=solution.wheels, sensor=solution.sensor)
    times, fixes = zip(*feed(robot, run, until=50))
    misses = np.hypot(*(np.array([fix.pose for fix in fixes]) - associate(times, *run.truth))[:, :2].T)
    tracked = np.array([fix.status == "tracking" for fix in fixes])
    assert tracked.mean() > (0.95 if known else 0.7)
    assert np.median(misses[tracked]) < 0.04
    assert misses[tracked].max() < 0.4


FIELD = LandmarkMap([(0, 0), (4, 0), (4, 3), (-1, 5), (2, 7), (7, 6)], range(6))


def view(pose, landmarks=FIELD):
    return np.column_stack([*sight(pose, landmarks.positions.T), landmarks.identities])


@pytest.mark.parametrize("method", METHODS)
def test_a_kidnapped_robot_is_found_again(method):
    robot = LandmarkLocalizer(FIELD, (1, 1, 0), method)
    for time in range(30):
        fix = robot.update(time, view((1, 1, 0) if time < 10 else (5, 5, 2)))
    assert fix.status == "tracking"
    assert fix.pose == pytest.approx((5, 5, 2), abs=0.1)


def test_a_kidnapped_robot_is_found_again_among_hundreds_of_look_alikes():
    field = LandmarkMap(np.random.default_rng(0).uniform(0, 60, (300, 2)))
    robot = LandmarkLocalizer(field, (10, 10, 0), sensor=RangeBearing(noise=BROAD_NOISE / 100))
    for time in range(10):
        seen = view((10, 10, 0) if time < 2 else (40, 30, 2), field)
        fix = robot.update(time, seen[seen[:, 0] < 8])
    assert fix.status == "tracking"
    assert fix.pose == pytest.approx((40, 30, 2), abs=0.05)


def test_a_tie_stays_a_tie_until_a_start_breaks_it():
    square = LandmarkMap([(3, 3), (-3, 3), (-3, -3), (3, -3)])
    searching, started = LandmarkLocalizer(square), LandmarkLocalizer(square, (1, 0, 0))
    for time in range(100):
        fixes = [robot.update(time, view((1, 0, 0), square)) for robot in (searching, started)]
        assert fixes[0].status != "tracking"
    assert [fix.status for fix in fixes] == ["ambiguous", "tracking"]


def test_sightings_may_arrive_after_newer_odometry():
    robot = LandmarkLocalizer(FIELD, (1, 1, 0))
    robot.drive(10.0, 1.0, 0.0)
    robot.drive(12.0, 0.0, 0.0)
    assert robot.predict(13.0).pose == pytest.approx((3, 1, 0))
    assert robot.update(11.0, view((2, 1, 0))).pose == pytest.approx((2, 1, 0), abs=1e-6)
    with pytest.raises(InputError, match="no earlier"):
        robot.update(10.5)
    with pytest.raises(InputError, match="rows of range"):
        robot.update(12.0, [1, 2, 3, 4])
    assert robot.update(12.0, [(np.nan, 0, 1)]).pose == pytest.approx((3, 1, 0), abs=1e-6)


@pytest.mark.parametrize("particles", [0, 2.5, 10**7])
def test_a_wrong_number_of_particles_is_named(particles):
    with pytest.raises(InputError, match="particles must be"):
        LandmarkLocalizer(FIELD, method="particle", particles=particles)


def test_two_clocks_are_both_named():
    with pytest.raises(InputError, match=r"from 500\.000 .* from 0\.000"):
        localize(FIELD, [(0, 1, 0), (1, 1, 0)], Sightings([500], [1], [0], [0]))


def test_utias_robot(data):
    run = read_run(data / "landmarks" / "mrclam6", 4)
    solution = solve(run)
    assert tracking(solution) == 1
    assert path_error(run, solution) < 0.08
    assert solution.sensor.errors.depth == pytest.approx(1, abs=0.1)
