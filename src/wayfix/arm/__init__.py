"""Arms: their kinematics, and controllers that invert them."""

from wayfix.arm.controller import Controller
from wayfix.arm.kinematics import Arm
from wayfix.arm.learned import LearnedController
from wayfix.arm.least_squares import DampedLeastSquares
from wayfix.arm.moves import Moves, random_moves
from wayfix.arm.reaching import NotReachedError, reach
from wayfix.arm.training import train

__all__ = [
    "Arm",
    "Controller",
    "DampedLeastSquares",
    "LearnedController",
    "Moves",
    "NotReachedError",
    "random_moves",
    "reach",
    "train",
]
