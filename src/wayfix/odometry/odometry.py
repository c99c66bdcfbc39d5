"""The odometry part: readings and scans in, and for each scan a checked and calibrated step out."""

import math
from copy import deepcopy

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.scan import Beams, Scan
from wayfix.odometry.calibration import Reckoning
from wayfix.odometry.findings import Findings
from wayfix.odometry.fusion import INTERVAL, FusedStep, Fusion, KeyInterval
from wayfix.odometry.history import DENSE
from wayfix.odometry.lidars import DUPLICATES, FROZEN, STALE, LidarState
from wayfix.odometry.measurements import ImuReading, OdometryReading
from wayfix.odometry.motion import NO_BEAMS, NO_STEP, ScanMotion
from wayfix.odometry.mount import MountCheck, is_backward
from wayfix.odometry.reckoning import DeadReckoning
from wayfix.odometry.scan_matching import GOOD_FIT, KeyScan, points_to_match
from wayfix.odometry.stamping import Stamping
from wayfix.poses.algebra import PoseStep, between_one, combined, compose_one, new_evidence
from wayfix.poses.events import Event
from wayfix.wheels.odometer import as_reading

OPEN = np.diag([3.0, 3.0, 3.0]) ** 2
"""The covariance of a step in a direction that the walls leave open."""
KEY_ERROR = np.diag([0.003, 0.003, 0.001]) ** 2
"""What a match between two scans is off by, however many points they have."""
ABRUPT, BETTER = 0.05, 0.1
"""If a sweep differs from the last by more metres or radians, the lidar's own is tried too, and is taken if
this share more of the scan fits."""
MOST_LIDARS = 16


class Odometry:
    """Give it readings with `add`, and each scan with `update` once the readings reach past it.

    Without `checks`, the wheels are taken as they are, and scans are matched only where they are absent.
    """

    def __init__(self, checks: bool = True) -> None:
        self._checks, self._reckoning, self._findings = checks, DeadReckoning(), Findings()
        self._fusion, self._stamping, self._mount = Fusion(self._reckoning), Stamping(), MountCheck()
        self._lidars: dict[str, LidarState] = {}
        self._first: Scan | None = None
        self.map_calibrates = False
        """Whether trusted poses calibrate even where the scans match each other, as the more exact."""
        self._time: float | None = None
        self._pose, self._mended = IDENTITY, False
        self._anchor: tuple[float, Pose, Array] | None = None

    def add(self, reading: OdometryReading | ImuReading) -> None:
        """Take in one reading. One that is NaN or absurd is left out."""
        if isinstance(reading, ImuReading):
            if self._checks and reading.rates and abs(reading.rates[2] + 0 * reading.time) < math.inf:
                self._reckoning.readings.add_rate(reading.time, reading.rates[2])
        else:
            pose = as_reading(reading.pose) if math.isfinite(reading.time) else None
            if pose and self._reckoning.readings.add_pose(reading.time, pose):
                self._findings.wheels_jumped(reading.time)

    def update(self, scan: Scan, pose: Pose | None = None) -> ScanMotion:
        """The motion to `scan` from the last. `pose` is the odometry at its stamp, unless that was added."""
        if pose is not None:
            self.add(OdometryReading(scan.time, pose))
        reckoning, fusion, lidar = self._reckoning, self._fusion, self._lidar(scan)
        start, end = self._times(scan)
        reckoned = reckoning.step(start, end) if reckoning.covers(end) else None
        trusted = reckoned if reckoned and not fusion.wheels_aside else None
        corrected = lidar.corrected(scan)
        beams, deviations = self._deskew(corrected, lidar, start, end, trusted is not None)
        stale = 0.0
        if self._checks and beams.returns:
            expected = trusted.step if trusted else fusion.coast(start, end)
            stale = lidar.repeated_for(scan, compose_one(self._pose, expected.mean))
        beams, frozen = NO_BEAMS if stale > STALE else beams, stale > FROZEN and lidar.repeats > DUPLICATES
        downsampled = downsample(beams) if beams.returns and (self._checks or not reckoned) else None
        points = downsampled and points_to_match(downsampled, beams)
        fused = self._step(start, end, reckoned, beams, points, scan.lidar)
        self._pose = compose_one(self._pose, fused.step.mean)
        motion = ScanMotion(
            scan.time,
            fused.step,
            beams,
            scan,
            downsampled,
            fused.by_wheels,
            "broken" if self._mended else fused.continuity,
            fused.alternatives,
            deviations,
            None,
            "scans" if frozen else "mount" if self._mount.suspect or self._findings.doubt else "",
            fused.sources,
            reckoned=fused.reckoned,
        )
        motion = self._stamping.at_stamp(motion, reckoning, fusion, end, scan.lidar == self._first_lidar)
        self._mended = False
        if beams.returns:
            self._learn_lidar(scan, corrected, lidar, end)
        if self._checks:
            self._check(motion, start, end)
        return motion

    def step(self, start: float, end: float) -> PoseStep | None:
        """The base's step between two recent times, by the wheels and the gyro, or None if they cannot
        tell.
        """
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
        fresh = Odometry(self._checks)
        fresh._reckoning.calibration, fresh._first = deepcopy(self._reckoning.calibration), self._first
        fresh._reckoning.never_revise()
        fresh._lidars = {name: lidar.restarted() for name, lidar in self._lidars.items()}
        fresh._findings = self._findings.restarted()
        return fresh

    def trust(self, pose: Pose | None, covariance: Array = OPEN) -> None:
        """The base was surely at `pose` at the latest scan or, with None, its pose is in doubt.

        Such poses calibrate the wheels where the scans are too far apart to be matched to each other.
        """
        if pose is None or self._time is None or not self._checks:
            self._anchor = None
            return
        pose = self._stamping.in_lidar_frame(pose)
        if self._anchor is not None:
            time, before, its_covariance = self._anchor
            step = between_one(before, pose)
            if new_evidence(step) < INTERVAL:
                return
            shift, _, turn = (its_covariance + covariance).diagonal().tolist()
            shift = (shift + its_covariance[1, 1] + covariance[1, 1]) / 2
            self._reckoning.observe(time, self._time, step, np.diag((shift, shift, turn)) + KEY_ERROR)
        self._anchor = self._time, pose, covariance

    @property
    def events(self) -> list[Event]:
        """What the checks have found, in order."""
        return self._findings.log.events

    @property
    def event_count(self) -> int:
        """How many have begun."""
        return self._findings.log.count

    @property
    def current_events(self) -> list[Event]:
        """Those that still last."""
        return self._findings.log.current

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

    def _deskew(
        self, scan: Scan, lidar: LidarState, start: float, end: float, by_wheels: bool
    ) -> tuple[Beams, Array | None]:
        """The beams, and the deviations of the step that they were de-skewed by."""
        fusion, (span, backward) = self._fusion, lidar.span(scan)
        given = scan.sweep if lidar.sweep.seconds is None and not self.delay else None
        if not span:
            fusion.sweep = IDENTITY
            return (scan if given else scan.altered(sweep=None)).beams(), None
        reckoned = self._reckoning.step(end, end + span) if by_wheels else None
        step = reckoned.step if reckoned else fusion.coast(end, end + span)
        old_x, old_y, old_yaw = fusion.sweep
        fusion.sweep = x, y, yaw = given if given and by_wheels else step.mean
        scan = scan.altered(sweep=None, time_increment=span / max(len(scan.ranges) - 1, 1))
        beams = scan.beams(fusion.sweep, backward)
        abrupt = self._checks and new_evidence((x - old_x, y - old_y, yaw - old_yaw)) > ABRUPT
        if not reckoned or abrupt:  # the wheels may have failed in this very sweep
            fit, velocity = fusion.probe(start, end, points_to_match(downsample(beams), beams), scan.lidar)
            turn = self._reckoning.gyro_turn(end, end + span)
            own = (velocity[0] * span, velocity[1] * span, turn or velocity[2] * span)
            other = scan.beams(own, backward)
            if (
                not reckoned
                or fusion.probe(start, end, points_to_match(downsample(other), other), scan.lidar)[0]
                > fit + BETTER
            ):
                fusion.sweep, (x, y, yaw), beams = own, own, other
        # The sweep has the step's noise, and takes the velocity as steady, which it is not if it just
        # changed.
        slide = (x - old_x) ** 2 + (y - old_y) ** 2
        noise = step.covariance.diagonal() if reckoned else KEY_ERROR.diagonal() * 4
        return beams, np.sqrt(np.add(noise, (slide, slide, (yaw - old_yaw) ** 2)))

    def _step(
        self,
        start: float,
        end: float,
        reckoned: Reckoning | None,
        beams: Beams,
        points: Array | None,
        lidar: str,
    ) -> FusedStep:
        fusion = self._fusion
        fused = fusion.update(start, end, reckoned, beams, points, lidar)
        if points is None and beams.returns:  # kept in case the wheels are absent at the next scan
            fusion.key = KeyScan(beams, end, lidar)
        return fused._replace(step=NO_STEP) if start == end and not reckoned else fused

    def _learn_lidar(self, scan: Scan, corrected: Scan, lidar: LidarState, time: float) -> None:
        if self._checks:
            lidar.body.observe(scan, self._pose)
        deskewed = scan.sweep == IDENTITY and not scan.time_increment  # as one made from a cloud is
        if not (lidar.sweep.settled or deskewed):
            before = lidar.span(scan)
            lidar.sweep.observe(corrected, time, self._pose)
            span, backward = lidar.span(scan)
            if abs(span - before[0]) > abs(span) / 8 or backward != before[1]:
                self._read_anew()
                if scan.lidar == self._first_lidar and self._checks:
                    self._reckoning.lengthen_sweep(span - before[0])
        lidar.time = time

    def _check(self, motion: ScanMotion, start: float, end: float) -> None:
        reckoning, fusion = self._reckoning, self._fusion
        if not fusion.wheels_aside:
            reckoning.observe_rest(start, end)
        elif self._findings.wheels_failed and reckoning.readings.wheels.interval < DENSE:
            reckoning.forget_intervals()
        reckoning.learn(end)
        if not motion.beams.returns:
            fusion.pass_blind(end, motion.scan.lidar)
        if fusion.ended is not None:
            self._calibrate(fusion.ended)
        self._findings.observe(motion, fusion.wheels_aside, reckoning.gyro_aside)
        if fusion.ended is not None and self._first:
            self._findings.calibrated(motion.time, reckoning.calibration, self._sweep_fault())

    def _sweep_fault(self) -> tuple[Scan, float] | None:
        """A scan of the first lidar and the time that it takes, once that is settled and not as stated."""
        sweep = self._lidars[self._first_lidar].sweep if self._first else None
        return (
            (self._first, sweep.seconds)
            if self._first and sweep and sweep.settled and sweep.seconds is not None
            else None
        )

    def _calibrate(self, interval: KeyInterval) -> None:
        start, end, lidar, wheels, match, close, sweep = interval
        if wheels is None:
            return
        sound = match is not None and lidar == self._first_lidar and (match.fused or match.fit >= GOOD_FIT)
        if match is None or not sound:
            self._reckoning.check_gyro(wheels, None, end)
            self._reckoning.observe(start, end, None)
            return
        covariance = combined(OPEN, match.information) + KEY_ERROR
        self._reckoning.check_gyro(wheels, match.own[2] if covariance[2, 2] < 0.02**2 else None, end)
        if close:
            self._mount.observe(match.own, wheels.by_wheels)
            if not (self._findings.wheels_failed or self.map_calibrates):
                # A match fixes the middle of each sweep, however badly the two were de-skewed.
                first, last = ((x / 2, y / 2, yaw / 2) for x, y, yaw in (sweep, self._fusion.sweep))
                half = self.sweep_time(self._first) / 2 if self._first else 0.0
                step = between_one(first, compose_one(match.own, last))
                self._reckoning.observe(start + half, end + half, step, covariance)
                self._anchor = None
            self._mend_mount(end, wheels)

    def _mend_mount(self, time: float, wheels: Reckoning) -> None:
        """Correct a gross fault. It stays a doubt where the wheels may as well be to blame."""
        calibration, lidar = self._reckoning.calibration, self._lidars[self._first_lidar]
        if self._mount.mirrored:
            lidar.mirrored, lidar.sweep = not lidar.mirrored, LidarState().sweep
            certain = wheels.gyro_turn * wheels.wheel_turn > 0 and not self._reckoning.gyro_aside
            self._findings.mirrored(lidar.mirrored, certain)
            self._reckoning.turn_mount(0.0)
        elif angle := self._mount.turned:
            self._reckoning.turn_mount(angle)
            self._findings.turned(is_backward(calibration.errors[-1]))
        else:
            return
        self._mount, self._fusion.wheels_aside, self._mended = MountCheck(), False, True
        self._read_anew()

    def _read_anew(self) -> None:
        """The lidar's beams mean something else from now on, so earlier ones are not compared with them."""
        self._fusion.key = self._anchor = None
        self._reckoning.forget_intervals()
