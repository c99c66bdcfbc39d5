"""The odometry part: readings and scans in, and for each scan a checked and calibrated step out."""

import math
from copy import deepcopy

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.scan import Beams, Scan
from wayfix.odometry.checks import OPEN, SensorChecks
from wayfix.odometry.deskewing import Deskewing
from wayfix.odometry.fusion import Fusion, PreparedScan
from wayfix.odometry.lidars import DUPLICATES, FROZEN, STALE, LidarState
from wayfix.odometry.measurements import ImuReading, OdometryReading, Reading
from wayfix.odometry.motion import NO_BEAMS, ScanMotion
from wayfix.odometry.reckoning import DeadReckoning
from wayfix.odometry.scan_matching import KeyScan
from wayfix.odometry.schedule import MatchSchedule
from wayfix.odometry.stamping import Stamping
from wayfix.odometry.sweep import span_of
from wayfix.poses.algebra import PoseStep, compose_one
from wayfix.poses.events import Event
from wayfix.wheels.odometer import as_reading

MOST_LIDARS = 16


class Odometry:
    """Give it readings with `add`, and each scan with `update` once the readings reach past it.

    Without `checks`, the wheels are taken as they are, and scans are matched only where they are absent.
    """

    def __init__(self, checks: bool = True) -> None:
        self._checking, self._reckoning, self._stamping = checks, DeadReckoning(), Stamping()
        self._fusion = Fusion(self._reckoning)
        self._deskew = Deskewing(self._reckoning, self._fusion, checks)
        self._checks, self._schedule = SensorChecks(self._reckoning, self._fusion), MatchSchedule()
        self._lidars: dict[str, LidarState] = {}
        self._first: Scan | None = None
        self._time: float | None = None
        self._pose = IDENTITY

    def add(self, reading: Reading) -> None:
        """Take in one reading. One that is NaN or absurd is left out."""
        if isinstance(reading, ImuReading):
            if self._checking and reading.rates and math.isfinite(reading.rates[2] + reading.time):
                self._reckoning.readings.add_rate(reading.time, reading.rates[2])
        else:
            pose = as_reading(reading.pose) if math.isfinite(reading.time) else None
            if pose and self._reckoning.readings.add_pose(reading.time, pose):
                self._checks.findings.wheels_jumped(reading.time)

    def update(self, scan: Scan, pose: Pose | None = None) -> ScanMotion:
        """The motion to `scan` from the last. `pose` is the odometry at its stamp, unless that was added."""
        if pose is not None:
            self.add(OdometryReading(scan.time, pose))
        lidar = self._lidar(scan)
        (start, end), corrected = self._times(scan), lidar.corrected(scan)
        motion = self._motion(scan, corrected, lidar, start, end)
        self._pose = compose_one(self._pose, motion.step.mean)
        if self._checks.corrected:
            motion = motion._replace(continuity="broken")
        if self._checks.mount_in_doubt and not motion.fault:
            motion = motion._replace(fault="mount")
        is_first = scan.lidar == self._first_lidar
        motion = self._stamping.at_stamp(motion, self._reckoning, self._fusion, end, is_first)
        if motion.beams.returns:
            self._learn_lidar(scan, corrected, lidar, end)
        if self._checking and self._first and not motion.skipped:
            self._checks.observe(motion, start, end, self._first, self._lidars.get(self._first.lidar, lidar))
        return motion

    def _motion(self, scan: Scan, corrected: Scan, lidar: LidarState, start: float, end: float) -> ScanMotion:
        """De-skew the scan, leave it out if it only repeats an old one, and match it if that is due."""
        fusion, schedule = self._fusion, self._schedule
        reckoned = self._reckoning.step(start, end) if self._reckoning.covers(end) else None
        trusted = None if fusion.wheels_aside else reckoned
        skips = False
        if trusted and fusion.key:
            skips = schedule.skips(scan, start, end, trusted.step.mean, fusion.steady(end - start))
        if skips:
            beams, deviations = self._deskew.as_last(corrected, lidar)
        else:
            beams, deviations = self._deskew(corrected, lidar, start, end, trusted is not None)
        stale = 0.0
        if self._checking and beams.returns:
            expected = trusted.step if trusted else fusion.coast(start, end)
            stale = lidar.repeated_for(scan, compose_one(self._pose, expected.mean))
        beams = NO_BEAMS if stale > STALE else beams
        if skips and trusted and beams.returns:
            prepared = PreparedScan(start, end, scan, beams, deviations, None)
            return fusion.skip(prepared, trusted, schedule.skipped)
        downsampled = downsample(beams) if beams.returns and (self._checking or not reckoned) else None
        motion = fusion.update(PreparedScan(start, end, scan, beams, deviations, downsampled), reckoned)
        schedule.observe(motion, end)
        if downsampled is None and beams.returns:  # kept in case the wheels are absent at the next scan
            fusion.key = KeyScan(beams, end, scan.lidar)
        return motion._replace(fault="scans") if stale > FROZEN and lidar.repeats > DUPLICATES else motion

    def step(self, start: float, end: float) -> PoseStep | None:
        """The base's step between two recent times, by the wheels and the gyro, if they can tell."""
        return self._stamping.between(self._reckoning, start, end)

    def expected(self, start: float, end: float) -> tuple[PoseStep, bool]:
        """The step between two of the lidar's stamps before any match, and whether the wheels gave it."""
        start, end = start + self._reckoning.readings.shift, end + self._reckoning.readings.shift
        reckoned = None if self._fusion.wheels_aside else self._reckoning.step(start, end)
        return (reckoned.step, True) if reckoned else (self._fusion.coast(start, end), False)

    def coast_at(self, velocity: Pose) -> None:
        """Take this as the base's velocity, where neither the wheels nor the scans give one."""
        self._fusion.velocity = velocity

    @property
    def base(self) -> Pose:
        """Where the base was at the latest stamp, in the frame of that scan as it was given."""
        return self._stamping.base

    def beams(self, scan: Scan, sweep: Pose) -> Beams:
        """Any scan with what is known by now, given the base's step over `sweep_time(scan)`.

        They are in the base's frame at the first beam, which left `delay` before the stamp.
        """
        lidar = self._lidars.get(scan.lidar) or LidarState()
        scan, calibration = lidar.corrected(scan), self._reckoning.calibration
        if calibration.applied and scan.lidar == self._first_lidar:
            scan = scan.altered(mount=tuple(np.add(scan.mount, calibration.applied[1:]).tolist()))
        return scan.altered(sweep=None).beams(sweep, lidar.span(scan)[1])

    def sweep_time(self, scan: Scan) -> float:
        """The seconds that a scan took, as far as is known."""
        return (self._lidars.get(scan.lidar) or LidarState()).span(scan)[0]

    @property
    def delay(self) -> float:
        """The seconds by which the scans' stamps are taken to be late."""
        return self._reckoning.calibration.delay

    def restarted(self) -> "Odometry":
        """One that begins with all that this one has learned, and with none of its readings or events."""
        fresh = Odometry(self._checking)
        fresh._reckoning.calibration, fresh._first = deepcopy(self._reckoning.calibration), self._first
        fresh._reckoning.never_revise()
        fresh._lidars = {name: lidar.restarted() for name, lidar in self._lidars.items()}
        fresh._checks.findings = self._checks.findings.restarted()
        return fresh

    def calibrate_by_map(self, always: bool) -> None:
        """Say whether trusted poses calibrate even where the scans match each other, as the more exact."""
        self._checks.by_map = always

    def trust(self, pose: Pose | None, covariance: Array = OPEN) -> None:
        """The base was surely at `pose` at the latest scan or, with None, its pose is in doubt.

        Such poses calibrate the wheels where the scans are too far apart to be matched to each other. And
        while they come, a fast lidar is matched only ten times a second.
        """
        self._schedule.trusted = pose is not None and not self._checks.by_map
        if self._checking and self._time is not None:
            self._checks.trust(self._time, pose and self._stamping.in_lidar_frame(pose), covariance)

    @property
    def events(self) -> list[Event]:
        """What the checks have found, in order."""
        return self._checks.findings.log.events

    @property
    def current_events(self) -> list[Event]:
        """Those that still last."""
        return self._checks.findings.log.current

    @property
    def learned(self) -> dict[str, float | None]:
        """The calibration of the wheels, the gyro and the first lidar, with None for what is not measured."""
        learned = self._reckoning.calibration.learned
        lidar = self._lidars.get(self._first_lidar) or LidarState()
        measured = self._first is not None and lidar.sweep.deviation is not None
        span, backward = lidar.span(self._first) if self._first else (0.0, False)
        return learned | {
            "sweep_time_s": (-abs(span) if backward else span) if measured else None,
            "sweep_time_s_deviation": lidar.sweep.deviation,
            "body_share": lidar.body.share or None,
        }

    @property
    def _first_lidar(self) -> str:
        return self._first.lidar if self._first else ""

    def _lidar(self, scan: Scan) -> LidarState:
        first = self._first
        if len(scan.ranges) and (first is None or (scan.lidar == first.lidar and scan.mount != first.mount)):
            self._first, self._reckoning.calibration.mount = scan, scan.mount
        if scan.lidar not in self._lidars:
            if len(self._lidars) >= MOST_LIDARS:
                self._lidars.popitem()
            self._lidars[scan.lidar] = LidarState()
        return self._lidars[scan.lidar]

    def _times(self, scan: Scan) -> tuple[float, float]:
        """Of the last scan and of this one. With no odometry, stamps that do not rise are a second apart."""
        readings = self._reckoning.readings
        if self._time is not None and not readings.wheels.count and scan.time + readings.shift <= self._time:
            same_lidar = self._lidars[scan.lidar].time == self._time
            readings.shift += (self._time + 1 - scan.time - readings.shift) * same_lidar
        end = scan.time + readings.shift
        start, self._time = end if self._time is None else self._time, end
        return start, end

    def _learn_lidar(self, scan: Scan, corrected: Scan, lidar: LidarState, time: float) -> None:
        if self._checking:
            lidar.body.observe(scan, self._pose)
        deskewed = scan.sweep == IDENTITY and not scan.time_increment  # as one made from a cloud is
        seconds, lidar.time = lidar.sweep.seconds, time
        if not (lidar.sweep.settled or deskewed):
            lidar.sweep.observe(corrected, time, self._pose)
        if lidar.sweep.seconds != seconds:
            (before, was_backward), (span, backward) = span_of(scan, seconds), lidar.span(scan)
            if abs(span - before) > abs(span) / 8 or backward != was_backward:
                self._checks.forget_scans()
                if scan.lidar == self._first_lidar and self._checking:
                    self._reckoning.lengthen_sweep(span - before)
