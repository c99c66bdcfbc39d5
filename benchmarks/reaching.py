"""Reaching with a learned controller.

From mid-range, a controller gets 250 steps to bring the hand within 5 mm of each of 2,000 targets, drawn
uniformly in legal joint angles. UR5's 300 poses must also come within 1°, and lie within 0.5 rad per joint
of a random start.
"""

from contextlib import suppress

import numpy as np

from benchmarks.harness import Figure, data_folder, figures
from wayfix.arm import DampedLeastSquares, NotReachedError, nao, random_moves, reach, reaching, train
from wayfix.formats.urdf import read_arm

TARGETS, POSES, GOAL = 2000, 300, 0.99


def positions(what, arm, *controllers, judged=False):
    shares = [
        np.mean(reaching.misses(arm, each, TARGETS, seed=100) < reaching.REACHED) for each in controllers
    ]
    figure = ", ".join(f"{share:.2%}" for share in shares)
    return Figure(what, figure, "", *((f"{GOAL:.0%}", min(shares) >= GOAL) if judged else ()))


def poses(what, arm, controller):
    rng, reached = np.random.default_rng(100), 0
    for start in rng.uniform(arm.lower, arm.upper, (POSES, len(arm.names))):
        goal = arm.pose(np.clip(start + rng.uniform(-0.5, 0.5, len(start)), arm.lower, arm.upper))
        with suppress(NotReachedError):
            reach(arm, controller, goal, start)
            reached += 1
    return Figure(what, f"{reached / POSES:.1%}")


def measure():
    small, ur5 = nao.right_arm(), read_arm(data_folder() / "robots/ur5/ur5_robot.urdf")
    learned, classical = train(random_moves(ur5, 40_000)), DampedLeastSquares(ur5)
    controllers = (train(random_moves(small, 2000, seed), seed=seed) for seed in range(3))
    return figures(
        [
            positions("NAO, ReLU, 2,000 moves, three seeds", small, *controllers, judged=True),
            positions("... sigmoid", small, train(random_moves(small, 2000), "sigmoid")),
            positions("... damped least squares", small, DampedLeastSquares(small)),
            positions("UR5, ReLU, 40,000 moves", ur5, learned, judged=True),
            positions("... damped least squares", ur5, classical),
            poses("UR5 poses, ReLU", ur5, learned),
            poses("... damped least squares", ur5, classical),
        ]
    )
