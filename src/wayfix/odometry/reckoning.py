"""Dead reckoning: the step between any two times, from the wheels and the gyro, and their calibration."""

import math
from collections import deque

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.odometry.calibration import UNSEEN, Calibration, Reckoning
from wayfix.odometry.history import BASELINE, DENSE, GYRO, YAW, Readings
from wayfix.odometry.model import DELAY, GYRO_BIAS, GYRO_SCALE

LAG = 0.06
"""Seconds by which the latest reading may precede a scan that it still speaks for."""
GYRO_TOLERANCE = 0.05, 0.15
"""Radians, and the share of a turn, by which a sound gyro may differ from the truth over an interval."""
STUCK = 0.5
"""Seconds for which no working gyro repeats its rate to the last digit."""
REST = 1.0
"""Seconds of standing still that make one observation of the gyro's bias."""
WAIT = 0.4
"""Seconds for which an observation waits, in case the wheels turn out to have been failing at its end."""
STREAM = 6.5
"""Readings a second from which odometry traces the motion itself, and does not just tag the scans."""
NOT_MEASURED = np.diag([UNSEEN] * 3)


class DeadReckoning:
    """Times are on the clock of `readings`. Steps are those of the frame that the lidar's beams are in."""

    def __init__(self) -> None:
        self.readings, self.calibration, self.gyro_aside = Readings(), Calibration(), False
        self._waiting: deque[tuple[float, float, Pose | None, Array]] = deque(maxlen=8)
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
        """Set the gyro aside if the lidar's `turn` sides with the wheels, or if it is stuck, and back
        again.
        """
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
        self._waiting.append((start, end, step, covariance))
        self.learn(end)

    def learn(self, now: float) -> None:
        """Take in the observations that the readings now reach past, since the delay may be negative."""
        wheels, calibration = self.readings.wheels, self.calibration
        while self._waiting:
            start, end, step, covariance = self._waiting[0]
            timed = wheels.interval < DENSE
            delay = float(calibration.errors[DELAY]) if timed else 0.0
            if timed and min(wheels.latest + delay - BASELINE, now - WAIT) < end:
                return
            calibration.sparse = wheels.count < STREAM * (wheels.latest - wheels.rows[0, 0])
            self._waiting.popleft()
            travel = self.readings.travel(start - delay, end - delay)
            by_gyro = self._by_gyro(travel)
            if not math.isnan(travel[0, YAW]) and (step or by_gyro):
                calibration.observe(travel, step, covariance, by_gyro, timed)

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
                self.calibration.observe(travel, None, NOT_MEASURED, by_gyro=True)

    def forget_intervals(self) -> None:
        """Drop the observations that still wait, since the wheels failed or the lidar is read anew."""
        self._waiting.clear()

    def _by_gyro(self, travel: Array) -> bool:
        return not self.gyro_aside and not math.isnan(travel[0, GYRO])
