"""A simulated NAO learns its arm, calibrates its camera, and picks up things that ride past at 0.1 m/s."""

from pathlib import Path

from wayfix.cli.terminal import finish, job

TRIALS = 6
"""Each kind of path, from each side."""


def demo(out: Path, seed: int) -> None:
    """Train `controller.npz`, and grasp with it."""
    from wayfix.arm import LearnedController, nao
    from wayfix.cli.jobs.grasp import Choice, simulate
    from wayfix.cli.jobs.train import CONTROLLER
    from wayfix.formats.controllers import write_controller
    from wayfix.sim.grasp.trials import Conditions

    choice = Choice(None, "relu", seed)
    with job(out) as folder:
        controller = choice.controller(nao.right_arm())
        assert isinstance(controller, LearnedController)
        write_controller(folder / CONTROLLER, controller)
        outcome = simulate(folder, choice, Conditions(speed=0.1), TRIALS, controller=controller)
    finish(out, *outcome)
