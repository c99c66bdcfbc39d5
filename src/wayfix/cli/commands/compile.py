"""`wayfix compile`."""

from typing import Annotated

import typer


def command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Only these parts, such as localize.")
    ] = None,
) -> None:
    """Compile everything now, as for a container image."""
    from wayfix.cli.warm_up import fill_cache

    if not fill_cache(names or []):
        raise typer.Exit(1)
