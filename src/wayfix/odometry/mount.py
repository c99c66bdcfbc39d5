"""Gross faults of a mount, from the way that the lidar moves against the way that the wheels do."""

import cmath
import math

from wayfix.geometry.planar import Pose

RECENT, LIFETIME = 0.6, 0.99
"""The share of the evidence that is kept from one interval to the next."""
COHERENT = 0.85
"""The correlation of the two sensors' steps past which they show one and the same fault."""
TURNED = 0.3
"""Radians. The calibration filter learns a smaller error by itself."""
SUSPECTED, SHOWN = 0.15, 0.45
"""Square metres or radians of evidence. An interval of half a metre, or half a radian, brings a quarter."""
BACKWARD = 0.9
"""Square metres that show a lidar to face backward. Some odometry reports reversing as driving ahead."""


class _Correlation:
    """Of two sensors' steps as complex numbers, with forgetting. `energy` is how much it has seen."""

    def __init__(self, memory: float) -> None:
        self._memory, self._sum, self.energy = memory, 0j, 0.0

    def add(self, lidar: complex, wheels: complex) -> None:
        if 0.1 < abs(wheels) < 2 * abs(lidar) < 4 * abs(wheels):  # else a wheel is stuck or spinning
            self._sum = self._memory * self._sum + lidar * wheels.conjugate()
            self.energy = self._memory * self.energy + abs(lidar * wheels)

    @property
    def angle(self) -> float:
        """By which the lidar's steps are turned from the wheels', or 0 if by no one angle."""
        return cmath.phase(self._sum) if abs(self._sum) > COHERENT * self.energy else 0.0


class MountCheck:
    """Give it both sensors' steps over each interval."""

    def __init__(self) -> None:
        self._recent, self._lifetime, self._turns = (_Correlation(m) for m in (RECENT, LIFETIME, LIFETIME))

    def observe(self, lidar: Pose, wheels: Pose) -> None:
        self._turns.add(lidar[2], wheels[2])
        for correlation in (self._recent, self._lifetime):
            correlation.add(complex(lidar[0], lidar[1]), complex(wheels[0], wheels[1]))

    @property
    def mirrored(self) -> bool:
        """Whether the scans turn one way when the robot turns the other."""
        return self._turns.angle != 0 and self._turns.energy > SHOWN

    @property
    def turned(self) -> float:
        """Radians by which the lidar is shown to be turned in its mount, or 0."""
        if is_backward(self._lifetime.angle) and self._lifetime.energy > BACKWARD:
            return -self._lifetime.angle
        return -self._recent.angle if self._sideways and self._recent.energy > SHOWN else 0.0

    @property
    def suspect(self) -> bool:
        """Whether either fault is likely, though not yet shown."""
        mirrored = self._turns.angle != 0 and self._turns.energy > SUSPECTED
        return mirrored or (self._sideways and self._recent.energy > SUSPECTED)

    @property
    def _sideways(self) -> bool:
        return abs(self._recent.angle) > TURNED and not is_backward(self._recent.angle)


def is_backward(angle: float) -> bool:
    """A lidar that is turned by this much moves just as one on wheels that count the wrong way."""
    return abs(angle) > math.pi - TURNED
