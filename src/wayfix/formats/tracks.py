"""The rows of `tracks.csv`, and of MOTChallenge's layout."""

import numpy as np

from wayfix.arrays import Array
from wayfix.filters import Gaussian
from wayfix.tracking import Landing, Track

STATE = ("x", "y", "vx", "vy", "ax", "ay")
SPATIAL_STATE = ("x", "y", "z", "vx", "vy", "vz", "ax", "ay", "az")
_UPPER = {size: np.triu_indices(size) for size in (2, 3, 6, 9)}


def _triangle(prefix: str, names: tuple[str, ...]) -> list[str]:
    return [f"{prefix}cov_{names[row]}_{names[column]}" for row, column in zip(*_UPPER[len(names)])]


def track_header(axes: int) -> list[str]:
    """The columns for tracks on a plane, which has one z, or in space."""
    state = STATE if axes == 2 else SPATIAL_STATE
    landing = ["landing_time", "landing_x", "landing_y", *_triangle("landing_", state[:2])]
    return [
        *("time", "frame", "track", "status", *state, *["z"] * (axes == 2)),
        *(*(f"ahead_{axis}" for axis in state[:axes]), "pixel_x", "pixel_y", "area"),
        *(*_triangle("", state), *_triangle("ahead_", state[:axes]), "left", "top", "right", "bottom"),
        *landing * (axes == 3),
    ]


def track_row(
    frame: int, track: Track, ahead: Gaussian, pixel: Array, height: float | None, landing: Landing | None
) -> list[object]:
    """One track in one frame, with its prediction `ahead`. `height` is the plane's, if there is one."""
    axes = track.axes
    lands: list[object] = [None] * 6
    if landing:
        lands = [landing.time, *landing.place.mean.tolist(), *landing.place.covariance[_UPPER[2]].tolist()]
    return [
        *(track.time, frame, track.id, "seen" if track.seen else "coasting", *track.belief.mean.tolist()),
        *(
            *[height] * (axes == 2),
            *ahead.mean[:axes].tolist(),
            *pixel.tolist(),
            track.blob and track.blob.area,
        ),
        *(*track.covariance[_UPPER[3 * axes]].tolist(), *ahead.covariance[_UPPER[axes]].tolist()),
        *([None] * 4 if track.box is None else track.box.tolist()),
        *lands * (axes == 3),
    ]


def mot_line(number: int, id: int, box: Array) -> str:
    """Frame, id, left, top, width, height, a confidence of 1, and no place in the world."""
    left, top, right, bottom = box.tolist()
    return f"{number},{id},{left:.2f},{top:.2f},{right - left:.2f},{bottom - top:.2f},1,-1,-1,-1\n"
