"""Options that mean the same in every command."""

from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_OUT = Path("out")
COMMAND = ContextVar("command", default="")
"""The name of the command that is running."""


def option(metavar: str, text: str) -> Any:
    """A flag that is named after its parameter, with what to call its value and its help."""
    return typer.Option(metavar=metavar, help=text)


Out = Annotated[Path, typer.Option("-o", "--out", metavar="DIR", help="The folder for the results.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
Start = Annotated[
    str | None, option("X,Y,YAW", "Roughly where the robot begins. YAW: radians, 90deg or QZ,QW.")
]
Particles = Annotated[int | None, option("N", "For a particle method.")]
Detector = Annotated[str, option("NAME", "default, or vibe (patented: see docs/tracking.md).")]
