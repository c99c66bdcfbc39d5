"""Servo speed.

A step is one Python call that moves NAO's hand about 2 mm, at 2,000 random postures. Pinocchio's is the
same five joints' Jacobian and one `numpy.linalg.solve`; only ours holds the limits. Both project a drift
onto the spare motion. Frame to command covers the 320 x 240 colour frames of three trials, less rendering.
Training includes making the moves, but not compiling.
"""

import os
import time

import numpy as np

from benchmarks.harness import Figure, UnavailableError, data_folder, duration, figures, race, speedup
from wayfix.arm import nao, random_moves, train
from wayfix.formats.urdf import read_arm
from wayfix.servo import grasp, nao_station
from wayfix.sim.grasp.passes import random_pass
from wayfix.sim.grasp.robot import SimulatedNao

STEPS = 2000


class Stopwatch(SimulatedNao):
    """Times from handing over each frame to the next command."""

    def __init__(self, moving):
        super().__init__(moving)
        self.handed, self.delays = None, []

    def frame(self):
        frame = super().frame()
        self.handed = frame and time.perf_counter()
        return frame

    def move(self, speeds, closed):
        if self.handed:
            self.delays.append(time.perf_counter() - self.handed)
        self.handed = None
        super().move(speeds, closed)


def pinocchio_step(arm):
    try:
        import pinocchio as pin
    except ImportError:
        raise UnavailableError("Pinocchio is not installed") from None
    whole = pin.buildModelFromUrdf(str(data_folder() / "robots/nao/nao_v50.urdf"))
    locked = [index for index in range(1, whole.njoints) if whole.names[index] not in arm.names]
    model = pin.buildReducedModel(whole, locked, pin.neutral(whole))
    data, hand, damping = model.createData(), model.getFrameId(arm.hand), 1e-5 * np.eye(3)
    jacobian, aligned, solve = pin.computeFrameJacobian, pin.LOCAL_WORLD_ALIGNED, np.linalg.solve

    def step(q, dx, drift=None):
        J = jacobian(model, data, q, hand, aligned)[:3]
        if drift is None:
            return J.T @ solve(J @ J.T + damping, dx)
        return drift + J.T @ solve(J @ J.T + damping, dx - J @ drift)

    return step


def steps(arm, controller):
    rng, peer = np.random.default_rng(0), pinocchio_step(arm)
    q, dx = rng.uniform(arm.lower, arm.upper, (STEPS, 5)), rng.normal(0, 0.001, (STEPS, 3))
    drifts = {"A controller step": [None] * STEPS, "... with a drift": rng.normal(0, 0.01, q.shape)}
    for what, drift in drifts.items():
        calls = list(zip(q, dx, drift))
        runners = {"wayfix": controller.step, "Pinocchio": peer}
        best = race(
            {name: lambda s=step, c=calls: [s(*call) for call in c] for name, step in runners.items()}, 15
        )
        yield speedup(what, {name: seconds / STEPS for name, seconds in best.items()}, 2)


def loop(controller):
    grasp(Stopwatch(random_pass(0, 0.1)), controller, nao_station())
    began, robots = time.perf_counter(), [Stopwatch(random_pass(number, 0.1)) for number in (1, 2, 3)]
    for robot in robots:
        grasp(robot, controller, nao_station())
    pace = sum(robot.data.time for robot in robots) / (time.perf_counter() - began)
    median, slow = np.percentile([delay for robot in robots for delay in robot.delays], [50, 95])
    yield Figure(
        "Frame to command", f"median {duration(median)}, 95% in {duration(slow)}", "", "5 ms", slow < 5e-3
    )
    yield Figure("Simulation", f"{pace:.1f}x real time", "", "1x", pace > 1)


def training(name, arm):
    began = time.perf_counter()
    train(moves := random_moves(arm))
    seconds = time.perf_counter() - began
    return Figure(f"Training {name}, {len(moves):,} moves", duration(seconds), "", "30 s", seconds < 30)


def measure():
    os.environ["LP_NUM_THREADS"] = "1"
    arm, ur5 = nao.right_arm(), read_arm(data_folder() / "robots/ur5/ur5_robot.urdf")
    controller = train(random_moves(arm))
    return figures([*steps(arm, controller), *loop(controller), training("NAO", arm), training("UR5", ur5)])
