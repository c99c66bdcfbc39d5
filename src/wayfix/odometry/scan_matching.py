"""The lidar's own motion: each scan is matched to the latest key scan."""

import itertools
import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.lidar.correspondences import RangeErrors
from wayfix.lidar.downsampling import MAX_RAYS, DownsampledScan, evenly
from wayfix.lidar.key_scan import surfaces_in
from wayfix.lidar.matcher import COARSE, match
from wayfix.lidar.scan import Beams
from wayfix.lidar.surfaces import Surfaces, principal_axes
from wayfix.poses.algebra import PoseStep, invert

ERRORS = RangeErrors(noise=0.015, shared=0.004)
KEY_ERROR = np.diag([0.003, 0.003, 0.001]) ** 2
"""What a match between two scans is off by, however many points they have."""
SCALES = np.array([0.15, 0.07, 0.03, 0.0, 0.0])
LEAST_POINTS = 10
NEW_IN_RANGE = 0.7
"""Metres at the end of the lidar's range."""
GOOD_FIT, LEAST_FIT = 0.55, 0.3
"""Shares of a scan on the key scan. Under the first more starts are tried, and under the second none
count."""
FAIR_FIT = 0.45
"""A match that fits less, as in a crowd, neither confirms the wheels nor refutes them."""
OUTVOTED = 3.0
"""Points more that must fit at the lidar's own pose than at the wheels', for the two to disagree."""
DISTINCT = 25.0
"""And the chi-square by which the walls must tell the two poses apart: more overlap alone proves nothing."""
THIN = 0.15
"""Under this share of the information across it, a direction may rest on one thing that moves."""
WEAK = np.eye(3) / 0.3**2
"""The information of a prior that only holds what the walls leave open."""
_BOTH_WEAK = np.array([WEAK, WEAK])
_STARTS = np.array(list(itertools.product((0, -2, 2), (0,), (0, -1.5, 1.5, -3, 3))))


class ScanMatch(NamedTuple):
    """In the key scan's frame."""

    own: Pose
    """Where the lidar alone puts the base."""
    information: Array
    fit: float
    fused: Pose | None
    """Where it does with the wheels' help, or None if there are none or they disagree."""


class KeyScan:
    """Beams at a `time`, and in their frame the latest `pose` and the lidar's `own`."""

    def __init__(self, beams: Beams, time: float, lidar: str) -> None:
        self.beams, self.time, self.lidar = beams, time, lidar
        self.pose, self.own, self.first_fit = IDENTITY, IDENTITY, 0.0
        self.outvoted = False
        """Whether the last match went against the wheels."""
        self.strayed = 0.0
        """Metres that `own` had strayed from `pose` when it was last put back there. To return is no leap."""
        self.sweep = IDENTITY
        """The step that the beams were de-skewed by."""

    @cached_property
    def surfaces(self) -> Surfaces:
        return surfaces_in(self.beams)

    def match(
        self, points: Array, start: Pose, expected: Pose, spread: Array, wheels: PoseStep | None
    ) -> ScanMatch | None:
        """Match from `start`, and from within `spread` of it if need be. Open directions stay as `expected`.

        With `wheels`, which is their step since the key scan, also match under that prior.
        """
        if min(len(points), self.beams.returns) < LEAST_POINTS:
            return None
        if wheels is None:
            starts, means, priors = np.array([start]), np.array([expected]), WEAK[None]
        else:
            starts, means = np.array((start, wheels.mean)), np.array((expected, wheels.mean))
            priors = _BOTH_WEAK.copy()
            priors[1] = wheels.covariance
            invert(priors[1])
        poses, information, fits = match(self.surfaces, points, starts, means, priors, ERRORS, SCALES)
        if max(fits.tolist()) < min(GOOD_FIT, self.first_fit or 1.0):
            starts[0] = self._best_start(points, starts[0], means[0], np.sqrt(spread.diagonal()))
            poses, information, fits = match(self.surfaces, points, starts, means, priors, ERRORS, SCALES)
        own, fused, (own_fit, fused_fit) = (
            poses[0].tolist(),
            poses[-1].tolist(),
            (fits.item(0), fits.item(-1)),
        )
        if max(own_fit, fused_fit) < LEAST_FIT:
            return None
        gained = (own_fit - fused_fit) * len(points)
        outvoted = (
            gained > OUTVOTED and own_fit > FAIR_FIT and _nis(poses[0] - poses[-1], information[0]) > DISTINCT
        )
        was, self.outvoted = self.outvoted, outvoted
        if outvoted and not was and is_thin(information[0]) and fused_fit > LEAST_FIT:
            outvoted, own = False, fused  # a few points may have met the wrong wall: see if it lasts
            self.strayed = math.dist(self.own[:2], self.pose[:2])
        if wheels is not None and not outvoted and fused_fit < LEAST_FIT:
            return None
        if wheels is None or outvoted:
            return ScanMatch(tuple(own), information[0], own_fit, None)
        return ScanMatch(tuple(fused if gained < -OUTVOTED else own), information[1], fused_fit, tuple(fused))

    def _best_start(self, points: Array, start: Array, mean: Array, spread: Array) -> Array:
        means, priors = np.tile(mean, (len(_STARTS), 1)), np.tile(WEAK, (len(_STARTS), 1, 1))
        rough = match(
            self.surfaces, evenly(points, 40), start + _STARTS * spread, means, priors, ERRORS, COARSE
        )
        return rough.poses[rough.fits.argmax()]


def is_thin(information: Array) -> bool:
    """Whether a match says little along some direction."""
    weak, strong, _, _ = principal_axes(
        information.item(0, 0), information.item(0, 1), information.item(1, 1)
    )
    return weak < THIN * strong


def points_to_match(scan: DownsampledScan, beams: Beams) -> Array:
    """Without what stands in front, as people do, and what may have been out of the key scan's range."""
    return scan.sparse(MAX_RAYS, beams.range_max - NEW_IN_RANGE)


def _nis(offset: Array, information: Array) -> float:
    offset[2] = wrap(offset[2])
    return float(offset @ information @ offset)
