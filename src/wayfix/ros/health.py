"""The node's state in words, for the status topic and /diagnostics."""

from typing import Literal, NamedTuple

from wayfix.poses.estimate import Status
from wayfix.poses.events import Event
from wayfix.ros.live import Report

STALE = 3.0
"""Seconds without a localized scan, after which the last status no longer holds."""
SENSOR_FAULTS = ("odometry", "scans", "clock", "mount")


class Health(NamedTuple):
    """`level` is the name of a diagnostic level, and `drivable` says whether there is a pose to drive by."""

    status: Status
    level: Literal["OK", "WARN", "ERROR"]
    text: str
    reason: str = ""
    drivable: bool = True


def health_of(report: Report | None, age: float, trouble: str, events: list[Event]) -> Health:
    """From the latest report, its age in seconds, what is known to hold the scans up, and current events."""
    if report is None or age > STALE:
        return Health("lost", "ERROR", f"not localized: {trouble}", drivable=False)
    status, reason = report.estimate.status, report.estimate.reason
    if not report.drivable:
        sent = "its best guess as" if report.correction else "no"
        text = f"{status}: searching, and sending {sent} map-to-odom"
        return Health(status, "ERROR", text, reason, drivable=report.correction is not None)
    if status != "tracking":
        return Health(status, "WARN", f"{status}: following one place, and sending map-to-odom", reason)
    if faults := sorted({event.kind for event in events if event.kind in SENSOR_FAULTS}):
        return Health(status, "WARN", f"tracking, with a fault in: {', '.join(faults)}")
    return Health(status, "OK", "tracking")
