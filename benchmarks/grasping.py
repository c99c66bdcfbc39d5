"""Grasping.

The whole loop in MuJoCo, from pixels to physics, in [the manual's scene](grasping.md#the-scene). Trials are
those of `wayfix grasp --seed 1000`, on which no constant was chosen, with the default controller and a
camera 2° off unless stated. In brackets is the median miss, from the fingers to the object's centre as they
begin to close. Seven joints is `sim/grasp/seven_joints.urdf`.
"""

import math
from functools import cache

import numpy as np

from benchmarks.harness import Figure, data_folder, figures, table
from wayfix.arm import DampedLeastSquares, random_moves, train
from wayfix.formats.urdf import read_arm
from wayfix.sim.grasp.trials import Conditions, TrialSeries
from wayfix.sim.grasp.workcell import EXAMPLE_URDF, Workcell, nao_workcell

TRIALS, FEWER, SEED = 100, 30, 1000
FIVE_DEGREES = math.radians(5)
HEADLINE = {
    "NAO, 0.1 m/s": ("NAO", Conditions(0.1), 95),
    "... camera 5° off": ("NAO", Conditions(0.1, camera_error=FIVE_DEGREES), 90),
    "NAO, at rest": ("NAO", Conditions(0.0), 90),
    "NAO, 0.2 m/s": ("NAO", Conditions(0.2), 90),
    "UR5, 0.3 m/s": ("UR5", Conditions(0.3), 90),
    "Seven joints, 0.3 m/s": ("seven", Conditions(0.3), 90),
}
COMPARISON = {
    "Damped least squares": ("dls", Conditions(0.1)),
    "ViBe, in grey": ("relu", Conditions(0.1, "vibe", grey=True)),
    "No prediction": ("relu", Conditions(0.1, predict=False)),
    "No calibration": ("relu", Conditions(0.1, calibrate=False)),
    "... camera 5° off": ("relu", Conditions(0.1, camera_error=FIVE_DEGREES, calibrate=False)),
    "Links 10% long": ("relu", Conditions(0.1, link_scale=1.1)),
    "... hand observed": ("relu", Conditions(0.1, link_scale=1.1, observed=True)),
    "0.3 m/s": ("relu", Conditions(0.3)),
}


@cache
def workcell(arm):
    if arm == "NAO":
        return nao_workcell()
    urdf = data_folder() / "robots/ur5/ur5_robot.urdf" if arm == "UR5" else EXAMPLE_URDF
    return Workcell.around(read_arm(urdf))


@cache
def controller(arm, method):
    kinematics = workcell(arm).station.arm
    return DampedLeastSquares(kinematics) if method == "dls" else train(random_moves(kinematics), method)


def outcome(arm, method, conditions, count):
    """How many trials were grasped, their median miss, and the longest that a calibration took."""
    series = TrialSeries(controller(arm, method), conditions, workcell(arm), SEED)
    scores = [series.run(number).score for number in range(count)]
    miss = f"{1000 * np.median([score.miss for score in scores]):.1f} mm"
    return sum(score.grasped for score in scores), miss, series.calibration_time


def measure():
    headline, longest = [], 0.0
    for name, (arm, conditions, target) in HEADLINE.items():
        grasped, miss, seconds = outcome(arm, "relu", conditions, TRIALS)
        headline.append(Figure(name, f"{grasped} of {TRIALS} ({miss})", "", str(target), grasped >= target))
        longest = max(longest, seconds)
    headline.append(
        Figure("The longest calibration, in the robot's time", f"{longest:.1f} s", "", "15 s", longest < 15)
    )
    comparison = []
    for name, (method, conditions) in COMPARISON.items():
        grasped, miss, _ = outcome("NAO", method, conditions, FEWER)
        comparison.append({"The first row, but": name, f"Grasped of {FEWER}": f"{grasped} ({miss})"})
    return f"{figures(headline)}\n\n{table(comparison)}"
