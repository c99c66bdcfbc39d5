"""A scan boiled down to evenly spaced rays.

Neighbouring beams that end centimetres apart say the same thing twice, and a person beside the robot
takes more beams than a far wall. Averaging them into one ray for each hand's length of outline makes
every ray about equally informative, and less noisy.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.lidar.scan import RANGE, TIME, Beams

SPACING = 0.15
"""Metres of outline that one ray stands for."""
MAX_RAYS = 128
OPEN_RANGE = 8.0
"""Metres. A beam with no return is taken to have crossed free space this far at most."""
OPEN_SPACING = 0.05
"""Radians between the beams with no return that are kept."""
DROPOUT = 0.7
"""Metres. A hole in an outline that is narrower than a door is a dark or shiny patch."""
BREAK, DETAIL_RAYS = 0.3, 5
"""A gap of this many metres ends a piece of outline. A piece of at most this many rays is a detail."""
KIND = 4
"""The column of `DownsampledScan.rays` that says what a ray met."""
OPEN, WALL, DETAIL, FOREGROUND = range(4)
"""A ray meets nothing, a long outline, a short one, or a short one that stands in front, as people do."""


class DownsampledScan(NamedTuple):
    """In the base frame, and in the order of the beams."""

    rays: Array
    """(n, 6): where each ray starts, where it ends, its `KIND`, and its `TIME`."""
    points: Array
    """The ends of the rays that met something."""

    @property
    def duration(self) -> float:
        """Seconds from the stamp to the last ray."""
        return max(abs(self.rays.item(0, TIME)), abs(self.rays.item(-1, TIME)))

    def thinned(self, most: int) -> "DownsampledScan":
        """With at most this many rays, evenly chosen."""
        return scan_of(evenly(self.rays, most))

    def sparse(self, most: int, reach: float = math.inf) -> Array:
        """At most this many of the points, evenly chosen. If enough are left, none is in the foreground or
        out of `reach`."""
        behind = _ends(self.rays, WALL, DETAIL, reach)
        return evenly(behind if len(behind) >= min(most, len(self.points)) / 2 else self.points, most)


def downsample(beams: Beams, spacing: float = SPACING) -> DownsampledScan:
    """Thin `beams` to one ray for each `spacing` metres of outline."""
    rays = _thin(beams.rays, spacing, min(OPEN_RANGE, 0.9 * beams.range_max))
    _label(rays)
    return scan_of(evenly(rays, MAX_RAYS))


def scan_of(rays: Array) -> DownsampledScan:
    """From its rays alone."""
    return DownsampledScan(rays, _ends(rays, WALL, FOREGROUND, math.inf))


def outline_of(beams: Beams, spacing: float) -> Array:
    """(n, 2): one point for each `spacing` metres of what the beams met, however many that makes."""
    return _ends(_thin(beams.rays, spacing, OPEN_RANGE), WALL, FOREGROUND, math.inf)


def evenly(rows: Array, most: int) -> Array:
    """At most `most` rows, evenly chosen."""
    if len(rows) <= most:
        return rows
    return rows.take(_even_indices(len(rows), most), axis=0)


@lru_cache(1024)
def _even_indices(count: int, chosen: int) -> Array:
    return np.arange(1, 2 * chosen, 2) * count // (2 * chosen)


@kernel
def _ends(rays: Array, first_kind: int, last_kind: int, reach: float) -> Array:
    """Where the rays of these kinds end."""
    ends, count = np.empty((len(rays), 2)), 0
    for i in range(len(rays)):
        ends[count, 0], ends[count, 1] = rays[i, 2], rays[i, 3]
        count += (first_kind <= rays[i, KIND] <= last_kind) & (rays[i, 2] ** 2 + rays[i, 3] ** 2 < reach**2)
    return ends[:count]


@kernel
def _thin(rays: Array, spacing: float, open_range: float) -> Array:
    out, count, size, silent = np.empty((len(rays), 6)), 0, 0, 0
    first_x = first_y = sum_x = sum_y = sum_time = open_cos = open_sin = 0.0
    after_return = 0
    for beam in range(len(rays)):
        cos, sin, returned = rays[beam, 2], rays[beam, 3], rays[beam, RANGE] < math.inf
        reach = rays[beam, RANGE] if returned else open_range
        x, y = rays[beam, 0] + reach * cos, rays[beam, 1] + reach * sin
        if not returned:
            silent += 1
            if silent < 3 or cos * open_cos + sin * open_sin > math.cos(OPEN_SPACING):
                continue
            open_cos, open_sin = cos, sin
        else:
            # Silent beams between two ends of one outline are dropouts, not open space.
            apart, silent = (x - first_x) ** 2 + (y - first_y) ** 2, 0
            count = after_return if size and apart < DROPOUT**2 else count
            if size and apart < spacing**2:
                size, sum_x, sum_y, sum_time = size + 1, sum_x + x, sum_y + y, sum_time + rays[beam, TIME]
                share = 1 / size
                out[count - 1, 2], out[count - 1, 3] = share * sum_x, share * sum_y
                out[count - 1, TIME] = share * sum_time
                continue
            first_x, first_y, size, after_return = x, y, 1, count + 1
            sum_x, sum_y, sum_time = x, y, rays[beam, TIME]
        out[count, 0], out[count, 1], out[count, 2], out[count, 3] = rays[beam, 0], rays[beam, 1], x, y
        out[count, KIND], out[count, TIME] = WALL if returned else OPEN, rays[beam, TIME]
        count += 1
    return out[:count].copy()


@kernel
def _label(rays: Array) -> None:
    """Tell details from walls, in place."""
    reach, first = np.empty(len(rays)), 0
    for i in range(len(rays)):
        reach[i] = rays[i, 2] ** 2 + rays[i, 3] ** 2
    for last in range(len(rays)):
        after, before = min(last + 1, len(rays) - 1), max(first - 1, 0)
        gap = (rays[after, 2] - rays[last, 2]) ** 2 + (rays[after, 3] - rays[last, 3]) ** 2
        if after == last or gap > BREAK**2:
            in_front = reach[first] <= reach[before] and reach[last] <= reach[after]
            for i in range(first, last + 1):
                if rays[i, KIND] != OPEN and last - first < DETAIL_RAYS:
                    rays[i, KIND] = FOREGROUND if in_front else DETAIL
            first = last + 1
