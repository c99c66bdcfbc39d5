from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tests.mapping.logs import ROOMS, SLOW, simulate, states
from wayfix.errors import InputError
from wayfix.geometry.planar import compose
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from wayfix.mapping.known_poses import map_along
from wayfix.mapping.slam import build_map
from wayfix.sim.lidar import Route, Scene, box, building
from wayfix.sim.lidar.world import pillar

WALLS = np.vstack([box(6, 3, 12, 6), [(7, 0, 7, 2.5), (7, 3.4, 7, 6)]])
HALL = Scene(WALLS, (), Route.through([(1, 1), (5.5, 1), (5.5, 5), (1, 5), (1, 1), (5, 1)], speed=0.6))
CRATE = box(3, 3, 1, 0.8)
SHUT, AJAR, OPEN = (
    np.array([[7, 2.5, 7 - 0.9 * np.sin(turn), 2.5 + 0.9 * np.cos(turn)]]) for turn in (0, 0.8, 1.6)
)


def update(old, *furniture, **options):
    scene = replace(HALL, furniture=furniture)
    log, _ = simulate(scene, replace(SLOW, rate=5), **options)
    return map_along(log, lambda times: scene.route.at(times).T, old)


def drawn(*furniture):
    return replace(HALL, furniture=furniture).world.grid()


def test_a_changed_and_partly_known_map_is_mended_and_extended_in_its_own_frame():
    whole, frame = ROOMS.rearranged(0.4).world.grid(), (500_000.0, 5_400_000.0, 1.0)
    cut = whole.cells.shape[1] // 3
    old = OccupancyGrid(whole.cells[:, cut:], 0.05, compose(frame, whole.to_world((cut, 0, 0))))
    log, truth = simulate(ROOMS)
    mapping = build_map(log, update=old, particles=2)
    assert mapping.fault == ""
    assert np.hypot(*(mapping.poses[:, :2].T - compose(frame, truth.T)[:2])).max() < 0.08
    assert {change.kind for change in mapping.changes} == {"gone", "new", "added"}
    assert (states(mapping.grid, mapping.poses[:, :2]) == FREE).all()
    corner = np.array(mapping.grid.to_cells(old.origin))
    assert corner == pytest.approx(corner.round(), abs=1e-6)


def test_what_is_gone_is_cleared_what_is_new_is_drawn_and_the_unseen_stays():
    cells = drawn(CRATE).cells.copy()
    cells[25:45, 164:167], cells[2:6, 2:40] = OCCUPIED, 40  # a person's edits, out of sight
    old = replace(drawn(), cells=cells)
    mapping = update(old, box(1.5, 5.7, 1.2, 0.5), people=3)
    changes = {change.kind: change[1:3] for change in mapping.changes if change.kind != "added"}
    assert changes == {"gone": pytest.approx((3, 3), abs=0.1), "new": pytest.approx((1.5, 5.7), abs=0.15)}
    assert states(mapping.grid, [(3, 3), (2.5, 3), (1.5, 5.45)]).tolist() == [FREE, FREE, OCCUPIED]
    assert mapping.grid.origin == old.origin
    assert np.array_equal(mapping.grid.cells[:, 150:], cells[:, 150:])
    assert np.array_equal(mapping.grid.cells[:15], cells[:15])


@pytest.mark.parametrize(("before", "after"), [(OPEN, SHUT), (SHUT, OPEN), (OPEN, AJAR), (CRATE[:0], SHUT)])
def test_a_door_that_swings_is_left_as_it_was(before, after):
    old = drawn(before)
    mapping = update(old, after)
    assert {change.kind for change in mapping.changes} - {"added"} == {"door"}
    assert np.array_equal(mapping.grid.cells == OCCUPIED, old.cells == OCCUPIED)


def test_someone_who_stands_for_a_while_is_no_change():
    (stands, _), (left, _) = (
        simulate(replace(HALL, furniture=there)) for there in ([pillar(3, 3, 0.25)], [])
    )
    mapping = map_along(stands[:60] + left[60:], lambda times: HALL.route.at(times).T, drawn())
    assert (mapping.changes, np.array_equal(mapping.grid.cells, drawn().cells)) == ((), True)


def test_updates_in_a_row_neither_move_nor_thicken_a_wall():
    scene = building(3, 2, 1, visits=2)
    first = grid = scene.world.grid()
    for seed in range(3):
        grid = build_map(simulate(scene, people=2, seed=seed)[0], update=grid, particles=1).grid
    assert (grid.origin, grid.cells.shape) == (first.origin, first.cells.shape)
    assert np.array_equal(grid.cells == OCCUPIED, first.cells == OCCUPIED)


def test_another_building_is_refused_and_a_start_settles_a_symmetric_hall():
    hall = Scene(box(0, 0, 14, 8), (), Route.through([(-4, -2), (4, -2), (4, 2)]))
    (log, truth), old = simulate(hall), hall.world.grid()
    assert "too little" in build_map(log, update=ROOMS.world.grid(), particles=1).fault
    assert "more than one place" in build_map(log, update=old, particles=1).fault
    mapping = build_map(log, update=old, start=truth[0] + (0.4, -0.3, 0.2), particles=1)
    assert np.abs(mapping.poses - truth).max() < 0.05
    with pytest.raises(InputError, match="no obstacles"):
        build_map(log, update=replace(old, cells=np.full((9, 9), UNKNOWN)))


def test_a_door_that_the_robot_drove_through_does_not_stay_shut():
    scene = replace(HALL, furniture=(OPEN,), route=Route.through([(2, 1), (5, 3.05), (9, 3.05)], speed=0.6))
    grid = map_along(simulate(scene)[0], lambda times: scene.route.at(times).T, drawn(SHUT)).grid
    assert states(grid, [(7, 3), (6.4, 2.48), (9, 4)]).tolist() == [FREE] * 3


def test_walls_that_were_drawn_thick_stay_so():
    thin = ROOMS.world.grid()
    old = replace(thin, cells=np.where(ndimage.binary_dilation(thin.cells == OCCUPIED), OCCUPIED, thin.cells))
    mapping = build_map(simulate(ROOMS)[0], update=old, particles=1)
    assert (mapping.fault, mapping.changes) == ("", ())
