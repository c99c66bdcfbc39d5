"""Tell targets from their shadows. Shade dims the ground, but keeps its hue and its texture."""

import cv2
import numpy as np

from wayfix.arrays import Array
from wayfix.vision.evidence import Evidence
from wayfix.vision.regions import closed, filled, outlines_of, painted, share_above, window_sums

REACH = 4
"""Pixels over which a verdict spreads. The texture test itself reads this far."""
SHADE_VOTES, LIGHT_VOTES = 12, 30
"""Of the 81 pixels within reach. If the background's texture shows through the first number, the rest is
shade too; if through the second, it is light whatever its gain and hue."""
SALIENT_SHARE = 0.4
"""A region with this share of recoloured pixels holds a target that stands out, perhaps with its shadow."""
ALL_DIM = 0.98
"""A window with this share of dim pixels is clear of the patch's outline, so a new texture there is real."""
DISTINCT = 20
"""Grey levels, summed over the channels, between the mean colours of two things."""


def without_shadows(changed: Array, evidence: Evidence, planes: Array) -> Array:
    """The changed pixels that lie within the outline of what light does not explain."""
    shows_through = window_sums(changed & evidence.same_texture, REACH)
    recoloured = changed & evidence.recoloured & (shows_through < LIGHT_VOTES)
    certain = recoloured | (changed & evidence.retextured)
    shade = (shows_through > SHADE_VOTES) & ~recoloured
    moving = changed & ~shade & filled(closed(certain, REACH))

    # A dim patch with nothing but an edge to show may be a plain grey target or a shadow. Alone it is kept,
    # but not when it adjoins a salient target.
    dim = moving & evidence.darker & ~recoloured
    recoloured &= moving
    salient = [outline for outline in outlines_of(moving) if _is_salient(outline, planes, recoloured, dim)]
    if not salient:
        return moving
    patterned = share_above(evidence.retextured & share_above(dim, REACH, ALL_DIM), REACH, 0)
    body = closed(moving & (patterned | ~dim), REACH)
    return moving & (body | ~painted(salient, moving.shape))


def _is_salient(outline: Array, planes: Array, recoloured: Array, dim: Array) -> bool:
    """Whether the region has a large recoloured part, and a dim part that is not more of the same."""
    left, top, width, height = cv2.boundingRect(outline)
    box = np.s_[top : top + height, left : left + width]
    parts = recoloured[box].view(np.uint8), dim[box].view(np.uint8)
    salient, faint = map(cv2.countNonZero, parts)
    if not 0 < faint * SALIENT_SHARE < salient * (1 - SALIENT_SHARE):
        return False
    salient_colour, dim_colour = ([cv2.mean(plane[box], part)[0] for plane in planes] for part in parts)
    return bool(np.abs(np.subtract(salient_colour, dim_colour)).sum() > DISTINCT)
