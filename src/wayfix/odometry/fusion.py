"""Each scan's step, from the wheels and the lidar's own motion, of which each checks the other."""

import math
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.lidar.scan import Beams
from wayfix.odometry.calibration import Reckoning
from wayfix.odometry.motion import NO_BEAMS, Continuity, Sources
from wayfix.odometry.reckoning import DeadReckoning
from wayfix.odometry.scan_matching import FAIR_FIT, GOOD_FIT, LEAST_FIT, KeyScan, ScanMatch, is_thin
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


class FusedStep(NamedTuple):
    """As in `ScanMotion`."""

    step: PoseStep
    by_wheels: bool
    continuity: Continuity
    alternatives: tuple[PoseStep, ...]
    sources: Sources
    reckoned: PoseStep | None = None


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
        x, y, yaw = (seconds * rate for rate in self.velocity)
        turn, length = self._reckoning.gyro_turn(start, end), math.hypot(x, y)
        change = CHANGE * math.sqrt(min(10 * abs(seconds), 1.0)) + 1e-3
        shift, turning = change + length / 2, change + abs(yaw) / 2 if turn is None else change / 20
        covariance = np.diag((shift**2, shift**2, turning**2))
        return PoseStep((x, y, yaw if turn is None else turn), covariance)

    def update(
        self,
        start: float,
        end: float,
        reckoned: Reckoning | None,
        beams: Beams,
        points: Array | None,
        lidar: str,
    ) -> FusedStep:
        """The step between two scans' stamps. Without `points`, the second is not matched."""
        wheels, key, self.ended = reckoned and reckoned.step, self.key, None
        usable = wheels is not None and not (self.wheels_aside and new_evidence(wheels.mean) < 1e-3)
        prior = wheels if wheels and usable else self.coast(start, end)
        since = match = None
        if key is not None and points is not None and key.lidar == lidar:
            since = reckoned if start == key.time or not reckoned else self._reckoning.step(key.time, end)
            match = self._match(key, points, prior, start, end, since)
        own = between_one(key.own, match.own) if key and match else None
        close = min(new_evidence(prior.mean), new_evidence(own) if own and end - start < SOON else 1) < CLOSE
        sources = Sources(
            reckoned.by_wheels if reckoned else None,
            reckoned.gyro_turn if reckoned and not math.isnan(reckoned.gyro_turn) else None,
            own,
        )
        if (
            key is None
            or match is None
            or own is None
            or (close and self._carried(match, own, prior, end - start))
        ):
            failed = (
                key and points is not None and key.lidar == lidar and beams.returns > key.beams.returns / 4
            )
            fused = FusedStep(
                self._distrusted(prior) if self.wheels_aside and usable else prior,
                usable and not self.wheels_aside,
                "broken" if failed and close and self._fit > LEAST_FIT + SUDDEN else "unknown",
                (),
                sources._replace(lidar=None),
            )
            match = None
        else:
            fused = self._fuse(key, match, prior, wheels, since, start, end, close, sources)
        self._advance(fused, match, since, beams if points is not None else None, start, end, lidar, close)
        return fused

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
        """A match fixes the middle of a sweep, whatever that was de-skewed by, so it is taken between
        those.
        """
        rate, seconds = (
            min(seconds / SMOOTHING, 1.0) if self._fit > 0 and seconds > 0 else 1.0,
            max(seconds, 1e-3),
        )
        x, y, yaw = (
            (1 - rate) * old + rate * (part + matched * (now - last) / 2) / seconds
            for old, part, now, last in zip(self.velocity, step, self.sweep, self._last_sweep)
        )
        return x, y, yaw

    def _match(
        self, key: KeyScan, points: Array, prior: PoseStep, start: float, end: float, since: Reckoning | None
    ) -> ScanMatch | None:
        """The lidar's own match starts where its own velocity leads, lest wheels that jump mislead it."""
        expected = compose_one(key.own, prior.mean)
        steady = tuple((end - start) * rate for rate in self.velocity)
        holds = self._fit > 0 and new_evidence(steady) < CLOSE and end - start < 3 * self._seconds
        first = compose_one(key.own, steady) if holds else expected
        spread = self.coast(start, end).covariance if self.wheels_aside else prior.covariance
        key.outvoted |= self.wheels_aside
        return key.match(points, first, expected, spread, since and since.step)

    def _carried(self, match: ScanMatch, own: Pose, prior: PoseStep, seconds: float) -> bool:
        """Whether the scan fits only after a leap that neither the wheels nor the velocity allow."""
        leap = min(
            math.dist(own[:2], prior.mean[:2]), math.dist(own[:2], [seconds * v for v in self.velocity[:2]])
        )
        return match.fused is None and self._fit > 0 and seconds < SOON and leap > BUMP

    def _fuse(
        self,
        key: KeyScan,
        match: ScanMatch,
        prior: PoseStep,
        wheels: PoseStep | None,
        since: Reckoning | None,
        start: float,
        end: float,
        close: bool,
        sources: Sources,
    ) -> FusedStep:
        just_failed = not self.wheels_aside
        if since is not None and match.fused is None and close:
            self.wheels_aside = True
        by_wheels = match.fused is not None and not (self.wheels_aside and close)
        mean = between_one(key.pose, match.fused if match.fused and by_wheels else match.own)
        if wheels is not None and not by_wheels:
            prior = self._distrusted(prior)
        covariance, bias = prior.covariance, prior.bias
        if close or wheels is None:  # else the scans overlap too little for a good fit to prove the match
            covariance = combined(prior.covariance, match.information)
            shift = (covariance[0, 0] + covariance[1, 1]) / (prior.covariance[0, 0] + prior.covariance[1, 1])
            bias = bias[0] * min(2 * shift, 1.0), bias[1] * covariance[2, 2] / prior.covariance[2, 2]
            covariance += DRIFT * new_evidence(mean)
        if wheels is not None and not by_wheels and (just_failed or is_thin(match.information)):
            gap = np.subtract(mean, wheels.mean) * (1, 1, just_failed)
            covariance, bias = covariance + np.outer(gap, gap), (math.hypot(gap[0], gap[1]) / 2, bias[1])
        sudden = close and match.fit < self._fit - SUDDEN
        sure = match.fit >= GOOD_FIT or (match.fused and (match.fit >= FAIR_FIT or not close))
        return FusedStep(
            PoseStep(mean, covariance, bias),
            by_wheels,
            "changed" if sudden else "confirmed" if sure else "unknown",
            () if by_wheels or wheels is None else (wheels,),
            sources,
            wheels if by_wheels or not close else None,
        )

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

    def _advance(
        self,
        fused: FusedStep,
        match: ScanMatch | None,
        since: Reckoning | None,
        beams: Beams | None,
        start: float,
        end: float,
        lidar: str,
        close: bool,
    ) -> None:
        """Carry the poses on, and end the interval if this scan is to be the next key scan."""
        key, seconds, own = self.key, end - start, fused.sources.lidar or fused.step.mean
        if seconds > self._seconds / 10 or match:  # two lidars' scans can be too close in time for a velocity
            self.velocity, self._seconds = self._velocity_after(own, seconds, bool(match)), max(seconds, 1e-3)
        self._last_sweep = self.sweep
        if key is not None:
            key.pose, key.own = compose_one(key.pose, fused.step.mean), compose_one(key.own, own)
            self._close &= close
            due = new_evidence(key.own) >= INTERVAL or not 0 <= end - key.time < LONGEST_INTERVAL
            if beams is not None and key.lidar == lidar:
                self._fit = match.fit if match else 0.0
                key.first_fit = key.first_fit or self._fit
                worn = self._fit <= min(GOOD_FIT, OVERLAP * key.first_fit)
                if since is None:
                    due = worn or new_evidence(key.own) > INTERVAL / 2
                else:
                    due = self._passes_mark(end, key) or worn or new_evidence(key.own) >= 1.5 * INTERVAL
            if not due or beams is None or (key.lidar != lidar and end - key.time < LONGEST_INTERVAL):
                return
            self.ended = KeyInterval(key.time, end, key.lidar, since, match, self._close, key.sweep)
            # Wheels that stand agree with anything in a corridor, and so would any with a blind lidar.
            moving = since is not None and new_evidence(since.step.mean) > STANDING
            if (
                (match.fused and (moving or not is_thin(match.information)))
                if match
                else not key.beams.returns
            ):
                self.wheels_aside = False
        if beams is not None:
            self.key, self._close = KeyScan(beams, end, lidar), True
            self.key.sweep, self.key.outvoted = self.sweep, bool(key and key.outvoted)
