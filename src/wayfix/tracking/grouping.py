"""Blobs are not always one to a target: a target may fall into fragments, or share a blob with another."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from wayfix.arrays import Array
from wayfix.vision.blobs import Blob, joined

GAP = 0.1
"""Of the longer one's length: the widest gap between two fragments of a target."""
IN_LINE = 0.8
"""And the share of the narrower one's width that must face the other."""
REACH = 0.3
"""Of a blob's length: how far from it a much smaller blob starts no track."""
REMNANT = 0.2
"""A blob with less than this share of the area that a target had here is only its ghost or shadow."""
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
    if len(blobs) > 1:
        seen, holds = corners(blobs), _held(blobs, boxes, areas)
        owners = (
            np.where(holds.any(axis=1), holds.argmax(axis=1), -1) if len(boxes) else np.full(len(blobs), -1)
        )
        lengths = (seen[:, 2:] - seen[:, :2]).max(axis=1)
        a, b = seen[:, None], seen
        shared = np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2])
        in_line = (shared > IN_LINE * np.minimum(a[..., 2:] - a[..., :2], b[:, 2:] - b[:, :2])).any(axis=2)
        touching = in_line & (_gaps(a, b) < GAP * np.maximum.outer(lengths, lengths))
        rivals = (owners[:, None] != owners) & (np.minimum.outer(owners, owners) >= 0)
        if np.count_nonzero(links := touching & ~rivals) > len(blobs):
            count, labels = connected_components(links, directed=False)
            blobs = [joined([blobs[at] for at in np.flatnonzero(labels == label)]) for label in range(count)]
    single = []
    for blob, held in zip(blobs, _held(blobs, boxes, areas)):
        least = COMPARABLE * held.max(initial=0)
        if np.count_nonzero(held > least) > 1 and blob.area > least:
            largest[held.argmax()] = True
        else:
            single.append(blob)
    return single, largest


def has_parted(blob: Blob, boxes: Array, areas: Array) -> bool:
    """Whether a new blob is a good part of one of these targets, as when cars in a queue draw apart."""
    inside = ((boxes[:, :2] < blob.centroid) & (blob.centroid < boxes[:, 2:])).all(axis=1)
    return bool((inside & (blob.area > REMNANT * areas)).any())


def _held(blobs: list[Blob], boxes: Array, areas: Array) -> Array:
    """For each blob and target, the target's area if its centre is in the blob's box, and else 0."""
    seen, centres = corners(blobs)[:, None], (boxes[:, :2] + boxes[:, 2:]) / 2
    return ((seen[..., :2] < centres) & (centres < seen[..., 2:])).all(axis=2) * areas


def beside_larger(blob: Blob, blobs: list[Blob]) -> bool:
    """Whether a much larger blob is so near that this one may be its foot, shadow or reflection."""
    larger = corners([other for other in blobs if COMPARABLE * other.area > blob.area])
    return bool((_gaps(corners([blob]), larger) < REACH * (larger[:, 2:] - larger[:, :2]).max(axis=1)).any())


def _gaps(a: Array, b: Array) -> Array:
    """Between boxes, along the axis on which they are further apart."""
    return np.maximum(a[..., :2] - b[..., 2:], b[..., :2] - a[..., 2:]).max(axis=-1)
