"""The outer loop's plan: where the fingers should be at each moment of an attempt, and how fast."""

import math
from dataclasses import dataclass, replace

import numpy as np

from wayfix.arm.tool import ToolState
from wayfix.arrays import Array, frozen
from wayfix.servo.drive import AbortError, Drive
from wayfix.servo.interception import APPROACH_SHARES, Goal, Interception, Segment
from wayfix.servo.observer import TargetObserver
from wayfix.servo.station import Station
from wayfix.servo.target_filter import TargetState

LEAST_WATCH, WATCH = 0.09, 0.7
"""Seconds to watch a target before the hand hides it: at the least, and if it stays in reach that long."""
FACING_DOWN = 0.4
"""The share of the approach over which tilted fingers turn to face down."""
LIFT, HOLD = 0.5, 1.2
"""Seconds that these phases take."""
NEAR, NEAR_IF_STUCK = (0.009, 0.009, 0.015), (0.018, 0.018, 0.02)
"""The fingers close once within so many metres along x, y and z: as they come down, or if they are stuck."""
STUCK_HEIGHT, STUCK_SPEED = 0.009, 0.03
"""Fingers so many metres too high, which come down at less than so many m/s, have met something."""
BACK_OFF = 0.025
"""Metres above the goal at which they are free of a large target, and can curl."""
LATE = 0.6
"""Seconds by which they may be behind time."""
LIFT_HEIGHT = 0.06
OUT_OF_REACH = 0.02
"""Metres past the edge of the reach at which a hand that has set off gives up."""
COAST = 0.1
"""The time constant with which the lifting hand sheds the target's speed."""
UP, STILL = frozen(np.array([0.0, 0.0, 1.0])), frozen(np.zeros(3))


@dataclass
class _Descent:
    """How far the fingers were above their goal at `time`, and whether they had stopped short of it."""

    time: float = 0.0
    height: float = 0.0
    stuck: bool = False


class Plan:
    """Its `phase` goes through "watch", perhaps "wait", then "approach", "close", "lift" and "done"."""

    def __init__(self, station: Station, observer: TargetObserver, drive: Drive) -> None:
        self._station, self._observer = station, observer
        self._interception = Interception(station, observer.camera, drive)
        self.phase, self._segment = "watch", Segment(0.0, 1.0, Goal(STILL, STILL))
        self._end, self._descent = self._segment.start, _Descent()
        self.passed_by = False
        """Whether a target was watched that was out of reach."""

    @property
    def choosing(self) -> bool:
        """Whether the hand has yet to set off for a target."""
        return self.phase in ("watch", "wait")

    def goal(self, time: float, tool: ToolState) -> Goal | None:
        """The goal at `time`. None while the hand has no reason to leave its ready posture."""
        if self.choosing:
            here = self._wait(time) if self.phase == "wait" else Goal(tool.position, STILL, tilt=tool.tilt)
            if (target := self._observer.target) and target.time - self._observer.found >= LEAST_WATCH:
                self._decide(time, tool, here, target)
            if self.choosing:
                return here if self.phase == "wait" else None
        if self.phase == "approach":
            goal = self._approach(time)
            if not self._time_to_close(time, tool.position - goal.position):
                return goal
            duration = self._station.close_time * (2 if self._descent.stuck else 1)
            self.phase, self._segment = "close", Segment(time, duration, goal)
        return self._close(time) if self.phase == "close" else self._lift(time)

    def _decide(self, time: float, tool: ToolState, here: Goal, target: TargetState) -> None:
        """Set off to meet the target, go and wait above its path, or watch on."""
        options = self._interception.options(time, tool, here, target)
        self.passed_by |= not options.reachable
        watched = time - self._observer.found > WATCH
        if options.duration is not None and (options.last_chance or (watched and not options.improving)):
            self.phase, self._segment = "approach", Segment(time, options.duration, here, APPROACH_SHARES)
        elif self.phase == "watch" and options.waiting is not None:
            self._end, duration = options.waiting
            self.phase, self._segment = "wait", Segment(time, duration, here)

    def _target(self) -> TargetState:
        if self._observer.target is None:
            raise AbortError("the target was lost")
        return self._observer.target

    def _wait(self, time: float) -> Goal:
        return self._segment.at(time, self._end.position, STILL)

    def _approach(self, time: float) -> Goal:
        """Head for where the target will be, at its velocity there: sideways first, and down last."""
        segment = self._segment
        positions, velocities = self._target().at(np.maximum(time, segment.ends[1:]))
        if self._station.room(positions[1]) > -OUT_OF_REACH:
            self._end = Goal(positions[0], velocities[0])
        elif time >= segment.ends[0]:  # until then the prediction may come back
            raise AbortError("the target went out of reach")
        goal = segment.at(time, self._end.position, self._end.velocity)
        left = max(1 - (time - segment.time) / (FACING_DOWN * segment.duration), 0.0)
        return replace(goal, tilt=segment.start.tilt * left)

    def _time_to_close(self, time: float, gap: Array) -> bool:
        """Whether fingers that are `gap` from their goal have arrived, or are stuck on top of the target."""
        before, late = self._descent, time - self._segment.ends[-1]
        stuck = gap[2] > STUCK_HEIGHT and before.height - gap[2] < STUCK_SPEED * (time - before.time)
        self._descent = _Descent(time, gap[2], stuck)
        if late > LATE:
            raise AbortError("the hand could not catch up with the target")
        return late >= 0 and math.hypot(*gap / (NEAR_IF_STUCK if stuck else NEAR)) < 1

    def _close(self, time: float) -> Goal:
        """Travel with the target.

        The arm is stronger than the fingers, so its push keeps them splayed on a large target. If they are
        stuck, it backs off while they curl, and then comes down again to seat the target deep in the hand.
        """
        segment, close_time = self._segment, self._station.close_time
        position, velocity = self._target().at(time)
        back = Segment(
            segment.time + close_time, close_time, Goal(BACK_OFF * self._descent.stuck * UP, STILL)
        )
        above = back.at(time, STILL, STILL)
        goal = Goal(position + above.position, velocity + above.velocity, closed=True)
        if time >= segment.ends[-1]:
            self.phase, self._segment = "lift", Segment(time, LIFT, goal)
        return goal

    def _lift(self, time: float) -> Goal:
        """Rise, while the target's speed fades, and hold."""
        elapsed, start = time - self._segment.time, self._segment.start
        if elapsed >= LIFT + HOLD:
            self.phase = "done"
        rise = Segment(0.0, LIFT, Goal(STILL, STILL)).at(elapsed, LIFT_HEIGHT * UP, STILL)
        fading = math.exp(-elapsed / COAST)
        position = start.position + COAST * (1 - fading) * start.velocity + rise.position
        return Goal(position, fading * start.velocity + rise.velocity, closed=True)
