"""A log boiled down to key frames, with every other scan's pose tied to one of them."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose, between, compose
from wayfix.lidar.scan import Beams, Scan
from wayfix.mapping.beam_order import PairedOrder
from wayfix.mapping.front_end import GOOD_FIT, FrontEnd
from wayfix.mapping.outlines import inner_points, outline
from wayfix.poses.graph import Edges
from wayfix.wheels.odometer import MAX_SWEEP_TIME, Odometer, as_reading

KEY_SHIFT, KEY_TURN = 0.5, 0.4
"""Metres or radians between a lidar's key frames, or a quarter of that when a scan fits poorly."""
BLIND = 0.5
"""Metres of standard deviation past which a position is a guess."""
LEAST_RETURNS = 10
"""Fewer cannot be matched."""
SPACING = 0.1
"""Metres between the points that are matched."""


@dataclass(frozen=True, eq=False)
class Keyframes:
    """The m scans of an unbroken part of a log, and the n of them in `rows` that are key frames."""

    log: int
    first: int
    """Which of the logs, and its row at which the part starts."""
    times: Array
    poses: Array
    """(m, 3), by the front end."""
    sweeps: Array
    """(m, 3): the base's step during each scan."""
    blind: Array
    """(m,): true where neither the wheels nor the walls told how far the robot had gone."""
    measured: Array
    """(m,): true where the odometry gave the step."""
    fits: Array
    """(m,): the share of each scan that lay on the key frames before it."""
    order: PairedOrder
    rows: Array
    beams: list[Beams]
    covariances: Array
    """(n, 3, 3), of the step that leads to each key frame."""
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


def select_keyframes(log: Iterable[tuple[Scan, Pose | None]], index: int = 0, first: int = 0) -> Keyframes:
    """Follow the robot through `log`, keeping only the scans that show something new."""
    odometer, tracker, numbers, keys = Odometer(), FrontEnd(), array("d"), []
    order, last_key = PairedOrder(), dict[str, Pose]()
    for row, (scan, odometry) in enumerate(log):
        reading = as_reading(odometry)
        step = None if reading is None else odometer.step(reading)
        duration = sweep_time(scan)
        sweep = odometer.sweep(scan.time, duration, reading)
        beams = order.beams(scan, sweep)
        usable = beams.returns >= LEAST_RETURNS
        if row:
            tracker.update(inner_points(beams, SPACING) if usable else None, step)
        numbers.extend(
            (
                scan.time,
                duration,
                *tracker.pose,
                *sweep,
                step is None and tracker.spread > BLIND,
                step is not None,
                tracker.fit,
            )
        )
        if usable and _is_new(last_key.get(scan.lidar), tracker):
            keys.append(_Key(row, scan, tracker.step_covariance))
            last_key[scan.lidar] = tracker.pose
            order.observe(scan, sweep, tracker.pose)
            tracker.remember(outline(beams, SPACING))
    times, durations, poses, sweeps, flags = np.hsplit(np.frombuffer(numbers).reshape(-1, 11), [1, 2, 5, 8])
    poses, sweeps = _deskew(times[:, 0], durations[:, 0], poses, sweeps)
    order = PairedOrder()  # learn it again, from sweeps that are better and need no odometry
    for key in keys:
        order.observe(key.scan, tuple(sweeps[key.row].tolist()), tuple(poses[key.row].tolist()))
    return Keyframes(
        index,
        first,
        times[:, 0],
        poses,
        sweeps,
        blind=flags[:, 0] > 0,
        measured=flags[:, 1] > 0,
        fits=flags[:, 2],
        order=order,
        rows=np.array([key.row for key in keys], np.int64),
        beams=[order.beams(key.scan, tuple(sweeps[key.row].tolist())) for key in keys],
        covariances=np.array([key.covariance for key in keys]),
    )


def sweep_time(scan: Scan) -> float:
    """The seconds over which to de-skew a scan: 0 if it brings its own sweep, or claims an absurd time."""
    return 0.0 if scan.sweep or abs(scan.duration) >= MAX_SWEEP_TIME else scan.duration


def _is_new(last_key: Pose | None, tracker: FrontEnd) -> bool:
    if last_key is None:
        return True
    x, y, yaw = between(last_key, tracker.pose)
    progress = max(math.hypot(x, y) / KEY_SHIFT, abs(yaw) / KEY_TURN)
    return progress >= (1.0 if tracker.fit >= GOOD_FIT else 0.25)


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
