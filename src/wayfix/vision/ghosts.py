"""A ghost is the hole that something left in the background. It is told from a target that has stopped by
its outline, which is an edge in the background and not in the frame."""

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.vision.regions import outlines_of, painted

INSIDE, OUTSIDE = 1.5, 3.0
"""Pixels from the outline at which its two sides are compared."""
SHORTEST = 8
"""Points of an outline."""
LEAST_OPEN = 0.2
"""The share of an outline that must border on plain background."""
EDGE_RATIO = 1.5
"""How much stronger the edge must be in the background. On fine texture, a plain target alone gives 1.4."""


def find_ghosts(candidates: Array, planes: Array, mean: Array, excluded: Array) -> Array | None:
    """The regions of `candidates` that are ghosts, or None. Edges against `excluded` pixels do not count."""
    outlines = [outline for outline in outlines_of(candidates) if len(outline) >= SHORTEST]
    ghosts = [outline for outline in outlines if _is_ghost(outline, planes, mean, excluded)]
    return painted(ghosts, candidates.shape) if ghosts else None


@kernel
def _is_ghost(outline: Array, planes: Array, mean: Array, excluded: Array) -> bool:
    """Sum the contrast across the outline, along its outward normal, in the frame and in the background."""
    channels, height, width = planes.shape
    in_frame, in_background, count = 0.0, 0.0, 0
    for index in range(len(outline)):
        point = outline[index, 0]
        before, after = outline[index - 2, 0], outline[(index + 2) % len(outline), 0]
        out_x, out_y = before[1] - after[1], after[0] - before[0]
        length = max((out_x * out_x + out_y * out_y) ** 0.5, 1.0)
        x, y = round(point[0] + OUTSIDE * out_x / length), round(point[1] + OUTSIDE * out_y / length)
        if not (0 <= x < width and 0 <= y < height) or excluded[y, x]:
            continue
        in_x = min(max(round(point[0] - INSIDE * out_x / length), 0), width - 1)
        in_y = min(max(round(point[1] - INSIDE * out_y / length), 0), height - 1)
        count += 1
        for c in range(channels):
            in_frame += abs(float(planes[c, in_y, in_x]) - float(planes[c, y, x]))
            in_background += abs(mean[c, in_y, in_x] - mean[c, y, x])
    return count >= LEAST_OPEN * len(outline) and in_background > EDGE_RATIO * in_frame
