"""The thread that does everything slow, so that the node's heartbeat never waits."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

BACKLOG = 3
"""Scans that may wait. An older one says less about where the robot is now, and is dropped."""
SEARCH_SHARE = 0.25
"""Of a core, while the robot is halted and searched for."""
LONGEST_REST = 2.0
"""Seconds. An update that would earn more was compiling, not searching."""

Task = Callable[[], object]


class Worker:
    """Runs tasks and then scans, one at a time. `localize(scan)` says whether to rest after it.

    It is `idle` when it has done all that it was given.
    """

    def __init__(self, localize: Callable[[Any], bool], on_error: Callable[[str, Exception], None]) -> None:
        self.dropped, self.idle = 0, True
        self._localize, self._on_error = localize, on_error
        self._tasks: dict[str, Task] = {}
        self._scans: deque[Any] = deque(maxlen=BACKLOG)
        self._change = threading.Condition()
        self._rest_until = 0.0
        self._closed = False
        threading.Thread(target=self._run, name="localizer", daemon=True).start()

    def do(self, kind: str, task: Task) -> None:
        """Run a task before any scan, in place of one of its kind that is still waiting."""
        with self._change:
            self._tasks.pop(kind, None)
            self._tasks[kind] = task
            self._rest_until, self.idle = 0.0, False
            self._change.notify()

    def offer(self, scan: Any) -> None:
        """Queue a scan."""
        with self._change:
            self.dropped += len(self._scans) == BACKLOG
            self._scans.append(scan)
            self.idle = False
            self._change.notify()

    def close(self) -> None:
        """Let the thread end, once the work in hand is done."""
        with self._change:
            self._closed = True
            self._change.notify()

    def _run(self) -> None:
        while work := self._next():
            kind, task = work
            try:
                task()
            except Exception as error:  # whatever one message did, the next one must be served
                self._on_error(kind, error)

    def _next(self) -> tuple[str, Task] | None:
        with self._change:
            while not self._closed:
                if self._tasks:
                    kind = next(iter(self._tasks))
                    return kind, self._tasks.pop(kind)
                rest = self._rest_until - time.monotonic()
                if self._scans and rest <= 0:
                    return "scan", self._take_scan
                self.idle = not self._scans
                self._change.wait(rest if rest > 0 else None)
        return None

    def _take_scan(self) -> None:
        began = time.process_time()  # a kernel may use several threads
        if self._localize(self._scans.popleft()):
            rest = (time.process_time() - began) * (1 / SEARCH_SHARE - 1)
            self._rest_until = time.monotonic() + min(rest, LONGEST_REST)
