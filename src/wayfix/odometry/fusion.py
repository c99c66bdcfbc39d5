"""Each scan's step, from the wheels and the lidar's own motion, of which each checks the other."""

import math
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.lidar.downsampling import DownsampledScan
from wayfix.lidar.scan import Beams, Scan
from wayfix.odometry.calibration import Reckoning
from wayfix.odometry.motion import NO_BEAMS, NO_STEP, Continuity, ScanMotion, Sources
from wayfix.odometry.reckoning import DeadReckoning
from wayfix.odometry.scan_matching import (
    FAIR_FIT,
    GOOD_FIT,
    LEAST_FIT,
    KeyScan,
    ScanMatch,
    is_thin,
    points_to_match,
)
from wayfix.poses.algebra import PoseStep, between_one, combined, compose_one, new_evidence

INTERVAL, LONGEST_INTERVAL = 0.5, 2.0
"""Metres or radians, and seconds, between key scans. Each such interval is one observation for
calibration."""
CLOSE, SOON = 0.4, 0.5
"""Metres or radians, and seconds. After a shorter step a scan should fit the last, and the velocity
should hold."""
CHANGE = 0.1
"""Metres and radians by which a step of a tenth of a second may differ from the last, besides half its
size."""
SMOOTHING = 0.1
"""Seconds over which the velocity is averaged."""
BUMP = 0.35
"""Metres by which a close step can differ from the last. The robot was carried if it seems to do more."""
SUDDEN = 0.25
"""A scan that fits the key scan by this much less than the one before did shows something else."""
OVERLAP = 0.7
"""A key scan is renewed once scans fit it poorly, and by under this share of what the first one did."""
STANDING = 0.01
"""Metres or radians in an interval."""
DRIFT = np.diag([0.005, 0.005, 0.0015]) ** 2
"""Of the lidar's own motion, for each metre or radian: key scans are a little bent."""


class PreparedScan(NamedTuple):
    """A scan whose stamp is at `end`, after one at `start`. The rest is as in `ScanMotion`."""

    start: float
    end: float
    scan: Scan
    beams: Beams
    sweep_deviations: Array | None
    downsampled: DownsampledScan | None
    """None for a scan that is not to be matched."""


class _Steps(NamedTuple):
    """What the sensors say of the way to one scan."""

    wheels: PoseStep | None
    prior: PoseStep
    """The wheels' step or, where they are of no use, that of a steady velocity."""
    since: Reckoning | None
    """The wheels' step from the key scan, if that was matched to."""
    match: ScanMatch | None
    close: bool
    """Whether the step is so short that the scan should fit the last."""


class KeyInterval(NamedTuple):
    """From one key scan to the next: what the wheels said, and what the lidar did, if they could."""

    start: float
    end: float
    lidar: str
    wheels: Reckoning | None
    match: ScanMatch | None
    close: bool
    sweep: Pose = IDENTITY
    """The step that its first scan was de-skewed by."""


class Fusion:
    """`wheels_aside` says that the lidar has refuted the wheels, which have not yet agreed with it again."""

    def __init__(self, reckoning: DeadReckoning) -> None:
        self._reckoning, self.wheels_aside = reckoning, False
        self.key: KeyScan | None = None
        self.ended: KeyInterval | None = None
        """The interval that the latest scan ended."""
        self._marked: tuple[float, float] | None = None
        self.sweep = self._last_sweep = IDENTITY
        """The step that the latest scan was de-skewed by."""
        self.velocity, self._seconds, self._fit, self._close = IDENTITY, 1.0, 0.0, True

    def coast(self, start: float, end: float) -> PoseStep:
        """The step if the velocity holds, turning as the gyro says."""
        seconds = min(end - start, 3 * self._seconds)
        x, y, yaw = self.steady(seconds)
        turn, length = self._reckoning.gyro_turn(start, end), math.hypot(x, y)
        change = CHANGE * math.sqrt(min(10 * abs(seconds), 1.0)) + 1e-3
        shift, turning = change + length / 2, change + abs(yaw) / 2 if turn is None else change / 20
        covariance = np.diag((shift**2, shift**2, turning**2))
        return PoseStep((x, y, yaw if turn is None else turn), covariance)

    def update(self, prepared: PreparedScan, reckoned: Reckoning | None) -> ScanMotion:
        """The motion between two scans' stamps, given what the wheels and the gyro have `reckoned`."""
        (start, end, scan, beams, deviations, downsampled), key, self.ended = prepared, self.key, None
        wheels = reckoned and reckoned.step
        usable = wheels is not None and not (self.wheels_aside and new_evidence(wheels.mean) < 1e-3)
        prior = wheels if wheels and usable else self.coast(start, end)
        since = match = own = None
        expects_fit = False
        if key is not None and downsampled is not None and key.lidar == scan.lidar:
            since = reckoned if start == key.time or not reckoned else self._reckoning.step(key.time, end)
            match = self._match(key, points_to_match(downsampled, beams), prior, start, end, since)
            own = match and between_one(key.own, match.own)
            expects_fit = beams.returns > key.beams.returns / 4 and self._fit > LEAST_FIT + SUDDEN
        close = new_evidence(prior.mean) < CLOSE or bool(
            own and end - start < SOON and new_evidence(own) < CLOSE
        )
        if key and match and own and close and self._carried(key, match, own, prior, end - start):
            match = own = None
        steps = _Steps(wheels, prior, since, match, close)
        alternatives: tuple[PoseStep, ...] = ()
        if key and match:
            step, by_wheels = self._fuse(key, match, steps)
            continuity = self._continuity(match, close)
            alternatives = (wheels,) if wheels and not by_wheels else ()
        else:
            step = self._distrusted(prior) if self.wheels_aside and usable else prior
            by_wheels = usable and not self.wheels_aside
            continuity = "broken" if expects_fit and close else "unknown"
        motion = ScanMotion(
            scan.time,
            step if reckoned or start != end else NO_STEP,
            beams,
            scan,
            downsampled,
            by_wheels,
            continuity,
            alternatives,
            deviations,
            sources=_sources(reckoned, own),
            reckoned=wheels if match and (by_wheels or not close) else None,
        )
        self._advance(step.mean, own or step.mean, end - start, match is not None)
        self._close &= close or key is None
        if downsampled is not None and (key is None or self._interval_ends(key, prepared, steps)):
            self.key, self._close = KeyScan(beams, end, scan.lidar), True
            self.key.sweep, self.key.outvoted = self.sweep, bool(key and key.outvoted)
        return motion

    def skip(self, prepared: PreparedScan, reckoned: Reckoning, count: int) -> ScanMotion:
        """The motion by the wheels alone. The lidar's own follows them until its next match."""
        (start, end, scan, beams, deviations, _), step = prepared, reckoned.step
        self._advance(step.mean, step.mean, end - start, False)
        return ScanMotion(
            scan.time,
            step,
            beams,
            scan,
            continuity="confirmed",
            sweep_deviations=deviations,
            sources=_sources(reckoned, step.mean),
            skipped=count,
        )

    def probe(self, start: float, end: float, points: Array, lidar: str) -> tuple[float, Pose]:
        """How well a scan fits the key scan, and the velocity that this shows, to de-skew it better by."""
        key = self.key
        if key is None or key.lidar != lidar:
            return 0.0, self.velocity
        outvoted, match = key.outvoted, self._match(key, points, self.coast(start, end), start, end, None)
        key.outvoted = outvoted
        if match is None:
            return 0.0, self.velocity
        return match.fit, self._velocity_after(between_one(key.own, match.own), end - start, True)

    def _velocity_after(self, step: Pose, seconds: float, matched: bool) -> Pose:
        """A match fixes the middle of a sweep, however de-skewed, so the velocity is that between middles."""
        rate = min(seconds / SMOOTHING, 1.0) if self._fit > 0 and seconds > 0 else 1.0
        (x, y, yaw), now, last, old = step, self.sweep, self._last_sweep, self.velocity
        if matched:
            x, y, yaw = x + (now[0] - last[0]) / 2, y + (now[1] - last[1]) / 2, yaw + (now[2] - last[2]) / 2
        kept, gain = 1 - rate, rate / max(seconds, 1e-3)
        return kept * old[0] + gain * x, kept * old[1] + gain * y, kept * old[2] + gain * yaw

    def steady(self, seconds: float) -> Pose:
        """The step in so many seconds at the latest velocity."""
        return seconds * self.velocity[0], seconds * self.velocity[1], seconds * self.velocity[2]

    def _match(
        self, key: KeyScan, points: Array, prior: PoseStep, start: float, end: float, since: Reckoning | None
    ) -> ScanMatch | None:
        """The lidar's own match starts where its own velocity leads, lest wheels that jump mislead it."""
        expected = compose_one(key.own, prior.mean)
        steady = self.steady(end - start)
        holds = self._fit > 0 and new_evidence(steady) < CLOSE and end - start < 3 * self._seconds
        first = compose_one(key.own, steady) if holds else expected
        spread = self.coast(start, end).covariance if self.wheels_aside else prior.covariance
        key.outvoted |= self.wheels_aside
        return key.match(points, first, expected, spread, since and since.step)

    def _carried(self, key: KeyScan, match: ScanMatch, own: Pose, prior: PoseStep, seconds: float) -> bool:
        """Whether the scan fits only after a leap that neither the wheels nor the velocity allow."""
        if match.fused is not None or self._fit <= 0 or seconds >= SOON:
            return False
        leap = min(math.dist(own[:2], prior.mean[:2]), math.dist(own[:2], self.steady(seconds)[:2]))
        return leap > BUMP + key.strayed

    def _fuse(self, key: KeyScan, match: ScanMatch, steps: _Steps) -> tuple[PoseStep, bool]:
        """The step to a scan that matched, and whether the wheels had a part in it."""
        (wheels, prior, since, _, close), just_failed = steps, not self.wheels_aside
        if since is not None and match.fused is None and close:
            self.wheels_aside = True
        by_wheels = match.fused is not None and not (self.wheels_aside and close)
        mean = between_one(key.pose, match.fused if match.fused and by_wheels else match.own)
        if wheels is not None and not by_wheels:
            prior = self._distrusted(prior)
        covariance, bias = prior.covariance, prior.bias
        if close or wheels is None:  # else the scans overlap too little for a good fit to prove the match
            covariance = combined(prior.covariance, match.information)
            before, after = prior.covariance.diagonal().tolist(), covariance.diagonal().tolist()
            shift = (after[0] + after[1]) / (before[0] + before[1])
            bias = bias[0] * min(2 * shift, 1.0), bias[1] * after[2] / before[2]
            covariance += DRIFT * new_evidence(mean)
        if wheels is not None and not by_wheels and (just_failed or is_thin(match.information)):
            gap = np.subtract(mean, wheels.mean) * (1, 1, just_failed)
            covariance, bias = covariance + np.outer(gap, gap), (math.hypot(gap[0], gap[1]) / 2, bias[1])
        return PoseStep(mean, covariance, bias), by_wheels

    def _continuity(self, match: ScanMatch, close: bool) -> Continuity:
        if close and match.fit < self._fit - SUDDEN:
            return "changed"
        sure = match.fit >= GOOD_FIT or (match.fused and (match.fit >= FAIR_FIT or not close))
        return "confirmed" if sure else "unknown"

    def pass_blind(self, time: float, lidar: str) -> None:
        """End an interval in which the lidar has shown nothing, so that the wheels still check the gyro."""
        key = self.key
        if key is None or time - key.time > LONGEST_INTERVAL:
            wheels = self._reckoning.step(key.time, time) if key else None
            self.ended = KeyInterval(key.time, time, "", wheels, None, True) if key else None
            self.key, self._fit = KeyScan(NO_BEAMS, time, lidar), 0.0
            self.wheels_aside &= not (wheels and new_evidence(wheels.step.mean) > STANDING)

    def _distrusted(self, step: PoseStep) -> PoseStep:
        """A step of wheels that have been wrong lately."""
        length, turn = math.hypot(step.mean[0], step.mean[1]), abs(step.mean[2])
        doubt = np.diag((length / 2 + 0.03, length / 2 + 0.03, turn / 2 + 0.03)) ** 2
        return PoseStep(step.mean, step.covariance + doubt, (length / 2, step.bias[1]))

    def _passes_mark(self, time: float, key: KeyScan) -> bool:
        """Whether the wheels' own count of motion, or the clock, has passed a whole interval.

        Neither depends on what has been learned, so a small change of the input leaves the same key scans.
        """
        last, driven = self._marked or (time, 0.0)
        step = new_evidence(self._reckoning.readings.travel(last, time)[0].tolist())
        driven += 0.0 if math.isnan(step) else step
        self._marked = time, driven % INTERVAL
        ticked = time // LONGEST_INTERVAL != last // LONGEST_INTERVAL
        return driven >= INTERVAL or (ticked and abs(time - key.time) > LONGEST_INTERVAL / 2)

    def _advance(self, step: Pose, own: Pose, seconds: float, matched: bool) -> None:
        """Carry the velocity and the poses on, by the fused `step` and by the lidar's `own`."""
        key = self.key
        if (
            seconds > self._seconds / 10 or matched
        ):  # two lidars' scans can be too close in time for a velocity
            self.velocity, self._seconds = self._velocity_after(own, seconds, matched), max(seconds, 1e-3)
        self._last_sweep = self.sweep
        if key is not None:
            key.pose, key.own = compose_one(key.pose, step), compose_one(key.own, own)

    def _interval_ends(self, key: KeyScan, prepared: PreparedScan, steps: _Steps) -> bool:
        """End the key scan's interval if this scan is to take its place, and say whether it is."""
        end, since, match, moved = prepared.end, steps.since, steps.match, new_evidence(key.own)
        if key.lidar != prepared.scan.lidar:
            due = end - key.time >= LONGEST_INTERVAL
        else:
            self._fit = match.fit if match else 0.0
            key.first_fit = key.first_fit or self._fit
            worn = self._fit <= min(GOOD_FIT, OVERLAP * key.first_fit)
            if since is None:
                due = worn or moved > INTERVAL / 2
            else:
                due = self._passes_mark(end, key) or worn or moved >= 1.5 * INTERVAL
        if not due:
            return False
        self.ended = KeyInterval(key.time, end, key.lidar, since, match, self._close, key.sweep)
        if match is None:  # any wheels agree with a blind lidar
            self.wheels_aside &= key.beams.returns > 0
        elif match.fused:  # and wheels that stand agree with anything in a corridor
            moving = since is not None and new_evidence(since.step.mean) > STANDING
            self.wheels_aside &= not moving and is_thin(match.information)
        return True


def _sources(reckoned: Reckoning | None, own: Pose | None) -> Sources:
    if reckoned is None:
        return Sources(None, None, own)
    return Sources(reckoned.by_wheels, None if math.isnan(reckoned.gyro_turn) else reckoned.gyro_turn, own)
