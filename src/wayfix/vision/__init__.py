"""Cameras, and what moves in their pictures.

`MotionDetector` keeps a running mean and deviation of each pixel, and learns nothing under a target. A frame
of more than 0.2 million pixels is halved first, and again while it has more than 0.6 million.

- If the camera shakes, it follows the background's corners, and undoes the shift and turn where that clearly
  fits better. It starts again after a pan, or when most of the picture has changed and settled.
- If the light changes, it fits one colour map to the whole picture, and applies that to the background.
- As shadow it drops what is dimmer by up to half, with the ground's hue and texture, and the plain dim patch
  that hangs on a target of another colour.
- For swaying trees, it widens the tolerance of pixels that jump between nearby colours.
- It absorbs a ghost: a still region whose outline is an edge in the background and not in the frame. A target
  that stops has the edge in the frame, so it stays.

`ViBe` has 20 samples, a radius of 20, 2 matches and a subsampling of 16 unless given. The pixels of a row
share some random choices, which keeps each pixel's probabilities and spares memory traffic.
"""

from wayfix.errors import InputError, needs_extra

with needs_extra("vision"):
    import cv2  # noqa: F401

from wayfix.vision.blobs import Blob, find_blobs
from wayfix.vision.camera import Camera, body_pose, look_at
from wayfix.vision.detector import Detector
from wayfix.vision.motion import MotionDetector
from wayfix.vision.vibe import ViBe

__all__ = [
    "Blob",
    "Camera",
    "Detector",
    "MotionDetector",
    "ViBe",
    "body_pose",
    "detector_named",
    "find_blobs",
    "look_at",
]


def detector_named(name: str, seed: int = 0) -> Detector:
    """What `--detector` means: "default" or "vibe"."""
    if name not in ("default", "vibe"):
        raise InputError(f"there is no detector {name!r}: choose default or vibe")
    return ViBe(seed) if name == "vibe" else MotionDetector()
