"""The integrity monitor: the one rule that turns a belief into a status and a reason."""

import math
from dataclasses import dataclass

from wayfix.arrays import Array
from wayfix.poses.estimate import Reason, Status

GATE = 16.3
"""The chi-square, in three degrees of freedom, that one right planar pose or step in a thousand passes."""


@dataclass(frozen=True)
class IntegrityLimits:
    """What a pose must meet to be driven by."""

    sure: float = 0.99
    """The probability that the best place needs to become "tracking"."""
    still_sure: float = 0.98
    """And to stay so. It is lower, so that the status does not flicker."""
    deviation: float = 0.2
    """Metres of standard deviation in any direction. Past it, an error of a robot's radius is likely."""


class IntegrityMonitor:
    """`status` and `reason` are the latest that it gave."""

    def __init__(self, limits: IntegrityLimits | None = None) -> None:
        self.limits = limits or IntegrityLimits()
        self.reset()

    def reset(self) -> None:
        self.status: Status = "lost"
        self.reason: Reason = "no-fit"

    def judge(self, probability: float, fits: bool, covariance: Array, fault: Reason = "") -> Status:
        """Judge the best place, given its `probability` and the `covariance` of its x, y and yaw.

        `fits` says that the readings are better explained by this map than by none. A `fault` is
        anything else that forbids "tracking", such as a failed sensor check.
        """
        needed = self.limits.still_sure if self.status == "tracking" else self.limits.sure
        if not fits:
            self.status, self.reason = "lost", fault or "no-fit"
        elif fault or not probability >= needed:
            self.status, self.reason = "ambiguous", fault or "rivals"
        elif not deviations(covariance)[1] < self.limits.deviation:
            self.status, self.reason = "ambiguous", "loose"
        else:
            self.status, self.reason = "tracking", ""
        return self.status


def deviations(covariance: Array) -> tuple[float, float]:
    """Metres of standard deviation in the best-known direction of the plane, and in the worst."""
    xx, xy, yy = covariance.item(0, 0), covariance.item(0, 1), covariance.item(1, 1)
    middle, half_gap = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    return math.sqrt(abs(middle - half_gap)), math.sqrt(abs(middle + half_gap))
