"""The default method's registration, scoring and search, for a 3-D lidar on a point-cloud map."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds import scoring
from wayfix.clouds.downsampling import DownsampledCloud
from wayfix.clouds.map import CloudMap
from wayfix.clouds.registration import COARSE, FINE, register
from wayfix.localization.contracts import MapParts, Stage
from wayfix.localization.default.settings import TrackerSettings
from wayfix.odometry.motion import ScanMotion
from wayfix.poses.algebra import PoseStep, predict, row_of

PASSES = {"rough": (*COARSE, FINE[0]._replace(points=120, iterations=2)), "fine": FINE, "full": COARSE + FINE}
FEWEST = 20
"""Points, after thinning, without which a cloud is of no use."""
SETTINGS = TrackerSettings(
    slip_interval=math.inf,  # a slip always shows in a cloud's score
    first_shortfall=8.0,  # a map holds an eighth of a cloud's points too thinly to count
    relapse=8.0,  # and a lidar that sees far keeps such a part in view for metres
    alarm=7.5,  # a like place, as in the next row of trees, may score only 9 nats under the right one
    kidnap=9.0,
)


def cloud_parts(site: CloudMap) -> MapParts:
    """They work in the map's own level frame."""
    return MapParts(
        row_of(site.origin), _prepare, CloudRegistration(site), CloudScorer(site), CloudFinder(site)
    )


def _prepare(motion: ScanMotion) -> DownsampledCloud | None:
    return motion.cloud if motion.cloud and len(motion.cloud.points) >= FEWEST else None


class CloudRegistration:
    """Point-to-plane matching against the map's surfels, from coarse to fine."""

    def __init__(self, site: CloudMap) -> None:
        self._levels = site.levels
        metres = min(site.levels[-1].cell / 4, 0.5)
        self.basin = np.array([metres, metres, 0.1, metres, 0.1, 0.1])

    def align(
        self, scan: DownsampledCloud, starts: Array, means: Array, information: Array, stage: Stage
    ) -> tuple[Array, Array, Array]:
        return register(self._levels, scan, starts, means, information, PASSES[stage])

    def fit(self, scan: DownsampledCloud, pose: Array) -> float:
        inliers, counted, _ = scoring.count_inliers(self._levels[0], scan, pose)
        return inliers / (counted + 1e-9)

    def finish(
        self, scan: DownsampledCloud, pose: Array, covariance: Array, motion: ScanMotion
    ) -> tuple[DownsampledCloud, Array, Array]:
        if motion.calibration_covariance is not None:
            unsure = PoseStep((0.0,) * 6, np.pad(motion.calibration_covariance, (0, 3)))
            covariance = predict(pose[None], covariance[None], unsure)[1][0]
        return scan, pose, covariance


class CloudScorer:
    """Counts the points off the ground that lie on the map's surfaces."""

    def __init__(self, site: CloudMap) -> None:
        self._surfels, self._perfect = site.levels[0], scoring.NATS * (1 - scoring.BY_CHANCE)

    def scores(self, scan: DownsampledCloud, poses: Array) -> Array:
        scored = [scoring.score(self._surfels, scan, pose) for pose in poses]
        self._perfect = max(scored)[1]
        return np.array([score for score, _ in scored])

    def best_score(self, scan: DownsampledCloud) -> float:
        """Which points are ground shows only at a pose, so this is that of the last one scored."""
        return self._perfect


class CloudFinder:
    """The map's search, as the default method asks for it."""

    def __init__(self, site: CloudMap) -> None:
        self._search, self.parts, self.area = site.search, site.search.parts, site.search.area
        self.completed, self._surfels = site.search.completed, site.levels[0]

    def candidates(self, scan: DownsampledCloud, part: int | None, thorough: bool) -> Array:
        parts = range(self.parts) if part is None else [part]
        poses = np.concatenate([self._search.candidates(scan, each, thorough) for each in parts])
        if not thorough and sum(scoring.score(self._surfels, scan, pose)[0] > 0 for pose in poses) > 1:
            return self.candidates(scan, part, True)  # among like places, a quick search misses the best
        return poses
