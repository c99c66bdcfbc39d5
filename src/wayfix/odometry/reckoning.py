"""Dead reckoning: the step between any two times, from the wheels and the gyro, and their calibration."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.odometry.calibration import UNSEEN, Calibration, ErrorEstimate, Reckoning
from wayfix.odometry.history import BASELINE, DENSE, GYRO, YAW, SensorHistories
from wayfix.odometry.measurements import LONGEST_DELAY
from wayfix.odometry.model import DELAY, GYRO_BIAS, GYRO_SCALE, PRIOR, expected

LAG = 0.06
"""Seconds by which the latest reading may precede a scan that it still speaks for."""
GYRO_TOLERANCE = 0.05, 0.15
"""Radians, and the share of a turn, by which a sound gyro may differ from the truth over an interval."""
FAST, DEGREES = 0.6, 10.0
"""A gyro that reports more radians a second, and this many times the wheels' turn, counts in degrees."""
STUCK = 0.5
"""Seconds for which no working gyro repeats its rate to the last digit."""
REST = 1.0
"""Seconds of standing still that make one observation of the gyro's bias."""
WAIT = 0.9
"""Seconds for which an observation waits, in case the wheels turn out to have been failing at its end."""
STREAM = 6.5
"""Readings a second from which odometry traces the motion itself, and does not just tag the scans."""
REVISED, PASSES = (8, 12, 16, 20, 26, 32, 40, 50, 64, 80), 3
"""Observations after which all so far are taken in again, up to this many times while the delay moves."""
DELAYS, MISFIT = np.arange(-0.4, 0.45, 0.08).tolist(), 0.02
"""Seconds that are tried as the delay then, and the metres and radians by which sound wheels are off."""
NOT_MEASURED = np.diag([UNSEEN] * 3)


class StepObservation(NamedTuple):
    """Between two stamps: the `step` that the lidar or the map showed, if any, and its covariance."""

    start: float
    end: float
    step: Pose | None
    covariance: Array
    with_gyro: bool


class DeadReckoning:
    """Times are on the clock of `readings`. Steps are those of the frame that the lidar's beams are in."""

    def __init__(self) -> None:
        self.readings, self.calibration, self.gyro_aside = SensorHistories(), Calibration(), False
        self._waiting: deque[StepObservation] = deque(maxlen=100)
        self._first: list[StepObservation] = []
        self._taken = 0
        self._still_since: float | None = None

    def covers(self, stamp: float) -> bool:
        """Whether the wheels have reported up to the scan with this stamp."""
        return self.readings.wheels.latest + LAG >= min(stamp, stamp - self.calibration.delay)

    def step(self, start: float, end: float) -> Reckoning | None:
        """Between the scans with these stamps, or None if the wheels cannot tell."""
        delay = self.calibration.delay
        travel = self.readings.travel(start - delay, end - delay)
        if math.isnan(travel[0, YAW]):
            return None
        if self.readings.gyro.count:
            _, _, wheels, seconds, gyro = travel[0].tolist()
            self.gyro_aside |= wheels != 0 and abs(gyro) > max(
                FAST * abs(seconds) + 0.02, DEGREES * abs(wheels)
            )
        return self.calibration.correct(travel, self._by_gyro(travel), self.readings.wheels.interval < DENSE)

    def gyro_turn(self, start: float, end: float) -> float | None:
        """The turn between the scans with these stamps by the gyro alone, or None."""
        if self.gyro_aside or not self.readings.gyro.count:
            return None
        delay, errors = self.calibration.delay, self.calibration.errors
        turn = self.readings.travel(start - delay, end - delay)[0, GYRO]
        turn = (turn - errors[GYRO_BIAS] * (end - start)) * (1 + errors[GYRO_SCALE])
        return None if math.isnan(turn) else float(turn)

    def check_gyro(self, reckoned: Reckoning, turn: float | None, time: float) -> None:
        """Set the gyro aside if it is stuck or the lidar's `turn` sides with the wheels, or take it back."""
        if turn is None and time - self.readings.gyro_changed > STUCK:
            turn = reckoned.wheel_turn
        if turn is not None and not math.isnan(reckoned.gyro_turn):
            error, tolerance = (
                abs(reckoned.gyro_turn - turn),
                GYRO_TOLERANCE[0] + GYRO_TOLERANCE[1] * abs(turn),
            )
            if error > max(tolerance, 2 * abs(reckoned.wheel_turn - turn)):
                self.gyro_aside = True
            elif abs(turn) > 2 * tolerance > 4 * error:
                self.gyro_aside = False

    def observe(self, start: float, end: float, step: Pose | None, covariance: Array = NOT_MEASURED) -> None:
        """Calibrate by the `step` between two scans, or with none by the wheels and the gyro alone."""
        self._waiting.append(StepObservation(start, end, step, covariance, not self.gyro_aside))
        self.learn(end)

    def learn(self, now: float) -> None:
        """Take in the observations that the readings now reach past, since the delay may be negative."""
        wheels, calibration = self.readings.wheels, self.calibration
        while self._waiting:
            reached = wheels.latest + calibration.errors[DELAY] - BASELINE
            if wheels.interval < DENSE and min(reached, now - WAIT) < self._waiting[0].end:
                return
            calibration.sparse = wheels.count < STREAM * (wheels.latest - wheels.rows[0, 0])
            self._take_in(self._waiting.popleft())

    def _take_in(self, observation: StepObservation) -> None:
        """The first ones are taken in again now and then, at the delay and with the noise learned since."""
        if self._observe(observation) and self._taken < REVISED[-1]:
            self._first.append(observation)
            self._taken += 1
            if (
                self._taken in REVISED
                and self.readings.wheels.rows[0, 0] <= self._first[0].start + LONGEST_DELAY
            ):
                self._revise()

    def _revise(self) -> None:
        if self.readings.wheels.interval < DENSE:  # a long delay is beyond the reach of a linear model
            delays = [float(self.calibration.errors[DELAY]), *DELAYS]
            misfits = [self._misfit(delay) for delay in delays]
            misfits[0] -= 3 * math.sqrt(len(self._first))  # by chance alone, one fits about this much better
            self.calibration.errors[DELAY] = delays[int(np.argmin(misfits))]
        for _ in range(PASSES):
            best = self.calibration.begin_again()
            for observation in self._first:
                self._observe(observation, best)
            if abs(self.calibration.errors[DELAY] - best.errors[DELAY]) < BASELINE / 20:
                return

    def _misfit(self, delay: float) -> float:
        """The negative log posterior of a delay, with Cauchy errors in each interval's length and turn."""
        calibration, total = self.calibration, (delay / PRIOR[DELAY]) ** 2 / 2
        for start, end, step, _, _ in self._first:
            if step is not None:
                travel = self.readings.travel(start - delay, end - delay)[0]
                x, y, yaw, _ = expected(travel, calibration.errors, calibration.mount, False)
                square = (math.hypot(x, y) - math.hypot(step[0], step[1])) ** 2 + (yaw - step[2]) ** 2
                total += 2 * math.log1p((square if square < 1 else 1.0) / MISFIT**2)
        return total

    def _observe(self, observation: StepObservation, best: ErrorEstimate | None = None) -> bool:
        start, end, step, covariance, with_gyro = observation
        timed = self.readings.wheels.interval < DENSE
        delay = float((best or self.calibration).errors[DELAY]) if timed and step else 0.0
        timed = timed and start - delay - BASELINE > self.readings.wheels.rows[0, 0]
        travel = self.readings.travel(start - delay, end - delay)
        by_gyro = with_gyro and self._by_gyro(travel)
        if math.isnan(travel[0, YAW]) or not (step or by_gyro):
            return False
        self.calibration.observe(travel, step, covariance, by_gyro, timed and step is not None, best)
        return True

    def lengthen_sweep(self, seconds: float) -> None:
        """The first lidar's scans take this much longer than was thought."""
        self.calibration.lengthen_sweep(seconds)
        late = seconds / 2
        self._first = [
            o._replace(start=o.start + late, end=o.end + late) if o.step else o for o in self._first
        ]

    def never_revise(self) -> None:
        """The calibration comes from observations that are no longer at hand."""
        self._taken = REVISED[-1]

    def turn_mount(self, angle: float) -> None:
        """The first lidar is turned by about this much more, or mirrored. Earlier observations are void."""
        self.calibration.turn_mount(angle)
        self._first, self._taken = [], 0

    def observe_rest(self, start: float, end: float) -> None:
        """While the wheels stand, all that the gyro reports is its bias."""
        if not self.readings.gyro.count or not self.readings.wheels.count:
            return
        if self._still_since is None:
            self._still_since = max(self.readings.gyro.rows[0, 0], self.readings.wheels.rows[0, 0])
        since = self._still_since
        moved = self.readings.travel(since, end + BASELINE)[0, : YAW + 1].any()
        if moved or end - since > REST:
            until = self._still_since = end
            travel = self.readings.travel(since, start if moved else until)
            if start > since and self._by_gyro(travel) and tuple(travel[0, : YAW + 1]) == IDENTITY:
                self._take_in(StepObservation(since, start if moved else until, None, NOT_MEASURED, True))

    def forget_intervals(self) -> None:
        """Drop the observations that still wait, since the wheels failed or the lidar is read anew."""
        self._waiting.clear()

    def _by_gyro(self, travel: Array) -> bool:
        return not self.gyro_aside and not math.isnan(travel[0, GYRO])
