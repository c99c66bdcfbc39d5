"""What every background subtractor shares: the checks on a frame, and pixels that it must ignore."""

import cv2
import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError

MAX_PIXELS = 36_000_000
"""A little over an 8K frame."""


class Detector:
    """Learns a scene's background from the frames that it is shown, and marks what differs from it.

    For a detector of your own, override `apply`. Those here fill in the three methods that it calls.
    """

    shake: Array | None = None
    """If the camera had moved in the last frame, the 2 x 3 map from the first frame's pixels to its own."""
    panning = False
    """Whether the camera was moving on to a new view in the last frame, so that nothing could be detected."""
    _shape: tuple[int, ...] | None = None
    _unseen: Array | None = None
    """The pixels that have been ignored in every frame so far, if there are any."""

    def apply(self, frame: Array, ignore: Array | None = None) -> Array:
        """A new (height, width) uint8 mask, 255 on what moves and 0 elsewhere, for a grey or BGR frame.

        Pixels where `ignore` is not zero are 0 in the mask, and teach the background nothing.
        """
        frame = self._checked(frame)
        ignore = None if ignore is None else as_mask(ignore, frame.shape[:2])
        if self._shape is None:
            self._shape, self._unseen = frame.shape, ignore
            self._start(frame)
        elif self._unseen is not None:
            hidden = None if ignore is None else self._unseen & ignore
            revealed = self._unseen if hidden is None else self._unseen ^ hidden
            if cv2.hasNonZero(revealed):
                self._adopt(frame, revealed)
            self._unseen = hidden
        mask = self._segment(frame, ignore)
        return mask if ignore is None else mask & ~ignore

    def _start(self, frame: Array) -> None:
        """Take the first frame for the background."""

    def _adopt(self, frame: Array, where: Array) -> None:
        """Forget the background at the pixels `where`, and take the frame's."""

    def _segment(self, frame: Array, ignore: Array | None) -> Array:
        """Mark the foreground, and learn from the rest."""
        raise NotImplementedError("a Detector must override apply(frame, ignore)")

    def _checked(self, frame: Array) -> Array:
        if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
            kind = frame.dtype if isinstance(frame, np.ndarray) else type(frame).__name__
            raise InputError(f"a frame must be a uint8 array, not {kind}")
        if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)) or not frame.size:
            raise InputError(
                f"a frame must have shape (height, width) or (height, width, 3), not {frame.shape}"
            )
        if frame.shape[0] * frame.shape[1] > MAX_PIXELS:
            raise InputError(f"a frame may have {MAX_PIXELS:,} pixels, not {_describe(frame.shape)}")
        frame = np.ascontiguousarray(frame[:, :, 0] if frame.shape[2:] == (1,) else frame)
        if self._shape not in (None, frame.shape):
            raise InputError(
                f"this frame is {_describe(frame.shape)}, but the first was {_describe(self._shape)}: "
                "all frames must have one size and kind"
            )
        return frame


def as_mask(mask: Array, shape: tuple[int, ...]) -> Array:
    """A new uint8 array that is 255 where `mask`, which must have this shape, is not zero."""
    if np.shape(mask) != shape:
        raise InputError(f"a mask must have the frame's shape, {shape}, not {np.shape(mask)}")
    return np.negative(np.not_equal(mask, 0, order="C").view(np.uint8))


def planes_of(frame: Array) -> Array:
    """The frame with shape (channels, height, width), so that a row of one channel is one run of bytes."""
    if frame.ndim == 2:
        return frame[np.newaxis]
    planes = np.empty((3, *frame.shape[:2]), np.uint8)
    cv2.split(frame, list(planes))
    return planes


def _describe(shape: tuple[int, ...]) -> str:
    return f"{shape[1]} x {shape[0]} {'grey' if len(shape) == 2 else 'colour'}"
