"""Surfaces, the matcher, the search and the clutter model, against exact geometry."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wayfix import InputError, OccupancyGrid, Scan
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import between, transform
from wayfix.lidar import search
from wayfix.lidar.clutter_model import ClutterModel
from wayfix.lidar.correspondences import TYPICAL, WORKSPACE, RangeErrors, find_correspondences, load_points
from wayfix.lidar.downsampling import MAX_RAYS, OPEN, downsample
from wayfix.lidar.matcher import match
from wayfix.lidar.surfaces import fit_surfaces, principal_axes, surfaces_of
from wayfix.odometry import Odometry
from wayfix.sim.lidar import World, box, building

SCENE = building(5)
WORLD = SCENE.world
GRID = WORLD.grid()
ANGLES = np.linspace(-np.pi, np.pi, 360, endpoint=False)
times = st.floats(0, SCENE.route.duration)


def view_with(ranges):
    return downsample(Scan(ranges, angle_min=-np.pi, angle_increment=np.pi / 180, range_max=30).beams())


def view_at(pose, world=WORLD):
    return view_with(world.cast(pose[0], pose[1], pose[2] + ANGLES))


def apart(poses, pose):
    gaps = np.atleast_2d(poses) - pose
    return np.hypot(gaps[:, 0], gaps[:, 1]) + np.abs(wrap(gaps[:, 2]))


@given(st.floats(-5, 5), st.floats(-5, 5), st.floats(-5, 5))
def test_principal_axes_equal_the_eigen_decomposition(xx, xy, yy):
    matrix = np.array([[xx, xy], [xy, yy]])
    lesser, greater, *direction = principal_axes(xx, xy, yy)
    np.testing.assert_allclose([lesser, greater], np.linalg.eigvalsh(matrix), atol=1e-9)
    np.testing.assert_allclose(matrix @ direction, lesser * np.array(direction), atol=1e-6)


@given(st.floats(-3, 3), st.floats(-0.4, 0.4))
def test_the_gap_to_a_straight_wall_is_the_exact_distance(yaw, gap):
    wall = np.column_stack(transform((1, 2, yaw), np.full(400, 2.0), np.linspace(-2, 2, 400)))
    scratch = WORKSPACE.pairs
    load_points(scratch[0], np.array([[2 - gap, 0.3]]))
    find_correspondences(fit_surfaces(wall), scratch[0], 1.0, 2.0, yaw, TYPICAL, 0.0)
    assert scratch[0]["residual"][0] == pytest.approx(gap, abs=1e-4)
    assert scratch[0]["by_yaw"][0] == pytest.approx(0.3, abs=1e-3)


@given(times, st.floats(-0.2, 0.2), st.floats(-0.2, 0.2), st.floats(-0.05, 0.05))
def test_the_matcher_returns_to_the_truth(time, x, y, yaw):
    pose = SCENE.route.at(time)
    truth = np.array(between(GRID.origin, pose))
    found = match(surfaces_of(GRID), view_at(pose).points, truth + np.array([x, y, yaw]))
    assert apart(found.poses, truth) < 0.01
    assert found.fits[0] > 0.8


def test_a_shared_offset_bounds_what_one_wall_can_tell():
    wall = np.column_stack([np.full(100, 1.0), np.linspace(-1, 1, 100)])
    found = match(fit_surfaces(wall), wall, (0, 0, 0), errors=RangeErrors(noise=0.001, shared=0.02))
    assert found.information[0, 0, 0] == pytest.approx(1 / 0.02**2, rel=0.01)
    assert found.information[0, 1, 1] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("resolution", [0.02, 0.05, 0.1])
def test_the_search_finds_the_truth_first_whole_or_in_parts(monkeypatch, resolution):
    monkeypatch.setattr(search, "PART_BLOCKS", 8)
    grid = WORLD.grid(resolution)
    tables = search.LatticeSearch(grid)
    assert tables.parts > 1
    for time in (3.0, 25.0, 50.0):
        pose = SCENE.route.at(time)
        view, truth = view_at(pose), between(grid.origin, pose)
        assert apart(tables.candidates(view, 5)[0], truth) < 0.1
        assert min(apart(tables.candidates(view, 1, part), truth) for part in range(tables.parts)) < 0.1


def test_a_short_reading_costs_less_than_one_through_a_wall():
    room = World(box(0, 0, 8, 6), (0, 0))
    grid = room.grid()
    ranges, pose = room.cast(0, 0, ANGLES), np.array([between(grid.origin, (0, 0, 0))])
    views = [view_with(np.where(np.abs(ANGLES) < 0.5, factor * ranges, ranges)) for factor in (1, 0.4, 1.6)]
    clear, short, through = (ClutterModel(grid).scores(view, pose, TYPICAL)[0] for view in views)
    assert clear - through > 3 * (clear - short) > 0


def test_a_view_is_bounded_and_ignores_dropouts():
    ranges = World(box(0, 0, 4, 3), (0, 0)).cast(0, 0, ANGLES)
    ranges[100:110] = np.inf
    assert OPEN not in view_with(ranges).rays[:, 4]
    assert len(view_with(np.full(360, 25.0)).rays) == MAX_RAYS


def test_scan_odometry_recovers_each_step():
    poses, odometry = SCENE.route.at(np.arange(20) * 0.2).T, Odometry()
    sweep = {"angle_min": -np.pi, "angle_increment": np.pi / 180, "range_max": 30}
    steps = [odometry.update(Scan(WORLD.cast(x, y, yaw + ANGLES), **sweep)).step.mean for x, y, yaw in poses]
    assert max(apart(step, between(a, b)) for step, a, b in zip(steps[1:], poses, poses[1:])) < 0.02


def test_a_map_with_no_obstacles_is_refused():
    with pytest.raises(InputError, match="no obstacles"):
        surfaces_of(OccupancyGrid(np.zeros((9, 9)), 0.05))
