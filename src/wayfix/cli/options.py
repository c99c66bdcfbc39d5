"""Options that mean the same in every command."""

from contextvars import ContextVar
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_OUT = Path("out")
COMMAND = ContextVar("command", default="")
"""The name of the command that is running."""

Out = Annotated[Path, typer.Option("-o", "--out", metavar="DIR", help="The folder for the results.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
Start = Annotated[
    str | None,
    typer.Option(metavar="X,Y,YAW", help="Roughly where the robot begins. YAW: radians, 90deg or QZ,QW."),
]
Particles = Annotated[int | None, typer.Option(metavar="N", help="For a particle method.")]
Detector = Annotated[
    str, typer.Option(metavar="NAME", help="default, or vibe (patented: see docs/tracking.md).")
]
