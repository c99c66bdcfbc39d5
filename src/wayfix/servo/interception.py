"""When and where the hand can meet a moving target, within the joints' speeds and accelerations."""

from dataclasses import dataclass, field

import numpy as np

from wayfix.arm.tool import ToolState
from wayfix.arrays import Array, frozen
from wayfix.servo.drive import Drive
from wayfix.servo.station import Station
from wayfix.servo.target_filter import TargetState
from wayfix.vision import Camera

APPROACH_SHARES = frozen(np.array([0.75, 0.75, 1.0]))
"""The shares of an approach in which x, y and z arrive: the hand is over the target before it is down."""
STEP = 0.05
DURATIONS = frozen(np.arange(0.4, 2.5, STEP))
"""Seconds that an approach may take. Motors that lag do not follow a quicker one."""
PLANNED_LOAD, MOST_LOAD = 0.8, 1.3
"""The peak share of a joint's limits that a plan asks for: usually, and at a last chance."""
LEAST_ROOM, AMPLE_ROOM = 0.008, 0.05
"""Metres inside the reach that a meeting should be, and past which more is no better."""
EDGE_TOLERANCE = 0.012
"""Metres outside the reach at which a target is still tried for, if it comes no nearer: its path may bend."""
HIDDEN_TIME = 0.3
"""Seconds before a meeting from which the target need not be in the picture, since the hand would hide it."""
LOOK_AHEAD = 3
"""Steps of time kept in hand, since the prediction will change."""
BRIEF_CROSSING = 0.9
"""Seconds. The hand waits above the path of a target that will cross the reach in less."""

_QUINTIC = np.array([[0, 1, 0, -6, 8, -3], [0, 0, 0, 10, -15, 6], [0, 0, 0, -4, 7, -3]], float).T
"""Hermite's polynomials for the first velocity, the distance and the last velocity, with no acceleration."""
_POWERS = np.arange(6)
_RATE = np.diag(_POWERS[1:], 1)
"""Takes a polynomial's coefficients to its derivative's."""


@dataclass(frozen=True, eq=False)
class Goal:
    """Where the point between the fingers should be, its velocity, and whether they should be closed."""

    position: Array
    velocity: Array
    closed: bool = False
    tilt: float = 0.0
    """The angle by which they need not face down yet."""


@dataclass(frozen=True, eq=False)
class Segment:
    """A minimum-jerk move from `start`, at `time`. Each axis takes its share of the `duration`."""

    time: float
    duration: float
    start: Goal
    shares: Array = field(default_factory=lambda: np.ones(3))

    @property
    def ends(self) -> Array:
        """When x, y and z arrive."""
        return self.time + self.duration * self.shares

    def at(self, time: float, position: Array, velocity: Array) -> Goal:
        """The goal on the way to an end that may change from call to call. Once there, it is that end."""
        lengths = self.duration * self.shares
        powers = np.clip(1 + (time - self.ends) / lengths, 0, 1)[:, None] ** _POWERS
        terms = np.array(
            [self.start.velocity * lengths, position - self.start.position, velocity * lengths]
        ).T
        moved, rate = (np.sum(powers @ basis * terms, axis=1) for basis in (_QUINTIC, _RATE @ _QUINTIC))
        return Goal(self.start.position + moved, rate / lengths)


@dataclass(frozen=True, eq=False)
class MeetingOptions:
    """What the hand could do about a target now."""

    reachable: bool
    """Whether the target will be in reach at all."""
    duration: float | None = None
    """Of the quickest approach, if that meets it within reach."""
    improving: bool = False
    """Whether one that starts later is quicker, or ends farther from the edge of the reach."""
    last_chance: bool = False
    """Whether one that starts later misses it."""
    waiting: tuple[Goal, float] | None = None
    """Where to wait for it, if that is needed, and the seconds to get there."""


class Interception:
    """Tries each of DURATIONS on the arm as linearized at its present posture."""

    def __init__(self, station: Station, camera: Camera, drive: Drive) -> None:
        self._station, self._camera, self._drive = station, camera, drive
        powers = np.minimum(np.linspace(0, 1, 13)[:, None] / APPROACH_SHARES, 1)[..., None] ** _POWERS
        self._speed, self._acceleration = powers @ _RATE @ _QUINTIC, powers @ _RATE @ _RATE @ _QUINTIC
        self._lengths = DURATIONS[:, None] * APPROACH_SHARES

    def options(self, time: float, tool: ToolState, here: Goal, target: TargetState) -> MeetingOptions:
        """Compare the quickest approach that starts now with the one that starts LOOK_AHEAD steps later."""
        positions, velocities = target.at(time + DURATIONS)
        room = self._room(positions, target.at(time + DURATIONS - HIDDEN_TIME)[0])
        if not (inside := room > min(LEAST_ROOM, max(-EDGE_TOLERANCE, room.max() - LEAST_ROOM / 2))).any():
            return MeetingOptions(reachable=False)
        starts = time + STEP * np.array([[0], [LOOK_AHEAD]])
        loads = self._load(tool, here, *target.at(starts + DURATIONS * APPROACH_SHARES[0]))
        now, later = np.argmax(loads <= np.maximum(PLANNED_LOAD, loads.min(axis=1, keepdims=True)), axis=1)
        last, later_meeting = np.flatnonzero(inside)[-1], min(later + LOOK_AHEAD, len(room) - 1)
        nearing = later < now - 1  # the target is coming to the hand, so waiting shortens the approach
        if last < now and not nearing:
            return MeetingOptions(
                True, DURATIONS[last] if loads[0, last] < MOST_LOAD else None, last_chance=True
            )
        waiting, best = None, np.argmax(room)
        brief = last < len(room) - 1 and inside.sum() * STEP < BRIEF_CROSSING
        if brief and DURATIONS[best] > 3 * DURATIONS[0]:
            point = np.append((positions[best] - velocities[best] * DURATIONS[0] / 2)[:2], here.position[2])
            waiting = Goal(point, np.zeros(3)), DURATIONS[best] / 2
        if not inside[now]:
            return MeetingOptions(True, waiting=waiting)
        gain = min(room[later_meeting], AMPLE_ROOM) - min(room[now], AMPLE_ROOM)
        to_gain = min(room[now:].max(), AMPLE_ROOM) - room[now]
        improving = (gain > 0 and to_gain > LEAST_ROOM / 2) or (gain >= 0 and nearing)
        return MeetingOptions(True, DURATIONS[now], improving, later_meeting > last and not nearing, waiting)

    def _room(self, meetings: Array, last_seen: Array) -> Array:
        """How far inside the reach each meeting stays until the fingers have closed, if it can be seen."""
        room = np.array([self._station.room(position) for position in meetings])
        closed = np.minimum(np.arange(len(room)) + round(self._station.close_time / STEP), len(room) - 1)
        in_view = self._camera.contains(self._camera.project(last_seen))
        return np.where(in_view, np.minimum(room, room[closed]), -np.inf)

    def _load(self, tool: ToolState, here: Goal, positions: Array, velocities: Array) -> Array:
        """For each duration, the highest share of its speed or acceleration that any joint would need."""
        lengths, inverse = self._lengths, tool.inverse(0.0)[:, :3]
        terms = np.broadcast_arrays(here.velocity, (positions - here.position) / lengths, velocities)
        speeds = np.einsum("sak,k...a->...sa", self._speed, terms)
        accelerations = np.einsum("sak,k...a->...sa", self._acceleration, terms / lengths)
        return np.maximum(
            np.abs(speeds @ (inverse.T / self._drive.speeds)).max(axis=(-1, -2)),
            np.abs(accelerations @ (inverse.T / self._drive.accelerations)).max(axis=(-1, -2)),
        )
