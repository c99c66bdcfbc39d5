"""Key frames with the measurements that tie their poses to each other, and perhaps to an earlier map."""

from dataclasses import dataclass, replace

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import between, compose, transform
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.scan import Beams
from wayfix.mapping.keyframes import Keyframes
from wayfix.poses.graph import NO_EDGES, Edges, optimize

ORIGIN = -1
"""In an edge, the origin of the map's frame in place of a key frame."""
LINK = 1e-2 * np.eye(3)
"""The information of the one trusted edge that holds a part in place, and leaves the say to the others."""
CONTEXT = 4
"""Key frames to either side whose points must fit too. One scan has too many look-alikes."""
CONTEXT_CELL = 0.2
"""Metres of wall that one of those points stands for."""
LEAST_SIGHT = 5.0
"""Metres within which two frames may overlap, however cramped the building."""


@dataclass(frozen=True, eq=False)
class KeyframeGraph:
    """The key frames of `parts`, one after another, at (n, 3) `poses`.

    The trusted edges of the `chain` join all the frames. `closures` may be wrong, and have a robust loss.
    """

    parts: tuple[Keyframes, ...]
    poses: Array
    chain: Edges
    closures: Edges = NO_EDGES

    @property
    def beams(self) -> list[Beams]:
        """Of each key frame."""
        return [beams for part in self.parts for beams in part.beams]

    def optimized(self, more: Edges = NO_EDGES, iterations: int = 20) -> "KeyframeGraph":
        """With the poses that best fit its edges and `more`. The origin stays, or else the first frame."""
        trusted = self.chain.plus(more)
        if ORIGIN not in trusted.pairs:
            return replace(self, poses=optimize(self.poses, trusted, self.closures, iterations))
        poses = np.vstack([np.zeros(3), self.poses])
        trusted, closures = (edges._replace(pairs=edges.pairs + 1) for edges in (trusted, self.closures))
        return replace(self, poses=optimize(poses, trusted, closures, iterations)[1:])

    def held_by(self, closures: Edges) -> "KeyframeGraph":
        """Optimized with more `closures`, which join what the chain did not, and nearly fit already."""
        link = Edges(closures.pairs[:1], closures.steps[:1], LINK[None])
        return replace(self, chain=self.chain.plus(link), closures=self.closures.plus(closures)).optimized()

    def plus(self, other: "KeyframeGraph") -> "KeyframeGraph":
        """Both graphs, with no new edge between them."""

        def shifted(edges: Edges) -> Edges:
            return edges._replace(pairs=edges.pairs + len(self.poses) * (edges.pairs != ORIGIN))

        edges = self.chain.plus(shifted(other.chain)), self.closures.plus(shifted(other.closures))
        return KeyframeGraph(self.parts + other.parts, np.vstack([self.poses, other.poses]), *edges)

    def by_part(self) -> list[tuple[Keyframes, slice]]:
        """Each part with its rows of `poses`, in the order of the logs."""
        stops = np.cumsum([len(part.rows) for part in self.parts]).tolist()
        rows = [(part, slice(stop - len(part.rows), stop)) for part, stop in zip(self.parts, stops)]
        return sorted(rows, key=lambda pair: (pair[0].log, pair[0].first))


def context_of(beams: list[Beams], poses: Array, frame: int) -> Array:
    """The (n, 2) points of `frame` and its neighbours, in its own base frame, one for each patch of wall."""
    rows = range(max(frame - CONTEXT, 0), min(frame + CONTEXT + 1, len(poses)))
    seen = [(between(poses[frame], poses[row]), downsample(beams[row]).points) for row in rows]
    points = np.concatenate([np.column_stack(transform(step, *own.T)) for step, own in seen])
    cells = np.floor(points / CONTEXT_CELL).view(complex)[:, 0]
    return points[np.sort(np.unique(cells, return_index=True)[1])]


def sight_of(beams: list[Beams]) -> float:
    """A typical long range, in metres."""
    ranges = np.concatenate([np.hypot(*own.points().T) for own in beams])
    return max(float(np.percentile(ranges, 90)), LEAST_SIGHT)


def carried(poses: Array, start: Array, end: Array) -> Array:
    """(n, 3) `poses` after the rigid motion that takes the pose `start` to `end`."""
    return np.column_stack(compose(end, between(start, poses.T)))
