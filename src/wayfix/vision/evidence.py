"""What each pixel says: has it changed, and could shade or swaying leaves have done that?"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy import float32, int32, uint8

from wayfix.arrays import Array
from wayfix.compiled import fast_kernel
from wayfix.vision.background import FLOOR, Background, tolerance
from wayfix.vision.regions import share_above, window_sums

FLICKER = float32(0.03)
"""The share of its brightness by which a pixel may flicker, beyond its tolerance."""
DARKEST, BRIGHTEST = float32(0.5), float32(1.3)
"""The range of gains that shade and stray light explain."""
TINT = float32(0.1)
"""Chroma that they may add, per grey level of change: shade is lit by a bluer sky."""
DARK_OFFSET = float32(8.0)
"""Grey levels added to both sides of a ratio, to steady it in the dark."""
CLIPPING = float32(210)
"""Above this brightness a colour channel may be clipped, which bends the hue."""
GREY, WHITE = float32(128), float32(255)

TOLERATED = 14
"""The score of a pixel at its tolerance. Scores stop at twice this, so that nine of them fit in a byte."""
UNDECIDED = 5
"""The vote of a pixel whose texture says nothing. Votes stop at twice this, so that 25 fit in a byte."""
BOUNDARY, BOUNDARY_WIDTH = float32(0.6), float32(0.2)
"""Shares of the background's gradient: the residual that is undecided, and what adds to the noise."""
SAME_TEXTURE, NEW_TEXTURE = 25 * 2.75, 25 * 6.0
"""The sums of 25 votes that decide. A flat patch on flat ground gives between 3.75 and 5 a vote."""
NOVEL_SHARE = 0.05
"""Of a 15 x 15 window: with more pixels than this in new colours, it holds more than displaced leaves."""


@dataclass(frozen=True)
class Evidence:
    """Boolean pictures. Each is a vote among neighbours, so that noise decides nothing."""

    changed: Array
    """Out of the background's tolerance."""
    darker: Array
    recoloured: Array
    """Changed in hue, or by more than shade or stray light would."""
    retextured: Array
    """The gradients are not the background's, under any gain."""
    same_texture: Array
    """The background has gradients here, and they show through."""
    novel: Array
    """Near to colours that the background has nowhere around."""

    def within(self, box: tuple[slice, slice]) -> "Evidence":
        """The same evidence, cropped."""
        return Evidence(*(np.ascontiguousarray(picture[box]) for picture in vars(self).values()))


def weigh(planes: Array, background: Background) -> Evidence:
    """Compare a frame's luma and chroma planes with the background."""
    score, recoloured, outside = np.empty((3, *planes.shape[1:]), uint8)
    texture = np.full(planes.shape[1:], UNDECIDED, uint8)
    _colour(planes, background.mean, background.deviation, background.noise, score, recoloured)
    _texture(planes[0], background.mean[0], background.deviation[0], background.noise[0], texture)
    if min(texture.shape) > 4:  # the two outermost pixels have no gradient, and vote as the next one does
        texture = cv2.copyMakeBorder(texture[2:-2, 2:-2], 2, 2, 2, 2, cv2.BORDER_REPLICATE)
    _outside(planes, background.low, background.high, outside)
    changed, votes = window_sums(score, 1) > 9 * TOLERATED, window_sums(texture, 2)
    return Evidence(
        changed=changed,
        darker=planes[0] < background.picture,
        recoloured=share_above(recoloured, 1, 0.5),
        retextured=votes > int(NEW_TEXTURE),
        same_texture=votes < int(SAME_TEXTURE),
        novel=share_above(outside.view(bool) & changed, 7, NOVEL_SHARE),
    )


@fast_kernel
def _colour(
    planes: Array, mean: Array, deviation: Array, noise: Array, score: Array, recoloured: Array
) -> None:
    """Fill in each pixel's `score`, which is its distance from the mean in tolerances, and `recoloured`.

    A pixel is recoloured if it would still be out of tolerance after the change of light that fits it best.
    """
    channels, height, width = planes.shape
    distance, unexplained = np.empty(width, float32), np.empty(width, float32)
    gains, tints = np.empty(width, float32), np.empty(width, float32)
    for y in range(height):
        least = noise[0]
        for x in range(width):
            seen, expected = float32(planes[0, y, x]), min(mean[0, y, x], WHITE)
            residual = (seen - expected) / (tolerance(deviation[0, y, x], least) + FLICKER * expected)
            gain = (seen + DARK_OFFSET) / (expected + DARK_OFFSET)
            distance[x], gains[x], tints[x] = residual * residual, gain, TINT * abs(seen - expected)
            unexplained[x] = residual * residual if (gain < DARKEST) | (gain > BRIGHTEST) else float32(0)
        for c in range(1, channels):
            least = noise[c]
            for x in range(width):
                seen, expected = float32(planes[c, y, x]) - GREY, mean[c, y, x] - GREY
                allowed = tolerance(deviation[c, y, x], least) - FLOOR / float32(4)
                allowed += max(mean[0, y, x] - CLIPPING, float32(0)) / float32(2)
                residual = (seen - expected) / allowed
                hue = min(abs(seen - expected), abs(seen - gains[x] * expected)) / (allowed + tints[x])
                distance[x] += residual * residual
                unexplained[x] += hue * hue
        for x in range(width):
            score[y, x] = int32(min(np.sqrt(distance[x]), float32(2)) * float32(TOLERATED) + float32(0.5))
            recoloured[y, x] = unexplained[x] > float32(1)


@fast_kernel
def _texture(luma: Array, mean: Array, deviation: Array, noise: float32, votes: Array) -> None:
    """Vote on the gradient's residual from the background's, scaled by the gain.

    Shade leaves no residual. A plain object leaves the whole gradient, so the boundary lies between the two.
    """
    height, width = luma.shape
    for y in range(2, height - 2):
        for x in range(width - 4):
            gain = (float32(luma[y, x + 2]) + DARK_OFFSET) / (mean[y, x + 2] + DARK_OFFSET)
            across = gain * (mean[y, x + 4] - mean[y, x])
            down = gain * (mean[y + 2, x + 2] - mean[y - 2, x + 2])
            residual = abs(float32(luma[y, x + 4]) - float32(luma[y, x]) - across)
            residual += abs(float32(luma[y + 2, x + 2]) - float32(luma[y - 2, x + 2]) - down)
            gradient = abs(across) + abs(down)
            allowed = tolerance(deviation[y, x + 2], noise) - FLOOR / float32(2)
            excess = (residual - BOUNDARY * gradient) / (allowed + BOUNDARY_WIDTH * gradient) - float32(0.5)
            vote = float32(UNDECIDED) * (float32(1) + min(max(excess / float32(2), float32(-1)), float32(1)))
            votes[y, x + 2] = int32(vote + float32(0.5))


@fast_kernel
def _outside(planes: Array, low: Array, high: Array, outside: Array) -> None:
    """Mark the pixels that are clearly outside the range from `low` to `high`, in any channel."""
    channels, height, width = planes.shape
    for y in range(height):
        for x in range(width):
            outside[y, x] = 0
        for c in range(channels):
            for x in range(width):
                seen = planes[c, y, x]
                beyond = uint8(max(seen, low[c, y, x]) - min(seen, high[c, y, x]))
                outside[y, x] |= beyond > uint8(FLOOR)
