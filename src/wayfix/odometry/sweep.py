"""How long does a sweep really take, and which end of it is measured first?

Drivers leave `time_increment` at zero or set it too short, and those of lidars that spin clockwise, the
RPLidar among them, reverse the array and do not say so. Two scans that were taken at different rates of
turn fit each other only if both are de-skewed by the true time.
"""

import math
import statistics
from collections import deque
from copy import copy

import numpy as np

from wayfix.clouds.cloud import LONGEST_SWEEP
from wayfix.geometry.angles import TURN
from wayfix.geometry.planar import Pose
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.key_scan import surfaces_in
from wayfix.lidar.matcher import match
from wayfix.lidar.scan import Beams, Scan
from wayfix.odometry.scan_matching import ERRORS, LEAST_POINTS
from wayfix.poses.algebra import between_one, evidence_between

SHARES = (0.0, 0.5, 1.0, -0.5, -1.0)
"""Of the time that a lidar takes to cross its view, if it turns once for each scan. Some turn twice."""
SLOWEST = 0.6
"""Seconds between scans, past which some have been left out."""
SKEW = 0.04
"""Radians in one period by which two scans' turns must differ, for the candidates to."""
SCATTER = 0.025
"""By which chance moves the share of a scan that fits."""
AS_STATED, SETTLED = 0.05, 0.6
"""In shares of a scan's points that fit, summed: the lead that the stated time starts with, and enough."""
RENEWED = 0.9
"""Metres or radians after which a scan takes the place of the one that later ones are compared with."""
MOST_TRIALS = 40


class SweepTime:
    """For one lidar. `seconds` is the time of a sweep, negative if it runs backward, or None if as stated."""

    def __init__(self) -> None:
        self.seconds: float | None = None
        self.deviation: float | None = None
        self.settled, self._trials = False, 0
        self._periods: deque[float] = deque(maxlen=31)
        self._recent: deque[tuple[Scan, float, Pose]] = deque(maxlen=3)
        self._reference: tuple[Scan, Pose, Pose] | None = None
        self._fits = np.zeros(2 + len(SHARES))

    def restarted(self) -> "SweepTime":
        """With what is known, and no earlier scan."""
        fresh = copy(self)
        fresh._reference, fresh._fits, fresh._periods = None, self._fits.copy(), self._periods.copy()
        fresh._recent = deque(maxlen=3)
        return fresh

    def observe(self, scan: Scan, time: float, pose: Pose) -> None:
        """Take in a scan at `pose`, in any fixed frame. The scans around it will give its velocity."""
        self._recent.append((scan, time, pose))
        if len(self._recent) < 3:
            return
        (_, began, before), (scan, middle, here), _ = self._recent
        if not (0 < middle - began < SLOWEST and 0 < time - middle < SLOWEST):
            return
        self._periods.append(scan.period or time - middle)
        first, second = math.remainder(here[2] - before[2], TURN), math.remainder(pose[2] - here[2], TURN)
        period, unsteady, renews = (time - began) / 2, abs(first - second), True
        if self._reference:
            earlier, its_velocity, its_pose = self._reference
            skew = abs((first + second) / 2 - its_velocity[2] * period)
            if skew > SKEW and skew > 3 * unsteady and len(self._periods) > 2:
                candidates, step = self._candidates(scan), between_one(its_pose, here)
                velocity = self._velocity()
                fits = {t: _fit(earlier, its_velocity, scan, velocity, step, t) for t in set(candidates)}
                self._fits += [fits[seconds] for seconds in candidates]
                self._choose(np.array(candidates))
            renews = evidence_between(its_pose, here) > RENEWED
        if renews and unsteady < SKEW / 2:
            self._reference = scan, self._velocity(), here

    def _velocity(self) -> Pose:
        """At the middle one of the recent scans."""
        (_, began, before), (_, _, here), (_, ended, after) = self._recent
        x, y, yaw = (
            (a + b) / (ended - began) for a, b in zip(between_one(before, here), between_one(here, after))
        )
        return x, y, yaw

    def _candidates(self, scan: Scan) -> list[float]:
        """The stated time, its reverse, and what the rate of scans suggests unless that is about the same."""
        stated = abs(stated_time(scan))
        whole = statistics.median(self._periods) * min(abs(scan.angle_increment) * len(scan.ranges) / TURN, 1)
        times = [share * whole for share in SHARES]
        return [stated, -stated] + [
            math.copysign(stated, t) if abs(abs(t) - stated) < whole / 8 else t for t in times
        ]

    def _choose(self, candidates: np.ndarray) -> None:
        self._trials += 1
        scatter = SCATTER * math.sqrt(self._trials)
        fits = self._fits + (candidates == candidates[0]) * (AS_STATED + 2 * scatter)
        best = int(fits.argmax())
        behind, apart = fits[best] - fits, candidates - candidates[best]
        weights, spacing = np.exp(-behind / scatter), np.abs(candidates).max() / 2
        self.seconds = float(candidates[best]) if best else None
        self.deviation = math.sqrt(weights @ apart**2 / weights.sum() + (spacing / 8) ** 2)
        self.settled = self._trials >= MOST_TRIALS or behind[apart != 0].min(initial=SETTLED) >= SETTLED


def stated_time(scan: Scan) -> float:
    """The seconds from a scan's first beam to its last, by its driver, or 0 if that is absurd."""
    duration = scan.duration
    return duration if abs(duration) < LONGEST_SWEEP else 0.0


def span_of(scan: Scan, seconds: float | None) -> tuple[float, bool]:
    """As `LidarState.span`, for a sweep of these `SweepTime.seconds`."""
    if seconds is None:
        return stated_time(scan), False
    return math.copysign(seconds, scan.time_increment), seconds < 0


def _fit(earlier: Scan, its_velocity: Pose, scan: Scan, velocity: Pose, step: Pose, seconds: float) -> float:
    before, points = (
        _deskewed(earlier, its_velocity, seconds),
        downsample(_deskewed(scan, velocity, seconds)).points,
    )
    if min(before.returns, len(points)) < LEAST_POINTS:
        return 0.0
    return float(match(surfaces_in(before), points, step, errors=ERRORS).fits[0])


def _deskewed(scan: Scan, velocity: Pose, seconds: float) -> Beams:
    span, backward = span_of(scan, seconds)
    sweep = velocity[0] * span, velocity[1] * span, velocity[2] * span
    return scan.altered(sweep=None).beams(sweep, backward)
