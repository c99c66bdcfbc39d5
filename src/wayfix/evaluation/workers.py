"""Where runs are done: in this process, in local ones, or on a Dask cluster."""

import ctypes
import multiprocessing
import os
import platform
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from typing import Any

from wayfix.errors import InputError, needs_extra
from wayfix.evaluation.scoring import Scores, execute, failure
from wayfix.evaluation.suite import SuiteRun

Job = tuple[SuiteRun, str]
"""The arguments of `execute`."""
Finished = Iterator[tuple[SuiteRun, Scores]]
CONNECT_SECONDS = 10
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
"""The options of glibc's `mallopt`."""


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_processes(jobs: Sequence[Job], workers: int) -> Finished:
    """Each run with its scores, as it ends. A worker that dies fails its own run only, and is replaced."""
    if workers == 1:
        yield from ((run, execute(run, stamp)) for run, stamp in jobs)
        return
    waiting, others = list(reversed(jobs)), set(multiprocessing.active_children())
    idle = [_new_worker() for _ in range(min(workers, len(jobs)))]
    busy: dict[Future[Scores], tuple[SuiteRun, ProcessPoolExecutor]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                worker = idle.pop()
                try:
                    future = worker.submit(execute, *waiting[-1])
                    busy[future] = waiting.pop()[0], worker
                except BrokenExecutor:
                    idle.append(_new_worker())
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                (run, worker), error = busy.pop(future), future.exception()
                idle.append(worker)
                yield run, failure(error) if error else future.result()
    finally:
        for child in set(multiprocessing.active_children()) - others:
            child.terminate()


def on_cluster(jobs: Sequence[Job], scheduler: str) -> Finished:
    """Connect now, and then give each run with its scores. The runs of a worker that dies go to others."""
    with needs_extra("cluster"):
        from distributed import Client
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler} ({error}): start one with `dask scheduler`, "
            "and give its address, such as tcp://127.0.0.1:8786"
        ) from None
    return _gathered(client, jobs)


def _gathered(client: Any, jobs: Sequence[Job]) -> Finished:
    from distributed import as_completed

    try:
        with client:
            runs = {client.submit(_execute_on_cluster, *job, pure=False): job[0] for job in jobs}
            for future in as_completed(runs, loop=client.loop):
                fatal = future.status == "error"  # as when a run kills every worker that tries it
                yield runs.pop(future), failure(future.exception()) if fatal else future.result()
    except Exception as error:  # no fault of the methods, so it must not be ranked as one
        raise InputError(
            f"the Dask scheduler stopped answering ({type(error).__name__}): start it again, and the same "
            "command goes on from the runs that have finished"
        ) from None


def _execute_on_cluster(run: SuiteRun, stamp: str) -> Scores:
    # Dask starts its workers with glibc returning every array to the system at once, which makes a filter
    # spend a third of its time on page faults. These are the limits that glibc itself would grow to.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 64 << 20)
    return execute(run, stamp)


def _new_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    os._exit(1)
