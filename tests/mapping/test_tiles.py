import numpy as np
import pytest

from wayfix.errors import InputError
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN
from wayfix.lidar.scan import Scan
from wayfix.mapping.drawing import draw_map, worth_drawing
from wayfix.mapping.tiles import TiledMaps
from wayfix.odometry import Odometry


def beams(*ranges, increment=np.pi / 2):
    return Scan(ranges, angle_min=0, angle_increment=increment, range_max=1e6).beams()


def state(grid, x, y):
    column, row, _ = grid.to_cells((x, y, 0))
    return grid.cells[int(row), int(column)]


def test_a_beam_clears_its_way_and_marks_its_end_and_one_with_no_return_says_nothing():
    grid = draw_map([(beams(2, np.inf, 3, 5000), (-7.02, 4.02, 0))], 0.05)
    assert [state(grid, x, 4.02) for x in (-10.02, -8, -6, -5.02, -4.9)] == [
        OCCUPIED,
        FREE,
        FREE,
        OCCUPIED,
        UNKNOWN,
    ]
    assert state(grid, -7.02, 4.2) == state(grid, -7.02, 3.8) == UNKNOWN
    assert (grid.cells == OCCUPIED).sum() == 2


def test_a_passer_by_is_cleared_and_a_stray_range_behind_a_wall_is_dropped():
    grid = draw_map([(beams(reading), (0.02, 0.02, 0)) for reading in [1, 2.05, *[2] * 20]], 0.05)
    assert [state(grid, x, 0.02) for x in (1.02, 2.02, 2.07)] == [FREE, OCCUPIED, UNKNOWN]


def test_someone_who_waits_beside_a_parked_robot_is_cleared_by_a_short_drive():
    parked = [(1, float(second), 0.02) for second in range(600)]
    driving = [(2 - x, 600 + x, 0.02 + x) for x in np.tile([0.0, 0.2], 20)]
    scans = [Scan([r], angle_min=0, angle_increment=1, range_max=9, time=t) for r, t, _ in parked + driving]
    poses = np.array([(x, 0.02, 0) for *_, x in parked + driving])
    grid = draw_map(worth_drawing(scans, poses, 0 * poses, Odometry()), 0.05)
    assert [state(grid, x, 0.02) for x in (1.02, 2.02)] == [FREE, OCCUPIED]


def test_resampled_maps_equal_maps_drawn_apart_and_share_their_tiles():
    rng, maps, histories = np.random.default_rng(0), TiledMaps(0.1, 6), [[] for _ in range(6)]
    for step in range(40):
        if step % 3 == 0:
            rows = rng.integers(6, size=6)
            maps, histories = maps[rows], [list(histories[row]) for row in rows]
        scan, poses = (
            beams(*rng.uniform(1, 5, 30), increment=0.2),
            rng.normal((-step, step / 2, 0), 0.5, (6, 3)),
        )
        maps.draw(poses, scan)
        for history, pose in zip(histories, poses):
            history.append((scan, pose))
    for which, history in enumerate(histories):
        alone = draw_map(history, 0.1)
        assert np.array_equal(maps.grid(which).cells, alone.cells)
        assert maps.grid(which).origin == alone.origin
    assert len(np.unique(maps.tables)) < 0.5 * np.count_nonzero(maps.tables)


def test_obstacles_near_points_are_found_once_each():
    maps = TiledMaps(0.1)
    maps.draw(np.array([[0.05, 0.05, 0]]), beams(2, 3, 4))
    found = maps.obstacles_near(0, np.array([[2.2, 0.1], [2.1, 0], [-4, 0.2], [900, -900]]), 0.2)
    assert found.round(6).tolist() == [[2.05, 0.05], [-3.95, 0.05]]


def test_a_map_past_the_limits_is_refused():
    with pytest.raises(InputError, match="limits"):
        draw_map([(beams(1), (0, 0, 0)), (beams(1), (1e6, 1e6, 0))], 0.05)
