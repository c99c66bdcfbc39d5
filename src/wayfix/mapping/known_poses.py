"""A map from a log whose path is known already."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.geometry.planar import between
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Beams, Scan
from wayfix.mapping.assembly import assemble
from wayfix.mapping.drawing import worth_drawing
from wayfix.mapping.keyframes import key_spacings
from wayfix.mapping.motions import beams_of, motions_of, scans_in
from wayfix.mapping.result import LogPart, Mapping, Progress, Scans, quietly, seconds_into
from wayfix.odometry import Odometry
from wayfix.odometry.pairs import measurements_of


def map_along(
    log: Scans, pose_at: Callable[[Array], Array], base: OccupancyGrid | float, progress: Progress = quietly
) -> Mapping:
    """`pose_at` gives the base's (n, 3) poses at n times, NaN where it has none.

    `base` is the resolution of a new map, or an old map to update. The poses stand in for the log's odometry,
    so the lidar is calibrated against them. `log` is read three times.
    """
    stamps = [(scan.time, scan.lidar) for scan in scans_in(log, progress, "Reading")]
    times, lidars = np.array([time for time, _ in stamps]), [lidar for _, lidar in stamps]
    poses = pose_at(times)
    if not np.isfinite(poses).any():
        raise InputError(
            f"no pose has the time of a scan, which run from {times.min():.3f} to {times.max():.3f} s: "
            "give poses on the log's clock"
        )
    odometry, placed = Odometry(), np.asarray(np.isfinite(poses).all(axis=1))
    pairs = compress(zip(scans_in(log, progress, "Calibrating"), poses), placed)
    motions = motions_of(measurements_of(pairs), odometry)
    durations = {each.motion.scan.lidar: each.duration for each in motions}
    began = times - odometry.delay
    first, last = pose_at(began), pose_at(began + [durations.get(lidar, 0.0) for lidar in lidars])
    first = np.where(np.isfinite(first), first, poses)
    sweeps = np.nan_to_num(np.column_stack(between(first.T, last.T)))
    wanted, kept = _spread_out(first), dict[int, Beams]()

    def scans() -> Iterator[Scan]:
        """The log again. On the way, keep the wanted scans."""
        for row, scan in enumerate(scans_in(log, progress, "Drawing")):
            if row in wanted and (beams := beams_of(scan, tuple(sweeps[row].tolist()), odometry)).returns:
                kept[row] = beams
            yield scan

    parts = (LogPart(0, slice(0, len(times)), seconds_into(log, times[0])),)
    mapping = assemble(worth_drawing(scans(), first, sweeps, odometry), times, first, parts, kept, base)
    return replace(mapping, poses=poses)


def _spread_out(poses: Array) -> set[int]:
    """Rows with a pose, about as far apart as key frames."""
    known = np.flatnonzero(np.isfinite(poses).all(axis=1))
    progress = np.append(0, key_spacings(between(poses[known[:-1]].T, poses[known[1:]].T)).cumsum())
    return set(known[np.unique(progress.astype(int), return_index=True)[1]].tolist())
