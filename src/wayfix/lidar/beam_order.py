"""Which end of a scan was measured first?

A scan says that its beams follow their index. Drivers of lidars that spin clockwise, the RPLidar
among them, reverse the array and still say so. De-skewing such a scan as stated doubles its skew.
"""

from wayfix.geometry.planar import Pose
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.matcher import match
from wayfix.lidar.scan import Beams, Scan
from wayfix.lidar.surfaces import Surfaces

TURN = 0.02
"""Radians in one sweep, under which the two orders look alike."""
TRUST, SETTLED = 0.03, 0.5
"""In shares of a scan's points that fit, summed: the lead that the stated order starts with, and enough."""
MOST_TRIALS = 100


class BeamOrder:
    """Learns it for each lidar, by matching turning scans both ways."""

    def __init__(self) -> None:
        self._leads: dict[str, float] = {}
        self._trials = 0

    def is_reversed(self, lidar: str) -> bool:
        return self._leads.get(lidar, TRUST) < 0

    def beams(self, scan: Scan, sweep: Pose) -> Beams:
        """`scan.beams(sweep)`, in the order that has fitted better so far."""
        return scan.beams(sweep, self.is_reversed(scan.lidar))

    def can_learn(self, scan: Scan, sweep: Pose) -> bool:
        """Is `observe` worth calling for this scan?"""
        unsettled = self._trials < MOST_TRIALS and abs(self._leads.get(scan.lidar, TRUST)) < SETTLED
        return unsettled and abs((scan.sweep or sweep)[2]) > TURN

    def observe(self, scan: Scan, sweep: Pose, surfaces: Surfaces, pose: Pose) -> None:
        """Learn from a scan that was taken near `pose`, in the frame of `surfaces`."""
        stated, backward = (
            match(surfaces, downsample(scan.beams(sweep, flag)).points, pose) for flag in (False, True)
        )
        self._leads[scan.lidar] = self._leads.get(scan.lidar, TRUST) + stated.fits[0] - backward.fits[0]
        self._trials += 1
