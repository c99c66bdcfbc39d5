"""What happened during a run."""

from collections import deque
from typing import Literal, NamedTuple

Kind = Literal["ambiguous", "lost", "jump", "off-map", "odometry", "scans", "clock", "mount", "disagreement"]
MOST = 10_000
"""Events kept. Older ones go, so that a robot's memory stays flat."""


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

    def report(self, name: str, time: float, kind: Kind, message: str, since: float | None = None) -> None:
        """The condition `name` holds at `time`, perhaps `since` earlier. With no `message`, it ended."""
        if message:
            began = self._open[name].time if name in self._open else time if since is None else since
            self._open[name] = Event(began, time, kind, message)
        elif name in self._open:
            self._ended.append(self._open.pop(name))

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
        return sorted([*self._ended, *self._open.values()])
