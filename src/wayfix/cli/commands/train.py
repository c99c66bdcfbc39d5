"""`wayfix train`."""

from pathlib import Path
from typing import Annotated

import typer

from wayfix.cli.options import DEFAULT_OUT, Out, Seed, option
from wayfix.errors import InputError


def command(
    urdf: Annotated[
        Path | None, typer.Argument(metavar="URDF", help="The arm to move; NAO's right arm if not given.")
    ] = None,
    out: Out = DEFAULT_OUT,
    hand: Annotated[str | None, option("LINK", "The link to drive, if it has no usual name.")] = None,
    base: Annotated[str | None, option("LINK", "The link that stands still; the root if not given.")] = None,
    moves: Annotated[
        int | None,
        typer.Option(
            min=100, max=500_000, metavar="N", help="Random moves: 2,000, or 40,000 from six joints up."
        ),
    ] = None,
    samples: Annotated[
        Path | None, option("FILE", "Learn from the moves in this CSV log, with no URDF.")
    ] = None,
    activation: Annotated[
        str, typer.Option("--activation", "--method", metavar="NAME", help="relu or sigmoid.")
    ] = "relu",
    seed: Seed = 0,
) -> None:
    """Learn a controller for an arm from its own moves."""
    from wayfix.arm import nao
    from wayfix.cli.jobs.train import CONTROLLER, learn_from_arm, learn_from_log
    from wayfix.cli.terminal import finish, job
    from wayfix.formats.urdf import read_arm

    if samples and (urdf or moves):
        raise InputError("--samples brings its own moves: give no URDF and no --moves with it")
    if (hand or base) and not urdf:
        raise InputError("--hand and --base name links of a URDF: give one")
    with job(out, [urdf, samples]) as folder:
        if samples:
            outcome = learn_from_log(folder, samples, activation, seed)
        else:
            arm = read_arm(urdf, hand, base) if urdf else nao.right_arm()
            outcome = learn_from_arm(folder, arm, urdf.name if urdf else "NAO", moves, activation, seed)
    finish(out, outcome._replace(facts={**outcome.facts, "Controller": out / CONTROLLER}))
