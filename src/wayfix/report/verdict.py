"""What a localization run came to: in one sentence, and in a few figures."""

import re

import numpy as np

from wayfix.evaluation.localized import LocalizedLog
from wayfix.evaluation.pose_error import summarize
from wayfix.poses.estimate import STATUSES
from wayfix.report.curves import error_facts
from wayfix.report.outcome import Outcome
from wayfix.report.timeline import EventTimeline, lasting

_HAPPENED = {
    "jump": "the pose jumped",
    "lost": "the robot was lost",
    "off-map": "the robot left the map",
    "disagreement": "the recorded localizer disagreed",
    "ambiguous": "the place was in doubt",
    "mount": "the lidar's mount was found to be off",
    "scans": "the scans were at fault",
    "odometry": "the odometry was at fault",
    "clock": "the clocks were found to differ",
}
"""By the kind of event, the gravest first."""
MOST_KINDS = 2


def outcome_of(result: LocalizedLog) -> Outcome:
    """For the command and for a notebook."""
    no_answer, timeline = _why_not(result), EventTimeline(result.clock, result.events)
    return Outcome(_facts(result), no_answer, no_answer or _verdict(result), timeline)


def _verdict(result: LocalizedLog) -> str:
    """For a run that tracked at some time."""
    run, label = result.run, result.clock.label
    first, last = np.flatnonzero(run.tracking)[[0, -1]]
    begun = f"from {label(run.times[first])}" if first else "from the first scan"
    ended = "the end" if last == len(run.times) - 1 else f"{label(run.times[last])} and never again"
    share = run.tracking[first : last + 1].mean()
    tracked = f"{int(1000 * share) / 10:g}% of the scans " * bool(share < 1) + f"{begun} to {ended}"
    findings = [
        _finding(result, kind) for kind in _HAPPENED if any(kind == event.kind for event in result.events)
    ]
    if not findings:
        return f"Tracked {tracked}."
    listed = " and ".join(findings[:MOST_KINDS]) + ", among other events" * (len(findings) > MOST_KINDS)
    return f"{listed[0].upper()}{listed[1:]}; tracked {tracked}."


def _finding(result: LocalizedLog, kind: str) -> str:
    first, *more = (event for event in result.events if event.kind == kind)
    when = result.clock.label(first.time)
    if more:
        return f"{_HAPPENED[kind]} {len(more) + 1:,} times from {when}"
    distance = re.search(r" by [\d.]+ m", first.message) if kind == "jump" else None
    return f"{_HAPPENED[kind]}{distance[0] if distance else ''} at {when}"


def _why_not(result: LocalizedLog) -> str:
    """Why the robot was never tracked, or "" if it was."""
    statuses = result.run.statuses
    if result.run.tracking.any():
        return ""
    if result.skipped == len(statuses):
        cause = "no scan has a range within the lidar's limits. Try `wayfix inspect` on the log."
    elif faults := [event.message for event in result.events if event.kind == result.fault]:
        return f"Never localized. {faults[-1]}"
    elif np.mean(statuses == "lost") < 0.25:  # on a wrong map, some places fit for a while
        cause = "no one place fits the scans better than all others. Give --start, or a longer log."
    else:
        cause = "the scans fit nowhere. Check that the map is of this place, and the lidar's mount."
    return f"Never localized: {cause}"


def _facts(result: LocalizedLog) -> dict[str, object]:
    """The figures under the verdict, by name."""
    run, found = result.run, np.flatnonzero(result.run.tracking)
    skipped = f", {result.skipped:,} of no use" if result.skipped else ""
    counts = {status: np.count_nonzero(run.statuses == status) for status in STATUSES}
    shown: dict[str, object] = {}
    if began := result.clock.began:
        shown["Log begins"] = f"{began:%Y-%m-%d %H:%M:%S %Z}"
    shown |= {
        "Scans": f"{len(run.times):,} in {lasting(np.ptp(run.times))}{skipped}",
        "Status": ", ".join(f"{count:,} {status}" for status, count in counts.items() if count),
        "Found": f"at scan {found[0] + 1:,}" if len(found) else "never",
    }
    if result.errors and (errors := summarize(result.errors)):
        shown |= error_facts(errors, result.clock.label(run.times[np.nanargmax(result.errors.position)]))
    return shown | {"Update": f"{1e3 * np.median(run.seconds):.2f} ms median"}
