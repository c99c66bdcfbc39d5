"""The timed transform tree: where each frame was in each other, over the last while."""

import math
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise

from wayfix.geometry.spatial import Transform

HISTORY = 20.0
"""Seconds that are kept: twice tf2's default."""
REWIND = 1.0
"""Seconds. A stamp that steps back farther is not a late message, but a clock that was reset."""
MAX_SAMPLES = 20_000
"""For each link: the whole history at 1 kHz."""
MAX_GAP = 2.0
"""Seconds between two samples, past which a straight line says little about the path between them."""


@dataclass
class _Link:
    """One child's poses in its parent, by rising time. A static link holds at all times."""

    static: bool
    times: list[float] = field(default_factory=list)
    poses: list[Transform] = field(default_factory=list)

    def add(self, time: float, pose: Transform) -> None:
        times, poses = self.times, self.poses
        if not times or time > times[-1]:
            times.append(time)
            poses.append(pose)
        elif time < times[-1] - REWIND:
            kept = bisect_left(times, time)
            times[kept:], poses[kept:] = [time], [pose]
        elif times[at := bisect_left(times, time)] != time:
            times.insert(at, time)
            poses.insert(at, pose)
        # Age is told from the last but one, so that a single wild stamp does not wipe the history.
        if len(times) > MAX_SAMPLES or (len(times) > 2 and times[-2] - times[0] > 2 * HISTORY):
            old = max(bisect_left(times, times[-2] - HISTORY), len(times) - MAX_SAMPLES // 2)
            del times[:old], poses[:old]

    def at(self, time: float, slack: float) -> Transform | None:
        times, poses = self.times, self.poses
        if self.static:
            return poses[-1]
        after = bisect_left(times, time)
        if 0 < after < len(times) and (gap := times[after] - times[after - 1]) <= MAX_GAP:
            return poses[after - 1].interpolate(poses[after], (time - times[after - 1]) / gap)
        nearest = min(max(after - 1, 0), min(after, len(times) - 1), key=lambda at: abs(times[at] - time))
        if abs(times[nearest] - time) > slack:
            return None
        if after == len(times) > 1:  # just past the end, the last step goes on, for at most its own length
            return poses[-2].interpolate(poses[-1], min((time - times[-2]) / (times[-1] - times[-2]), 2))
        return poses[nearest]


class TransformTree:
    """Frames joined by timed links. Where real robots give a frame two parents, the shorter chain counts."""

    def __init__(self) -> None:
        self._links: dict[tuple[str, str], _Link] = {}
        self._neighbours: dict[str, dict[str, None]] = {}
        self._steps: dict[tuple[str, str], list[tuple[_Link, bool]]] = {}

    def add(self, parent: str, child: str, time: float, pose: Transform, static: bool = False) -> None:
        """Record the pose of `child` in `parent`."""
        link = self._links.get((parent, child))
        if link is None:
            self._neighbours.setdefault(parent, {})[child] = None
            self._neighbours.setdefault(child, {})[parent] = None
        if link is None or static or link.static:
            link = self._links[parent, child] = _Link(static)
            self._steps.clear()
        link.add(time, pose)

    def chain(self, target: str, source: str) -> list[str] | None:
        """The frames on the way from `target` to `source`, both included, or None if nothing joins them."""
        ways, frontier = {target: [target]}, deque([target])
        while frontier and source not in ways:
            frame = frontier.popleft()
            for neighbour in self._neighbours.get(frame, ()):
                if neighbour not in ways:
                    ways[neighbour] = [*ways[frame], neighbour]
                    frontier.append(neighbour)
        return ways.get(source)

    def lookup(self, target: str, source: str, time: float, slack: float = math.inf) -> Transform | None:
        """The pose of `source` in `target`, or None if it is not known.

        Each link is interpolated or, failing that, needs a sample within `slack` seconds.
        """
        if (steps := self._steps_between(target, source)) is None:
            return None
        total = None
        for link, downward in steps:
            if (pose := link.at(time, slack)) is None:
                return None
            pose = pose if downward else pose.inverse()
            total = pose if total is None else total @ pose
        return total or Transform()

    def known_until(self, target: str, source: str) -> float:
        """The latest time that every link between the frames has reached; -inf if nothing joins them."""
        if (steps := self._steps_between(target, source)) is None:
            return -math.inf
        return min([math.inf if link.static else link.times[-1] for link, _ in steps] or [math.inf])

    def _steps_between(self, target: str, source: str) -> list[tuple[_Link, bool]] | None:
        """The chain's links, each with whether it is walked from parent to child."""
        if (target, source) not in self._steps and (chain := self.chain(target, source)):
            self._steps[target, source] = [
                (self._links.get(pair) or self._links[pair[::-1]], pair in self._links)
                for pair in pairwise(chain)
            ]
        return self._steps.get((target, source))
