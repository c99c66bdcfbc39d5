"""What a command does when its kernels are not in the cache: it says so, and compiles on a second core."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numba
from numba.core import event

LIDAR_PACKAGES = ("wayfix.lidar.", "wayfix.odometry.", "wayfix.sim.lidar.")
"""A command whose first kernel is from one of these will need the localizer's."""


@contextmanager
def on_first_compile(say: Callable[[str], None]) -> Iterator[None]:
    """If a kernel compiles within the block, `say` so once, and start a helper that ends with the block."""
    listener = _FirstCompile(say)
    try:
        with event.install_listener("numba:compile", listener):
            yield
    finally:
        if listener.helper:
            os.kill(listener.helper, signal.SIGKILL)
            os.waitpid(listener.helper, 0)


class _FirstCompile(event.Listener):
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._seen, self.helper = say, False, 0

    def on_start(self, started: event.Event) -> None:
        if not self._seen:
            self._seen = True
            self._say("Compiling for this machine. Later runs use the cache.")
            wanted = started.data["dispatcher"].py_func.__module__.startswith(LIDAR_PACKAGES)
            if wanted and sys.platform == "linux" and numba.config.NUMBA_NUM_THREADS > 1:
                self.helper = _fork_helper()

    def on_end(self, ended: event.Event) -> None:
        gc.freeze()  # sorting through all that the compiler made would take longer than it is worth


def _fork_helper() -> int:
    """The id of a process that compiles into the cache, or 0. A fork has nothing to import first."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # it takes no lock that another thread holds
            process = os.fork()
    except OSError:
        return 0
    if process:
        return process
    try:
        os.closerange(0, os.sysconf("SC_OPEN_MAX"))  # so as not to outlive the command with its files
        for _ in range(3):
            os.open(os.devnull, os.O_RDWR)
        from wayfix.localization.warm_up import compile_parts

        compile_parts()
    finally:
        os._exit(0)
