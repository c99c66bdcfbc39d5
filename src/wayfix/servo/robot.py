"""What the servo asks of a robot. The simulator and the NAOqi adapter both provide it."""

from dataclasses import dataclass
from typing import Protocol

from wayfix.arrays import Array
from wayfix.vision import Camera


class RobotError(RuntimeError):
    """The robot cannot be read or driven. The message says why."""


@dataclass(frozen=True, eq=False)
class Reading:
    """The encoders at `time`, in seconds on the robot's clock."""

    time: float
    q: Array
    hand: Array | None = None
    """The hand's x, y, z in the base's frame, if something outside the arm observes it."""
    grip: float | None = None
    """How far the fingers are open, from 0 to 1, if the robot measures that."""


@dataclass(frozen=True, eq=False)
class Frame:
    """A grey or BGR picture, and when it was exposed, on the clock of the readings."""

    time: float
    image: Array


class Robot(Protocol):
    """An arm with a gripper, and a camera that holds still. All but `stop` may raise RobotError."""

    period: float
    """Seconds between commands."""
    camera: Camera
    """Posed, as far as that is known, in the frame of the arm's base, whose z is up."""
    limits: Array
    """2 x n: the lowest and highest angle of each joint."""
    speeds: Array
    """The most that each joint may be asked for, in rad/s."""

    def read(self) -> Reading:
        """Wait until the next command is due, and read the encoders."""

    def frame(self) -> Frame | None:
        """The newest picture, or None if it was handed over before."""

    def move(self, speeds: Array, closed: bool) -> None:
        """Hold these joint speeds for one period, and the fingers closed or open."""

    def stop(self) -> None:
        """Hold the arm where it is, as far as the robot can still be reached."""
