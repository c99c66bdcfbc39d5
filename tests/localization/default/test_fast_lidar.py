"""A fast lidar's scans are not all matched to the key scan, which must cost neither accuracy nor safety."""

import numpy as np
import pytest

import wayfix
from tests.localization.default.runs import scored
from tests.odometry.robots import Robot, during, follow, reckon, smoothed
from wayfix.odometry import schedule
from wayfix.sim.lidar import Kidnap, Lidar, building, drive

SCENE = building(8)
WORLD, GRID, ROUTE = SCENE.world, SCENE.world.grid(), smoothed(SCENE.route, 12)
FAST = Lidar(rate=40, sweep_time=0.025, range_max=12, mount=(0.1, 0, 0))
SOUND = Robot(FAST).measurements(WORLD, ROUTE)


def test_most_scans_are_skipped_and_the_poses_are_as_exact(monkeypatch):
    localizer = wayfix.Localizer(GRID, ROUTE.poses[0])
    assert np.mean([localizer.motion.skipped > 0 for each in SOUND if localizer.add(each)]) > 0.5
    skipping = follow(GRID, ROUTE, SOUND)
    monkeypatch.setattr(schedule, "FAST", 0.0)
    matching = follow(GRID, ROUTE, SOUND)
    assert skipping.tracking.all()
    assert (skipping.gaps.std(axis=0) < 1.2 * matching.gaps.std(axis=0)).all()


def test_with_no_trusted_pose_every_scan_is_matched():
    assert not any(motion.skipped for motion in reckon(SOUND)[1])


def test_wheels_that_stick_are_noticed():
    result = follow(GRID, ROUTE, Robot(FAST, reported=during(5, 9, (0, 0, 0))).measurements(WORLD, ROUTE))
    assert result.errors.max() < 0.05
    assert result.kinds == ["odometry"]


@pytest.mark.parametrize("phase", range(4))
def test_a_kidnap_between_two_matches_is_noticed_at_once(phase):
    samples = list(drive(WORLD, ROUTE, FAST, kidnap=Kidnap(3.01 + phase / 40, 7)))
    localizer = wayfix.Localizer(GRID, samples[0].truth)
    result = scored((localizer.update(scan, odometry) for scan, odometry, _ in samples), samples)
    assert result.errors[result.tracking].max() < 0.1
    assert "jump" in [event.kind for event in localizer.events]
