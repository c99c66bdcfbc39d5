"""Join the parts that overlap into one graph, and tie graphs to an earlier map."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from wayfix.geometry.planar import Pose, between
from wayfix.lidar.grid import OccupancyGrid
from wayfix.mapping.closures import CLOSURE_SPACING, INFORMATION, VISIT_CELL
from wayfix.mapping.drawing import draw_map
from wayfix.mapping.keyframe_graph import KeyframeGraph
from wayfix.mapping.placement import Placement, place
from wayfix.mapping.result import Progress
from wayfix.poses.graph import Edges

LEAST_AGREEMENT = 0.82
"""The share of their common walls on which two parts must agree."""
LEAST_AGREEMENT_WITH_OLD, LEAST_AGREEMENT_FROM_START = 0.77, 0.6
"""And a part with a map to update, which is expected to be out of date; and if its start is given, too."""


def merge(graphs: dict[KeyframeGraph, str], progress: Progress) -> dict[KeyframeGraph, str]:
    """As few graphs as their overlaps allow, the largest first, each with why it could not be placed."""
    waiting, merged = dict(graphs), {}
    while waiting:
        largest = max(waiting, key=lambda graph: len(graph.poses))
        why = waiting.pop(largest)
        merged[_grown(largest, waiting, progress)] = why
    return dict(sorted(merged.items(), key=lambda pair: -len(pair[0].poses)))


def anchor(
    graphs: list[KeyframeGraph], old: OccupancyGrid, start: Pose | None, progress: Progress
) -> tuple[KeyframeGraph | None, dict[KeyframeGraph, str]]:
    """One graph in the frame of `old`, of all that lie on it or on one that does; and the rest, with why."""
    known, rest = None, {}
    for graph in progress(graphs, "Placing on the old map"):
        given = start if graph is graphs[0] else None
        found = place(graph, old, LEAST_AGREEMENT_FROM_START if given else LEAST_AGREEMENT_WITH_OLD, given)
        if isinstance(found, str):
            rest[graph] = found
        else:
            held = replace(graph, poses=found.poses).held_by(found.anchors)
            known = known.plus(held) if known else held
    return _grown(known, rest, progress) if known else None, rest


def _grown(graph: KeyframeGraph, waiting: dict[KeyframeGraph, str], progress: Progress) -> KeyframeGraph:
    """`graph` with all that can be placed on it, which leave `waiting`. The others learn why not."""
    untried, grid = list(waiting), None
    for _ in progress(range(len(waiting) ** 2), "Merging"):
        if not untried:
            break
        other, grid = untried.pop(0), grid or draw_map(zip(graph.beams, graph.poses), VISIT_CELL)
        if isinstance(found := place(other, grid, LEAST_AGREEMENT), str):
            waiting[other] = waiting[other] or found
        else:
            del waiting[other]
            graph, untried, grid = _joined(graph, other, found), list(waiting), None
    return graph


def _joined(graph: KeyframeGraph, other: KeyframeGraph, placement: Placement) -> KeyframeGraph:
    """Each of a few matched frames of `other` closes a loop with the nearest frame of `graph`."""
    frames = placement.anchors.pairs[::CLOSURE_SPACING, 1]
    _, nearest = KDTree(graph.poses[:, :2]).query(placement.poses[frames, :2])
    steps = np.column_stack(between(graph.poses[nearest].T, placement.poses[frames].T))
    pairs = np.column_stack([nearest, frames + len(graph.poses)])
    closures = Edges(pairs, steps, np.tile(INFORMATION, (len(pairs), 1, 1)))
    return graph.plus(replace(other, poses=placement.poses)).held_by(closures)
