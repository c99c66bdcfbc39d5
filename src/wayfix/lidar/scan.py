"""One sweep of a planar lidar, as the sensor reports it and as rays from the robot's base."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from wayfix.arrays import Array, floats, frozen
from wayfix.compiled import kernel
from wayfix.errors import InputError
from wayfix.geometry.planar import IDENTITY, Pose, as_pose, compose

MAX_BEAMS = 100_000
"""Some thirty times the densest planar lidar."""
MAX_RANGE = 1000.0
"""Metres. No lidar sees further, so a longer reading is a driver's way of saying "no return"."""
RANGE, TIME = 4, 5
"""The last two columns of `Beams.rays`."""


@dataclass(frozen=True, eq=False)
class Scan:
    """Beam i has the range `ranges[i]` and leaves at `angle_min + i * angle_increment` from `mount`.

    A range that is 0, NaN, infinite or outside the limits is not an obstacle. An upside-down lidar is an
    upright one with both angles negated.
    """

    ranges: Array
    _: KW_ONLY
    angle_min: float
    angle_increment: float
    range_max: float
    time: float = 0.0
    """When the first beam left, in seconds."""
    range_min: float = 0.0
    time_increment: float = 0.0
    """Seconds from one beam to the next."""
    mount: Pose = IDENTITY
    """The lidar's pose on the base."""
    lidar: str = ""
    """Which lidar, on a robot that has several."""
    sweep: Pose | None = None
    """The base's step from the first beam to the last. If None, it is inferred from `time_increment`."""
    period: float = 0.0
    """Seconds between the lidar's scans, where some are left out. If 0, it is taken from the stamps."""

    def __post_init__(self) -> None:
        ranges = floats(self.ranges, "ranges")
        if ranges.ndim != 1 or len(ranges) > MAX_BEAMS:
            raise InputError(f"ranges must be one row of at most {MAX_BEAMS:,} beams, not {ranges.shape}")
        for name in ("angle_min", "angle_increment", "time", "time_increment"):
            if not math.isfinite(getattr(self, name)):
                raise InputError(f"{name} must be a finite number, not {getattr(self, name)}")
        object.__setattr__(self, "ranges", frozen(ranges))
        if self.mount is not IDENTITY:
            object.__setattr__(self, "mount", as_pose(self.mount, "mount"))
        if self.sweep is not None:
            object.__setattr__(self, "sweep", as_pose(self.sweep, "sweep"))

    @property
    def duration(self) -> float:
        """Seconds from the first beam to the last."""
        return self.time_increment * (len(self.ranges) - 1)

    def altered(self, **fields: Any) -> "Scan":
        """`dataclasses.replace`, ten times as fast, for fields that are known to be sound."""
        scan = object.__new__(Scan)
        vars(scan).update(vars(self), **fields)
        return scan

    def beams(self, sweep: Pose = IDENTITY, backward: bool = False) -> "Beams":
        """The valid readings, de-skewed by the scan's own `sweep` or, if it has none, by this one.

        `backward` says that the last range was measured first.
        """
        angles = float(self.angle_min), float(self.angle_increment)
        limits = float(self.range_min), min(float(self.range_max), MAX_RANGE)
        ends = (self.sweep or sweep, IDENTITY) if backward else (IDENTITY, self.sweep or sweep)
        pause = float(self.time_increment)
        times = (float(self.duration), -pause) if backward else (0.0, pause)
        rays, returns = _rays(self.ranges, angles, times, limits, self.mount, *ends)
        return Beams(rays, returns, limits[1])


@dataclass(frozen=True, eq=False)
class Beams:
    """Valid readings as rays, in the frame that the base had at the scan's stamp.

    `rays` has shape (n, 6): the origin's x and y, the direction's cosine and sine, the range, and the
    seconds since the stamp. A range is infinite where the beam met nothing within `range_max`, and
    `returns` counts the others.
    """

    rays: Array
    returns: int
    range_max: float

    def points(self) -> Array:
        """Where the beams that met something ended, with shape (returns, 2)."""
        rays = self.rays[np.isfinite(self.rays[:, RANGE])]
        return rays[:, :2] + rays[:, 2:4] * rays[:, RANGE, None]

    def seen_from(self, pose: Pose) -> "Beams":
        """The same rays in the frame of `pose`."""
        rays = self.rays.copy()
        origins_and_directions = rays.view(np.complex128)[:, :2]
        origins_and_directions[:, 0] -= complex(pose[0], pose[1])
        origins_and_directions *= complex(math.cos(pose[2]), -math.sin(pose[2]))
        return Beams(rays, self.returns, self.range_max)


@kernel
def _rays(
    ranges: Array,
    angles: tuple[float, float],
    times: tuple[float, float],
    limits: tuple[float, float],
    mount: Pose,
    start: Pose,
    end: Pose,
) -> tuple[Array, int]:
    rays, count, returns = np.empty((len(ranges), 6)), 0, 0
    gaps = max(len(ranges) - 1, 1)
    # Over one sweep the lidar is taken to slide along a line and turn at a steady rate.
    first, last = compose(start, mount), compose(end, mount)
    slide_x, slide_y = (last[0] - first[0]) / gaps, (last[1] - first[1]) / gaps
    turn = angles[1] + (end[2] - start[2]) / gaps
    turn_cos, turn_sin = math.cos(turn), math.sin(turn)
    cos, sin = math.cos(first[2] + angles[0]), math.sin(first[2] + angles[0])
    for beam in range(len(ranges)):
        reading = ranges[beam]
        if reading > 0 and reading >= limits[0] and limits[1] > 0:
            returned = reading < limits[1]
            rays[count, 0], rays[count, 1] = first[0] + beam * slide_x, first[1] + beam * slide_y
            rays[count, 2], rays[count, 3] = cos, sin
            rays[count, RANGE] = reading if returned else np.inf
            rays[count, TIME] = times[0] + beam * times[1]
            count += 1
            returns += returned
        cos, sin = cos * turn_cos - sin * turn_sin, sin * turn_cos + cos * turn_sin
    return rays[:count], returns
