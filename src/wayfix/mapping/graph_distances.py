"""How far apart key frames are along the edges of their graph, which says how far they may have drifted."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from wayfix.arrays import Array
from wayfix.mapping.recognition import SHIFT_DRIFT, TURN_DRIFT
from wayfix.poses.graph import Edges

UNCERTAINTY_SHARE = 0.1
"""An uncertain edge counts as this share of the drive that would drift by its standard deviation."""


class GraphDistances:
    """Shortest ways along a `chain` of frames, and along closures that are added in order of their ends."""

    def __init__(self, chain: Edges) -> None:
        lengths = _lengths(chain)
        self._driven = np.concatenate([[0], lengths.cumsum()])
        self._graph = sparse.csr_matrix((lengths, chain.pairs.T), shape=(len(self._driven),) * 2)
        self._passed = self._driven.copy()
        """Metres driven when each frame was passed, had the robot taken every shortcut since."""

    def add(self, closure: Edges) -> None:
        """Join an earlier frame to the latest one."""
        self._graph += sparse.csr_matrix((_lengths(closure), closure.pairs.T), shape=self._graph.shape)
        frame = closure.pairs[0, 1]
        self._passed[:frame] = self._driven[frame] - self.within(frame, np.inf)[:frame]

    def back_from(self, frame: int) -> Array:
        """Metres from the latest frame to each earlier one. Between closures they all grow alike."""
        return self._driven[frame] - self._passed[:frame]

    def within(self, frame: int, limit: float) -> Array:
        """Metres from any frame to every frame, and infinity past `limit`."""
        return dijkstra(self._graph, directed=False, indices=frame, limit=limit)


def _lengths(edges: Edges) -> Array:
    """Metres driven along each edge, or more if it is uncertain."""
    spread = np.sqrt(np.linalg.inv(edges.information).diagonal(axis1=1, axis2=2))
    drifted = (
        np.maximum(spread[:, :2].max(axis=1) / SHIFT_DRIFT, spread[:, 2] / TURN_DRIFT) * UNCERTAINTY_SHARE
    )
    return np.maximum(np.hypot(*edges.steps[:, :2].T), drifted)


def spanning_tree(edges: Edges, count: int, root: int) -> list[tuple[int, int, float]]:
    """Each frame with its parent on the shortest way to `root` and the metres to that, nearest first."""
    pairs, firsts = np.unique(edges.pairs, axis=0, return_index=True)
    graph = sparse.csr_matrix((_lengths(edges)[firsts], pairs.T), shape=(count, count))
    distances, parents = dijkstra(graph, directed=False, indices=root, return_predecessors=True)
    parents[root], order = root, np.argsort(distances, kind="stable")
    return list(
        zip(order.tolist(), parents[order].tolist(), (distances - distances[parents])[order].tolist())
    )
