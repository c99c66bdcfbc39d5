"""Where the default detector works: a view that is smaller than a large frame, and free of shake."""

import cv2
import numpy as np
from numpy import uint8

from wayfix.arrays import Array
from wayfix.vision.detector import planes_of
from wayfix.vision.regions import halved
from wayfix.vision.stabilizer import enlarged, stabilize

SMALL, LARGE = 200_000, 600_000
"""Pixels. A frame with more than SMALL is halved, and again while it has more than LARGE. That halves the
noise, and lenses and codecs leave little detail in the single pixels of such frames."""


class StabilizedView:
    """Takes pictures from a frame of this (height, width) to the view, and masks back."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape, self.scale = shape, 1
        while shape[0] * shape[1] > (LARGE * self.scale**2 if self.scale > 1 else SMALL):
            if min(shape) < 2 * self.scale:
                break
            self.scale *= 2
        self.motion: Array | None = None
        """The 2 x 3 map from the view to the shrunk frame, or None if the camera is where it began."""

    def planes(self, frame: Array) -> Array:
        """The shrunk frame's luma and, in colour, its two chromas."""
        frame = self._shrunk(frame)
        return planes_of(frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_BGR2YCrCb))

    def stabilized(self, planes: Array) -> Array:
        return (
            planes if self.motion is None else np.array([stabilize(plane, self.motion) for plane in planes])
        )

    def from_frame(self, mask: Array | None, outside: bool) -> Array:
        """A frame's mask as a boolean one of the view, which is `outside` where the frame does not reach."""
        height, width = self._shape[0] // self.scale, self._shape[1] // self.scale
        mask = np.zeros((height, width), uint8) if mask is None else self._shrunk(mask)
        if self.motion is not None:
            mask = cv2.warpAffine(
                mask, self.motion, (width, height), flags=cv2.WARP_INVERSE_MAP, borderValue=int(outside)
            )
        return mask > 0

    def to_frame(self, mask: Array) -> Array:
        """A boolean mask of the view, as 0 or 255 on the frame."""
        mask = np.negative(mask.view(uint8))
        if self.motion is not None:
            mask = cv2.warpAffine(
                mask, self.motion, mask.shape[::-1], None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
            )
        if self.scale == 1:
            return mask
        # Negating a wider integer fills its bytes, in a fifth of the time that resizing takes.
        mask = np.negative((mask & 1).astype(f"u{self.scale}")).view(uint8).repeat(self.scale, axis=0)
        below, beside = (length % self.scale for length in self._shape)
        return (
            cv2.copyMakeBorder(mask, 0, below, 0, beside, cv2.BORDER_REPLICATE) if below or beside else mask
        )

    def shake(self) -> Array | None:
        """`motion`, in the frame's own pixels."""
        return None if self.motion is None else enlarged(self.motion, self.scale)

    def _shrunk(self, picture: Array) -> Array:
        for _ in range(self.scale.bit_length() - 1):
            picture = halved(picture)
        return picture
