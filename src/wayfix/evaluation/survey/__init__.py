"""Where on a map localization will be weak, found by starting the localizer all over it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from wayfix.errors import InputError
from wayfix.evaluation.survey.boxes import BoxSpot, best_boxes
from wayfix.evaluation.survey.places import RADIUS, centres, floor_of, spread_over
from wayfix.evaluation.survey.starts import BEAM_SPACING, Finding, Rating, StandingRobot
from wayfix.geometry.angles import TURN
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from wayfix.lidar.scan import MAX_RANGE
from wayfix.localization.localizer import Localizer
from wayfix.mapping.result import Progress, quietly

MASK_VALUES: dict[Rating, int] = {"good": FREE, "loose": 50, "ambiguous": OCCUPIED}
USUAL_REACH = 12.0
"""Metres: that of the commonest cheap lidars."""
MOST_STARTS = 800
"""Places times headings. On a larger map the places lie further apart."""


@dataclass(frozen=True, eq=False)
class MapSurvey:
    """The `findings` at places `spacing` metres apart. `mask` has the nearest one's `MASK_VALUES`."""

    findings: list[Finding]
    spacing: float
    boxes: list[BoxSpot]
    mask: OccupancyGrid


def survey(
    grid: OccupancyGrid,
    reach: float = USUAL_REACH,
    view: float = TURN,
    seed: int = 0,
    progress: Progress = quietly,
) -> MapSurvey:
    """Survey `grid` for a lidar that sees `reach` metres over `view` radians."""
    if not RADIUS < reach <= MAX_RANGE:
        raise InputError(f"the lidar's reach must be from {RADIUS} to {MAX_RANGE:g} metres, not {reach:g}")
    if not 10 * BEAM_SPACING <= view <= TURN + BEAM_SPACING:
        raise InputError(f"the lidar's view must be from 10 to 360 degrees, not {math.degrees(view):g}")
    Localizer(grid)  # refuses a map that has no walls
    robot, floor = StandingRobot(reach, view, seed), floor_of(grid)
    places, stride = spread_over(floor, grid.resolution, MOST_STARTS // len(robot.headings))
    points = centres(grid, places)
    findings = robot.try_all(grid, points, progress, "Surveying")
    _, nearest = KDTree(places).query(np.argwhere(floor))
    boxes = best_boxes(grid, robot, findings, np.bincount(nearest) * grid.resolution**2, progress)
    cells = np.full(floor.shape, UNKNOWN, np.int8)
    cells[floor] = np.take([MASK_VALUES[each.rating] for each in findings], nearest)
    return MapSurvey(
        findings, stride * grid.resolution, boxes, OccupancyGrid(cells, grid.resolution, grid.origin)
    )
