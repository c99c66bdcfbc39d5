"""A run's estimates as events: when the robot was in doubt, lost or off the map, and when it jumped."""

import math

from wayfix.geometry.planar import Pose
from wayfix.poses.algebra import between_one, compose_one
from wayfix.poses.estimate import Estimate
from wayfix.poses.events import EventLog, Kind
from wayfix.poses.integrity import deviations

JUMP = 1.0, 0.6
"""Metres, besides three deviations, and radians by which a tracked pose must leave its path to have
jumped."""
FIRST_SEARCH = 3.0
"""Seconds that finding the robot at the start may take, and be no event."""
MESSAGES: dict[str, tuple[Kind, str]] = {
    "rivals": ("ambiguous", "Several places on the map fit the scans."),
    "loose": ("ambiguous", "The walls in view do not fix the pose, so it rests on odometry and is loose."),
    "off-map": ("off-map", "The robot is off the map. Its pose goes on by the lidar's own motion."),
    "no-fit": ("lost", "No place on the map fits the scans."),
}


class StatusEvents:
    """Sensor faults are the odometry part's events, and not these."""

    def __init__(self) -> None:
        self.log, self._reason = EventLog(), ""
        self.restart()

    def restart(self) -> None:
        """The localizer was reset, so its next pose is no jump."""
        self._expected: Pose | None = None
        self._began, self._deviation = math.nan, 0.0

    def observe(self, estimate: Estimate, step: tuple[float, ...]) -> None:
        """Take in the estimate that `step` led to."""
        time, reason = estimate.time, estimate.reason
        self._began = time if math.isnan(self._began) else self._began
        searching = self._expected is None
        if searching and time - self._began < FIRST_SEARCH:
            reason = ""
        if reason != self._reason:
            self.log.report(self._reason, time, "lost", "")
        if reason in MESSAGES:
            self.log.report(
                reason, time, *MESSAGES[reason], self._began if searching and not self._reason else None
            )
        self._reason, expected = (
            reason,
            self._expected and compose_one(self._expected, (step[0], step[1], step[2])),
        )
        x, y, yaw = estimate.pose.tolist()
        if expected and estimate.status == "tracking":
            ahead, left, turn = between_one(expected, (x, y, yaw))
            if math.hypot(ahead, left) > JUMP[0] + 3 * self._deviation or abs(turn) > JUMP[1]:
                moved = f"{math.hypot(ahead, left):.1f} m and {abs(math.degrees(turn)):.0f}°"
                self.log.add(
                    time, "jump", f"The pose jumped by {moved}: the robot was moved, or found again."
                )
        followed = estimate.status == "tracking" or (estimate.followed and expected)
        self._expected = (x, y, yaw) if followed else expected
        if followed:
            self._deviation = 0.0 if estimate.status == "tracking" else deviations(estimate.covariance)[1]
