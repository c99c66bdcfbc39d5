"""Align every key frame with all that overlap it, as one least-squares problem (Lu and Milios 1997)."""

import numpy as np
from scipy.spatial import KDTree

from wayfix.arrays import Array
from wayfix.mapping.patches import Patches
from wayfix.poses.graph import Edges, optimize

TOLERANCES = (0.2, 0.2, 0.12, 0.12, 0.07, 0.05, 0.03, 0.03)
"""Metres within which two patches count as one surface, in each round."""
PARTNERS = 24
"""Frames that each is compared with, besides its neighbours in the log."""
PLACE = 0.25
"""The side of the square that an anchor stands for, as a share of the lidar's sight."""
LEAST_SHARED = 0.08
"""The share of a scan that a partner must have seen. Less may be a coincidence."""


def refine(poses: Array, patches: Patches, chain: Edges, closures: Edges, sight: float, seed: int) -> Array:
    """Better (n, 3) `poses`, from ones that are right to a few decimetres. `sight` is a typical long range.

    The `chain` and the `closures` decide only what the scans leave open, such as the length of a corridor.
    """
    pairs = _pairs(poses, sight, np.random.default_rng(seed))
    for tolerance in TOLERANCES:
        overlaps, shared = patches.measure(poses, pairs, tolerance)
        # A scan's errors recur with every partner, so together they count as one measurement.
        overlaps = overlaps.only(shared >= LEAST_SHARED).weighted(1 / PARTNERS)
        poses = optimize(poses, chain.plus(overlaps), closures, iterations=1)
    return poses


def _pairs(poses: Array, sight: float, rng: np.random.Generator) -> Array:
    """Each frame with its neighbours in the log, and with a random few of the anchors nearby."""
    anchors = _anchors(poses, sight * PLACE)
    tree, pairs = KDTree(poses[anchors, :2]), []
    for frame, pose in enumerate(poses):
        nearby = rng.permutation(anchors[tree.query_ball_point(pose[:2], sight)])[:PARTNERS]
        partners = {*nearby.tolist(), *range(max(frame - 2, 0), min(frame + 3, len(poses)))} - {frame}
        pairs += [(partner, frame) for partner in sorted(partners)]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _anchors(poses: Array, side: float) -> Array:
    """The first frame in each square of this `side` to face each quarter of the compass.

    Later visits are tied only to these. Tying them to each other would take time cubic in the visits.
    """
    return np.unique(poses // (side, side, np.pi / 2), axis=0, return_index=True)[1]
