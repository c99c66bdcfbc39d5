from dataclasses import replace

import numpy as np
import pytest

from tests.mapping.logs import ROOMS, SLOW, simulate, states
from wayfix.geometry.planar import between
from wayfix.lidar.grid import FREE, OCCUPIED
from wayfix.mapping.known_poses import map_along
from wayfix.mapping.slam import build_map
from wayfix.sim.lidar import Route, Scene, box

ROUTE = Route.through([(1, 0), (13, 0)], speed=0.5)
HALL = Scene(box(7, 1.5, 14, 5), (box(5, 3, 1, 1), box(10, 3.2, 0.6, 0.6)), ROUTE)


def along_route(log):
    return map_along(log, lambda times: ROUTE.at(times).T, 0.05).grid


def test_a_new_map_has_its_walls_along_its_axes():
    log, truth = simulate(ROOMS)
    mapping = build_map(log[3:], particles=1)
    x0, y0, x1, y1 = ROOMS.walls[0]
    wall = np.arctan2(y1 - y0, x1 - x0) + mapping.poses[0, 2] - truth[3, 2]
    assert np.sin(2 * wall) / 2 == pytest.approx(0, abs=0.002)
    assert abs(mapping.poses[0, 2]) <= np.pi / 4
    assert between(mapping.poses[0], mapping.poses[-1]) == pytest.approx(
        between(truth[3], truth[-1]), abs=0.05
    )


@pytest.mark.parametrize("rate", [1.2, 6])
def test_glass_that_answers_only_head_on_is_a_wall(rate):
    log, truth = simulate(HALL, replace(SLOW, rate=rate), people=2)
    glazed = []
    for (scan, odometry), (x, _, yaw) in zip(log, truth):
        off = yaw + scan.angle_min + scan.angle_increment * np.arange(360) - np.pi / 2
        answers = (np.abs(off) < np.radians(4)) & (3 < x < 11)
        ranges = np.where(answers, np.minimum(1.12 / np.cos(off), scan.ranges), scan.ranges)
        glazed.append((replace(scan, ranges=ranges), odometry))
    grid, along = along_route(glazed), np.arange(3.5, 10.5, 0.05)
    assert (states(grid, np.column_stack([along, 0 * along + 1.12])) == OCCUPIED).mean() > 0.97
    assert (states(grid, np.column_stack([along, 0 * along + 0.8])) == FREE).all()
    assert (states(along_route(log), np.column_stack([along, 0 * along + 1.12])) == FREE).all()


def test_stray_rays_through_a_window_are_dropped_and_the_map_is_cropped():
    log, _ = simulate(HALL)
    rng = np.random.default_rng(0)
    leaky = [
        (replace(s, ranges=np.where(rng.random(360) < 0.01, rng.uniform(8, 19), s.ranges)), o) for s, o in log
    ]
    grid = along_route(leaky)
    assert np.multiply(grid.cells.shape, 0.05) == pytest.approx((6, 15), abs=0.7)
    assert np.count_nonzero(grid.cells == FREE) * 0.05**2 == pytest.approx(68, abs=2)


def test_what_is_seen_through_a_window_is_not_free():
    (log, truth), glazed = simulate(HALL, replace(SLOW, rate=6)), []
    for (scan, odometry), (x, _, yaw) in zip(log, truth):
        off = yaw + scan.angle_min + scan.angle_increment * np.arange(360) + np.pi / 2
        through = (np.abs(x + np.tan(off) - 7) < 0.55) & (np.cos(off) > 0) & (np.abs(off) > np.radians(4))
        glazed.append((replace(scan, ranges=np.where(through, 7 / np.cos(off), scan.ranges)), odometry))
    grid = along_route(glazed)
    assert np.multiply(grid.cells.shape, 0.05) == pytest.approx((6, 15), abs=0.7)
