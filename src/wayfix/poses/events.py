"""What happened during a run."""

from collections import deque
from typing import Literal, NamedTuple

Kind = Literal[
    "ambiguous", "lost", "jump", "off-map", "odometry", "scans", "clock", "mount", "disagreement", "camera"
]
MOST = 10_000
"""Events kept. Older ones go, so that a robot's memory stays flat."""
PAUSE = 2.0
"""Seconds. A condition that comes back sooner is still the same event."""


class Event(NamedTuple):
    """From `time` `until`, in seconds on the odometry's clock."""

    time: float
    until: float
    kind: Kind
    message: str


class EventLog:
    """Turns conditions that are reported at every scan into events that last."""

    def __init__(self) -> None:
        self._ended: deque[Event] = deque(maxlen=MOST)
        self._open: dict[str, Event] = {}
        self._paused: dict[str, Event] = {}

    def report(self, name: str, time: float, kind: Kind, message: str, since: float | None = None) -> None:
        """The condition `name` holds at `time`, perhaps `since` earlier. With no `message`, it ended."""
        if not message:
            if name in self._open:
                self._paused[name] = self._open.pop(name)
            return
        earlier = self._open.get(name) or self._paused.pop(name, None)
        if earlier and name not in self._open and not 0 <= time - earlier.until < PAUSE:
            self._ended.append(earlier)
            earlier = None
        self._open[name] = Event(
            earlier.time if earlier else time if since is None else since, time, kind, message
        )

    def add(self, time: float, kind: Kind, message: str) -> None:
        """Something that took no time."""
        self._ended.append(Event(time, time, kind, message))

    @property
    def current(self) -> list[Event]:
        """Those that still last."""
        return list(self._open.values())

    @property
    def events(self) -> list[Event]:
        """All of them, in order."""
        return sorted([*self._ended, *self._paused.values(), *self._open.values()])
