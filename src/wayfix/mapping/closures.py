"""Close loops: where the path may have come back, search the map of the earlier visit for the robot."""

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import between, compose
from wayfix.lidar.downsampling import evenly
from wayfix.mapping.agreement import MapCheck
from wayfix.mapping.drawing import draw_map
from wayfix.mapping.graph_distances import GraphDistances
from wayfix.mapping.keyframe_graph import context_of
from wayfix.mapping.keyframes import Keyframes
from wayfix.mapping.recognition import SHIFT_DRIFT, recognize
from wayfix.mapping.soundness import Fault
from wayfix.poses.graph import NO_EDGES, Edges, cost, optimize

DETOUR = 15.0
"""Metres. Two frames are on a loop if the way along the graph is twice their distance, plus this."""
CLOSURE_SPACING = 3
"""Key frames from one search to the next."""
VISIT, VISIT_FRAMES, VISIT_CELL = 15.0, 30, 0.1
"""The map of an earlier visit: metres of path to either side, the frames drawn, and metres in a cell."""
INFORMATION = np.diag([0.05**-2, 0.05**-2, 0.01**-2])
"""Of a closure."""
MOST_COST, MOST_COST_TO_MEND = 16.0, 100.0
"""The chi-square that a closure may add: the 99.9% point, or far more where the map is already wrong."""
AGREED = 3.0
"""Under this chi-square the poses already agree with a closure, and the graph need not be solved."""
CONTRADICTION = 0.15
"""The share of the points in open space at which the two visits, as they lie, contradict each other."""
MOST_REFUSED = 3
"""Contradictions that closures may fail to mend, besides one for every two closures."""


class LoopCloser:
    """The graph of the key frames: their `poses`, the `chain` of steps between them and the `closures`.

    `draft` is the particle filter's path. A loop is looked for wherever it or the graph comes within a third
    of `sight` metres of itself, plus its drift.
    """

    def __init__(self, frames: Keyframes, draft: Array, sight: float) -> None:
        self.poses, self.chain, self.closures = frames.poses[frames.rows], frames.chain(), NO_EDGES
        self._rows, self._refused, self._last_search = frames.rows, list[int](), -CLOSURE_SPACING
        self._beams = frames.beams
        self._draft = draft
        self._sight = sight
        self._along_graph = GraphDistances(self.chain)

    def consider(self, frame: int) -> None:
        """Try to close a loop from `frame` to an earlier one. Call it for the frames in order."""
        if frame < self._last_search + CLOSURE_SPACING:
            return
        paths = self.poses, self._draft
        around = self._along_graph.back_from(frame)
        apart = np.minimum(*(_distances(path[:frame], path[frame]) for path in paths))
        within = (apart < self._sight / 3 + SHIFT_DRIFT * around) & (around > 2 * apart + DETOUR)
        if not within.any():
            return
        self._last_search, earlier = frame, int(np.where(within, apart, np.inf).argmin())
        beside = self._along_graph.within(earlier, VISIT)[:frame]
        visit = evenly(np.flatnonzero((beside < VISIT) & (beside < around / 2)), VISIT_FRAMES)
        expected = np.array(
            [compose(self.poses[earlier], between(path[earlier], path[frame])) for path in paths]
        )
        grid = draw_map(((self._beams[row], self.poses[row]) for row in visit), VISIT_CELL)
        context = context_of(self._beams, self.poses, frame)
        pose = recognize(grid, self._beams[frame], context, expected, around[earlier])
        if pose is not None:
            nearest = visit[_distances(self.poses[visit], pose).argmin()]
            step = between(self.poses[nearest], pose)
            closure = Edges(np.array([[nearest, frame]]), np.array([step]), INFORMATION[None])
            self._add(
                closure,
                contradicted=MapCheck(grid).in_open_space(self.poses[frame], context).mean() > CONTRADICTION,
            )

    def fault(self) -> Fault | None:
        """Why the path is wrong, if too many closures were needed and would not fit."""
        if len(self._refused) < MOST_REFUSED + len(self.closures.pairs) / 2:
            return None
        reason = f"the robot is back at one of {len(self._refused)} places that its path cannot reach"
        return Fault(reason, self._rows[self._refused[0]])

    def _add(self, closure: Edges, contradicted: bool) -> None:
        """Keep `closure` if the graph can bend to it. One that it cannot is mostly a look-alike aisle."""
        closures = self.closures.plus(closure)
        if closure.chi_squares(self.poses)[0] > AGREED:
            before = optimize(self.poses, self.chain, self.closures)
            after = optimize(before, self.chain.plus(closure), self.closures)
            added = cost(after, self.chain, closures) - cost(before, self.chain, self.closures)
            if added >= (MOST_COST_TO_MEND if contradicted else MOST_COST):
                self._refused += [closure.pairs[0, 1]] * bool(contradicted)
                return
            self.poses = after
        self.closures = closures
        self._along_graph.add(closure)


def _distances(poses: Array, pose: Array) -> Array:
    return np.hypot(*(poses - pose)[:, :2].T)
