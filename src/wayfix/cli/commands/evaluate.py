"""`wayfix evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from wayfix.cli.options import DEFAULT_OUT, Out, option


def command(
    suite: Annotated[Path, typer.Argument(metavar="SUITE", help="A YAML file: see docs/methods.md.")],
    out: Out = DEFAULT_OUT,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Local processes. Default: one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Run on this Dask scheduler's workers instead.")
    ] = None,
) -> None:
    """Compare localizer methods on your own logs.

    Run it again with the same -o to go on after an interruption.
    """
    from wayfix.cli.jobs.evaluate import evaluate
    from wayfix.cli.terminal import finish, job

    inputs = [suite]
    with job(out, inputs) as folder:
        outcome = evaluate(suite, out, scheduler or workers, folder, inputs)
    finish(out, outcome)
