"""Lidar SLAM from end to end: the front end, the particle filter, loop closures, merging and the map."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.geometry.planar import as_pose, between, compose
from wayfix.lidar.grid import NO_OBSTACLES, OCCUPIED, OccupancyGrid
from wayfix.lidar.scan import Beams
from wayfix.mapping.assembly import assemble
from wayfix.mapping.breaks import split_at_breaks
from wayfix.mapping.closures import LoopCloser
from wayfix.mapping.drawing import worth_drawing
from wayfix.mapping.finishing import wall_direction
from wayfix.mapping.grid_filter import GridFilter
from wayfix.mapping.keyframe_graph import ORIGIN, KeyframeGraph, carried, sight_of
from wayfix.mapping.keyframes import Keyframes
from wayfix.mapping.merging import anchor, merge
from wayfix.mapping.motions import scans_in
from wayfix.mapping.refinement import refine
from wayfix.mapping.result import LogPart, Mapping, Progress, Scans, quietly
from wayfix.mapping.settings import Settings
from wayfix.mapping.soundness import Fault, fault_of_path

DRAFT_RESOLUTION = 0.1
"""Metres. The filter's maps need be no finer when the graph finishes its work."""


def build_map(
    *logs: Scans,
    update: OccupancyGrid | None = None,
    start: ArrayLike | None = None,
    progress: Progress = quietly,
    **settings: Any,
) -> Mapping:
    """One map of `logs`, which need share no frame or clock. Check the result's `fault` and `others`.

    It is the map to `update`, on which the first log may be given a rough `start`; or else a new one, with
    its origin at the first scan. `settings` are the fields of `Settings`. Each log is read more than once, so
    an iterator is first read into a list.
    """
    chosen = Settings(**settings)
    logs = tuple(list(log) if isinstance(log, Iterator) else log for log in logs)
    if update is not None and OCCUPIED not in update.cells:
        raise InputError(NO_OBSTACLES)
    if start is not None and update is None:
        raise InputError("a start is a pose on a map to update, and there is none")
    parts = [part for index, log in enumerate(logs) for part in split_at_breaks(log, index, progress)]
    if not parts:
        raise InputError("there are no scans to map")
    builder = _Builder(logs, chosen, progress)
    graphs = [builder.graph_of(part) for part in parts if len(part.rows)]
    blank = [builder.blank(part) for part in parts if not len(part.rows)]

    known, rest = None, dict.fromkeys(graphs, "")
    if update is not None:
        first = None if start is None else as_pose(start, "start")
        known, rest = anchor(graphs, update, first, progress)
    separate = merge(rest, progress).items()
    maps = [builder.finish(known, update)] if known else []
    maps += [replace(builder.finish(graph), apart=why) for graph, why in separate]
    main, *others = maps + blank
    if update is not None and not known and not main.fault:
        remedy = "; if it is of this building, say where it begins with --start" * (start is None)
        main = replace(main, fault=f"the log cannot be placed on the old map, as {main.apart}{remedy}")
    return replace(main, others=tuple(others), apart="")


def filter_path(frames: Keyframes, settings: Settings, progress: Progress = quietly) -> Array:
    """The key frames' (n, 3) poses by the particle filter."""
    resolution = settings.resolution if settings.filter_only else max(settings.resolution, DRAFT_RESOLUTION)
    slam = GridFilter(frames.beams[0], settings.count, resolution, settings.seed)
    steps = frames.chain().steps
    for frame in progress(range(1, len(frames.rows)), "Filtering"):
        slam.update(frames.beams[frame], steps[frame - 1], frames.covariances[frame])
    return slam.path()


def _span(part: Keyframes, first: int) -> LogPart:
    """`part` as the rows of a map from `first` on."""
    times, odometry = part.times, part.odometry
    events = [event for event in odometry.events if event.until >= times.min() and event.time <= times.max()]
    return LogPart(
        part.log, slice(first, first + len(times)), part.start, part.cause, events, odometry.learned
    )


class _Builder:
    """Takes each part to a graph, and each graph to a map."""

    def __init__(self, logs: Sequence[Scans], settings: Settings, progress: Progress) -> None:
        self._logs, self._settings, self._progress = logs, settings, progress
        self._drafts: dict[Keyframes, Array] = {}
        self._faults: dict[Keyframes, Fault | None] = {}

    def graph_of(self, part: Keyframes) -> KeyframeGraph:
        self._drafts[part] = draft = filter_path(part, self._settings, self._progress)
        self._faults[part] = fault_of_path(part)
        if self._settings.filter_only:
            chain = part.chain()
            return KeyframeGraph((part,), draft, chain.along(draft, chain.information))
        closer = LoopCloser(part, draft, sight_of(part.beams))
        for frame in self._progress(range(len(draft)), "Closing loops"):
            closer.consider(frame)
        self._faults[part] = self._faults[part] or closer.fault()
        return KeyframeGraph((part,), closer.poses, closer.chain, closer.closures)

    def blank(self, part: Keyframes) -> Mapping:
        return assemble([], part.times, part.poses, (_span(part, 0),), {}, self._settings.resolution)

    def finish(self, graph: KeyframeGraph, old: OccupancyGrid | None = None) -> Mapping:
        if not self._settings.filter_only:
            graph = refine(graph, self._settings.seed)
        path, ordered = graph.poses, graph.by_part()
        if old is None:
            path = np.column_stack(between(path[ordered[0][1].start], path.T))
            path = np.column_stack(between((0.0, 0.0, wall_direction(graph.beams, path)), path.T))

        rows, parts, poses, drafts, fault = np.empty(len(path), np.int64), [], list[Array](), [], None
        for part, frames in ordered:
            first = sum(map(len, poses))
            rows[frames] = first + part.rows
            parts.append(_span(part, first))
            poses.append(np.where(part.checks["frozen"][:, None], np.nan, part.every_pose(path[frames])))
            drafts.append(part.every_pose(carried(self._drafts[part], np.zeros(3), path[frames][0])))
            if (found := self._faults[part]) and not fault:
                fault = Fault(found.reason, max(found.row, 0) + first if len(ordered) > 1 else found.row)

        keyframes = dict(sorted(zip(rows.tolist(), graph.beams), key=lambda pair: pair[0]))
        scans = self._scans([(part, own) for (part, _), own in zip(ordered, poses)])
        times, base = np.concatenate([part.times for part, _ in ordered]), old or self._settings.resolution
        mapping = assemble(scans, times, np.concatenate(poses), tuple(parts), keyframes, base, fault)
        closures = rows[graph.closures.pairs[graph.closures.pairs[:, 0] != ORIGIN]]
        draft = None if self._settings.filter_only else np.concatenate(drafts)
        to_stamps = np.concatenate([part.to_stamps for part, _ in ordered])
        at_stamps = np.column_stack(compose(mapping.poses.T, to_stamps.T))
        return replace(mapping, poses=at_stamps, draft=draft, closures=closures)

    def _scans(self, placed: list[tuple[Keyframes, Array]]) -> Iterator[tuple[Beams, Array]]:
        """What is worth drawing of these parts, given each scan's pose, in one more pass over their logs."""
        for index, group in groupby(placed, lambda pair: pair[0].log):
            scans, read = scans_in(self._logs[index], self._progress, "Drawing"), 0
            for part, poses in group:
                own = islice(scans, part.first - read, part.first - read + len(poses))
                yield from worth_drawing(own, poses, part.sweeps, part.odometry)
                read = part.first + len(poses)
