"""The errors that a user can mend. The command line prints them as one message, with exit status 2."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class InputError(ValueError):
    """A bad file, argument or value. The message names the place, the cause and the mend."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message gives the install command."""


def printable(message: str) -> str:
    """A message may quote names from a file, and those must not command the terminal."""
    return _CONTROLS.sub("?", message)


@contextmanager
def errors_in(place: object) -> Iterator[None]:
    """Begin the message of any `InputError` in the block with its place, such as a file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional dependency, so that its absence names the extra that has it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{error.name} is not installed. {_how_to_install(extra)}") from None


def _how_to_install(extra: str) -> str:
    """The command names the extra's own packages, so it works wherever wayfix came from."""
    from importlib.metadata import PackageNotFoundError, requires

    if extra == "nao" and sys.version_info >= (3, 13):
        return 'qi has no build for this Python. With Python 3.12, in the checkout, run: pip install ".[nao]"'
    try:
        listed = [line.partition(";") for line in requires("wayfix") or []]
    except PackageNotFoundError:
        return f'In the wayfix checkout, run: pip install ".[{extra}]"'
    packages = [package for package, _, marker in listed if extra in re.findall(r"\w+", marker)]
    return f"For wayfix[{extra}], run: {shlex.join([sys.executable, '-m', 'pip', 'install', *packages])}"
