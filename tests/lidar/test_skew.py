"""Fitting the skew that odometry leaves, against exact geometry."""

import numpy as np
import pytest

from wayfix.geometry.planar import between
from wayfix.lidar.correspondences import RangeErrors
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.matcher import match
from wayfix.lidar.skew import deskew
from wayfix.lidar.surfaces import surfaces_of
from wayfix.sim.lidar import Lidar, Route, building

SCENE = building(5)
GRID = SCENE.world.grid()
ERRORS = RangeErrors(0.005, 0.003)
LIDAR = Lidar(noise=0.0, sweep_time=0.2)


def matched(times, steps, spreads):
    """The true pose, a rigid match and its de-skewing, where odometry noticed none of the `steps`."""
    truth = SCENE.route.at(10.0)
    scan = LIDAR.scan(SCENE.world, Route(times, truth + steps), 0.0, 0.0, np.random.default_rng(0))
    view, truth = downsample(scan.beams()), np.array(between(GRID.origin, truth))
    rigid = match(surfaces_of(GRID), view.points, truth, errors=ERRORS).poses[0]
    return truth, rigid, deskew(surfaces_of(GRID), view, rigid, ERRORS, np.array(spreads))


@pytest.mark.parametrize(
    ("times", "steps"),
    [
        ([0, 0.2], [(0, 0, 0), (0, 0, 0.04)]),
        ([0, 0.2], [(0, 0, 0), (0.05, -0.03, -0.03)]),
        ([0, 0.1, 0.2], [(0, 0, 0), (0, 0, 0.03), (0, 0, 0.03)]),
    ],
    ids=["turning", "sliding too", "a turn that ends"],
)
def test_the_pose_is_that_at_the_stamp(times, steps):
    truth, rigid, found = matched(times, steps, [0.05, 0.05, 0.05])
    assert abs(rigid[2] - truth[2]) > 0.01
    assert abs(found.pose[2] - truth[2]) < 0.004
    assert np.hypot(*(found.pose - truth)[:2]) < 0.01
    assert np.linalg.eigvalsh(found.covariance).min() > -1e-12


def test_a_sweep_that_is_known_changes_nothing():
    _, rigid, found = matched([0, 0.2], [(0, 0, 0), (0, 0, 0.04)], [1e-7, 1e-7, 1e-7])
    np.testing.assert_allclose(found.pose, rigid, atol=1e-6)
    np.testing.assert_allclose(found.covariance, 0, atol=1e-12)
