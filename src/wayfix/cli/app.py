"""The commands, found in `commands`."""

import pkgutil
from importlib import import_module
from typing import Annotated

import typer

import wayfix
from wayfix.cli import commands
from wayfix.cli.options import COMMAND

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for name in (module.name for module in pkgutil.iter_modules(commands.__path__)):
    module = import_module(f"{commands.__name__}.{name}")
    app.command(name, context_settings=getattr(module, "CONTEXT_SETTINGS", None))(module.command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"wayfix {wayfix.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Where am I, where is the target going, and how do I reach it.

    Exit status: 0 done, 1 ran but found no answer, 2 bad input, 130 interrupted.
    """
    COMMAND.set(context.invoked_subcommand or "")
