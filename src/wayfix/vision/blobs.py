"""The connected regions of a mask, described by their image moments."""

from dataclasses import dataclass

import cv2
import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.filters import GaussianMixture
from wayfix.vision.regions import outlines_of, painted

MIN_AREA = 12
"""Pixels. Anything smaller is more often noise than a target."""


@dataclass(frozen=True, eq=False)
class Blob:
    """One region, with its holes filled. Pixel (0, 0) is the centre of the top left one; y points down."""

    area: float
    centroid: Array
    spread: Array
    """The 2 x 2 covariance of its pixels about the centroid."""
    hu: Array
    """Hu's seven moments, which do not change as the shape moves, grows or turns."""
    box: tuple[int, int, int, int]
    """Left, top, width and height."""


def find_blobs(mask: Array, min_area: float = MIN_AREA) -> list[Blob]:
    """The regions of a uint8 or boolean mask that have `min_area` pixels or more, largest first."""
    if mask.ndim != 2 or mask.dtype not in (np.uint8, np.bool_):
        raise InputError(f"a mask must be a 2-D uint8 or boolean array, not {mask.shape} of {mask.dtype}")
    blobs = []
    for outline in outlines_of(mask):
        left, top, width, height = box = cv2.boundingRect(outline)
        if width * height < min_area:
            continue
        # The outline runs through the centres of the edge pixels, so its own moments would miss their halves.
        moments = cv2.moments(painted([outline - (left, top)], (height, width)).view(np.uint8))
        if (area := moments["m00"]) >= min_area:
            hu = frozen(cv2.HuMoments(moments).ravel())
            blobs.append(Blob(area, *centroid_and_spread(moments, left, top), hu, box))
    return sorted(blobs, key=lambda blob: -blob.area)


def centroid_and_spread(moments: dict[str, float], left: int, top: int) -> tuple[Array, Array]:
    """From OpenCV's moments of a window with this corner."""
    area = moments["m00"]
    centroid = np.array([left + moments["m10"] / area, top + moments["m01"] / area])
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / area
    return frozen(centroid), frozen(spread)


def joined(parts: list[Blob]) -> Blob:
    """Several regions as one. Hu's moments are those of the first."""
    if len(parts) == 1:
        return parts[0]
    areas, centroids = np.array([part.area for part in parts]), np.array([part.centroid for part in parts])
    whole = GaussianMixture.from_arrays(
        areas, centroids, np.array([part.spread for part in parts]), ()
    ).collapse()
    boxes = np.array([part.box for part in parts])
    low, high = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    return Blob(
        float(areas.sum()), whole.mean, whole.covariance, parts[0].hu, (*low.tolist(), *(high - low).tolist())
    )
