"""Measurements from sensors that run at their own rates, and that may arrive late."""

from bisect import bisect_right
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.motions import LinearMotion

MOST_STEPS = 1_000_000
"""Between two events, under a fixed F. More means that the clocks disagree."""
TRIAL_STEP = 1e-3
"""Seconds for which a new control is tried: too few to leave a grid, but not 0, by which f may divide."""


@dataclass(frozen=True)
class _Event:
    """An event, and the filter and control just after it."""

    time: float
    """In seconds."""
    stamp: Any
    """The same, as the caller gave it."""
    reading: tuple[Any, tuple[Any, ...], dict[str, Any]] | None
    """The arguments of `update`, or None if the event is a new control."""
    control: Any
    filter: Any = None
    accepted: bool = True


class Timeline:
    """Feeds a copy of a filter in the order of the time stamps, whatever the order of arrival.

    The filter's belief holds at `time`. Events of the last `horizon` seconds are kept, and a late one is
    put in its place and those after it replayed, so the result is exactly that of timely arrival.
    Times are all seconds, or all dates and times such as pandas' `Timestamp`.
    """

    def __init__(self, filter: Any, time: Any = 0.0, horizon: Any = 5.0) -> None:
        self.horizon, self._start = float(checks.seconds(horizon, "horizon")), time
        if not self.horizon >= 0:
            raise InputError(f"horizon must be 0 seconds or more, not {horizon}")
        self._events = [_Event(checks.instant(time, self._start), time, None, None, filter.copy())]
        self._newest = self._events[0]

    @property
    def time(self) -> Any:
        """Of the latest event."""
        return self._events[-1].stamp

    @property
    def belief(self) -> Any:
        """At `time`."""
        return self._events[-1].filter.belief

    @property
    def innovation(self) -> Any:
        """Of the measurement that arrived last, if the filter is a Gaussian one."""
        return self._newest.filter.innovation

    def belief_at(self, time: Any) -> Any:
        """The belief at a recent or future time, from the events up to then."""
        seconds = checks.instant(time, self._start)
        return _advanced(self._events[self._place(seconds, time) - 1], seconds).belief

    def update(self, time: Any, z: Any, *args: Any, **options: Any) -> bool:
        """Fold in a measurement taken at `time`. The rest is as in the filter's `update`."""
        kept = {name: value if name == "sensor" else deepcopy(value) for name, value in options.items()}
        reading = deepcopy(z), deepcopy(args), kept
        return self._insert(_Event(checks.instant(time, self._start), time, reading, None))

    def control(self, time: Any, u: Any, *, checked: bool = False) -> None:
        """Apply the control `u` from `time` until the next one.

        Unless the caller has `checked` it, it is tried first, so that a bad one fails now and not at every
        later event.
        """
        if not checked:
            self._events[-1].filter.copy().predict(u, TRIAL_STEP)
        self._insert(_Event(checks.instant(time, self._start), time, None, deepcopy(u)))

    def _insert(self, event: _Event) -> bool:
        place = self._place(event.time, event.stamp)
        replayed = [self._events[place - 1]]
        for each in (event, *self._events[place:]):
            replayed.append(_applied(each, replayed[-1]))
        self._events[place:] = replayed[1:]
        expired = bisect_right(self._events, self._events[-1].time - self.horizon, key=_time) - 1
        del self._events[: max(expired, 0)]
        self._newest = self._newest if event.reading is None else replayed[1]
        return replayed[1].accepted

    def _place(self, time: float, stamp: Any) -> int:
        place = bisect_right(self._events, time, key=_time)
        if not place:
            raise InputError(
                f"time {stamp} is before {self._events[0].stamp}, the earliest that is kept:"
                f" check the clocks, or give a horizon above {self.horizon} s"
            )
        return place


def _time(event: _Event) -> float:
    return event.time


def _applied(event: _Event, before: _Event) -> _Event:
    worker = _advanced(before, event.time)
    if event.reading is None:
        return _Event(event.time, event.stamp, None, event.control, worker)
    z, args, options = event.reading
    accepted = worker.update(z, *args, **options)
    return _Event(event.time, event.stamp, event.reading, before.control, worker, accepted is not False)


def _counts_steps(motion: Any) -> bool:
    """Whether a model, or any in a list of alternatives, has matrices that ignore `dt`."""
    if isinstance(motion, list | tuple):
        return any(map(_counts_steps, motion))
    return isinstance(motion, LinearMotion) and not motion.timed


def _advanced(event: _Event, time: float) -> Any:
    worker, dt = event.filter.copy(), time - event.time
    if not _counts_steps(worker.motion):
        if dt:
            worker.predict(event.control, dt)
        return worker
    if not float(dt).is_integer() or dt > MOST_STEPS:
        raise InputError(
            f"a fixed F cannot move {dt:g} steps: count time in steps from the timeline's start,"
            " or give F and Q as functions of dt"
        )
    for _ in range(int(dt)):
        worker.predict(event.control)
    return worker
