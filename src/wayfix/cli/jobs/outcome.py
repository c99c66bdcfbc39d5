"""How every job ends: its summary, its report, the outcome that it prints, and the score of a path."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import wayfix
from wayfix.cli.terminal import note
from wayfix.evaluation.pose_error import PoseErrors, summarize
from wayfix.formats.results import write_summary
from wayfix.report.page import Section, write_page
from wayfix.report.timeline import EventTimeline


class Outcome(NamedTuple):
    """The arguments of `finish`: facts, why the job found no answer or else its verdict, and its events."""

    facts: Mapping[str, object]
    no_answer: str
    verdict: str = ""
    timeline: EventTimeline | None = None


def conclude(
    folder: Path,
    title: str,
    summary: Mapping[str, Any],
    outcome: Outcome,
    sections: Sequence[Section],
) -> Outcome:
    """Write `summary.json` and `report.html`, and show the summary's `notes` there and on the terminal."""
    notes = summary.get("notes", [])
    for text in notes:
        note(text)
    shared: dict[str, Any] = {
        "wayfix": wayfix.__version__,
        "no_answer": outcome.no_answer or None,
        "notes": notes,
    }
    if outcome.timeline:
        shared["events"] = [event._asdict() for event in outcome.timeline.events]
    write_summary(folder, {**shared, **summary})
    write_page(
        folder, title, outcome.facts, sections, outcome.no_answer, notes, outcome.verdict, outcome.timeline
    )
    return outcome


def error_summary(errors: PoseErrors) -> dict[str, float]:
    """What `summarize` gives, with a note if that is nothing."""
    if not (summary := summarize(errors)):
        note("No pose has a reference pose at its time, so there are no errors to show: do the clocks agree?")
    return summary
