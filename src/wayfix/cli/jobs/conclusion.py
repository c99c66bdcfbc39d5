"""How every job ends: its summary and its report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import wayfix
from wayfix.cli.terminal import note
from wayfix.evaluation.pose_error import PoseErrors, summarize
from wayfix.formats.results import write_summary
from wayfix.report.outcome import Outcome
from wayfix.report.page import Section, write_page


def conclude(
    folder: Path, title: str, summary: Mapping[str, Any], outcome: Outcome, sections: Sequence[Section]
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
    write_page(folder, title, outcome, sections, notes)
    return outcome


def error_summary(errors: PoseErrors) -> dict[str, float]:
    """What `summarize` gives, with a note if that is nothing."""
    if not (summary := summarize(errors)):
        note("No pose has a reference pose at its time, so there are no errors to show: do the clocks agree?")
    return summary
