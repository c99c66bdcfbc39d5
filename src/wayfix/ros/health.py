"""The node's state in words, for the status topic and /diagnostics."""

from typing import Literal, NamedTuple

from wayfix.poses.estimate import Status
from wayfix.ros.live import Report

STALE = 3.0
"""Seconds without a localized scan, after which the last status no longer holds."""


class Health(NamedTuple):
    """`level` is the name of a diagnostic level."""

    status: Status
    level: Literal["OK", "WARN", "ERROR"]
    text: str


def health_of(report: Report | None, age: float, trouble: str) -> Health:
    """From the latest report, its age in seconds, and what is known to hold the scans up."""
    if report is None or age > STALE:
        return Health("lost", "ERROR", f"not localized: {trouble}")
    if report.status == "tracking":
        return Health("tracking", "OK", "tracking")
    if report.correction is not None:
        return Health("ambiguous", "WARN", "ambiguous: holding the last good correction")
    return Health(report.status, "ERROR", f"{report.status}: searching, and sending no map-to-odom")
