"""`wayfix demo`."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from wayfix.cli import demos
from wayfix.cli.options import Seed
from wayfix.localization.settings import check_choice

NAMES = [module.name for module in pkgutil.iter_modules(demos.__path__)]


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(NAMES)}.")] = "warehouse",
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="DIR", help="The folder for the results; out/NAME if not given."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Simulate an input, and run a job on it."""
    check_choice(name, NAMES, "demo")
    import_module(f"{demos.__name__}.{name}").demo(out or Path("out", name), seed)
