"""One scan as surfaces for later scans to be matched to.

A scan samples a wall at places that move with the robot. Matching to those places would hold the robot
back, so lines are fitted along the order of the beams, and a lone point counts only if it stands in front.
"""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel, kernel
from wayfix.lidar.downsampling import outline_of
from wayfix.lidar.scan import Beams
from wayfix.lidar.surfaces import Surfaces, closeness_within, principal_axes, stamp_segments

SPACING = 0.07
"""Metres of outline that are averaged into one point."""
WINDOW = 3
"""Points to either side that a line is fitted to."""
STRAIGHT = 5.0
"""A window is straight if its residual is under this many times the scan's usual one."""
GRAZING = 0.06
"""The cosine of a ray's angle to a line's normal, under which the line joins an edge to what is behind it."""
FARTHEST = 25.0
"""Metres. Farther points are too sparse to form surfaces."""
CELL, SIDE, REACH = 0.1, 256, 4
"""Metres of a cell of the table, which grow past this many a side; and cells within which a surface pulls."""
_CLOSENESS = closeness_within(REACH)


def surfaces_in(beams: Beams) -> Surfaces:
    """In the frame of the beams."""
    segments, (left, bottom, right, top) = _fit_segments(outline_of(beams, SPACING))
    cell = max(CELL, math.sqrt((right - left) * (top - bottom)) / SIDE)
    left, bottom = left - (REACH + 2) * cell, bottom - (REACH + 2) * cell
    table = np.zeros(
        (int((top - bottom) / cell) + REACH + 2, int((right - left) / cell) + REACH + 2), np.uint32
    )
    stamp_segments((segments[:, :2] - (left, bottom)) / cell, table, _CLOSENESS)
    return Surfaces(segments, table, cell, left, bottom, 0.0)


@fast_kernel
def _fit_segments(points: Array) -> tuple[Array, tuple[float, float, float, float]]:
    """Rows as in `Surfaces.segments`, and the box around them."""
    usual, total, last = 0.0, 0, len(points) - 1
    for i in range(WINDOW, last - WINDOW, WINDOW):  # a geometric mean, which corners do not swell
        usual, total = usual + math.log(_line(points, i - WINDOW, i + WINDOW)[4] + 1e-5), total + 1
    limit = STRAIGHT * min(math.exp(usual / max(total, 1)), 0.02**2)
    segments, count, box = np.zeros((len(points) + 1, 5), np.float32), 1, (0.0, 0.0, 0.0, 0.0)
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        reach, before, after = math.hypot(x, y), points[max(i - 1, 0)], points[min(i + 1, last)]
        normal_x, normal_y, spread = 0.0, 0.0, CELL / 2
        for first, stop in ((i - WINDOW, i + WINDOW), (i - WINDOW, i), (i, i + WINDOW), (i - 1, i + 1)):
            if first >= 0 and stop <= last:
                middle_x, middle_y, fitted_x, fitted_y, residual = _line(points, first, stop)
                if residual < limit * (stop - first - 1) / (2 * WINDOW - 1):
                    off = (x - middle_x) * fitted_x + (y - middle_y) * fitted_y
                    normal_x, normal_y, spread = fitted_x, fitted_y, math.sqrt(abs(residual))
                    x, y = x - off * normal_x, y - off * normal_y
                    break
        in_front = reach < min(math.hypot(before[0], before[1]), math.hypot(after[0], after[1])) - SPACING
        if reach < FARTHEST and (abs(x * normal_x + y * normal_y) > GRAZING * reach or in_front):
            segment, count = segments[count], count + 1
            segment[0], segment[1], segment[2], segment[3], segment[4] = x, y, normal_x, normal_y, spread
            box = min(box[0], x), min(box[1], y), max(box[2], x), max(box[3], y)
    return segments[:count], box


@kernel
def _line(points: Array, first: int, last: int) -> tuple[float, float, float, float, float]:
    """The middle of these points, the normal of the line through them, and their variance across it."""
    x = y = xx = xy = yy = 0.0
    share = 1 / (last - first + 1)
    for i in range(first, last + 1):
        x, y = x + share * points[i, 0], y + share * points[i, 1]
        xx, yy = xx + share * points[i, 0] ** 2, yy + share * points[i, 1] ** 2
        xy += share * points[i, 0] * points[i, 1]
    across, _, normal_x, normal_y = principal_axes(xx - x * x, xy - x * y, yy - y * y)
    return x, y, normal_x, normal_y, across
