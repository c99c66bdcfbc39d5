"""Learning how noisy a robot's wheels are, from corrections (after Milstein 2006)."""

import math

import numpy as np

from wayfix.arrays import Array

FIRST = np.array([[0.08, 0.08], [0.05, 0.08], [0.07, 0.12]]) ** 2
"""Worse than most robots: too wide only costs a few more starts."""
LEAST = np.array([[0.01, 0.005], [0.004, 0.004], [0.005, 0.01]]) ** 2
MEMORY = 40
"""Observations over which the noise is averaged."""


class WheelNoise:
    """`variances` grow with the path, so that they hold at any scan rate.

    Its rows are of x, y and yaw, and its columns for each metre and for each radian.
    """

    def __init__(self) -> None:
        self.variances, self._observations = FIRST, np.zeros((3, 2))

    def observe(self, step: Array, nis: Array, expected: Array) -> None:
        """Scale each entry by the `nis` of x, y or yaw, by its share of their `expected` variance."""
        shares = self.variances * (math.hypot(step[0], step[1]), abs(step[2])) / expected[:, None]
        self._observations += shares
        rate = np.maximum(3 / (self._observations + 7), 1 / MEMORY)
        self.variances = np.maximum(self.variances * (1 + rate * shares * (nis[:, None] - 1)), LEAST)

    @property
    def learned(self) -> dict[str, float]:
        """As standard deviations."""
        return {
            "position_noise_m_over_1m": math.sqrt(self.variances[:2, 0].mean()),
            "yaw_noise_rad_over_1m": math.sqrt(self.variances[2, 0]),
            "yaw_noise_rad_over_1rad": math.sqrt(self.variances[2, 1]),
        }
