"""Odometry for a robot that has none: match each scan to the one before."""

import itertools

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.lidar.correspondences import RangeErrors
from wayfix.lidar.downsampling import DownsampledScan
from wayfix.lidar.matcher import COARSE, FINE, match
from wayfix.lidar.surfaces import fit_surfaces

CHANGE = np.array([0.1, 0.1, 0.1])
"""Metres and radians by which a step may differ from the last, besides half the last one's size."""
REACH = 25.0
"""Metres. Farther points are too sparse to form surfaces."""
CELL = 0.1
"""Metres: coarse enough that the points of a view join up into lines."""
ERRORS = RangeErrors(noise=0.03, shared=0.01)
MIN_POINTS, MIN_FIT = 10, 0.4
_STARTS = np.array(list(itertools.product((0, -2, 2), (0,), (0, -1.5, 1.5, -3, 3))))


class ScanOdometry:
    """Each step is expected to repeat the last, and then corrected by the scans where they overlap."""

    def __init__(self) -> None:
        self._view: DownsampledScan | None = None
        self._step = IDENTITY

    def skip(self, view: DownsampledScan | None, step: Pose) -> None:
        """Take note of a scan whose step is known already."""
        self._view, self._step = view, step

    def step(self, view: DownsampledScan | None) -> tuple[Pose, Array]:
        """The step from the previous scan to this one, and its covariance."""
        mean = np.array(self._step)
        spread = CHANGE + np.array([np.hypot(*mean[:2])] * 2 + [abs(mean[2])]) / 2
        information = np.diag(spread**-2.0)
        before = self._view.points[np.hypot(*self._view.points.T) < REACH] if self._view else ()
        if view is not None and min(len(before), len(view.points)) >= MIN_POINTS:
            surfaces = fit_surfaces(np.asarray(before), CELL)
            means, priors = np.tile(mean, (len(_STARTS), 1)), np.tile(information, (len(_STARTS), 1, 1))
            rough = match(surfaces, view.sparse(48), mean + _STARTS * spread, means, priors, ERRORS, COARSE)
            best = match(surfaces, view.points, rough.poses[rough.fits.argmax()], means, priors, ERRORS, FINE)
            if best.fits[0] >= MIN_FIT:
                mean, information = best.poses[0], information + best.information[0]
        x, y, yaw = mean.tolist()
        self.skip(view, (x, y, yaw))
        return self._step, np.linalg.inv(information)
