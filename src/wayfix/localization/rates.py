"""How fast each sensor said that the robot moved, for a plot of them against each other."""

import math
from array import array

import numpy as np

from wayfix.arrays import Array
from wayfix.odometry.motion import ScanMotion, Sources

WINDOW = 0.2
"""Seconds that one row averages. The difference of two scans of a fast lidar is mostly noise."""


class RateLog:
    """Call `add` with each scan's motion."""

    def __init__(self) -> None:
        self._rows, self._began, self._time = array("d"), math.nan, math.nan
        self._sums = [[0.0, 0.0, 0.0] for _ in Sources._fields]

    def add(self, motion: ScanMotion) -> bool:
        """Whether this scan ends a row."""
        seconds, self._time = motion.time - self._time, motion.time
        wheels, gyro, lidar = motion.sources
        for sums, step in zip(self._sums, (wheels, None if gyro is None else (math.nan, 0.0, gyro), lidar)):
            if step is not None and seconds >= 0:
                sums[:] = sums[0] + seconds, sums[1] + step[0], sums[2] + step[2]
        if 0 <= motion.time - self._began < WINDOW:
            return False
        self._rows.append(motion.time)
        for sums in self._sums:
            self._rows.extend((sums[1] / sums[0], sums[2] / sums[0]) if sums[0] else (math.nan, math.nan))
            sums[:] = 0.0, 0.0, 0.0
        self._began = motion.time
        return True

    def by_sensor(self) -> dict[str, Array]:
        """For each sensor that reported, rows of a time, the forward speed and the turn rate, or NaN."""
        rows = np.frombuffer(self._rows).reshape(-1, 1 + 2 * len(Sources._fields))
        rates = {name: rows[:, [0, 1 + 2 * at, 2 + 2 * at]] for at, name in enumerate(Sources._fields)}
        return {name: rows for name, rows in rates.items() if np.isfinite(rows[:, 2]).any()}
