"""Arms: their kinematics, and controllers that invert them.

The learned controller has two hidden layers of 128 ReLU units, which turn the joint angles, their sines and
their cosines into a gain matrix G. Its output is G dx, with the length limited by tanh to 0.4 rad.

Training has two stages, both by Adam on a mean squared error. A network of the same shape learns the hand's
step from the joints', and then teaches G its damped inverse at 40,000 postures. Random moves are of about
0.05 rad a joint, from uniformly drawn postures.

When a step would pass a limit, that joint is pinned, and the first network says how the others can do its
work. Null-space motion then heads for mid-range, or follows the `drift` given to `step`.

The held-out error needs no model either. On 500 more moves, or a tenth of a log, it is how far the first
network is from predicting the hand's step, and how far, by that network, the controller is from repeating it.
"""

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
