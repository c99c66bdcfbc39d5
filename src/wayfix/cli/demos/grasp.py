"""A simulated NAO learns its arm, calibrates its camera, and picks up things that ride past at 0.1 m/s."""

from pathlib import Path

from wayfix.arm import LearnedController, nao
from wayfix.cli.jobs.grasp import OPTIONAL, ServoOptions, simulate
from wayfix.cli.jobs.train import CONTROLLER
from wayfix.cli.terminal import finish, job
from wayfix.formats.controllers import write_controller
from wayfix.sim.grasp.trials import Conditions

TRIALS = 6
"""Each kind of path, from each side."""


def demo(out: Path, seed: int) -> None:
    """Train `controller.npz`, and grasp with it."""
    servo = ServoOptions(None, "relu", seed)
    with job(out, optional=OPTIONAL) as folder:
        controller = servo.controller(nao.right_arm())
        assert isinstance(controller, LearnedController)
        write_controller(folder / CONTROLLER, controller)
        outcome = simulate(folder, servo, Conditions(speed=0.1), TRIALS, controller=controller)
    finish(out, outcome)
