"""With the whole recording in hand: join broken tracks, fill their gaps, and smooth them."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import median_filter

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.filters import Gaussian
from wayfix.filters.kernels import back_smoother
from wayfix.tracking.assignment import assign
from wayfix.tracking.flight import along_flight
from wayfix.tracking.modes import transition
from wayfix.tracking.track import Track

LONGEST_GAP = 4.0
"""Seconds across which two tracks may be joined."""
JOIN_GATE = 16.0
"""The highest cost of a join: the NIS of position, velocity and size across the gap, and the gap's own."""
GAP_COST = 2.0
"""For each second."""
SIZE_NOISE = 0.15
"""The standard deviation of the log of a target's size, from one side of a gap to the other."""
END = 0.5
"""Seconds at each end of a track over which its size is taken."""
CENTRE_TIME, SIZE_TIME = 0.15, 0.4
"""Seconds over which a box's centre and size are smoothed."""
MOST_SHIFT, REWEIGHTINGS = 0.25, 8
"""Boxes in a row that smoothing shifts by more than this share of their size, as it would a ball's on its
arc, count four times as much, up to so many times over."""
FLIGHT_GATE = 22.5
"""The NIS of position and velocity under which two fits are of one flight: chi-square's 99.9% point."""
SETTLING = 10
"""Frames in which a new track's process noise is still its prior's, which allows for any target."""
FEWEST = 3
"""Measurements that a track must have."""


class TrackSmoother:
    """Keeps each target's measured states, from before it was confirmed too, with the boxes as detected."""

    def __init__(self) -> None:
        self._frames: dict[float, int] = {}
        self._pieces: dict[int, list[Track]] = defaultdict(list)

    def add(self, time: float, measured: dict[int, Track]) -> None:
        """Note a frame, and the targets that were measured in it, by their serial numbers."""
        self._frames[time] = len(self._frames)
        for serial, track in measured.items():
            self._pieces[serial].append(track)

    def smoothed(self) -> list[list[Track]]:
        times = list(self._frames)
        frames: list[list[Track]] = [[] for _ in times]
        pieces = [piece for piece in self._pieces.values() if piece[-1].id and len(piece) >= FEWEST]
        for id, chain in enumerate(_joined(pieces), 1):
            first, last = self._frames[chain[0].time], self._frames[chain[-1].time]
            tracks = _filled(chain, times[first : last + 1])
            rows = zip(frames[first : last + 1], tracks, *_smoothed(tracks), _boxes(tracks))
            for frame, track, belief, densities, box in rows:
                frame.append(replace(track, id=id, belief=belief, densities=densities, box=box))
        return frames


class Smoothable:
    """What every tracker offers, if it is made with `smooth=True`."""

    def __init__(self, smooth: bool) -> None:
        self._smoother = TrackSmoother() if smooth else None

    def smoothed(self) -> list[list[Track]]:
        """For each update so far, its tracks as judged from all updates. They are numbered afresh."""
        if self._smoother is None:
            raise InputError("this tracker has kept no history: make it with smooth=True")
        return self._smoother.smoothed()


def _joined(pieces: list[list[Track]]) -> list[list[Track]]:
    """Link the ends of pieces to the starts of later ones, by the likeliest assignment."""
    pieces = sorted(pieces, key=lambda piece: piece[0].time)
    starts = np.array([piece[0].time for piece in pieces])
    heads = [
        _smoothed([track for track in piece if track.time < start + 2 * END])[0][0]
        for piece, start in zip(pieces, starts)
    ]
    first_sizes = np.array([_log_size(piece, piece[0].time) for piece in pieces])
    pairs = []
    for row, piece in enumerate(pieces):
        end, size = piece[-1], _log_size(piece, piece[-1].time)
        for column in range(*starts.searchsorted([end.time, end.time + LONGEST_GAP], "right")):
            gap = starts[column] - end.time
            cost = _nis(heads[column], end.predict(gap)) + ((first_sizes[column] - size) / SIZE_NOISE) ** 2
            if (gain := JOIN_GATE - cost - GAP_COST * gap) > 0:
                pairs.append((row, column, gain))
    rows, columns, gains = np.reshape(pairs, (-1, 3)).T
    rows, columns = rows.astype(int), columns.astype(int)
    chosen = assign(rows, columns, gains, (len(pieces), len(pieces)))
    earlier = dict(zip(columns[chosen].tolist(), rows[chosen].tolist()))
    chains: list[list[Track]] = []
    chain_of: dict[int, list[Track]] = {}
    for index, piece in enumerate(pieces):
        if index not in earlier:
            chains.append([])
        chain_of[index] = chain_of[earlier[index]] if index in earlier else chains[-1]
        chain_of[index] += piece
    return chains


def _nis(first: Gaussian, second: Gaussian) -> float:
    """Of the difference between two states' positions and velocities."""
    kept = 2 * len(first.mean) // 3
    offset, spread = (first.mean - second.mean)[:kept], (first.covariance + second.covariance)[:kept, :kept]
    return float(offset @ np.linalg.solve(spread, offset))


def _log_size(piece: list[Track], time: float) -> float:
    """The log of its boxes' height about that time, which an occluder changes less than their width."""
    heights = [
        track.box[3] - track.box[1]
        for track in piece
        if track.box is not None and abs(track.time - time) < END
    ]
    return math.log(np.median(heights)) if heights else 0.0


def _filled(measured: list[Track], times: list[float]) -> list[Track]:
    """A track for each of the times: the measured one, or the prediction from the one before."""
    known, tracks = {track.time: track for track in measured}, measured[:1]
    for time in times[1:]:
        last = tracks[-1]
        tracks.append(
            known.get(time) or Track(0, time, last.predict(time - last.time), last.densities, last.last_seen)
        )
    return tracks


def _smoothed(tracks: list[Track]) -> tuple[list[Gaussian], Array]:
    """The beliefs by the Rauch-Tung-Striebel pass, and the densities of each step's own process noise."""
    axes, densities = tracks[0].axes, np.array([track.densities for track in tracks])
    if not densities.any():  # only a flight has no process noise
        return _smoothed_flights(tracks), frozen(densities)
    densities[:SETTLING] = np.minimum(densities[:SETTLING], densities[min(SETTLING, len(tracks) - 1)])
    models = [transition(axes, round(later.time - track.time, 9)) for track, later in pairwise(tracks)]
    moments, smooth_back = np.array([track.belief.moments for track in tracks]), back_smoother(3 * axes)
    means, covariances = moments[:, -1], moments[:, :-1]
    for row, (F, noises) in reversed(list(enumerate(models))):
        Q, residual = np.dot(noises.T, densities[row]), means[row + 1] - F @ means[row]
        smooth_back(means[row], covariances[row], F, Q, residual, covariances[row + 1])
    return [Gaussian.from_moments(each) for each in frozen(moments)], frozen(densities)


def _smoothed_flights(tracks: list[Track]) -> list[Gaussian]:
    """A flight's last fit holds all of its observations, so it is carried back for as long as it agrees.

    In the gap after a bounce, the flight changes where the two parabolas are nearest.
    """
    beliefs, last, apart = [tracks[-1].belief], tracks[-1], math.inf
    for track in reversed(tracks[:-1]):
        back = along_flight(last.belief, track.time - last.time)
        distance = math.inf if track.seen else math.dist(back.mean[:3], track.position)
        if not (distance < apart or _nis(back, track.belief) < FLIGHT_GATE):
            back, last = track.belief, track
        beliefs.append(back)
        apart = distance
    return beliefs[::-1]


def _boxes(tracks: list[Track]) -> list[Array | None]:
    """Smoothing splines through the detected boxes' centres and log sizes."""
    seen = np.array([track.box is not None for track in tracks])
    if not seen.any():
        return [None] * len(tracks)
    boxes = np.array([(0, 0, 1, 1) if track.box is None else track.box for track in tracks])
    dt = (tracks[-1].time - tracks[0].time) / (len(tracks) - 1)
    detected, weights = (boxes[:, :2] + boxes[:, 2:]) / 2, seen.astype(float)
    sizes = np.exp(_spline(np.log(boxes[:, 2:] - boxes[:, :2]), weights, SIZE_TIME / dt))
    for _ in range(REWEIGHTINGS):
        centres = _spline(detected, weights, CENTRE_TIME / dt)
        shifts = median_filter((centres - detected)[seen], (5, 1), mode="nearest")  # outliers stay smoothed
        shifted = np.flatnonzero(seen)[np.sum(shifts**2, axis=1) > MOST_SHIFT**2 * sizes[seen].prod(axis=1)]
        if not len(shifted):
            break
        weights[shifted] *= 4
    return list(frozen(np.hstack([centres - sizes / 2, centres + sizes / 2])))


def _spline(values: Array, weights: Array, frames: float) -> Array:
    """Whittaker's smoother: least squares on weighted residuals and second differences, over `frames`."""
    count, bands = len(values), np.zeros((3, len(values)))
    for lag, products in enumerate(([1, 4, 1], [-2, -2], [1])):
        bands[lag, : count - lag] = frames**4 * np.convolve(np.ones(count - 2), products)
    bands[0] += weights
    return solveh_banded(bands, values * weights[:, None], lower=True)
