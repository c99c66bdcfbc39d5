"""The `wayfix` command: it turns a user's mistake into one message, and Ctrl-C into an exit status."""

import signal
import sys

from wayfix.cli.signals import interrupt, on_stop
from wayfix.errors import InputError, MissingExtraError, printable

BAD_INPUT, INTERRUPTED = 2, 130


def main() -> None:
    """Run the command line."""
    try:
        with on_stop(interrupt, [signal.SIGINT]):
            from wayfix.cli.app import app

            app(prog_name="wayfix")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except (InputError, MissingExtraError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        print("error:", printable(message), file=sys.stderr)
        sys.exit(BAD_INPUT)
