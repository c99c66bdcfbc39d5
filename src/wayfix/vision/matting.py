"""A blob's outline to a fraction of a pixel, for when its width has to give its distance."""

from dataclasses import replace

import cv2
import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.vision.blobs import Blob, centroid_and_spread

RIM = 3
"""Pixels on either side of a mask's edge within which the true one lies."""
BLUR = 2.0
"""Pixels over which the colours on the two sides are averaged."""
LEAST_CONTRAST = 15.0
"""Grey levels between those colours, below which the mask is believed."""
PIXEL_SPREAD = 1 / 12
"""The variance that a pixel's own width adds to a shape's."""


def refined(blob: Blob, frame: Array, mask: Array) -> Blob:
    """The blob, with each pixel of its rim counted by the share of the inner colour in its own."""
    left, top, width, height = blob.box
    corner = np.maximum([left - 2 * RIM, top - 2 * RIM], 0)
    window = np.s_[corner[1] : top + height + 2 * RIM, corner[0] : left + width + 2 * RIM]
    picture, region = np.atleast_3d(frame[window]).astype(np.float32), (mask[window] > 0).view(np.uint8)
    depth = cv2.distanceTransform(region, cv2.DIST_L2, 3)
    inner = depth > min(RIM, depth.max() / 2)
    outer = cv2.distanceTransform(1 - region, cv2.DIST_L2, 3) > RIM - 1
    if not (inner.any() and outer.any()):
        return blob
    target, ground = _spread_out(picture, inner), _spread_out(picture, outer)
    contrast = np.square(target - ground).sum(axis=2)
    opacity = ((picture - ground) * (target - ground)).sum(axis=2) / np.maximum(contrast, 1)
    opacity = np.where(inner | outer | (contrast < LEAST_CONTRAST**2), region, opacity)
    # Noise would swell the faint side of the edge, if only the other were clipped.
    opacity = ((opacity - 0.15) / 0.7).clip(0, 1)
    moments = cv2.moments(opacity.astype(np.float32))
    if not 0.3 < moments["m00"] / blob.area < 1.5:  # a neighbour is in the window
        return blob
    centroid, spread = centroid_and_spread(moments, *corner)
    if np.linalg.eigvalsh(spread)[0] <= PIXEL_SPREAD:
        return blob
    return replace(
        blob, area=moments["m00"], centroid=centroid, spread=frozen(spread - PIXEL_SPREAD * np.eye(2))
    )


def _spread_out(picture: Array, where: Array) -> Array:
    """At each pixel, the mean colour of the nearest pixels `where`."""
    weights = where.astype(np.float32)
    blur = {"ksize": (0, 0), "sigmaX": BLUR}
    sums = np.atleast_3d(cv2.GaussianBlur(picture * weights[:, :, None], **blur))
    return sums / (cv2.GaussianBlur(weights, **blur)[:, :, None] + 1e-12)
