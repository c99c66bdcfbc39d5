"""Where a mapped part lies on another map, with which it shares no frame and no clock.

A whole-map search from a few key frames proposes places. From each, the part is followed across the map frame
by frame, since both may be a little bent. A wrong answer ruins a map, so the whole overlap must agree.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose, between, compose, transform
from wayfix.lidar.correspondences import RangeErrors
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid
from wayfix.lidar.matcher import match
from wayfix.lidar.search import search_of
from wayfix.lidar.surfaces import surfaces_of
from wayfix.mapping.agreement import NEAR, MapCheck, WallRays
from wayfix.mapping.graph_distances import spanning_tree
from wayfix.mapping.keyframe_graph import ORIGIN, KeyframeGraph, carried, context_of
from wayfix.mapping.recognition import ELSEWHERE, SHIFT_DRIFT, SHIFT_SLACK, elsewhere, recognize
from wayfix.poses.graph import Edges

PROBE_SPACING, PROBES, CANDIDATES, FOLLOWED = 6, 8, 12, 3
"""Key frames between those searched from; searches in a round; poses kept of each; places then followed."""
LEAST_POINTS, LEAST_FIT = 15, 0.5
"""A frame is matched if so many of its points lie on mapped ground, and this share of those on walls."""
SPREAD = np.array([0.1, 0.1, 0.03])
"""Metres and radians by which a frame may lie off the step from a matched neighbour."""
ERRORS = RangeErrors(noise=0.03, shared=0.025)
"""Each wall of a map is off by a part of a cell, or drawn thick, along its whole length."""
MAP_ERROR = np.diag([0.01, 0.01, 0.003]) ** 2
"""The covariance that the map's own cells add to a match."""
RETRY = 3.0
"""Metres without a match from one search near the expected pose to the next."""
PATIENCE = 15
"""Frames that may fail to match, beyond the number that did, before a place is followed no further."""
PATCH = 0.25
"""Metres. The side of a square whose wall counts once, however often it was seen."""
ONE_WAY = 1 / 3
"""The weight of conflicts that go one way only, as of things set down. A wrong place has both kinds."""
LEAST_OVERLAP = 25.0
"""Metres of agreeing wall, less the cost of conflicts: two rooms. Half of a smaller part or map will do."""
LEAST_CROSSWISE = 0.08
"""The share of that wall which must fix the weaker direction. Two parallel walls prove nothing."""
CLEAR_LEAD = 0.02
"""A rival with half the overlap leaves the place in doubt, unless its agreement is less by this much."""


class Placement(NamedTuple):
    """A part's (n, 3) `poses` on a map, and the `anchors` from its origin to the frames that matched it."""

    poses: Array
    anchors: Edges
    overlap: float
    """Metres of wall that agree, less the cost of those that conflict."""
    agreement: float
    """The share that agrees, of the wall that the map says anything about."""


def place(
    graph: KeyframeGraph, grid: OccupancyGrid, least_agreement: float, start: Pose | None = None
) -> Placement | str:
    """Where `graph` lies on `grid`, or why that cannot be told.

    At `least_agreement`, the conflicts cancel all that agrees. `start` is roughly the first frame's pose.
    """
    follower, tried = _Follower(graph, grid, least_agreement), list[Placement]()
    for seeds in follower.proposals() if start is None else [follower.near(start)]:
        before = len(tried)
        for frame, pose in seeds:
            if len(tried) < before + FOLLOWED and all(elsewhere(old.poses[frame], pose) for old in tried):
                tried.append(follower.follow(frame, pose))
        if any(placement.overlap > 2 * follower.least_overlap for placement in tried):
            break
    if all(placement.overlap <= (follower.least_overlap if start is None else 0) for placement in tried):
        return "too little of it fits there"
    best, *others = sorted(tried, key=lambda placement: -placement.overlap)
    frames = best.anchors.pairs[:, 1]
    for other in others:
        alike = other.overlap > best.overlap / 2 and other.agreement > best.agreement - CLEAR_LEAD
        if alike and np.median(np.hypot(*(other.poses - best.poses)[frames, :2].T)) > ELSEWHERE:
            return "it fits in more than one place"
    return best


class _Follower:
    """Works in the frame of the grid's origin."""

    def __init__(self, graph: KeyframeGraph, grid: OccupancyGrid, least_agreement: float) -> None:
        self._graph, self._beams, self._grid = graph, graph.beams, OccupancyGrid(grid.cells, grid.resolution)
        self._origin, self._axes, self._check = grid.origin, grid.axes, MapCheck(self._grid)
        self._mapped = self._check.near_wall | ndimage.maximum_filter(grid.cells == FREE, 3)
        self._points = [downsample(beams).points for beams in self._beams]
        self._rays = WallRays.of(self._beams)
        if len(ranges := self._rays.ranges):  # in a place so open that few are near, the nearer half count
            self._rays = self._rays.only(ranges < max(NEAR, np.median(ranges)))
        patches = np.floor(self._rays.points(graph.poses) / PATCH).view(complex)[:, 0]
        _, patch, counts = np.unique(patches, return_inverse=True, return_counts=True)
        # A patch that one ray alone has met is likely to be a passer-by.
        self._lengths = PATCH * (counts[patch] > (len(self._beams) > 1)) / counts[patch]
        self._conflict_cost = least_agreement / (1 - least_agreement)
        walls = np.unique((np.argwhere(grid.cells == OCCUPIED) * grid.resolution // PATCH) @ (1, 1j))
        self.least_overlap = min(LEAST_OVERLAP, self._lengths.sum() / 2, PATCH * len(walls) / 2)

    def proposals(self) -> Iterator[list[tuple[int, Array]]]:
        """Rounds of frames with a pose for each, best first. Each round's searches span the whole part."""
        frames = np.arange(0, len(self._beams), PROBE_SPACING)
        rounds = -(-len(frames) // PROBES)
        for first in np.argsort(np.arange(rounds) * 0.618 % 1):
            found = []
            for frame in frames[first::rounds].tolist():
                starts = search_of(self._grid).candidates(downsample(self._beams[frame]), CANDIDATES)
                found += self._scored(frame, starts)
            yield [(frame, pose) for _, frame, pose in sorted(found, key=lambda seed: -seed[0])]

    def near(self, start: Pose) -> list[tuple[int, Array]]:
        """The first frame's best pose around `start`."""
        offsets = np.mgrid[-2:3, -2:3, -3:4].reshape(3, -1).T * (0.4, 0.4, 0.12)
        return [max(self._scored(0, between(self._origin, start) + offsets), key=lambda seed: seed[0])[1:]]

    def _scored(self, frame: int, starts: Array) -> list[tuple[float, int, Array]]:
        context = context_of(self._beams, self._graph.poses, frame)
        found = match(surfaces_of(self._grid), context, starts)
        scores = found.fits - self._check.in_open_space(found.poses.T[..., None], context).mean(axis=1)
        return [
            (score, frame, np.array(compose(self._origin, pose))) for score, pose in zip(scores, found.poses)
        ]

    def follow(self, seed: int, pose: Array) -> Placement:
        """What grows from frame `seed` at `pose`, bent no further than the part's graph allows."""
        poses, anchors = self._outward(seed, np.array(between(self._origin, pose)))
        if len(anchors.pairs) and self._judged(poses, anchors).agreement > LEAST_FIT:
            poses = replace(self._graph, poses=poses).held_by(anchors).poses
            # Frames that were missed or mismatched may fit, now that the others have pulled them closer.
            found = {frame: self._match(self._on_map(frame, pose), pose) for frame, pose in enumerate(poses)}
            anchors = _anchors(found)
            poses = replace(self._graph, poses=poses).held_by(anchors).poses if len(anchors.pairs) else poses
        return self._judged(poses, anchors)

    def _outward(self, seed: int, pose: Array) -> tuple[Array, Edges]:
        """Match each frame in turn, starting from the step that leads to it from nearer the `seed`."""
        own, count = self._graph.poses, len(self._beams)
        poses, matches, hits, misses = carried(own, own[seed], pose), {}, 0, 0
        unmatched, unsearched = np.zeros((2, count))
        for frame, parent, length in spanning_tree(self._graph.chain.plus(self._graph.closures), count, seed):
            poses[frame] = compose(poses[parent], between(own[parent], own[frame]))
            unmatched[frame], unsearched[frame] = unmatched[parent] + length, unsearched[parent] + length
            if misses > hits + PATIENCE or not len(points := self._on_map(frame, poses[frame])):
                continue
            found = self._match(points, poses[frame])
            if not found and unsearched[frame] > RETRY:
                unsearched[frame], found = 0.0, self._search(frame, poses[frame], unmatched[frame])
            if found:
                poses[frame], matches[frame], unmatched[frame], unsearched[frame] = found[0], found, 0.0, 0.0
            hits, misses = hits + bool(found), misses + (not found)
        return poses, _anchors(matches)

    def _on_map(self, frame: int, pose: Array) -> Array:
        """The frame's points that lie on mapped ground, or none if they are too few to match."""
        points = self._points[frame]
        mapped = points[self._check.look_up(self._mapped, *transform(pose, *points.T))]
        return mapped if len(mapped) >= max(LEAST_POINTS, len(points) / 3) else mapped[:0]

    def _match(self, points: Array, guess: Array) -> tuple[Array, Array] | None:
        """The pose and its information, if the points fit near `guess`."""
        if not len(points):
            return None
        found = match(surfaces_of(self._grid), points, guess, None, np.diag(SPREAD**-2.0)[None], ERRORS)
        return (found.poses[0], found.information[0]) if found.fits[0] >= LEAST_FIT else None

    def _search(self, frame: int, guess: Array, length: float) -> tuple[Array, Array] | None:
        """Look for the frame as far from `guess` as it may have drifted in `length` metres."""
        context, cell = context_of(self._beams, self._graph.poses, frame), self._grid.resolution
        reach = np.percentile(np.hypot(*context.T), 90) + SHIFT_SLACK + SHIFT_DRIFT * length
        left, bottom, right, top = (np.r_[guess[:2] - reach, guess[:2] + reach] / cell).clip(0).astype(int)
        cells = self._grid.cells[bottom:top, left:right]
        if not cells.size:
            return None
        around = OccupancyGrid(cells, cell, (left * cell, bottom * cell, 0.0))
        pose = recognize(around, self._beams[frame], context, guess[None], length)
        return None if pose is None else self._match(context, pose)

    def _judged(self, poses: Array, anchors: Edges) -> Placement:
        outcomes = self._check.outcomes(self._rays, poses)
        agreed, conflict = self._lengths @ outcomes.on_wall, self._lengths @ outcomes.conflicts
        missing = self._lengths @ (outcomes.conflicts & outcomes.through_wall)
        conflict -= (1 - ONE_WAY) * abs(conflict - 2 * missing)
        weak, strong = np.linalg.eigvalsh(anchors.information[:, :2, :2].sum(axis=0))
        overlap = (agreed - self._conflict_cost * conflict) * (weak > LEAST_CROSSWISE * strong)
        poses, steps = (np.column_stack(compose(self._origin, own.T)) for own in (poses, anchors.steps))
        anchors = Edges(anchors.pairs, steps, self._axes @ anchors.information @ self._axes.T)
        return Placement(poses, anchors, overlap, agreed / max(agreed + conflict, PATCH))


def _anchors(matches: Mapping[int, tuple[Array, Array] | None]) -> Edges:
    """An edge from the origin to each frame that has a match."""
    found = {frame: own for frame, own in matches.items() if own}
    information = np.reshape([own[1] for own in found.values()], (-1, 3, 3))
    return Edges(
        np.array([(ORIGIN, frame) for frame in found], np.int64).reshape(-1, 2),
        np.reshape([own[0] for own in found.values()], (-1, 3)),
        np.linalg.solve(np.eye(3) + information @ MAP_ERROR, information),
    )
