"""What a job came to, which opens both its page and what it prints."""

from collections.abc import Mapping
from typing import NamedTuple

from wayfix.report.timeline import EventTimeline


class Outcome(NamedTuple):
    """Figures by name, why the job found no answer or else its verdict, and its events."""

    facts: Mapping[str, object]
    no_answer: str = ""
    verdict: str = ""
    timeline: EventTimeline | None = None
