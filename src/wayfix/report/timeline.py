"""A run's events on its log's clock."""

from collections.abc import Sequence
from dataclasses import dataclass

from wayfix.formats.clock import LogClock
from wayfix.poses.events import Event


@dataclass(frozen=True)
class EventTimeline:
    """A page's plots and map count seconds from the `clock`'s start."""

    clock: LogClock
    events: Sequence[Event] = ()

    def rows(self) -> list[dict[str, str]]:
        """The events as text, for the page and the terminal."""
        return [
            {
                "Time": self.clock.label(time),
                "For": lasting(until - time) if until > time else "",
                "Kind": kind,
                "What happened": message,
            }
            for time, until, kind, message in self.events
        ]


def lasting(seconds: float) -> str:
    """A length of time, in a unit that suits it."""
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
