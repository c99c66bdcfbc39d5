"""Gross faults of a mount, from the way that the lidar moves against the way that the wheels do."""

import cmath
import math

from wayfix.geometry.planar import Pose

RECENT, LIFETIME = 1.2, 50.0
"""Metres or radians of motion over which evidence is remembered."""
COHERENT = 0.85
"""The correlation of the two sensors' steps past which they show one and the same fault."""
TURNED = 0.3
"""Radians. The calibration filter learns a smaller error by itself."""
SUSPECTED, SHOWN = 0.35, 0.8
"""Metres or radians of motion that make a fault likely, and that show it."""
BACKWARD = 1.6
"""Metres that show a lidar to face backward. Some odometry reports reversing as driving ahead."""
LEAST = 0.03
"""Metres or radians of a step that has a direction."""


class _Correlation:
    """Of the directions of two sensors' steps, as complex numbers. `motion` is how much it remembers."""

    def __init__(self, memory: float) -> None:
        self._memory, self._sum, self.motion = memory, 0j, 0.0
        self.angle = 0.0
        """By which the lidar's steps are turned from the wheels', or 0 if by no one angle."""

    def add(self, lidar: complex, wheels: complex) -> None:
        if LEAST < abs(wheels) < 2 * abs(lidar) < 4 * abs(wheels):  # else a wheel is stuck or spinning
            kept = math.exp(-abs(wheels) / self._memory)
            self._sum = kept * self._sum + lidar * wheels.conjugate() / abs(lidar)
            self.motion = kept * self.motion + abs(wheels)
            self.angle = cmath.phase(self._sum) if abs(self._sum) > COHERENT * self.motion else 0.0


class MountCheck:
    """Give it both sensors' steps over each interval."""

    def __init__(self) -> None:
        self._recent, self._lifetime, self._turns = (_Correlation(m) for m in (RECENT, LIFETIME, LIFETIME))
        self.suspect = False
        """Whether the lidar is likely to be mirrored or turned, though that is not yet shown."""

    def observe(self, lidar: Pose, wheels: Pose) -> None:
        self._turns.add(lidar[2], wheels[2])
        steps = complex(lidar[0], lidar[1]), complex(wheels[0], wheels[1])
        self._lifetime.add(*steps)
        if abs(wheels[2]) < abs(steps[1]):  # in a tighter bend, a shifted lidar moves as a turned one does
            self._recent.add(*steps)
        mirrored = self._turns.angle != 0 and self._turns.motion > SUSPECTED
        self.suspect = mirrored or (self._sideways and self._recent.motion > SUSPECTED)

    @property
    def mirrored(self) -> bool:
        """Whether the scans turn one way when the robot turns the other."""
        return self._turns.angle != 0 and self._turns.motion > SHOWN

    @property
    def turned(self) -> float:
        """Radians by which the lidar is shown to be turned in its mount, or 0."""
        if is_backward(self._lifetime.angle) and self._lifetime.motion > BACKWARD:
            return -self._lifetime.angle
        return -self._recent.angle if self._sideways and self._recent.motion > SHOWN else 0.0

    @property
    def _sideways(self) -> bool:
        return abs(self._recent.angle) > TURNED and not is_backward(self._recent.angle)


def is_backward(angle: float) -> bool:
    """A lidar that is turned by this much moves just as one on wheels that count the wrong way."""
    return abs(angle) > math.pi - TURNED
