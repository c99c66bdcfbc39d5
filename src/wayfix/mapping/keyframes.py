"""A log reduced to key frames, with every other scan's pose tied to one of them."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose, between, compose
from wayfix.lidar.scan import Beams, Scan
from wayfix.lidar.surfaces import principal_axes
from wayfix.mapping.front_end import GOOD_FIT, FrontEnd
from wayfix.mapping.motions import SweptMotion, beams_of
from wayfix.mapping.outlines import inner_points, outline
from wayfix.odometry import Odometry
from wayfix.poses.graph import Edges

KEY_SHIFT, KEY_TURN = 0.5, 0.4
"""Metres or radians between a lidar's key frames, or a quarter of that when a scan fits poorly."""
OPEN_DIRECTION = 0.1
"""Metres of standard deviation past which a match has left a direction open."""
STANDING = 1e-4
"""Metres in a step of wheels that stand."""
LEAST_RETURNS = 10
"""Fewer cannot be matched."""
SPACING = 0.1
"""Metres between the points that are matched."""
CHECKS = np.dtype(
    [(name, float) for name in ("fit", "by_wheels", "guessed", "frozen", "mount_in_doubt", "corrected")]
)
"""Of a scan: its share on the key frames before it, and then flags. A step is `guessed` if neither the wheels
nor the walls gave it. A scan is `corrected` if a learned delay or mount was applied to it."""


@dataclass(frozen=True, eq=False)
class Keyframes:
    """The m scans of an unbroken part of a log, and the n of them in `rows` that are key frames."""

    times: Array
    poses: Array
    """(m, 3), by the front end: of the base at each scan's first beam."""
    sweeps: Array
    to_stamps: Array
    """Both (m, 3): the base's step from there to the last beam, and to the scan's stamp."""
    checks: Array
    """(m,) records of `CHECKS`."""
    odometry: Odometry
    rows: Array
    beams: list[Beams]
    covariances: Array
    """(n, 3, 3), of the step that leads to each key frame."""
    log: int = 0
    first: int = 0
    """Which of the logs, and its row at which the part starts."""
    start: float = 0.0
    cause: str = ""
    """After a break: the seconds into the log, and what happened."""

    def chain(self) -> Edges:
        """The steps from each key frame to the next."""
        return Edges.along(self.poses[self.rows], np.linalg.inv(self.covariances[1:]))

    def every_pose(self, key_poses: Array) -> Array:
        """The (m, 3) poses of all the scans, given better (n, 3) poses for the key frames."""
        anchors = np.maximum(np.searchsorted(self.rows, np.arange(len(self.poses)), "right") - 1, 0)
        offsets = between(self.poses[self.rows[anchors]].T, self.poses.T)
        return np.column_stack(compose(key_poses[anchors].T, offsets))


class _Key(NamedTuple):
    row: int
    scan: Scan
    covariance: Array


def select_keyframes(motions: Iterable[SweptMotion], odometry: Odometry) -> Keyframes:
    """Follow the robot through the `motions` of `odometry`, keeping the scans that show something new."""
    tracker, numbers, checks, keys, last_key = FrontEnd(), array("d"), array("d"), [], dict[str, Pose]()
    failed = False
    for row, (motion, steps, to_stamp, delay, sweep, duration) in enumerate(motions):
        scan, beams = motion.scan, beams_of(motion.scan, sweep, odometry)
        usable, guessed = min(beams.returns, motion.beams.returns) >= LEAST_RETURNS, False
        if row:
            (xx, xy), (_, yy) = tracker.update(inner_points(beams, SPACING) if usable else None, steps)
            # Wheels that have failed count again only once they turn.
            failed = not motion.by_wheels or (failed and math.hypot(*steps[0].mean[:2]) < STANDING)
            guessed = failed and principal_axes(xx, xy, yy)[0] < OPEN_DIRECTION**-2
        numbers.extend((scan.time, delay, duration, *tracker.pose, *sweep, *to_stamp))
        faults = motion.fault == "scans", motion.fault == "mount"
        checks.extend(
            (tracker.fit, motion.by_wheels, guessed, *faults, motion.calibration_covariance is not None)
        )
        if usable and _is_new(last_key.get(scan.lidar), tracker):
            keys.append(_Key(row, scan, tracker.step_covariance))
            last_key[scan.lidar] = tracker.pose
            tracker.remember(outline(beams, SPACING))
    table = np.frombuffer(numbers).reshape(-1, 12)
    (times, delays, durations), (poses, sweeps, to_stamps) = table[:, :3].T, np.hsplit(table[:, 3:], 3)
    poses, sweeps = _deskew(times - delays, durations, poses, sweeps)
    return Keyframes(
        times,
        poses,
        sweeps,
        to_stamps,
        np.frombuffer(checks, CHECKS),
        odometry,
        rows=np.array([key.row for key in keys], np.int64),
        beams=[beams_of(key.scan, tuple(sweeps[key.row].tolist()), odometry) for key in keys],
        covariances=np.array([key.covariance for key in keys]),
    )


def key_spacings(step: Pose) -> Array:
    """The length of a step, or of each of (3, n), in units of the spacing of key frames."""
    return np.maximum(np.hypot(step[0], step[1]) / KEY_SHIFT, np.abs(step[2]) / KEY_TURN)


def _is_new(last_key: Pose | None, tracker: FrontEnd) -> bool:
    least = 1.0 if tracker.fit >= GOOD_FIT else 0.25
    return last_key is None or bool(key_spacings(between(last_key, tracker.pose)) >= least)


def _deskew(times: Array, durations: Array, poses: Array, sweeps: Array) -> tuple[Array, Array]:
    """Better poses and sweeps, from the matched path instead of the wheels.

    A scan matched with the wrong sweep is still right halfway through, so the path runs through those poses.
    """
    if not durations.any():
        return poses, sweeps
    halfway = times + durations / 2
    order = np.argsort(halfway, kind="stable")
    x, y, yaw = compose(poses[order].T, sweeps[order].T / 2)

    def path(at: Array) -> list[Array]:
        return [np.interp(at, halfway[order], axis, np.nan, np.nan) for axis in (x, y, np.unwrap(yaw))]

    first = path(times)
    better = np.column_stack(between(first, path(times + durations)))
    # Stamps that repeat or step back give nonsense, which no robot could drive in one sweep.
    sound = ((durations != 0) & (np.abs(better - sweeps).max(axis=1) < KEY_TURN))[:, None]
    return np.where(sound, np.column_stack(first), poses), np.where(sound, better, sweeps)
