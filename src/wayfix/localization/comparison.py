"""A localizer's poses against those of the one that ran on the robot when the log was recorded."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from wayfix.geometry.planar import Pose
from wayfix.poses.estimate import Estimate
from wayfix.poses.events import Event

APART, APART_YAW = 0.3, math.radians(10)
"""Metres and radians past which two poses disagree: those past which a robot counts as wrongly placed."""
SHORTEST, PAUSE = 0.5, 2.0
"""Seconds. A shorter disagreement is the delay of one correction, and a shorter agreement ends none."""
CLEARLY = 0.05
"""The difference in the share of beams that fit, below which neither pose counts as better."""


class RecordedPose(NamedTuple):
    """Where the robot's own localizer had the base in the map frame, at the stamp of the next scan."""

    time: float
    pose: Pose


@dataclass
class _Stretch:
    time: float
    until: float
    scans: int = 0
    distance: float = 0.0
    turn: float = 0.0
    our_fit: float = 0.0
    their_fit: float = 0.0

    def event(self, ever_agreed: bool) -> Event:
        ours, theirs = (fit / max(self.scans, 1) for fit in (self.our_fit, self.their_fit))
        message = (
            f"The recorded localizer is up to {self.distance:.2f} m and {math.degrees(self.turn):.0f}° away."
        )
        if self.scans:
            better = "The pose of wayfix" if ours > theirs else "The recorded pose"
            alike = abs(ours - theirs) < CLEARLY
            message += " Both fit the scans alike" if alike else f" {better} fits the scans better"
            message += f": {ours:.0%} of the beams for wayfix, {theirs:.0%} for the recorded pose."
        if not ever_agreed:
            message += " The two never agree: the robot may have used another map."
        return Event(self.time, self.until, "disagreement", message)


class Comparison:
    """Finds the stretches in which a tracked pose and the recorded one disagree.

    `fit` gives the share of the latest scan that fits the map from a pose, or NaN.
    """

    def __init__(self, fit: Callable[[Any], float]) -> None:
        self._fit, self._agreed = fit, False
        self._stretches: list[_Stretch] = []

    def add(self, estimate: Estimate, recorded: Pose) -> float:
        """Compare the poses at the latest scan, and return their distance, or 0 if ours is a guess."""
        if estimate.status != "tracking":
            return 0.0
        x, y, yaw = estimate.pose.tolist()
        distance, turn = math.dist((x, y), recorded[:2]), abs(math.remainder(yaw - recorded[2], math.tau))
        if distance > APART or turn > APART_YAW:
            if not self._stretches or abs(estimate.time - self._stretches[-1].until) > PAUSE:
                self._stretches.append(_Stretch(estimate.time, estimate.time))
            stretch = self._stretches[-1]
            stretch.until = max(stretch.until, estimate.time)
            stretch.distance, stretch.turn = max(stretch.distance, distance), max(stretch.turn, turn)
            ours, theirs = self._fit(estimate.pose), self._fit(recorded)
            if math.isfinite(ours + theirs):
                stretch.scans += 1
                stretch.our_fit, stretch.their_fit = stretch.our_fit + ours, stretch.their_fit + theirs
        else:
            self._agreed = True
        return distance

    @property
    def events(self) -> list[Event]:
        return [each.event(self._agreed) for each in self._stretches if each.until - each.time >= SHORTEST]
