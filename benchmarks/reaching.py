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


def positions(what, arm, controller, judged=False):
    share = np.mean(reaching.misses(arm, controller, TARGETS, seed=100) < reaching.REACHED)
    return Figure(what, f"{share:.2%}", "", *((f"{GOAL:.0%}", share >= GOAL) if judged else ()))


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
    rows = [
        positions(
            f"NAO, ReLU, 2,000 moves, seed {seed}",
            small,
            train(random_moves(small, 2000, seed), seed=seed),
            True,
        )
        for seed in range(3)
    ]
    return figures(
        [
            *rows,
            positions("NAO, sigmoid, 2,000 moves", small, train(random_moves(small, 2000), "sigmoid")),
            positions("NAO, damped least squares", small, DampedLeastSquares(small)),
            positions("UR5, ReLU, 40,000 moves", ur5, learned, judged=True),
            positions("UR5, damped least squares", ur5, classical),
            poses("UR5 poses, ReLU, 40,000 moves", ur5, learned),
            poses("UR5 poses, damped least squares", ur5, classical),
        ]
    )
