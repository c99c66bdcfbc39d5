"""One sweep of a 3-D lidar."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.geometry.spatial import Transform, as_transform

MAX_POINTS = 5_000_000
"""Some ten times the densest lidar's sweep."""
LONGEST_SWEEP = 2.0
"""Seconds. No lidar takes longer, so a point's time that is further from the stamp is in another unit."""
ON_THE_BASE = Transform()


@dataclass(frozen=True, eq=False)
class Cloud:
    """`points` has shape (n, 3), in metres in the lidar's frame. One that is NaN or all 0 met nothing."""

    points: Array
    _: KW_ONLY
    time: float = 0.0
    """The stamp, in seconds."""
    times: Array | None = None
    """Seconds from the stamp to each point, which may be negative. Without them nothing is de-skewed."""
    mount: Transform = ON_THE_BASE
    """The lidar's pose on the base. It may be given as a 4 x 4 matrix."""
    lidar: str = ""
    """Which lidar, on a robot that has several."""

    def __post_init__(self) -> None:
        points = _singles(self.points, "points")
        if points.ndim != 2 or points.shape[1] != 3:
            raise InputError(f"points must have shape (n, 3), not {points.shape}")
        check_points(len(points))
        if not math.isfinite(self.time):
            raise InputError(f"time must be a finite number, not {self.time}")
        object.__setattr__(self, "points", points)
        if self.times is not None:
            times = _singles(self.times, "times")
            if times.shape != (len(points),):
                raise InputError(
                    f"times must have shape {(len(points),)}, as the points do, not {times.shape}"
                )
            if not np.abs(times).max(initial=0) <= LONGEST_SWEEP:
                raise InputError(
                    f"times must be seconds from the stamp, within {LONGEST_SWEEP:g} of it,"
                    f" and these run from {times.min():g} to {times.max():g}"
                )
            object.__setattr__(self, "times", times)
        if self.mount is not ON_THE_BASE:
            object.__setattr__(self, "mount", as_transform(self.mount, "mount"))

    @property
    def duration(self) -> float:
        """Seconds from the stamp to the last point."""
        return 0.0 if self.times is None else float(self.times.max(initial=0))


def check_points(count: int) -> None:
    """Refuse a cloud past the limit. A reader calls this before it decodes the points."""
    if count > MAX_POINTS:
        raise InputError(f"a cloud may have {MAX_POINTS:,} points, and this one has {count:,}")


def _singles(value: Any, name: str) -> Array:
    """A read-only copy in float32, which holds a lidar's ranges to a hundredth of a millimetre."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return frozen(np.array(value, dtype=np.float32, order="C"))
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, not {value!r:.80}") from None
