"""Ctrl-C and `kill`. This module loads quickly, since it guards the loading of all others."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Timer
from traceback import walk_stack
from types import FrameType
from typing import Any


def interrupt(stop: int, frame: FrameType | None) -> None:
    """Raise KeyboardInterrupt or, where it would be swallowed or turned into another error, try again soon.

    That is so during an import, and where LLVM calls back through ctypes.
    """
    modules = (caller.f_globals.get("__name__", "") for caller, _ in walk_stack(frame))
    if not any(module.startswith(("llvmlite.", "importlib._bootstrap")) for module in modules):
        raise KeyboardInterrupt
    Timer(0.02, signal.raise_signal, [stop]).start()


@contextmanager
def on_stop(handler: Any, stops: Iterable[int] = (signal.SIGINT, signal.SIGTERM)) -> Iterator[None]:
    """Handle these signals within the block."""
    before = {stop: signal.signal(stop, handler) for stop in stops}
    try:
        yield
    finally:
        for stop, earlier in before.items():
            signal.signal(stop, earlier)
