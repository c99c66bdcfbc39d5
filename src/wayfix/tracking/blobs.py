"""What a target's blobs say: how large it is, and how far to trust a centroid."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.tracking.grouping import REMNANT
from wayfix.vision import Blob

CENTROID_NOISE, WIDTH_NOISE = 0.12, 0.25
"""Pixels: the standard deviations of a clean blob's centroid and width."""
CENTROID_BIAS = 0.012
"""Of the blob's own standard deviation: how far perspective, shading and the ground behind shift it."""
WIDTH_BIAS = 0.25
"""Pixels: how much too wide or too narrow every outline of a target may be."""
CUT_SHIFT = 0.2
"""Of the blob's own standard deviation: how far a cut that takes a tenth of it shifts its centroid."""
FIRST_SHIFT, PARTIAL_SHIFT = 0.2, 0.5
"""Likewise with no size yet to compare it with, and while the target has not been seen whole."""
RIM = 2.0
"""Area is gained and lost at a blob's rim, this many of its standard deviations from its centroid."""
MARGIN = 2
"""Pixels: a blob this near the picture's edge, or the ignored pixels, may go on behind them."""
SIZE_RATE, NEW_SIZE_RATE = 0.2, 0.5
"""The weight of one blob in the filtered area of a confirmed target, and of a new one."""
AREA_NOISE = 0.02
"""The share by which any blob's area varies, at no more cost to its centroid than the usual noise."""
NEW_DEFORMATION = 0.1
"""How much a new target's shape is taken to change from frame to frame: as much as a walker's."""
MOSTLY_SEEN = 0.9
"""The share of its area that a target must show beside an edge or the ignored pixels, to be measured."""
SMALL = 0.015
"""Of the picture's area. A smaller target that is cut off will soon come clear."""


class BlobHistory:
    """One target's blobs so far, in pictures of this `size`. It is placed on so many `axes`."""

    def __init__(
        self, blob: Blob, time: float, size: tuple[int, int], ignore: Array | None, axes: int
    ) -> None:
        self.confirmed, self._in_space = False, axes == 3
        self.size = size
        self.restart(blob, time, ignore)

    def restart(self, blob: Blob, time: float, ignore: Array | None) -> None:
        """Forget the target's size and shape, and take this blob's."""
        self.blob, self.area, self.last_seen, self.cuts = blob, blob.area, time, self._cuts(blob, ignore)
        self._largest_area, self.count, self._seen_whole = blob.area, 1, not any(self.cuts)
        self._area_noise, self._deformation = AREA_NOISE, NEW_DEFORMATION
        self._growth_rate = 0.0
        self._shift = FIRST_SHIFT if self._seen_whole else PARTIAL_SHIFT

    def is_cut_short(self, blob: Blob, ignore: Array | None) -> bool:
        """Whether this blob is too little of the target to say where its centre is.

        A large target may stay across the picture's edge for long, so there its visible part is followed.
        """
        cuts = self._cuts(blob, ignore)
        lost = self._seen_whole and any(cuts) and blob.area < MOSTLY_SEEN * self.area
        return lost and (all(cuts) or self.is_small)

    def is_near(self, blob: Blob, pixel: Array) -> bool:
        """Whether the blob could be a part of the target, if that is centred at `pixel`."""
        return math.dist(pixel, blob.centroid) < math.sqrt(self.area)

    def is_remnant(self, blob: Blob) -> bool:
        return blob.area < REMNANT * self._largest_area

    def comes_clear(self, blob: Blob, ignore: Array | None) -> bool:
        """Whether a small target has just come into full view. Until then its centroid lagged."""
        return self.is_small and any(self.cuts) and not any(self._cuts(blob, ignore))

    def add(self, blob: Blob, time: float, ignore: Array | None) -> None:
        """Judge how far the centroid has shifted on the target, by the changes of size and shape."""
        now, then = blob.spread / blob.area, self.blob.spread / self.blob.area
        deformation = np.abs(now - then).max() / max((now + then).trace(), 1e-9) * 2  # 0.1 for a tenth wider
        stride = math.dist(blob.centroid, self.blob.centroid) / math.sqrt(self._largest_area)
        self._largest_area = max(self._largest_area * math.exp(-stride / 2), self.area)  # it may recede
        step = math.log(blob.area / self.blob.area)
        self._deformation += SIZE_RATE * (deformation - self._deformation)
        self.blob, self.last_seen, self.cuts = blob, time, self._cuts(blob, ignore)
        self.count += 1
        self._seen_whole |= not any(self.cuts)
        if self._in_space:  # it approaches or recedes, so only a change in that rate is a change of outline
            self.area *= math.exp(self._growth_rate)
            self._growth_rate += max(1 / (self.count - 1), SIZE_RATE) * (step - self._growth_rate)
        growth = math.log(blob.area / self.area)
        unexplained = max(growth, 0) if any(self.cuts) and self.is_small else abs(growth)
        resized = RIM * math.expm1(unexplained) if self._seen_whole else PARTIAL_SHIFT
        if any(self.cuts) and not self.is_small:  # its visible part is followed
            resized = abs(step)
        self._shift = max(math.hypot(resized, self._deformation) - AREA_NOISE, 0)
        # A target of steady size that suddenly shrinks is going behind something, and keeps its size.
        step = max(growth, -2 * self._area_noise) if self.confirmed else growth
        self.area *= math.exp((SIZE_RATE if self.confirmed and not self._in_space else NEW_SIZE_RATE) * step)
        self._area_noise = max(self._area_noise + SIZE_RATE / 4 * (abs(step) - self._area_noise), AREA_NOISE)

    def errors(self) -> tuple[Array, Array]:
        """The covariances of the noise and the bias in the last blob's centroid and width.

        A cut adds to the noise across itself only: along the picture's edge, the centroid is as good as ever.
        """
        spread, extent = self.blob.spread, np.zeros((3, 3))
        extent[:2, :2], extent[2, 2] = spread, spread.trace()
        noise = np.diag([CENTROID_NOISE**2, CENTROID_NOISE**2, WIDTH_NOISE**2]) + self._shift**2 * extent
        for axis in range(2):
            if self.cuts[axis] or self.cuts[axis + 2]:
                noise[:2, :2] += (
                    CUT_SHIFT**2 * np.outer(spread[axis], spread[axis]) / max(spread[axis, axis], 1)
                )
                noise[2, 2] += PARTIAL_SHIFT**2 * extent[2, 2]
        bias = CENTROID_BIAS**2 * extent
        bias[2, 2] += WIDTH_BIAS**2
        return noise, bias

    @property
    def is_leaving(self) -> bool:
        """Whether it was last measured while shrinking at the picture's edge."""
        return any(self.cuts) and not all(self.cuts) and self.blob.area < self._largest_area / 2

    @property
    def is_small(self) -> bool:
        return max(self.area, self.blob.area) < SMALL * self.size[0] * self.size[1]

    def _cuts(self, blob: Blob, ignore: Array | None) -> list[bool]:
        """Whether the target may go on unseen to the left, top, right and bottom: all, by ignored pixels."""
        x, y, across, down = blob.box
        left, top, right, bottom = x - MARGIN, y - MARGIN, x + across + MARGIN, y + down + MARGIN
        if ignore is not None and ignore[max(top, 0) : bottom, max(left, 0) : right].any():
            return [True] * 4
        return [left < 0, top < 0, right > self.size[0], bottom > self.size[1]]
