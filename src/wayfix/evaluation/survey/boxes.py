"""Where a box on the floor would help the localizer most."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from wayfix.arrays import Array
from wayfix.evaluation.survey.places import centres, spread_over
from wayfix.evaluation.survey.starts import RATINGS, Finding, StandingRobot
from wayfix.lidar.distance import distance_to
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid
from wayfix.lidar.raycast import cast_rays
from wayfix.mapping.result import Progress

BOX, PASSAGE, MOST_BOXES, SPOTS_TRIED = 0.5, 0.9, 5, 8
"""A box's side, and the way that it must leave, in metres; how many are proposed, and how many are tried."""
BOX_SIGHT = 8.0
"""Metres. Further off, too few beams meet a box."""
MOST_SPOTS, LEAST_GAIN = 1500, 1.0
"""The spots that are considered, and the square metres that a box must help."""


class BoxSpot(NamedTuple):
    """A box here earns a better rating for so many square metres that those before it did not."""

    x: float
    y: float
    helps: float


def best_boxes(
    grid: OccupancyGrid, robot: StandingRobot, findings: list[Finding], areas: Array, progress: Progress
) -> list[BoxSpot]:
    """Try the spots that most weak floor sees well, and keep those that help most. Findings have `areas`."""
    ranks = np.array([RATINGS.index(each.rating) for each in findings])
    weak = ranks < RATINGS.index("good")
    places, ranks, areas = np.array([each[:2] for each in findings])[weak], ranks[weak], areas[weak]
    spots, helped = _spots(grid), dict[int, Array]()
    # A loose pose is the worse, and the easier to mend.
    promise = _apparent_sizes(grid, spots, places, robot.reach) * areas / (1 + ranks)
    while promise.any() and len(helped) < SPOTS_TRIED:
        best = promise.sum(axis=1).argmax()
        tried, helped[best] = np.flatnonzero(promise[best]), np.zeros(len(places), bool)
        after = robot.try_all(_with_box(grid, spots[best]), places[tried], progress, "Trying a box")
        helped[best][tried] = [RATINGS.index(each.rating) for each in after] > ranks[tried]
        promise[:, tried] *= ~helped[best][tried] / 2  # a spot beside this one is likely to fail where it did
        promise[np.hypot(*(spots - spots[best]).T) < BOX + PASSAGE] = 0

    boxes: list[BoxSpot] = []
    while helped and len(boxes) < MOST_BOXES:
        best = max(helped, key=lambda spot: areas @ helped[spot])
        if (gain := float(areas @ helped[best])) < LEAST_GAIN:
            break
        boxes.append(BoxSpot(float(spots[best, 0]), float(spots[best, 1]), gain))
        areas = areas * ~helped.pop(best)
    return boxes


def _apparent_sizes(grid: OccupancyGrid, spots: Array, places: Array, reach: float) -> Array:
    """(spots, places): 1 for a box that is near, less for one further off, and 0 for one out of sight."""
    apart = (spots @ (1, 1j))[:, None] - places @ (1, 1j)
    spot, place = np.nonzero((np.abs(apart) > BOX) & (np.abs(apart) < min(reach, BOX_SIGHT)))
    distances, sizes = np.abs(apart[spot, place]), np.zeros(apart.shape)
    in_sight = cast_rays(grid, np.column_stack([places[place], np.angle(apart[spot, place])])) > distances
    sizes[spot, place] = in_sight * np.minimum(BOX_SIGHT / 2 / distances, 1)
    return sizes


def _spots(grid: OccupancyGrid) -> Array:
    """(n, 2) places for a box: against a wall that leaves room to pass, or well out in the open."""
    cell, wide = grid.resolution, BOX + PASSAGE
    room = distance_to(grid.cells != FREE, 2 * wide / cell) * cell
    passable = ndimage.maximum_filter(room, 2 * round((wide - BOX) / 2 / cell) + 1) >= wide / 2
    fits = (passable & (np.abs(room - BOX / 2 - cell) <= cell / 2)) | (room > 1.5 * wide)
    if not fits.any():
        return np.empty((0, 2))
    cells, _ = spread_over(fits, cell, MOST_SPOTS)
    return centres(grid, cells)


def _with_box(grid: OccupancyGrid, spot: Array) -> OccupancyGrid:
    column, row, _ = grid.to_cells((*spot, 0.0))
    cells, half = grid.cells.copy(), BOX / 2 / grid.resolution
    cells[tuple(slice(max(round(middle - half), 0), round(middle + half)) for middle in (row, column))] = (
        OCCUPIED
    )
    return OccupancyGrid(cells, grid.resolution, grid.origin)
