"""Whether scans and odometry were stamped by the same clock."""

from datetime import datetime, timedelta

from wayfix.errors import InputError
from wayfix.formats.bags.inventory import Series

MAX_DELAY = 10.0
"""Seconds by which a transform may reach the recorder later than its scan. More is a clock that is off."""


def check_clocks(scan_topic: str, scans: Series, odometry_topic: str, odometry: Series) -> None:
    """Refuse stamps that never overlap, or that differ too much for messages recorded together."""
    apart = scans.start > odometry.end + MAX_DELAY or scans.end < odometry.start - MAX_DELAY
    if apart or abs(scans.delay - odometry.delay) > MAX_DELAY:
        ahead = scans.start - odometry.start if apart else odometry.delay - scans.delay
        offset = f"{timedelta(seconds=round(abs(ahead)))} {'ahead of' if ahead > 0 else 'behind'}"
        raise InputError(
            f"the scans' clock is {offset} the transforms' clock: stamps on {scan_topic} start at "
            f"{_moment(scans.start)}, and those of the odometry on {odometry_topic} at "
            f"{_moment(odometry.start)}. Synchronize the clocks (or use_sim_time) and record again, "
            "or do without odometry: --odom-topic none"
        )


def _moment(stamp: float) -> str:
    return f"{stamp:.1f} s ({datetime(1970, 1, 1) + timedelta(seconds=stamp):%Y-%m-%d %H:%M:%S} UTC)"
