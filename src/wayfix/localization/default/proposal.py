"""The scan-matched proposal: from predicted hypotheses to the modes of their posteriors."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.lidar.calibration import RangeCalibration
from wayfix.lidar.clutter_model import ClutterModel
from wayfix.lidar.downsampling import DownsampledScan
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.matcher import COARSE, FINE, FULL, ROBUST_CORRECTION, match
from wayfix.lidar.search import START_POINTS, STARTS, distinct, search_of
from wayfix.lidar.skew import deskew
from wayfix.lidar.surfaces import surfaces_of
from wayfix.localization.default.hypotheses import NONE, Hypotheses, hypotheses_at
from wayfix.localization.default.laplace import log_priors, posterior, scatter

FIT_NATS = 25.0
"""About what a view scores more when all its points fit than when none do."""
HOPELESS = 20.0
"""Nats behind the most promising rough match, past which one is not worth weighing."""
SAME_MODE, SAME_FIT = 0.08, 0.03
"""Rough matches this close, in metres or radians, settle on one mode; and fits this close are equal."""
UNLIKELIEST = -9.0
"""The least log probability of a step: one that is further from the odometry is a slip."""
CANDIDATES, GLANCE_RAYS, FINALISTS = 400, 40, 60
"""Of a search's candidates, this many are weighed with this few rays, and this many with all."""
MOST_IN_PARTS = 40
"""Modes followed on a map that is searched in parts, where the search takes most of an update's time."""
GLANCE_RANGE = 6.0
"""Metres that those few rays are followed."""
FOUND = np.diag([0.5, 0.5, 0.3]) ** 2
"""What a search knows of a candidate before it is matched."""
ONE_FLOOR = 1000.0
"""Square metres. On a larger map more wrong places fit by chance, so each starts as much less likely."""
JUNK = -10.0
"""A view may be junk, as when the lidar sees the floor. So a score under this hardly falls further."""
AVERAGING = 10.0
"""Scans in one view whose errors are independent, as the beams move on to other cells."""


class ScanMatchedProposal:
    """Owns the sensor model and what is learned about the lidar."""

    def __init__(self, grid: OccupancyGrid, rng: np.random.Generator) -> None:
        self._surfaces, self.whole_map, self._rng = surfaces_of(grid), search_of(grid), rng
        self.sensor, self.calibration = ClutterModel(grid), RangeCalibration(self._surfaces)

    def follow(
        self,
        priors: Hypotheses,
        view: DownsampledScan,
        novelty: float,
        most: int,
        to_beat: Array | None = None,
    ) -> Hypotheses:
        """Up to `most` modes, from starts spread over each prior, that fit better than the pose `to_beat`."""
        most = most if self.whole_map.parts == 1 else min(most, MOST_IN_PARTS)
        parents, starts, information = scatter(
            priors.poses, priors.covariances, view.points, self._rng.random()
        )
        if len(parents) == len(priors.poses):  # every prior is narrow enough for one start
            return self._settle(priors, information, starts, view, novelty, FULL)
        if to_beat is not None:
            starts[-1] = to_beat  # to be matched as roughly as its rivals
        means, points = priors.poses.take(parents, 0), view.sparse(START_POINTS)
        errors = self.calibration.errors
        rough = match(self._surfaces, points, starts, means, information.take(parents, 0), errors, COARSE)
        promise = FIT_NATS * rough.fits + log_priors(rough.poses, parents, priors)
        hopeful = promise >= promise.max() - HOPELESS
        if to_beat is not None:
            hopeful &= rough.fits > rough.fits[-1] - SAME_FIT
            hopeful &= np.abs(rough.poses - to_beat).max(axis=1) > SAME_MODE
        order = np.argsort(-promise, kind="stable")
        kept = distinct(rough.poses, order[hopeful[order]], most)
        if not len(kept):
            return NONE
        parents = parents[kept]
        return self._settle(
            priors.take(parents), information[parents], rough.poses[kept], view, novelty, FINE
        )

    def search(self, view: DownsampledScan, part: int | None, thorough: bool) -> Hypotheses:
        """The best modes in one part of the map, or in all of it. They have no past.

        Unless `thorough`, it looks only for a pose that fits well, which takes a quarter of the work.
        One part of many has fewer look-alikes, and gets half.
        """
        saving = 4 if not thorough else 2 if part is not None and self.whole_map.parts > 1 else 1
        errors, glance = self.calibration.errors, view.thinned(GLANCE_RAYS)
        poses = self.whole_map.candidates(view, CANDIDATES // saving, part, errors, STARTS // saving)
        glanced = self.sensor.scores(glance, poses, errors, GLANCE_RANGE)
        best = np.argsort(-glanced, kind="stable")[: FINALISTS // saving]
        found = hypotheses_at(poses[best], FOUND, -max(math.log(self.whole_map.area / ONE_FLOOR), 0.0))
        modes = self._settle(found, np.linalg.inv(found.covariances), found.poses, view, 1.0, FINE)
        return modes._replace(past=found.past)

    def straighten(
        self, hypotheses: Hypotheses, view: DownsampledScan, spreads: Array
    ) -> tuple[Hypotheses, DownsampledScan]:
        """Correct the best hypothesis, and the view's points, for a sweep that is off by about `spreads`."""
        poses, covariances = hypotheses.poses.copy(), hypotheses.covariances.copy()
        poses[0], added, points = deskew(self._surfaces, view, poses[0], self.calibration.errors, spreads)
        covariances[0] += added
        return hypotheses._replace(poses=poses, covariances=covariances), DownsampledScan(view.rays, points)

    def _settle(
        self,
        priors: Hypotheses,
        information: Array,
        starts: Array,
        view: DownsampledScan,
        novelty: float,
        scales: Array,
    ) -> Hypotheses:
        """Match each prior from its one start, and weigh the mode that it reaches."""
        errors = self.calibration.errors
        modes = match(self._surfaces, view.points, starts, priors.poses, information, errors, scales)
        covariances, log_volumes = posterior(
            information, ROBUST_CORRECTION * modes.information, min(AVERAGING * novelty, 1.0)
        )
        # Laplace's approximation: the prior's density at the mode, times the volume around the mode.
        past = log_priors(modes.poses, np.arange(len(starts)), priors) + log_volumes
        past = np.minimum(np.maximum(past, priors.past + UNLIKELIEST), priors.past)
        scores = self.sensor.scores(view, modes.poses, errors)
        return Hypotheses(modes.poses, covariances, past, np.maximum(scores, JUNK + (scores - JUNK) / 10))
