"""The scans and beliefs that a report shows, chosen in bounded memory from a run of unknown length."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.lidar.scan import Beams
from wayfix.localization.localizer import Localizer

MAX_EVEN, MAX_AT_EVENTS, MAX_WORST = 400, 210, 8
"""Snapshots spread over the run, those at events, and the worst by each measure."""
MAX_POINTS, MAX_POSES = 360, 100
"""Of the scan and of the belief, in one snapshot."""
RECENT = 200
"""Scans that are held, since an event may be noticed seconds after it began."""
SAME_MOMENT = 3.0
"""Seconds within which only the worst scan counts, so that one bad stretch does not take every place."""


class ScanSnapshot(NamedTuple):
    """At one scan: its (n, 2) `points` in the base frame, and (m, 3) poses from the belief, if kept."""

    points: Array
    belief: Array | None


class _Peak(NamedTuple):
    value: float
    time: float
    row: int
    snapshot: ScanSnapshot


class Snapshots:
    """Call `add` after each scan. When the even ones are too many, every other one goes."""

    def __init__(self, localizer: Localizer) -> None:
        self._localizer, self._row, self._stride = localizer, -1, 1
        self._recent: deque[tuple[float, int, Beams]] = deque(maxlen=RECENT)
        self._even: dict[int, ScanSnapshot] = {}
        self._at_events: dict[int, ScanSnapshot] = {}
        self._at_changes: dict[int, ScanSnapshot] = {}
        self._peaks: dict[str, list[_Peak]] = {}

    def add(self, time: float, status_changed: bool) -> None:
        self._row = row = self._row + 1
        self._recent.append((time, row, self._localizer.beams))
        if status_changed and len(self._at_changes) < MAX_AT_EVENTS // 3:
            self._at_changes[row] = self._latest()
        if row % self._stride == 0:
            self._even[row] = self._latest()
            if len(self._even) > MAX_EVEN:
                self._stride *= 2
                self._even = {row: shot for row, shot in self._even.items() if row % self._stride == 0}

    def keep(self, times: Sequence[float]) -> None:
        """Keep the scans that are nearest to these times of events, where they are still held."""
        held = np.array([time for time, *_ in self._recent])
        earliest = held.min(initial=math.inf) - (SAME_MOMENT if len(held) > self._row else 0)
        for time in times:
            if time >= earliest and len(self._at_events) < MAX_AT_EVENTS:
                _, row, beams = self._recent[int(np.abs(held - time).argmin())]
                self._at_events[row] = ScanSnapshot(_at_most(beams.points(), MAX_POINTS), None)

    def rank(self, measure: str, value: float) -> None:
        """Keep the latest scan while it is among the worst by this measure, which is better when lower."""
        peaks, time = self._peaks.setdefault(measure, []), self._recent[-1][0]
        if not value > (peaks[-1].value if len(peaks) == MAX_WORST else 0):
            return
        others = [peak for peak in peaks if abs(peak.time - time) > SAME_MOMENT]
        if all(value > peak.value for peak in peaks if abs(peak.time - time) <= SAME_MOMENT):
            others.append(_Peak(value, time, self._row, self._latest()))
            peaks[:] = sorted(others, key=lambda peak: -peak.value)[:MAX_WORST]

    def by_row(self) -> dict[int, ScanSnapshot]:
        """All that were kept, and the last scan's."""
        worst = {peak.row: peak.snapshot for peaks in self._peaks.values() for peak in peaks}
        last = {self._row: self._latest()} if self._recent else {}
        return dict(sorted((self._at_events | self._at_changes | self._even | worst | last).items()))

    def _latest(self) -> ScanSnapshot:
        points, poses = self._localizer.beams.points(), self._localizer.belief.poses
        return ScanSnapshot(_at_most(points, MAX_POINTS), _at_most(poses, MAX_POSES))


def _at_most(rows: Array, count: int) -> Array:
    return rows[:: len(rows) // (count + 1) + 1][:count].copy()
