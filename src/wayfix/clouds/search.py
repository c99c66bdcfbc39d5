"""Whole-map search from one cloud: level it, correlate it from above, vote for the height, and register."""

import math
from functools import lru_cache

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.downsampling import ACROSS, DownsampledCloud
from wayfix.clouds.levelling import STEEPEST, upward
from wayfix.clouds.registration import QUICK, register
from wayfix.clouds.surfels import NORMAL, Surfels, surfels_of
from wayfix.clouds.top_view import HEADINGS, MARGIN, TopView
from wayfix.geometry import rotations
from wayfix.poses.mixture import distinct

MOST_CELLS = 500_000
"""Of a top view, whose correlation then takes about a tenth of a second."""
PART_SIDE = 600, 300.0
"""A part of the map has the area of a square of this many of the map's cells, or this many metres if more."""
FEWEST = 20
"""Coarse surfels in a part. Fewer are strays."""
PEAKS, VOTERS, REGISTERED, FINALISTS = 1500, 300, 150, 20
"""Peaks that get a height, points that vote for it, the best peaks, which are registered, and those kept."""
RIVAL = 0.6
"""The share of the best height's votes with which another is tried too."""
MISLEVELLED = 0.1
"""Radians by which a sensor's vertical may differ from the one that the surfaces give."""
AT_A_PEAK = np.diag(np.array([2.0, 2.0, 0.2, 2.0, 0.2, 0.2]) ** -2)
"""The information that a peak has about the pose."""


class CloudSearch:
    """On the surfels of a map's `levels`, in their frame. A large map has several `parts`."""

    def __init__(self, levels: tuple[Surfels, ...]) -> None:
        self._levels, coarse = levels, levels[-1]
        side = max(PART_SIDE[0] * levels[0].cell, PART_SIDE[1])
        boxes = _split(coarse.rows[:, :2], side**2) or [
            (coarse.rows[:, :2].min(0), coarse.rows[:, :2].max(0))
        ]
        self._boxes = np.array(boxes, np.float64) + np.array([[-coarse.cell], [coarse.cell]])
        self.parts = len(boxes)
        self.area = float(
            len(np.unique(np.floor(coarse.rows[:, :2] / coarse.cell) @ (1, 1j))) * coarse.cell**2
        )
        """Square metres that the map covers."""
        self._top_view = lru_cache(32)(self._new_top_view)

    def candidates(self, cloud: DownsampledCloud, part: int, thorough: bool = True) -> Array:
        """Roughly registered poses in this part, the best first. Unless `thorough`, it looks less far."""
        saving = 1 if thorough else 4
        points, surfels, tilt = _levelled(cloud)
        view = self._view_for(points, part, coarser=not thorough)
        places = view.peaks(surfels, PEAKS // saving)
        heights, votes = view.heights(points[:VOTERS], places)
        # A place's second height is kept too if it has the votes: it may be a like floor of the building.
        best = np.union1d(
            np.argsort(-votes.ravel())[: REGISTERED // saving],
            2 * np.arange(min(REGISTERED // 3 // saving, len(places))),
        )
        poses = np.column_stack([places[best // 2], heights.ravel()[best], np.tile(tilt, (len(best), 1))])
        poses, _, fits = register(self._levels, cloud, poses, poses, AT_A_PEAK, QUICK)
        return poses[distinct(poses, np.argsort(-fits), FINALISTS // saving)]

    def completed(self, cloud: DownsampledCloud, place: Array) -> Array:
        """The whole pose with this x, y and yaw whose height fits best, and any other about as good."""
        points, _, tilt = _levelled(cloud)
        outside = np.maximum(self._boxes[:, 0] - place[:2], place[:2] - self._boxes[:, 1]).max(axis=1)
        heights, votes = self._view_for(points, int(outside.argmin())).heights(points[:VOTERS], place[None])
        return np.array([[*place, height, *tilt] for height in heights[votes >= RIVAL * votes.max()]])

    def _view_for(self, points: Array, part: int, coarser: bool = False) -> TopView:
        """One whose cell is as far as a typical point moves from one heading to the next."""
        wanted = np.median(np.hypot(points[:, 0], points[:, 1])) * math.tau / HEADINGS
        step, (low, high) = round(2 * math.log2(np.clip(wanted, 0.15, 2.0))), self._boxes[part]
        while np.prod((high - low) / 2 ** (step / 2) + 2 * MARGIN) > MOST_CELLS:
            step += 1
        return self._top_view(part, 2 ** (step // 2 + 1 if coarser else step / 2))

    def _new_top_view(self, part: int, cell: float) -> TopView:
        low, high = self._boxes[part]
        return TopView(self._levels[int(2 * cell > self._levels[1].cell)].rows, low, high, cell)


def _levelled(cloud: DownsampledCloud) -> tuple[Array, Array, tuple[float, float]]:
    """The cloud's points and surfels in a level frame, and the base's pitch and roll in that frame."""
    surfels = surfels_of(cloud.points[:, :3].copy(), 4 * cloud.reach / ACROSS).rows
    x, y, z = upward(surfels, cloud.up or (0.0, 0.0, 1.0), MISLEVELLED if cloud.up else STEEPEST)
    turn = np.array(rotations.to_matrix(rotations.level((x, y, z))), np.float32).T
    for first in (0, NORMAL):
        surfels[:, first : first + 3] = surfels[:, first : first + 3] @ turn
    return cloud.points[:, :3] @ turn, surfels, (math.atan2(-x, math.hypot(y, z)), math.atan2(y, z))


def _split(points: Array, area: float) -> list[tuple[Array, Array]]:
    """The corners of boxes of at most this `area` around the points, by halving the longer side."""
    if len(points) < FEWEST:
        return []
    low, high = points.min(axis=0), points.max(axis=0)
    if np.prod(high - low + MARGIN) <= area:
        return [(low, high)]
    axis = np.argmax(high - low)
    lower = points[:, axis] < (low[axis] + high[axis]) / 2
    return _split(points[lower], area) + _split(points[~lower], area)
