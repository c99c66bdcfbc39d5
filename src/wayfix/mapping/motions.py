"""A log as mapping reads it: each scan with the odometry part's step to it."""

from collections.abc import Iterator, Sized
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from wayfix.geometry.planar import IDENTITY, Pose, between, compose
from wayfix.lidar.scan import RANGE, Beams, Scan
from wayfix.mapping.result import Progress, Scans
from wayfix.mapping.tiles import MAX_RANGE
from wayfix.odometry import ImuReading, Odometry, OdometryReading, ScanMotion
from wayfix.odometry.clouds import flattened
from wayfix.odometry.measurements import Measurement
from wayfix.odometry.pairs import measurements_of
from wayfix.poses.algebra import PoseStep


@runtime_checkable
class Recorded(Protocol):
    """A log that offers all its sensors' readings, as `wayfix.read_log` gives one."""

    count: int

    def measurements(self) -> Iterator[Measurement]: ...


class SweptMotion(NamedTuple):
    """A `motion`, seen from the base at the first beam of each scan and not at its stamp."""

    motion: ScanMotion
    steps: list[PoseStep]
    """From the last scan: the likeliest, and what a sensor that was set aside says."""
    to_stamp: Pose
    """The base's step from the first beam to the stamp, which is late by `delay`."""
    delay: float
    sweep: Pose
    """And to the last beam, which takes `duration`."""
    duration: float


def measurements_in(log: Scans, progress: Progress, doing: str) -> Iterator[Measurement]:
    """One pass over `log`, with a tick of `progress` for each scan."""
    count = log.count if isinstance(log, Recorded) else len(log) if isinstance(log, Sized) else 0
    ticks = iter(progress(range(count), doing))
    for measurement in flattened(log.measurements() if isinstance(log, Recorded) else measurements_of(log)):
        if isinstance(measurement, Scan):
            next(ticks, None)
        yield measurement


def scans_in(log: Scans, progress: Progress, doing: str) -> Iterator[Scan]:
    """The same scans that `motions_of` gives."""
    return (each for each in measurements_in(log, progress, doing) if isinstance(each, Scan))


def motions_of(measurements: Iterator[Measurement], odometry: Odometry) -> Iterator[SweptMotion]:
    """Feed `odometry`, and give what it says of each scan."""
    before, last_time = IDENTITY, -np.inf
    for scan in measurements:
        if isinstance(scan, OdometryReading | ImuReading):
            odometry.add(scan)
        elif isinstance(scan, Scan):
            motion = odometry.update(scan)
            delay, duration, interval = odometry.delay, odometry.sweep_time(scan), scan.time - last_time
            to_stamp = _step_over(odometry, motion, interval, -delay, delay)
            sweep = (
                _step_over(odometry, motion, interval, -delay, duration)
                if duration
                else scan.sweep or IDENTITY
            )
            steps = [
                step._replace(mean=compose(compose(before, step.mean), between(to_stamp, IDENTITY)))
                if delay
                else step
                for step in (motion.reckoned or motion.step, *motion.alternatives)
            ]
            yield SweptMotion(motion, steps, to_stamp, delay, sweep, duration)
            before, last_time = to_stamp, scan.time


def _step_over(odometry: Odometry, motion: ScanMotion, interval: float, start: float, seconds: float) -> Pose:
    """Over `seconds` from `start` after the stamp: by the wheels, or else as over the last `interval`."""
    if not seconds:
        return IDENTITY
    if motion.by_wheels and (step := odometry.step(motion.time + start, motion.time + start + seconds)):
        return step.mean
    x, y, yaw = motion.step.mean
    share = seconds / interval if interval > abs(seconds) / 4 else 0.0
    return x * share, y * share, yaw * share


def beams_of(scan: Scan, sweep: Pose, odometry: Odometry) -> Beams:
    """The beams that are fit to map with, calibrated as far as `odometry` has learned."""
    beams = odometry.beams(scan, sweep)
    too_far = np.isfinite(beams.rays[:, RANGE]) & (beams.rays[:, RANGE] > MAX_RANGE)
    return Beams(beams.rays[~too_far], beams.returns - int(too_far.sum()), beams.range_max)
