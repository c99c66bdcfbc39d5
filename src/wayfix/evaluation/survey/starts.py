"""Starting the localizer at a place, on scans that are simulated from the map."""

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple, get_args

import numba
import numpy as np
from scipy import ndimage

from wayfix.arrays import Array
from wayfix.evaluation.survey.places import RADIUS
from wayfix.geometry.angles import TURN, wrap
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid, once_per_grid
from wayfix.lidar.raycast import cast_rays
from wayfix.lidar.scan import Scan
from wayfix.localization.localizer import Localizer
from wayfix.mapping.recognition import elsewhere
from wayfix.mapping.result import Progress

Rating = Literal["loose", "ambiguous", "good"]
RATINGS: tuple[Rating, ...] = get_args(Rating)
"""From worst to best."""
HEADINGS = 4
"""Tried at each place if the lidar does not see all around. The rating is what holds for half of them."""
BEAM_SPACING, NOISE = math.radians(1), 0.01
"""Of the simulated lidar: radians, and metres of standard deviation."""
SCANS, SEARCH_AREA = 3, 1000.0
"""Scans that a robot at rest is given, and one more for each so many square metres that it must search."""
LOOSE = 0.1
"""Metres of standard deviation past which the scans have not fixed a pose that was given to 0.25 m."""


class Finding(NamedTuple):
    """What a robot that stands at `x`, `y` can tell."""

    x: float
    y: float
    rating: Rating
    deviation: float
    direction: float
    """After a known start: the standard deviation in the worst direction, and that direction."""
    rival_x: float = math.nan
    rival_y: float = math.nan
    """With no start: the likeliest other place, if it stays in doubt. It may be this one, turned."""


@once_per_grid
def _known_space(grid: OccupancyGrid) -> OccupancyGrid:
    """A map on which rays also stop where the known space ends."""
    known = ndimage.maximum_filter(grid.cells != UNKNOWN, 2 * round(RADIUS / grid.resolution) + 1)
    return OccupancyGrid(np.where(known, FREE, OCCUPIED), grid.resolution, grid.origin)


class StandingRobot:
    """Stands at a place, with a known start and then with none."""

    def __init__(self, reach: float, view: float, seed: int) -> None:
        self.reach, self._seed = reach, seed
        self._angles = np.arange(round(view / BEAM_SPACING)) * BEAM_SPACING - view / 2
        self.headings = np.arange(HEADINGS if view < 0.9 * TURN else 1) * TURN / HEADINGS

    def try_all(self, grid: OccupancyGrid, points: Array, progress: Progress, doing: str) -> list[Finding]:
        scans = SCANS + int(np.count_nonzero(grid.cells == FREE) * grid.resolution**2 / SEARCH_AREA)
        first = self._try(grid, points[0], scans)  # alone, so that the map's tables are built once
        pool = ThreadPoolExecutor(numba.get_num_threads())
        try:
            later = [pool.submit(self._try, grid, point, scans) for point in points[1:]]
            return [first, *(future.result() for future in progress(later, doing))]
        finally:
            pool.shutdown(cancel_futures=True)

    def _try(self, grid: OccupancyGrid, point: Array, scans: int) -> Finding:
        rng = np.random.default_rng([self._seed, *np.abs(np.rint(100 * point)).astype(int)])
        poses = [np.array([*point, yaw]) for yaw in wrap(self.headings + rng.uniform(0, TURN))]
        findings = [self._start_at(grid, pose, scans, rng) for pose in poses]
        return sorted(findings, key=lambda each: RATINGS.index(each.rating))[(len(poses) - 1) // 2]

    def _start_at(self, grid: OccupancyGrid, pose: Array, scans: int, rng: np.random.Generator) -> Finding:
        seen, (x, y, _) = list(self._scans(grid, pose, scans, rng)), pose.tolist()
        variances, axes = np.linalg.eigh(
            Localizer(grid, pose).update(seen[0], np.zeros(3)).covariance[:2, :2]
        )
        finding = Finding(x, y, "loose", math.sqrt(variances[1]), math.atan2(*axes[::-1, 1]) % math.pi)
        if finding.deviation > LOOSE:
            return finding
        localizer = Localizer(grid, seed=self._seed)
        for scan in seen:
            estimate = localizer.update(scan, np.zeros(3))
            if estimate.status == "tracking" and not elsewhere(estimate.pose, pose):
                return finding._replace(rating="good")
        poses, weights = localizer.belief
        rivals = np.vstack([poses[np.argsort(-weights)], np.full(3, np.nan)])
        rival_x, rival_y, _ = rivals[elsewhere(rivals, pose)][0].tolist()
        return finding._replace(rating="ambiguous", rival_x=rival_x, rival_y=rival_y)

    def _scans(
        self, grid: OccupancyGrid, pose: Array, count: int, rng: np.random.Generator
    ) -> Iterable[Scan]:
        rays = pose + np.outer(self._angles, (0, 0, 1))
        ranges = cast_rays(grid, rays, self.reach) + grid.resolution / 2
        # What a beam meets in unknown space is not known, so it says nothing.
        ranges[cast_rays(_known_space(grid), rays, self.reach) < ranges] = np.nan
        for second in range(count):
            yield Scan(
                ranges + rng.normal(0, NOISE, len(ranges)),
                angle_min=self._angles[0],
                angle_increment=BEAM_SPACING,
                range_max=self.reach,
                time=0.1 * second,
            )
