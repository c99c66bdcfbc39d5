"""The default method's registration, scoring and search, for a planar lidar on an occupancy grid."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.lidar.calibration import RangeCalibration
from wayfix.lidar.changes import Changes
from wayfix.lidar.clutter_model import ClutterModel
from wayfix.lidar.downsampling import DownsampledScan, downsample
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.matcher import COARSE, FINE, FULL, ROBUST_CORRECTION, fit_at, match
from wayfix.lidar.search import START_POINTS, STARTS, search_of
from wayfix.lidar.skew import deskew, took_time
from wayfix.lidar.surfaces import rounding_variance, surfaces_of
from wayfix.localization.contracts import MapParts, Stage
from wayfix.odometry.motion import ScanMotion
from wayfix.poses.algebra import congruent, invert, new_evidence

SCALES = {"rough": COARSE, "fine": FINE, "full": FULL}
CARRIED = np.diag([0.1**-2, 0.1**-2, 0.03**-2])
"""The information of odometry over the length of a view. A map that says less cannot mislead a pose much."""
MISDRAWN = 0.1
"""The share of one scan's variance that no number of scans removes: the same few walls stay in view."""
RENEWED = 0.25
"""Metres or radians after which that is worked out anew."""
AT_REST = 1e-4
"""Metres or radians. A robot that moves less between two scans does not skew them."""
FIRST_SCANS = 10
"""So many teach the lidar's noise though the robot stands."""
CANDIDATES, FIRST_RAYS, FIRST_RANGE, FINALISTS = 400, 40, 6.0, 60
"""Of a search's candidates, this many are scored with this few rays of this many metres, and this many
kept."""

MIRRORED = 6
"""Of those for a scan's mirror image, this many are scored in full."""


def grid_parts(grid: OccupancyGrid) -> MapParts:
    """They share what is learned of the lidar's errors."""
    calibration = RangeCalibration(surfaces_of(grid))
    scorer = GridScorer(grid, calibration)
    search = GridSearch(grid, calibration, scorer.model)
    return MapParts(grid.origin, _prepare, GridRegistration(grid, calibration), scorer, search)


def _prepare(motion: ScanMotion) -> DownsampledScan | None:
    return motion.downsampled or (downsample(motion.beams) if motion.beams.returns else None)


class GridRegistration:
    """Point-to-line matching against the outlines of the grid's obstacles."""

    basin = np.array([0.1, 0.1, 0.05])

    def __init__(self, grid: OccupancyGrid, calibration: RangeCalibration) -> None:
        self._surfaces, self._calibration = surfaces_of(grid), calibration
        self._rounding, self._misdrawn = np.diag([1.0, 1.0, 0.0]) * rounding_variance(grid), np.zeros((3, 3))
        self._unchecked = math.inf

    def align(
        self, scan: DownsampledScan, starts: Array, means: Array, information: Array, stage: Stage
    ) -> tuple[Array, Array, Array]:
        points = scan.sparse(START_POINTS) if stage == "rough" else scan.points
        found = match(
            self._surfaces, points, starts, means, information, self._calibration.errors, SCALES[stage]
        )
        return found.poses, ROBUST_CORRECTION * found.information, found.fits

    def fit(self, scan: DownsampledScan, pose: Array) -> float:
        return fit_at(self._surfaces, scan.points, pose)

    def finish(
        self, scan: DownsampledScan, pose: Array, covariance: Array, motion: ScanMotion
    ) -> tuple[DownsampledScan, Array, Array]:
        errors, moved = self._calibration.errors, new_evidence(motion.step.mean)
        self._unchecked += moved
        if scan is not None and self._unchecked > RENEWED:
            self._unchecked = 0.0
            (information,) = match(
                self._surfaces, scan.points, pose, errors=errors, scales=FINE[-1:]
            ).information
            gain = information + CARRIED
            invert(gain)
            self._misdrawn = MISDRAWN * congruent(gain, information) + self._rounding
        covariance = covariance + self._misdrawn
        spreads, due = motion.sweep_deviations, moved > AT_REST or motion.skipped
        if scan is None or spreads is None or not due or not took_time(scan):
            return scan, pose, covariance
        ahead, left, turn = motion.step.covariance.diagonal().tolist()
        loose = motion.skipped * max(ahead, left), motion.skipped * turn
        pose, added, points = deskew(self._surfaces, scan, pose, errors, spreads, loose)
        return DownsampledScan(scan.rays, points), pose, covariance + added

    def learn(self, scan: DownsampledScan, pose: Array, moved: bool) -> None:
        if moved or self._calibration.scans < FIRST_SCANS:
            self._unchecked = self._unchecked if moved else math.inf
            self._calibration.observe(scan.points, pose)

    def forget(self) -> None:
        """The lidar's noise is the same anywhere, but the walls in view are not."""
        self._unchecked = math.inf

    @property
    def learned(self) -> dict[str, float | None]:
        errors, measured = self._calibration.errors, self._calibration.scans >= FIRST_SCANS
        return {
            "range_noise_m": errors.noise if measured else None,
            "wall_offset_m": errors.shared if measured else None,
        }


class GridScorer:
    """Traces each ray through the grid, and scores what became of it."""

    def __init__(self, grid: OccupancyGrid, calibration: RangeCalibration) -> None:
        self.model, self._calibration = ClutterModel(grid), calibration
        self.learned: dict[str, float | None] = {}

    def scores(self, scan: DownsampledScan, poses: Array) -> Array:
        return self.model.scores(scan, poses, self._calibration.errors)

    def best_score(self, scan: DownsampledScan) -> float:
        return self.model.best_score(scan)

    def mapped_part(self, scan: DownsampledScan, pose: Array) -> tuple[float, float]:
        part = self.model.mapped_part(scan, pose, self._calibration.errors)
        return len(part.points) / len(scan.points), self.best_score(part) - self.scores(part, pose[None])[0]

    def learn(self, scan: DownsampledScan, pose: Array, moved: bool) -> None:
        if moved:
            self.model.learn(scan, pose, self._calibration.errors)

    def forget(self) -> None:
        self.model.changes.forget()

    def changes(self) -> Changes:
        return self.model.changes.believed()


class GridSearch:
    """Scores a lattice of poses, matches the best, and keeps those that a few traced rays bear out."""

    def __init__(self, grid: OccupancyGrid, calibration: RangeCalibration, model: ClutterModel) -> None:
        self._lattice, self._calibration, self._model = search_of(grid), calibration, model
        self.parts, self.area, self._surfaces = self._lattice.parts, self._lattice.area, surfaces_of(grid)

    def candidates(self, scan: DownsampledScan, part: int | None, thorough: bool) -> Array:
        """A search for good fits only takes a quarter of the work, and one part of many takes half."""
        saving = 4 if not thorough else 2 if part is not None and self.parts > 1 else 1
        errors = self._calibration.errors
        poses = self._lattice.candidates(scan, CANDIDATES // saving, part, errors, STARTS // saving)
        scores = self._model.scores(scan.thinned(FIRST_RAYS), poses, errors, FIRST_RANGE)
        return poses[np.argsort(-scores, kind="stable")[: FINALISTS // saving]]

    def mirrored_score(self, scan: DownsampledScan, part: int | None) -> float:
        mirrored = DownsampledScan(scan.rays * (1, -1, 1, -1, 1, 1), scan.points * (1, -1))
        starts, errors = self.candidates(mirrored, part, False)[:MIRRORED], self._calibration.errors
        poses = match(
            self._surfaces, mirrored.points, starts.reshape(-1, 3), errors=errors, scales=FINE
        ).poses
        return float(self._model.scores(mirrored, poses, errors).max(initial=-math.inf))
