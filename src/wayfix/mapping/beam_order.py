"""Which end of a scan was measured first, when there is no map to ask?

A map drawn in the wrong order would vouch for that order. So two scans are compared with each other instead,
both de-skewed one way and then both the other.
"""

import numpy as np

from wayfix.geometry.planar import Pose, between
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.matcher import match
from wayfix.lidar.scan import RANGE, Beams, Scan
from wayfix.lidar.surfaces import fit_surfaces
from wayfix.mapping.tiles import MAX_RANGE

TRUST, TURN, SETTLED = 0.03, 0.02, 2.0
"""Learning stops once one order leads by this much, in shares of points that fit, summed over the pairs."""


class PairedOrder:
    """Learns the order of each lidar's beams from its key frames."""

    def __init__(self) -> None:
        self._leads: dict[str, float] = {}
        self._last: dict[str, tuple[Scan, Pose, Pose]] = {}

    def beams(self, scan: Scan, sweep: Pose) -> Beams:
        """The scan's beams that are fit to map with, de-skewed in the order that has fitted better so far."""
        return _within_reach(scan.beams(sweep, self._leads.get(scan.lidar, TRUST) < 0))

    def observe(self, scan: Scan, sweep: Pose, pose: Pose) -> None:
        """Compare a key frame with the last one, unless both turn alike and so fit in either order."""
        sweep, lead = scan.sweep or sweep, self._leads.get(scan.lidar, TRUST)
        earlier, its_sweep, its_pose = self._last.get(scan.lidar, (scan, sweep, pose))
        self._last[scan.lidar] = scan, sweep, pose
        if abs(lead) >= SETTLED or abs(sweep[2] - its_sweep[2]) < TURN:
            return

        def fit(backward: bool) -> float:
            walls = fit_surfaces(_within_reach(earlier.beams(its_sweep, backward)).points())
            return match(walls, downsample(scan.beams(sweep, backward)).points, between(its_pose, pose)).fits[
                0
            ]

        self._leads[scan.lidar] = lead + fit(False) - fit(True)


def _within_reach(beams: Beams) -> Beams:
    too_far = np.isfinite(beams.rays[:, RANGE]) & (beams.rays[:, RANGE] > MAX_RANGE)
    return Beams(beams.rays[~too_far], beams.returns - int(too_far.sum()), beams.range_max)
