"""The report of an evaluation: for each task, the ranking and a plot of accuracy against time."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from wayfix.evaluation.ranking import CONFIDENCE, ConfidenceInterval, Standing
from wayfix.evaluation.scoring import CAP, HOLD, NEAR, NEAR_YAW, WRONG_YAW, Scores
from wayfix.evaluation.suite import SuiteRun
from wayfix.report.page import Section

HEADINGS = {
    "track": "Tracking from a known start",
    "global": "Finding the robot with no start",
    "kidnap": "Recovering from a kidnapping",
}
HOW_RANKED = (
    f"Ranked by the mean position error, with no scan counted as over {CAP:g} m off. Intervals hold the mean "
    f"with {CONFIDENCE:.0%} confidence, over seeds. Where the one under Behind spans zero, the order is "
    "open. A bar that runs off the bottom reaches zero."
)
COLUMNS = {
    "Error": f"Mean position error. A scan over {CAP:g} m off, or with no guess, counts as {CAP:g} m",
    "Behind": "That error less the leader's, seed by seed",
    "APE": "Absolute pose error: the root mean square distance from the reference, of every guess",
    "RPE": "Relative pose error: the same for the step over 1 m of driving",
    "Lost": f"The share of scans more than {NEAR:g} m off",
    "Found": f"Runs with {HOLD} scans in a row within {NEAR:g} m and {math.degrees(NEAR_YAW):.0f}°",
    "At scan": "The first of those scans, as the mean over the runs that found the robot",
    "Wrong": f'Scans that are "tracking" and over {NEAR:g} m or {math.degrees(WRONG_YAW):.0f}° off',
    "ms": "Processor time for one scan, on one thread",
    "Failed": f"Runs that ended in an error. Each counts as {CAP:g} m off throughout",
}
MAX_NAMED = 8
MAX_RANKED = 500
"""Variants on the page. `summary.json` ranks them all."""
MAX_FAILURES = 20
"""Different messages that are listed."""


def sections(ranking: Mapping[str, Sequence[Standing]]) -> list[Section]:
    """One for each task."""
    shown = {task: standings[:MAX_RANKED] for task, standings in ranking.items()}
    return [
        Section(HEADINGS[task], HOW_RANKED, _accuracy_against_time(standings), ranked_rows(task, standings))
        for task, standings in shown.items()
    ]


def explanations(runs: Sequence[SuiteRun]) -> list[Section]:
    """What was run, and what the rankings' columns mean."""
    seeds = sorted({run.seed for run in runs})
    in_a_row = len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1
    named = f"{seeds[0]} to {seeds[-1]}" if in_a_row else f"{', '.join(map(str, seeds)):.600}"
    logs = [
        {"Name": each.name, "Log": each.log.name, "Map": each.map.name, "Reference": each.reference.name}
        | {"Scans": f"the first {each.scans:,}" if each.scans else "all"}
        for each in dict.fromkeys(run.recording for run in runs)
    ]
    return [
        Section("Logs and seeds", f"Every method ran on each of these logs. Seeds: {named}.", table=logs),
        Section("Columns", table=[{"Column": name, "Meaning": text} for name, text in COLUMNS.items()]),
    ]


def verdict(ranking: Mapping[str, Sequence[Standing]]) -> str:
    """Who leads at each task, and whether the intervals settle that."""
    findings = []
    for task, (leader, *others) in ranking.items():
        level = [each.variant for each in others if not each.behind.mean > each.behind.margin]
        rivals = " or ".join(level) if len(level) < 3 else f"{len(level)} others"
        standing = f" and leads, but not clearly ahead of {rivals}" if level else " and leads clearly"
        error = f"{task}, {leader.variant} has {100 * leader.capped_error.mean:.1f} cm of error"
        findings.append(error + standing if others else error)
    return f"At {'; at '.join(findings)}." if findings else ""


def ranked_rows(task: str, standings: Sequence[Standing]) -> list[dict[str, str]]:
    """The ranking as text, for the page and the terminal."""
    return [_row(task, place, standing) for place, standing in enumerate(standings, 1)]


def failures(results: Mapping[SuiteRun, Scores]) -> list[str]:
    """The commonest causes, each with its log and its number of runs."""
    causes = Counter(
        (run.recording.name, scores["error"]) for run, scores in results.items() if "error" in scores
    )
    return [f"{runs} failed on {log}: {cause}" for (log, cause), runs in causes.most_common(MAX_FAILURES)]


def _row(task: str, place: int, standing: Standing) -> dict[str, str]:
    means = standing.means
    row = {"Rank": str(place), "Method": standing.variant, "Error (cm)": _interval(standing.capped_error)}
    row["Behind (cm)"] = _interval(standing.behind) if place > 1 else ""
    if task == "track":
        row |= {"APE (cm)": _number(100 * means["ape_rmse"]), "RPE (cm)": _number(100 * means["rpe_rmse"])}
        row["Lost"] = _number(means["lost"], ".1%")
    else:
        row |= {"Found": _number(standing.found, ".0%"), "At scan": _number(means["found_at"])}
    row |= {"Wrong": _number(means["wrong"], ".1%"), "ms": _number(means["update_ms"], ".2f")}
    return row | {"Failed": str(standing.failed)}


def _interval(metres: ConfidenceInterval) -> str:
    mean = _number(100 * metres.mean)
    return mean if math.isnan(metres.margin) else f"{mean} ± {100 * metres.margin:.1f}"


def _number(value: float, form: str = ".1f") -> str:
    return "" if math.isnan(value) else format(value, form)


def _accuracy_against_time(standings: Sequence[Standing]) -> dict[str, Any]:
    """Of many variants, only those that no other beats on both counts are named in the legend."""
    named: list[Standing] = []
    others: list[Standing] = []
    fastest = math.inf
    for standing in standings:
        unbeaten = standing.means["update_ms"] < fastest
        fastest = min(fastest, standing.means["update_ms"])
        (named if unbeaten or len(standings) <= MAX_NAMED else others).append(standing)
    traces = [_points("others", others, "#9aa5b1")] if others else []
    traces += [_points(each.variant, [each]) for each in sorted(named, key=lambda each: each.variant)]
    layout = {
        "xaxis": _axis("Processor time for one scan (ms)", [x for trace in traces for x in trace["x"]]),
        "yaxis": _axis("Mean capped error (cm)", [y for trace in traces for y in trace["y"]]),
        "showlegend": True,
        "height": 380,
        "margin": {"t": 20},
    }
    return {"data": traces, "layout": layout}


def _axis(title: str, values: Sequence[float]) -> dict[str, Any]:
    """Logarithmic if the values span more than a factor of ten."""
    known = [value for value in values if value > 0]
    if max(known, default=0) <= 10 * min(known, default=0):
        return {"title": {"text": title}, "rangemode": "tozero"}
    return {"title": {"text": title}, "type": "log"}


def _points(name: str, standings: Sequence[Standing], colour: str | None = None) -> dict[str, Any]:
    errors = [100 * standing.capped_error.mean for standing in standings]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": [standing.means["update_ms"] for standing in standings],
        "y": errors,
        "error_y": {
            "array": [100 * each.capped_error.margin for each in standings],
            "thickness": 1,
            "width": 0,
        },
        "hovertext": [standing.variant for standing in standings],
        "hovertemplate": "%{hovertext}<br>%{y:.1f} cm, %{x:.2f} ms<extra></extra>",
        "marker": {"size": 7, "color": colour} if colour else {"size": 11},
    }
