"""An arm whose URDF is wrong.

NAO's arm reaches for 500 targets as above, and its hand's true position is measured at every step. Damped
least squares has a URDF with the fault named. The network has no URDF: it learned from 2,000 true moves.
"""

import math
from dataclasses import replace

import numpy as np

from benchmarks.harness import table
from wayfix.arm import Arm, DampedLeastSquares, nao, random_moves, reaching, train

TARGETS = 500
FAULTS = {
    "links 20% long": lambda joint: replace(joint, xyz=tuple(1.2 * np.array(joint.xyz))),
    "every zero off by 10°": lambda joint: replace(joint, offset=math.radians(10)),
    "the elbow's yaw off by 90°": lambda joint: replace(
        joint, offset=math.pi / 2 * (joint.name == "RElbowYaw")
    ),
    "the elbow's roll reversed": lambda joint: (
        replace(joint, axis=(0, 0, -1)) if joint.name == "RElbowRoll" else joint
    ),
}


def measure():
    arm = nao.right_arm()
    controllers = {
        "Learned": train(random_moves(arm)),
        "Damped least squares, right URDF": DampedLeastSquares(arm),
    }
    for name, fault in FAULTS.items():
        wrong = Arm([fault(joint) for joint in nao.RIGHT_ARM], nao.BASE, nao.HAND)
        controllers[f"... {name}"] = DampedLeastSquares(wrong)
    shares = {
        name: np.mean(reaching.misses(arm, controller, TARGETS, seed=100) < reaching.REACHED)
        for name, controller in controllers.items()
    }
    return table([{"Controller": name, "Within 5 mm": f"{share:.1%}"} for name, share in shares.items()])
