"""Blobs as detections: which belong together, how far to trust a centroid, and whether a target moves."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.vision import Blob
from wayfix.vision.blobs import joined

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
SWAY = 0.02
"""Of the picture's diagonal: how far leaves move from side to side."""
PARALLAX = 0.5
"""Of the picture's shift under a moving camera: how far perspective may move still things besides."""
SMALL = 0.015
"""Of the picture's area. A smaller target that is cut off will soon come clear."""
CLEARANCE, CLEARING_TIME = 3.5, 1.5
"""It is given this many of its radii, or seconds, to do so, since its centroid is off until then."""
INSIDE = 0.6
"""A blob with this share of its box in a target's predicted one is a fragment of that target."""
GAP = 0.1
"""Of a blob's length: the widest gap between it and a fragment of the same target."""
REACH = 0.5
"""Likewise: how far from it a much smaller blob starts no track."""
REMNANT = 0.2
"""A blob with less than this share of the area that a target had here is only its ghost or shadow."""
FEWEST_BLOBS = 4
"""To confirm a small target. Any three points fit a constant acceleration, so the fourth is a test."""
COMPARABLE = 0.3
"""A target with this share of another's area shifts the centroid of their joint blob too far for either."""


def corners(blobs: list[Blob]) -> Array:
    """Each blob's left, top, right and bottom edges, which lie half a pixel beyond its outermost centres."""
    boxes = np.array([blob.box for blob in blobs], float).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes - 0.5


def regrouped(blobs: list[Blob], boxes: Array, areas: Array) -> tuple[list[Blob], Array]:
    """Join the fragments of each target, and leave out blobs that several share, as measuring none of them.

    `boxes` and `areas` are what the confirmed targets are predicted to have. Also returns, for each target,
    whether it is the largest in a shared blob, and so is known to be there.
    """
    largest = np.zeros(len(boxes), bool)
    if not (blobs and len(boxes)):
        return blobs, largest
    seen, centres = corners(blobs)[:, None], (boxes[:, :2] + boxes[:, 2:]) / 2
    holds = ((seen[..., :2] < centres) & (centres < seen[..., 2:])).all(axis=2) * areas
    sides = np.minimum(seen[..., 2:], boxes[:, 2:]) - np.maximum(seen[..., :2], boxes[:, :2])
    inside = sides.clip(0).prod(axis=2) / (seen[..., 2:] - seen[..., :2]).prod(axis=2)
    groups: dict[int, list[Blob]] = {}
    for index, (blob, held, shares) in enumerate(zip(blobs, holds, inside)):
        members = held > COMPARABLE * held.max()
        owner = int(held.argmax() if held.any() else shares.argmax())
        if members.sum() > 1 and blob.area > COMPARABLE * held.max():
            largest[owner] = True
        else:
            groups.setdefault(owner if held.any() or shares[owner] > INSIDE else -1 - index, []).append(blob)
    return [whole for group in groups.values() for whole in _reassembled(group)], largest


def beside_larger(blob: Blob, blobs: list[Blob]) -> bool:
    """Whether a much larger blob is so near that this one may be its foot, shadow or reflection."""
    larger = corners([other for other in blobs if COMPARABLE * other.area > blob.area])
    return bool((_gaps(corners([blob]), larger) < REACH * (larger[:, 2:] - larger[:, :2]).max(axis=1)).any())


def _gaps(a: Array, b: Array) -> Array:
    """Between boxes, along the axis on which they are further apart."""
    return np.maximum(a[:, :2] - b[:, 2:], b[:, :2] - a[:, 2:]).max(axis=1)


def _reassembled(fragments: list[Blob]) -> list[Blob]:
    """Join to the largest fragment those that all but touch it. The rest are targets that have parted."""
    whole, apart = fragments[0], []
    for fragment in fragments[1:]:
        if _gaps(corners([whole]), corners([fragment]))[0] < GAP * max(fragments[0].box[2:]):
            whole = joined([whole, fragment])
        else:
            apart.append(fragment)
    return [whole, *apart]


class BlobHistory:
    """One target's blobs so far, in pictures of this `size`. It is placed on so many `axes`."""

    def __init__(
        self, blob: Blob, time: float, size: tuple[int, int], ignore: Array | None, axes: int
    ) -> None:
        self._in_space = axes == 3
        self._origin, self._born, self._size = corners([blob])[0], time, size
        self.camera_shift = np.zeros(2)
        """Pixels that the camera's own motion has moved it by since it was born."""
        self._first_cuts = self._cuts(blob, ignore)
        self.restart(blob, time, ignore)

    def restart(self, blob: Blob, time: float, ignore: Array | None) -> None:
        """Forget the target's size and shape, and take this blob's."""
        self.blob, self.area, self.last_seen, self.cuts = blob, blob.area, time, self._cuts(blob, ignore)
        self._fullest, self.count, self._seen_whole = blob.area, 1, not any(self.cuts)
        self._area_noise, self._deformation = AREA_NOISE, NEW_DEFORMATION
        self._looming = 0.0
        self._shift = FIRST_SHIFT if self._seen_whole else PARTIAL_SHIFT

    def is_cut_short(self, blob: Blob, ignore: Array | None) -> bool:
        """Whether this blob is too little of the target to say where its centre is.

        A large target may stay across the picture's edge for long, so there its visible part is followed.
        """
        cuts = self._cuts(blob, ignore)
        lost = self._seen_whole and any(cuts) and blob.area < MOSTLY_SEEN * self.area
        return lost and (all(cuts) or self._is_small)

    def is_near(self, blob: Blob, pixel: Array) -> bool:
        """Whether the blob could be a part of the target, if that is centred at `pixel`."""
        return math.dist(pixel, blob.centroid) < math.sqrt(self.area)

    def is_remnant(self, blob: Blob) -> bool:
        return blob.area < REMNANT * self._fullest

    def comes_clear(self, blob: Blob, ignore: Array | None) -> bool:
        """Whether a small target has just come into full view. Until then its centroid lagged."""
        return self._is_small and any(self.cuts) and not any(self._cuts(blob, ignore))

    def add(self, blob: Blob, time: float, ignore: Array | None, confirmed: bool) -> None:
        """Judge how far the centroid has shifted on the target, by the changes of size and shape."""
        now, then = blob.spread / blob.area, self.blob.spread / self.blob.area
        deformation = np.abs(now - then).max() / max((now + then).trace(), 1e-9) * 2  # 0.1 for a tenth wider
        stride = math.dist(blob.centroid, self.blob.centroid) / math.sqrt(self._fullest)
        self._fullest = max(self._fullest * math.exp(-stride / 2), self.area)  # it may be moving away
        step = math.log(blob.area / self.blob.area)
        self._deformation += SIZE_RATE * (deformation - self._deformation)
        self.blob, self.last_seen, self.cuts, self.count = (
            blob,
            time,
            self._cuts(blob, ignore),
            self.count + 1,
        )
        self._seen_whole |= not any(self.cuts)
        if self._in_space:  # it looms or recedes, so only a change in that rate is a change of outline
            self.area *= math.exp(self._looming)
            self._looming += max(1 / (self.count - 1), SIZE_RATE) * (step - self._looming)
        growth = math.log(blob.area / self.area)
        unexplained = max(growth, 0) if any(self.cuts) and self._is_small else abs(growth)
        resized = RIM * math.expm1(unexplained) if self._seen_whole else PARTIAL_SHIFT
        if any(self.cuts) and not self._is_small:  # its visible part is followed
            resized = abs(step)
        self._shift = max(math.hypot(resized, self._deformation) - AREA_NOISE, 0)
        # A target of steady size that suddenly shrinks is going behind something, and keeps its size.
        step = max(growth, -2 * self._area_noise) if confirmed else growth
        self.area *= math.exp((SIZE_RATE if confirmed and not self._in_space else NEW_SIZE_RATE) * step)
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
    def has_moved(self) -> bool:
        """Whether its opposite edges have both gone further than leaves sway, however large it is."""
        (left, top, right, bottom), cuts = (
            (corners([self.blob])[0] - self._origin - np.tile(self.camera_shift, 2)).tolist(),
            self.cuts,
        )
        free = [not (now or first) for now, first in zip(cuts, self._first_cuts)]
        travel = math.hypot(_travel(left, right, *free[::2]), _travel(top, bottom, *free[1::2]))
        needed = SWAY * math.hypot(*self._size) + PARALLAX * math.hypot(*self.camera_shift)
        if any(cuts) and self._is_small and self.last_seen - self._born < CLEARING_TIME:
            needed = max(needed, CLEARANCE * math.sqrt(2 * self.blob.spread.trace()))
        return travel > needed and (self.count >= FEWEST_BLOBS or not self._is_small)

    @property
    def is_leaving(self) -> bool:
        """Whether it was last measured while shrinking at the picture's edge."""
        return any(self.cuts) and not all(self.cuts) and self.blob.area < self._fullest / 2

    @property
    def _is_small(self) -> bool:
        return self.area < SMALL * self._size[0] * self._size[1]

    def _cuts(self, blob: Blob, ignore: Array | None) -> list[bool]:
        """Whether the target may go on unseen to the left, top, right and bottom: all, by ignored pixels."""
        x, y, across, down = blob.box
        left, top, right, bottom = x - MARGIN, y - MARGIN, x + across + MARGIN, y + down + MARGIN
        if ignore is not None and ignore[max(top, 0) : bottom, max(left, 0) : right].any():
            return [True] * 4
        return [left < 0, top < 0, right > self._size[0], bottom > self._size[1]]


def _travel(low: float, high: float, low_free: bool, high_free: bool) -> float:
    """How far a box has moved along an axis, by the shifts of those edges that are not cut off."""
    if low_free != high_free:
        return abs(low if low_free else high)
    return min(abs(low), abs(high)) if low * high > 0 else 0.0
