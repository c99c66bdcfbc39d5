"""The default sensor model: how strongly a view speaks for a pose, in a world with people and changes.

A reading that ends in the open is only someone in the way. A beam through a wall, or one that ends just
beside a wall without touching it, says that the pose is wrong. So the model tallies what became of each
ray, and sums a score for each outcome. The sum is a log-likelihood ratio against "the robot is somewhere
else": 0 is no evidence either way.
"""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel, inlined
from wayfix.lidar.changes import BELIEVED, CHANGE_CELL, GONE, NEW, MapChanges
from wayfix.lidar.correspondences import WORKSPACE, RangeErrors, find_correspondences, load_points
from wayfix.lidar.downsampling import KIND, OPEN, SPACING, WALL, DownsampledScan, scan_of
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid
from wayfix.lidar.surfaces import Surfaces, surfaces_of
from wayfix.lidar.tracing import PATH, entry_at, is_known, trace

# Rays are far from independent, so no noise model gives these. They follow the weights of a logistic
# regression that picks the true pose from a search's candidates: see benchmarks/clutter_scores.py.
OUTCOMES = {
    "on a wall": 0.05,  # a long outline fits in many places
    "on a detail": 0.5,  # a short one in few
    "beside a surface": -0.68,
    "in free space": -0.5,  # where the map's free space ends, a reading says nothing
    "through a wall": -0.65,  # for each ray's width of wall
    "across unknown space": -0.55,  # for the first metre, unless it then lands on the map
    "no return, and clear": 0.23,
    "no return, but blocked": -0.2,  # glass and black paint give no return either
    "once for each view": 4.7,  # a true pose loses about this much to the small faults of any map
}
ON_WALL, ON_DETAIL, BESIDE, SHORT, THROUGH, UNSEEN, CLEAR, BLOCKED, ONCE = range(len(OUTCOMES))
SCORES = np.array(list(OUTCOMES.values()))
HALF_RAYS = 60
"""Rays overlap in what they tell: this many hold half of what any view can."""
SATURATION = 12.0
"""Rays of one outcome past which more add ever less: one lorry, or one missing wall, may explain them all."""
TOUCH, NEAR, MARGIN = 0.08, 0.25, 0.15
"""Metres: on a surface, beside it, and clearly behind it."""
FARTHEST = 15.0
"""Metres past which a ray is not followed: a slight turn of the robot would change what it passes there."""
BEARING_ERROR = 0.01
"""Radians by which a ray may be off, which widen that margin with its length."""
USUAL_NOISE, USUAL_CELL = 0.025, 0.07
"""Metres of noise, and of cell size, past which those distances widen in proportion."""
STALE_SHARE = 0.25
"""The share of a ray that is held against the pose where the map is known to be out of date."""


class ClutterModel:
    """Scores poses in the frame of the grid's origin, and learns where the map is out of date."""

    def __init__(self, grid: OccupancyGrid) -> None:
        self._surfaces, self._cells, self.changes = surfaces_of(grid), grid.cells, MapChanges(grid)

    def scores(
        self, scan: DownsampledScan, poses: Array, errors: RangeErrors, farthest: float = FARTHEST
    ) -> Array:
        """The log-likelihood ratio of `scan` at each of (n, 3) poses."""
        return self.tallies(scan, poses, errors, farthest)[0] @ SCORES

    def best_score(self, scan: DownsampledScan) -> float:
        """What `scan` would score in a perfect map."""
        kinds = _ray_weight(scan.rays) * np.bincount(scan.rays[:, KIND].astype(np.int64), minlength=4)
        silent, walls, *details = kinds.tolist()
        hits = SCORES[ON_WALL] * walls + SCORES[ON_DETAIL] * sum(details)
        return float(SCORES[ONCE] + hits + SCORES[CLEAR] * _saturated(silent))

    def mapped_part(self, scan: DownsampledScan, pose: Array, errors: RangeErrors) -> DownsampledScan:
        """`scan` without the rays that leave the map at `pose` and pass through no wall on their way."""
        x, y, on_surface, crossing, _ = self.tallies(scan, pose[None], errors)[1].T
        rows, columns = (np.floor(axis / self._surfaces.grain).astype(np.int64) for axis in (y, x))
        inside = (rows >= 0) & (rows < len(self._cells)) & (columns >= 0) & (columns < self._cells.shape[1])
        states = self._cells[rows * inside, columns * inside]
        known = inside & ((states == FREE) | (states == OCCUPIED))
        return scan_of(scan.rays[known | (on_surface > 0.02) | ~np.isnan(crossing)])

    def learn(self, scan: DownsampledScan, pose: Array, errors: RangeErrors) -> None:
        """Count what `scan`, seen from a trusted pose, says has appeared and gone."""
        self.changes.count(pose, self.tallies(scan, pose[None], errors)[1])

    def tallies(
        self, scan: DownsampledScan, poses: Array, errors: RangeErrors, farthest: float = FARTHEST
    ) -> tuple[Array, Array]:
        """For each pose, how many rays met each of `OUTCOMES`; and for the last, rows for `MapChanges`."""
        tallies, observations = np.zeros((len(poses), len(OUTCOMES))), np.empty((len(scan.rays), 5))
        the_map = self._surfaces, self._cells, self.changes.counts
        _tally(
            *the_map,
            scan.rays,
            WORKSPACE.pairs,
            scan.points,
            poses,
            errors,
            farthest,
            tallies,
            observations,
        )
        return tallies, observations


@fast_kernel
def _tally(
    surfaces: Surfaces,
    cells: Array,
    changes: Array,
    rays: Array,
    scratch: Array,
    points: Array,
    poses: Array,
    errors: RangeErrors,
    farthest: float,
    tallies: Array,
    observations: Array,
) -> None:
    load_points(scratch[0], points)
    pairs, new, gone, grain, weight = (
        scratch[0],
        changes[NEW],
        changes[GONE],
        surfaces.grain,
        _ray_weight(rays),
    )
    widening = max(1.0, math.hypot(errors.noise, errors.shared) / USUAL_NOISE, surfaces.cell / USUAL_CELL)
    paths, active = np.empty(len(rays), PATH), np.empty(len(rays), np.uint32)
    for pose in range(len(poses)):
        find_correspondences(surfaces, pairs, poses[pose, 0], poses[pose, 1], poses[pose, 2], errors, 0.0)
        _place_rays(rays, poses[pose], MARGIN * widening, paths)
        trace(surfaces, cells, paths, farthest, active)
        tally, point = tallies[pose], 0
        for i in range(len(rays)):
            path = paths[i]
            start, along = complex(path.x, path.y), complex(path.cos, path.sin)
            end, wall = start + path.length * along, start + path.crossing * along
            crossed, on = path.crossing >= 0, math.nan
            wall_penalty = weight * (STALE_SHARE if entry_at(gone, CHANGE_CELL, wall) >= BELIEVED else 1.0)
            if rays[i, KIND] == OPEN:
                tally[BLOCKED if crossed or path.unseen == 1 else CLEAR] += wall_penalty
            else:
                apart = math.sqrt(pairs.residual[point] ** 2 + pairs.overhang[point] ** 2)
                apart = max(apart - 0.4 * grain, 0.0) / (
                    widening * pairs.growth[point]
                )  # cells blur this much
                on, near = _closeness(apart / TOUCH), _closeness(apart / NEAR)
                on, near = (on, near) if pairs.segment[point] else (0.0, 0.0)
                penalty = weight * (STALE_SHARE if entry_at(new, CHANGE_CELL, end) >= BELIEVED else 1.0)
                known = is_known(cells, grain, end) & is_known(cells, grain, end + NEAR * along)
                tally[ON_WALL if rays[i, KIND] == WALL else ON_DETAIL] += weight * on
                tally[BESIDE] += penalty * (near - on)
                tally[SHORT] += penalty * (1 - near) * known
                tally[THROUGH] += wall_penalty * crossed * min(_width(rays, i) * path.crossing / SPACING, 1.0)
                tally[UNSEEN] += weight * path.unseen * (1.0 if crossed else 1 - near)
                point += 1
            observations[i, 0], observations[i, 1], observations[i, 2] = end.real, end.imag, on
            observations[i, 3], observations[i, 4] = wall.real if crossed else math.nan, wall.imag
        for outcome in range(SHORT, ONCE):
            tally[outcome] = _saturated(tally[outcome])
        tally[ONCE] = 1.0


@inlined
def _place_rays(rays: Array, pose: Array, margin: float, paths: Array) -> None:
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for i in range(len(rays)):
        path, x, y = paths[i], rays[i, 2] - rays[i, 0], rays[i, 3] - rays[i, 1]
        path.x = pose[0] + cos * rays[i, 0] - sin * rays[i, 1]
        path.y = pose[1] + sin * rays[i, 0] + cos * rays[i, 1]
        path.length = math.sqrt(x * x + y * y) + 1e-9
        path.cos, path.sin = (cos * x - sin * y) / path.length, (sin * x + cos * y) / path.length
        path.margin = margin + BEARING_ERROR * path.length


@inlined
def _ray_weight(rays: Array) -> float:
    """What each ray counts for."""
    return 2 * HALF_RAYS / (HALF_RAYS + len(rays))


@inlined
def _saturated(rays: float) -> float:
    return SATURATION * math.log1p(rays / SATURATION)


@inlined
def _closeness(x: float) -> float:
    """1 at 0, a quarter at 1, and then a quick fall."""
    return 1 / (1 + x * x) ** 2


@inlined
def _width(rays: Array, i: int) -> float:
    """The angle, roughly, that ray i stands for."""
    a, b = max(i - 1, 0), min(i + 1, len(rays) - 1)
    lengths = (rays[a, 2] ** 2 + rays[a, 3] ** 2) * (rays[b, 2] ** 2 + rays[b, 3] ** 2)
    return abs(rays[a, 2] * rays[b, 3] - rays[a, 3] * rays[b, 2]) / (2 * math.sqrt(lengths) + 1e-9)
