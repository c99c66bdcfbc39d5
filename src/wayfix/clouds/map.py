"""The point-cloud map."""

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.clouds.levelling import upward
from wayfix.clouds.search import CloudSearch
from wayfix.clouds.surfels import NORMAL, keys_of, surfels_of
from wayfix.clouds.voxels import centroids
from wayfix.errors import InputError
from wayfix.geometry import rotations
from wayfix.geometry.spatial import Transform

MAX_MAP_POINTS = 200_000_000
"""A town, and several gigabytes of file."""
FEWEST = 100
"""Points, after thinning, without which a map cannot hold a pose."""
RADIUS = 50_000.0
"""Metres from its middle that a map may reach. Within them float32 is good to 2 mm."""
STRAYS = 0.01
"""The share of points that may lie further out, and are dropped."""
FINEST = 0.1
"""Metres between the points that are kept. Closer ones differ by little but a lidar's noise."""
MOST_SURFELS, ROOM = 10_000_000, 11_000_000
"""A map with more is thinned further, so that it loads in seconds and a gigabyte; and the hard limit."""
IN_A_CELL = 6.0
"""Points that a point's cell holds on average, so that its neighbours are enough for a plane."""
COARSER = 2.5
"""The ratio of the cells of one level to those of the next finer."""
BLIND = 10.0
"""Metres around a lidar in which it may have mapped nothing, not even the ground."""
PATCH = 8.0
"""Metres: the side of the cubes from which a large map's density is judged."""
_CHUNK = 1 << 20


class CloudMap:
    """A map of `points`, with shape (n, 3), in metres. Its z axis may be tilted by up to 30°.

    The work is done in a level frame in the middle of the map, whose pose in the map frame is `origin`.
    `levels` has the surfels in that frame at three spacings, the finest first.
    """

    def __init__(self, points: ArrayLike) -> None:
        middle, points = _centred(np.asarray(points))
        sample = _patches(points)
        self.resolution = FINEST
        """Metres between the points that were kept, at the least."""
        while len(thin := centroids(sample, self.resolution)) * len(points) > MOST_SURFELS * len(sample):
            self.resolution *= 1.2
        while len(kept := centroids(points, self.resolution, ROOM)) == ROOM:
            self.resolution *= 1.2  # the sample was denser than the rest
        del points
        if len(kept) < FEWEST:
            raise InputError(
                f"the map has only {len(kept)} points that are {FINEST:g} m apart, and needs {FEWEST}:"
                " is it in metres?"
            )
        cell = _cell_for(thin, 2.5 * self.resolution)
        coarse = centroids(kept, cell * COARSER / 3)
        tilt = Transform(0.0, 0.0, 0.0, *rotations.level(upward(surfels_of(coarse, cell * COARSER).rows)))
        self.origin = Transform(*middle.tolist()) @ tilt.inverse()
        turn = np.array(rotations.to_matrix(tilt[3:]), np.float32).T
        kept, coarse = kept @ turn, coarse @ turn
        self.levels = (
            surfels_of(kept, cell),
            surfels_of(coarse, cell * COARSER),
            surfels_of(centroids(coarse, cell * COARSER**2 / 3), cell * COARSER**2),
        )
        self.search = CloudSearch(self.levels)

    def points(self, level: int = 0) -> Array:
        """Those that a level kept, in the map frame."""
        turn = np.array(rotations.to_matrix(self.origin[3:]))
        return self.levels[level].rows[:, :NORMAL] @ turn.T + self.origin[:3]

    def covers(self, x: float, y: float) -> bool:
        """Whether the map has a point near this place, at any height."""
        return bool((np.abs(self.points(-1)[:, :2] - (x, y)).max(axis=1) < BLIND).any())


def check_count(points: int) -> None:
    """Refuse a map past the limit. A reader calls this before it decodes the points."""
    if points > MAX_MAP_POINTS:
        raise InputError(
            f"a map may have {MAX_MAP_POINTS:,} points, and this one has {points:,}: crop it, or thin it"
            f" to {FINEST:g} m, which loses nothing"
        )


def _centred(points: Array) -> tuple[Array, Array]:
    """The middle of the valid points, and those points about it in float32."""
    if points.ndim != 2 or points.shape[1] != 3 or points.dtype.kind not in "fiu":
        raise InputError(
            f"a map's points must be numbers with shape (n, 3), not {points.dtype} {points.shape}"
        )
    check_count(len(points))
    sample = _valid(points[:: len(points) // _CHUNK + 1])
    middle = np.median(sample.astype(np.float64), axis=0).round() if len(sample) else np.zeros(3)
    local, count, valid = np.empty(points.shape, np.float32), 0, 0
    for first in range(0, len(points), _CHUNK):
        chunk = _valid(points[first : first + _CHUNK]) - middle
        valid += len(chunk)
        if np.abs(chunk).max(initial=0) >= RADIUS:
            chunk = chunk[np.abs(chunk).max(axis=1) < RADIUS]
        local[count : count + len(chunk)] = chunk
        count += len(chunk)
    if count < (1 - STRAYS) * valid:
        raise InputError(f"the map reaches over {RADIUS / 1000:g} km from its middle: is it in metres?")
    return middle, local[:count]


def _valid(points: Array) -> Array:
    """Without those that are not finite or are all 0, which is how a lidar marks no return."""
    with np.errstate(all="ignore"):
        sizes = np.abs(points) @ np.ones(3, np.float32)
    valid = (sizes > 0) & (sizes < np.inf)
    return points if valid.all() else points[valid]


def _patches(points: Array) -> Array:
    """About a million of the points, in whole patches, so that they are as dense as all of them."""
    if len(points) < 2 * _CHUNK:
        return points
    return points[keys_of(points, PATCH) % 1_000_003 % (len(points) // _CHUNK) == 0]


def _cell_for(points: Array, cell: float) -> float:
    """The first size from `cell` up whose cubes hold enough points."""
    for _ in range(16):
        if len(points) >= IN_A_CELL * np.count_nonzero(np.diff(np.sort(keys_of(points, cell)), prepend=0)):
            break
        cell *= 1.2
    return cell
