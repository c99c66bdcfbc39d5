"""Align every key frame with all that overlap it, as one least-squares problem (Lu and Milios 1997)."""

import numpy as np
from scipy.spatial import KDTree

from wayfix.arrays import Array
from wayfix.mapping.keyframe_graph import KeyframeGraph, sight_of
from wayfix.mapping.patches import Patches

TOLERANCES = (0.2, 0.2, 0.12, 0.12, 0.07, 0.05, 0.03, 0.03)
"""Metres within which two patches count as one surface, in each round."""
PARTNERS = 24
"""Frames that each is compared with, besides its neighbours in the log."""
PLACE = 0.25
"""The side of the square that a representative frame stands for, as a share of the lidar's sight."""
LEAST_SHARED = 0.08
"""The share of a scan that a partner must have seen. Less may be a coincidence."""


def refine(graph: KeyframeGraph, seed: int) -> KeyframeGraph:
    """Better poses, from ones that are right to a few decimetres.

    The graph's own edges decide only what the scans leave open, such as the length of a corridor.
    """
    patches = Patches(graph.beams)
    pairs = _pairs(graph.poses, sight_of(graph.beams), np.random.default_rng(seed))
    for tolerance in TOLERANCES:
        overlaps, shared = patches.measure(graph.poses, pairs, tolerance)
        # A scan's errors recur with every partner, so together they count as one measurement.
        overlaps = overlaps.only(shared >= LEAST_SHARED).weighted(1 / PARTNERS)
        graph = graph.optimized(overlaps, iterations=1)
    return graph


def _pairs(poses: Array, sight: float, rng: np.random.Generator) -> Array:
    """Each frame with its neighbours in the log, and with a random few of the representatives nearby."""
    chosen = _representatives(poses, sight * PLACE)
    tree, pairs = KDTree(poses[chosen, :2]), []
    for frame, pose in enumerate(poses):
        nearby = rng.permutation(chosen[tree.query_ball_point(pose[:2], sight)])[:PARTNERS]
        partners = {*nearby.tolist(), *range(max(frame - 2, 0), min(frame + 3, len(poses)))} - {frame}
        pairs += [(partner, frame) for partner in sorted(partners)]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _representatives(poses: Array, side: float) -> Array:
    """The first frame in each square of this `side` to face each quarter of the compass.

    Later visits are tied only to these. Tying them to each other would take time cubic in the visits.
    """
    return np.unique(poses // (side, side, np.pi / 2), axis=0, return_index=True)[1]
