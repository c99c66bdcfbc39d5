"""A filter on a live robot, which is fed odometry and sightings as they come."""

import math
from bisect import bisect_right
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import floats
from wayfix.errors import InputError
from wayfix.landmarks.contracts import LandmarkFilter, WheelModel
from wayfix.landmarks.inputs import LONGEST_RUN, plausible
from wayfix.landmarks.sensor import RangeBearing
from wayfix.landmarks.sightings import UNKNOWN, LandmarkMap, Sightings
from wayfix.landmarks.stepping import moved, pose_steps, with_short_steps
from wayfix.poses.algebra import PoseStep
from wayfix.poses.estimate import Estimate


class Navigator:
    """Odometry waits in a queue, so sightings may arrive after odometry that is newer than they are."""

    def __init__(self, method: LandmarkFilter, wheels: WheelModel, sensor: RangeBearing) -> None:
        self.method, self.wheels, self.sensor = method, wheels, sensor
        self._odometry = [(-math.inf, 0.0, 0.0)]
        self._time: float | None = None

    @property
    def landmarks(self) -> LandmarkMap:
        """The map that was given, or the one built so far."""
        return self.method.landmarks

    def drive(self, time: float, speed: float, turn_rate: float) -> None:
        """From `time` on, the robot has this speed and turn rate. A glitch, such as NaN, is passed over."""
        row = floats((time, speed, turn_rate), "time, speed and turn_rate")
        if not row[0] >= self._odometry[-1][0]:
            raise InputError(
                f"odometry must come in order of time, and {time} follows {self._odometry[-1][0]}"
            )
        if plausible(row):
            self._odometry.append(tuple(row.tolist()))

    def update(self, time: float, sightings: ArrayLike = ()) -> Estimate:
        """Move on to `time`, and take its sightings: rows of range, bearing and, if it is known, identity."""
        seen = _sightings(sightings)
        for step in self._steps(time):
            self.method.move(step)
        self._time = float(time)
        begun = bisect_right(self._odometry, self._time - self.wheels.errors.latency, key=lambda row: row[0])
        del self._odometry[: max(begun - 2, 0)]  # keep the row in force, and the one that it jumped from
        if len(seen):
            self.method.sense(self.sensor.correct(seen))
        return replace(self.method.estimate, time=self._time)

    def predict(self, time: float) -> Estimate:
        """Where the odometry puts the robot at `time`. Nothing changes, so older sightings may still come."""
        latest = self.method.estimate
        pose, covariance = latest.pose, latest.covariance
        for step in self._steps(time):
            pose, covariance = moved(pose, covariance, step)
        return replace(latest, pose=pose, covariance=covariance, time=float(time))

    def _steps(self, time: float) -> list[PoseStep]:
        since = self._time
        if since is None:  # the start is the pose at the first odometry or update
            since = min([time, *(row[0] for row in self._odometry[1:2])])
        if not 0 <= time - since <= LONGEST_RUN:
            raise InputError(
                f"time must be in seconds, and no earlier than the last update's {since}: not {time}"
            )
        steps, noise_terms = self.wheels.steps(self._odometry, with_short_steps(np.unique([since, time])))
        return pose_steps(steps, self.wheels.variances(noise_terms))


def _sightings(given: ArrayLike) -> Sightings:
    rows = np.atleast_2d(floats(given, "sightings"))
    rows = rows if rows.size else np.empty((0, 2))
    if rows.shape[1:] not in ((2,), (3,)):
        raise InputError(f"sightings must be rows of range, bearing and perhaps identity, not {given!r:.80}")
    rows = rows[np.isfinite(rows[:, :2]).all(axis=1) & (rows[:, 0] > 0)]
    identities = rows[:, 2] if rows.shape[1] == 3 else np.full(len(rows), UNKNOWN)
    return Sightings(np.zeros(len(rows)), rows[:, 0], rows[:, 1], identities)
