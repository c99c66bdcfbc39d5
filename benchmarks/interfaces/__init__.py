"""The cases of `interfaces_speed`: one module for each part of the library, each with a list `CASES`."""

from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Case:
    """One public class or function at work. `prepare(size)` makes an input, and returns the call to time."""

    what: str
    size: int
    unit: str  # what the size counts
    prepare: Callable[[int], Callable[[], object]]
    minor: bool = False
    """Whether the page has its row only if that stands out."""


def minor(*cases: Case) -> list[Case]:
    return [replace(case, minor=True) for case in cases]


def together(*calls: Callable[[], object]) -> Callable[[], object]:
    return lambda: [call() for call in calls]


def each(*prepares: Callable[[int], Callable[[], object]]) -> Callable[[int], Callable[[], object]]:
    """Several cases in one row, whose time is the sum of theirs."""
    return lambda size: together(*(prepare(size) for prepare in prepares))
