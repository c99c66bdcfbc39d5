"""A map from a log whose path is known already."""

from collections.abc import Callable, Iterator

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.geometry.planar import between
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Beams, Scan
from wayfix.mapping.assembly import assemble
from wayfix.mapping.beam_order import PairedOrder
from wayfix.mapping.drawing import worth_drawing
from wayfix.mapping.keyframes import KEY_SHIFT, KEY_TURN, sweep_time
from wayfix.mapping.result import Mapping, Part, Progress, Scans, quietly


def map_along(
    log: Scans, pose_at: Callable[[Array], Array], base: OccupancyGrid | float, progress: Progress = quietly
) -> Mapping:
    """`pose_at` gives the base's (n, 3) poses at n times, NaN where it has none. `log` is read twice.

    `base` is the resolution of a new map, or an old map to update.
    """
    spans = [(scan.time, sweep_time(scan)) for scan, _ in progress(log, "Reading")]
    times, durations = np.reshape(spans, (-1, 2)).T
    poses = pose_at(times)
    if not np.isfinite(poses).any():
        raise InputError(
            f"no pose has the time of a scan, which run from {times.min():.3f} to {times.max():.3f} s: "
            "give poses on the log's clock"
        )
    sweeps = np.nan_to_num(np.column_stack(between(poses.T, pose_at(times + durations).T)))
    wanted, kept, order = _spread_out(poses), dict[int, Beams](), PairedOrder()

    def scans() -> Iterator[Scan]:
        """The log again. On the way, keep the wanted scans and learn the order of their beams."""
        for row, (scan, _) in enumerate(progress(log, "Drawing")):
            sweep = tuple(sweeps[row].tolist())
            if row in wanted and order.beams(scan, sweep).returns:
                order.observe(scan, sweep, tuple(poses[row].tolist()))
                kept[row] = order.beams(scan, sweep)
            yield scan

    parts = (Part(0, slice(0, len(times)), 0.0),)
    return assemble(worth_drawing(scans(), poses, sweeps, order), times, poses, parts, kept, base)


def _spread_out(poses: Array) -> set[int]:
    """Rows with a pose, about as far apart as key frames."""
    known = np.flatnonzero(np.isfinite(poses).all(axis=1))
    x, y, yaw = between(poses[known[:-1]].T, poses[known[1:]].T)
    progress = np.concatenate([[0], np.maximum(np.hypot(x, y) / KEY_SHIFT, np.abs(yaw) / KEY_TURN).cumsum()])
    return set(known[np.unique(progress.astype(int), return_index=True)[1]].tolist())
