"""The shell around every method: its arguments, odometry faults and unusable scans."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.localization.rooms import GRID, SCENE, errors, follow, samples
from wayfix import InputError, Localizer, OccupancyGrid, Scan
from wayfix.geometry.planar import between, compose
from wayfix.localization.settings import AmclSettings
from wayfix.odometry import ImuReading
from wayfix.sim.lidar import Lidar, Route, drive

RUN = samples()
FAMILIES = ["default", "bootstrap", "amcl", "extended-kalman"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "magic"}, "no method 'magic': choose one of default, bootstrap"),
        ({"sensor": "sonar"}, "no sensor 'sonar'"),
        ({"motion": "legs"}, "no motion 'legs'"),
        ({"particles": 0}, "particles must be a whole number from 1"),
        ({"particles": 10**12}, "particles must be a whole number"),
        ({"beams": 2.5}, "beams must be a whole number"),
        ({"seed": -1}, "seed must be"),
        ({"start": (1, 2)}, "start must be three finite numbers"),
        ({"start": (0, 0, 0), "start_covariance": np.eye(2)}, "3 x 3 or three variances"),
        ({"start": (0, 0, 0), "start_covariance": (1, -1, 1)}, "negative variance"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Localizer(GRID, **arguments)


def test_a_map_with_no_obstacles_is_refused():
    with pytest.raises(InputError, match="no obstacles"):
        Localizer(OccupancyGrid(np.zeros((9, 9)), 0.05))


def test_methods_are_listed_without_numpy():
    script = "import sys, wayfix.localization.methods; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("method", FAMILIES)
@pytest.mark.parametrize("fault", ["nan", "huge", "none", "reset", "every other", "always none"])
def test_odometry_faults_leave_the_pose_right(method, fault):
    faulty = {"nan": (np.nan, 0, 0), "huge": (1e256, 0, 0), "none": None}

    def odometry(row, sample):
        if fault == "reset":
            return between(RUN[20].odometry, sample.odometry) if row >= 20 else sample.odometry
        if fault in faulty:
            return faulty[fault] if row == 20 else sample.odometry
        return sample.odometry if fault == "every other" and row % 2 else None

    run = [sample._replace(odometry=odometry(row, sample)) for row, sample in enumerate(RUN)]
    estimates = follow(Localizer(GRID, RUN[0].truth, method=method), run)
    assert errors(estimates, RUN).max() < 0.15
    assert estimates[-1].status == "tracking"


@pytest.mark.parametrize("method", [*FAMILIES, "markov", "selective"])
def test_unusable_scans_are_counted_and_get_the_prediction(method):
    scan = RUN[0].scan
    unusable = [
        replace(scan, range_max=0),
        replace(scan, ranges=[]),
        replace(scan, ranges=[np.inf, np.nan, 0]),
    ]
    run = [*RUN[:5], *(sample._replace(scan=scan) for sample, scan in zip(RUN[5:], unusable))]
    localizer = Localizer(GRID, RUN[0].truth, method=method)
    assert errors(follow(localizer, run), run).max() < 0.15
    assert localizer.skipped == 3
    localizer.reset()
    estimate = localizer.update(unusable[0], (0, 0, 0))
    assert np.isnan(estimate.pose).all()
    assert estimate.status == "lost"


@pytest.mark.parametrize("method", FAMILIES)
def test_a_start_is_the_pose_at_the_next_scan(method):
    localizer = Localizer(GRID, RUN[0].truth, method=method)
    follow(localizer, RUN[:3])
    localizer.reset(RUN[30].truth, np.zeros((3, 3)))
    assert errors(follow(localizer, RUN[30:33]), RUN[30:33]).max() < 0.1


def test_a_turning_robots_scan_is_deskewed():
    x, y, _ = RUN[0].truth
    route = Route([0, 2], [(x, y, 0), (x, y, 3)])
    run = list(drive(SCENE.world, route, Lidar(rate=5, sweep_time=0.2)))[:-1]
    estimates = follow(Localizer(GRID, run[0].truth, method="bootstrap"), run)
    assert abs(between(run[-1].truth, estimates[-1].pose)[2]) < 0.02  # it is 0.15 if left skewed


def test_range_limits_narrow_every_methods_scans():
    localizer = Localizer(GRID, (0, 0, 0), amcl=AmclSettings(laser_min_range=1, laser_max_range=3))
    localizer.update(Scan([0.5, 2, 4], angle_min=0, angle_increment=1, range_max=10))
    assert localizer.beams.rays[:, 4].tolist() == [2, np.inf]


@pytest.mark.parametrize("method", ["bootstrap", "selective", "multi-hypothesis"])
def test_a_turned_map_millions_of_metres_out_is_as_good(method):
    far = (4e5, 5.6e6, 1.0)
    grid = OccupancyGrid(GRID.cells, GRID.resolution, compose(far, GRID.origin))
    run = [sample._replace(truth=compose(far, sample.truth)) for sample in RUN[:15]]
    estimates = follow(Localizer(grid, method=method), run)
    assert errors(estimates, run)[-5:].max() < 0.06
    assert estimates[-1].status == "tracking"


def test_a_planar_lidar_keeps_no_readings_for_a_tilt():
    localizer = Localizer(GRID, RUN[0].truth)
    localizer.update(RUN[0].scan, RUN[0].odometry)
    reading = ImuReading(RUN[1].scan.time, (0.0, 0.0, 0.1), (0.0, 0.0, 9.8))
    references = sys.getrefcount(reading)
    localizer.add(reading)
    assert sys.getrefcount(reading) == references
