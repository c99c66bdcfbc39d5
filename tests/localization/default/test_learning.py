"""What the default method learns while it runs, and what it knows of its own error."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import wayfix
from tests.localization.default.runs import inside_ellipse, inside_heading_interval, localize, scored
from wayfix.localization.smoothing import Smoother
from wayfix.odometry.calibration import Calibration, travel_of
from wayfix.odometry.model import TURN
from wayfix.sim.lidar import Kidnap, Lidar, Wheels, aisles, building, drive, warehouse

SLOW = Lidar(rate=4)


def test_poses_are_within_a_centimetre_and_the_ellipse_is_honest():
    scenes = [(building(0), 0.05), (building(1), 0.05), (warehouse(), 0.047)]
    lidars = [SLOW, Lidar(180, np.pi, noise=0.02, rate=2)]
    runs = [
        localize(scene.world.grid(resolution), islice(drive(scene.world, scene.route, lidar), 150), True)
        for scene, resolution in scenes
        for lidar in lidars
    ]
    assert np.sqrt(np.mean(np.concatenate([run.errors for run in runs]) ** 2)) < 0.01
    assert 0.9 <= np.concatenate([inside_ellipse(run) for run in runs]).mean() <= 0.99


def test_a_spinning_lidars_heading_is_sharp_and_its_interval_honest():
    scene = building(2)
    samples = islice(drive(scene.world, scene.route, Lidar(sweep_time=0.1)), 400)
    run = localize(scene.world.grid(), samples, True)
    assert run.gaps[:, 2].std() < np.radians(0.1)
    assert 0.9 <= inside_heading_interval(run).mean() <= 0.99
    assert abs(run.localizer.method.learned["turn_scale"] - 1) < 0.015


@pytest.mark.parametrize("time_increment", [1e-200, -1e-6, 1e308])
def test_an_odd_time_increment_does_no_harm(time_increment):
    scene = building(2)
    samples = [
        sample._replace(scan=replace(sample.scan, time_increment=time_increment))
        for sample in islice(drive(scene.world, scene.route), 30)
    ]
    assert localize(scene.world.grid(), samples, True).errors.max() < 0.05


@pytest.mark.parametrize(("in_the_report", "in_the_motion"), [(0.02, 0), (0, 0.02), (0.014, 0.014)])
def test_a_long_straight_leaves_the_turn_scale_alone(in_the_report, in_the_motion):
    calibration, noise = Calibration(), np.random.default_rng(0).normal(size=(400, 2))
    for reported, measured in noise * (in_the_report, in_the_motion):
        calibration.observe(travel_of((0.5, 0, reported)), (0.5, 0, measured), np.diag([1e-4, 1e-4, 4e-6]))
    assert calibration.errors[TURN] == pytest.approx(0, abs=0.06)


def test_odometry_errors_are_learned():
    scene = building(2)
    wheels = Wheels(noise=0.02, turn_noise=0.01, scale=1.1, turn_scale=0.95, drift=0.03)
    learned = localize(
        scene.world.grid(), drive(scene.world, scene.route, SLOW, wheels), True
    ).localizer.method.learned
    assert learned["distance_scale"] == pytest.approx(1 / 1.1, abs=0.01)
    assert learned["turn_scale"] == pytest.approx(1 / 0.95, abs=0.02)
    assert learned["drift_rad_per_m"] == pytest.approx(-0.03 / 1.1 / 0.95, abs=0.006)
    assert learned["position_noise_m_over_1m"] == pytest.approx(0.02, abs=0.007)


def test_a_noisier_lidar_is_learned_as_noisier():
    scene = building(2)
    grid = scene.world.grid()
    quiet, noisy = (
        localize(grid, islice(drive(scene.world, scene.route, Lidar(noise=noise, rate=2)), 60), True)
        for noise in (0.005, 0.04)
    )
    assert (
        noisy.localizer.method.learned["range_noise_m"] > 3 * quiet.localizer.method.learned["range_noise_m"]
    )


def distances(points, walls):
    """From each point to the nearest of the walls."""
    starts, sides = (
        walls[:, 0] + 1j * walls[:, 1],
        (walls[:, 2] - walls[:, 0]) + 1j * (walls[:, 3] - walls[:, 1]),
    )
    apart = (points[:, 0] + 1j * points[:, 1])[:, None] - starts
    return np.abs(apart - np.clip((apart / sides).real, 0, 1) * sides).min(axis=1)


def test_changes_are_learned_where_they_are_and_undone_by_a_kidnapping():
    mapped = warehouse()
    grid, today = mapped.world.grid(), mapped.rearranged(0.6)
    cells = grid.cells.copy()
    samples = list(islice(drive(today.world, today.route, SLOW, kidnap=Kidnap(30, 30)), 122))
    run = localize(grid, samples[:120], True)
    appeared, vanished = run.localizer.method.changes()
    assert run.tracking.all()
    assert min(len(appeared), len(vanished)) > 10
    assert distances(appeared, today.world.walls).max() < 0.25
    assert np.median(distances(appeared, mapped.world.walls)) > 0.25
    assert distances(vanished, mapped.world.walls).max() < 0.25
    assert np.median(distances(vanished, today.world.walls)) > 0.25
    assert (grid.cells == cells).all()
    run.localizer.update(*samples[120][:2])
    assert [len(points) for points in run.localizer.method.changes()] == [0, 0]


def smoothed(grid, samples):
    smoother = Smoother(wayfix.Localizer(grid))
    filtered = scored([smoother.update(scan, odometry) for scan, odometry, _ in samples], samples)
    return filtered, scored(smoother.estimates(), samples)


def test_smoothing_settles_an_ambiguous_start():
    scene = aisles(length=14)
    samples = list(drive(scene.world, scene.route, Lidar(range_max=6, rate=4), Wheels(0.01, scale=1.0)))
    filtered, settled = smoothed(scene.world.grid(), samples)
    assert not filtered.tracking[0]
    assert settled.tracking[4:].all()
    assert settled.errors.max() < 0.1


def test_smoothing_sharpens_poses_and_does_not_blur_a_kidnapping():
    scene = building(3)
    lidar, wheels = Lidar(90, noise=0.04), Wheels(noise=0.005, turn_noise=0.005)
    samples = list(islice(drive(scene.world, scene.route, lidar, wheels, kidnap=Kidnap(20, 25)), 300))
    filtered, settled = smoothed(scene.world.grid(), samples)
    assert settled.errors.max() < 0.05
    assert settled.errors.mean() < filtered.errors[filtered.tracking].mean()


def test_the_same_seed_gives_the_same_result():
    scene = building(1)
    grid, samples = (
        scene.world.grid(),
        list(islice(drive(scene.world, scene.route, Lidar(rate=1), people=5), 20)),
    )
    np.testing.assert_array_equal(localize(grid, samples, seed=5).gaps, localize(grid, samples, seed=5).gaps)
