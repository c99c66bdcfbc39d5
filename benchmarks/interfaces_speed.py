"""The library, cold and warm.

Each row builds its classes and runs them on a simulated input, in CPU time, which on large inputs may be
mostly the system's for fresh memory. Each table starts with an empty cache, so *cold*, the first call,
compiles whatever no earlier case or its input has. *Tenfold* is a warm call at ten times the size, and *MB*
is what that adds to the resident size. Minor cases are left out unless they compile for 5 s, grow
fifteenfold or add 200 MB: `python -m benchmarks.interfaces_speed MODULE` prints all of a module of
`benchmarks/interfaces`.
"""

import ctypes
import os
import pkgutil
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks import interfaces
from benchmarks.harness import digits, in_new_process, rows_of, table

LONG_COMPILE, STEEP, MUCH_MEMORY = 5.0, 15.0, 200.0


def resident(field: str) -> float:
    """Megabytes: the size now (VmRSS), or its peak (VmHWM)."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def cost(call: Callable[[], object]) -> tuple[float, float]:
    """The CPU seconds that a call takes, and the megabytes that it adds at its peak."""
    ctypes.CDLL(None).malloc_trim(0)  # or it would reuse, unseen, what earlier rows freed
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, began = resident("VmRSS"), time.process_time()
    call()
    return time.process_time() - began, max(0.0, resident("VmHWM") - before)


def row(case: interfaces.Case, brief: bool = False) -> dict[str, str]:
    """If `brief`, it is empty for a minor case that does not stand out."""
    (cold, _), (warm, _), (large, memory) = (cost(case.prepare(times * case.size)) for times in (1, 1, 10))
    stands_out = cold - warm > LONG_COMPILE or large > STEEP * warm or memory > MUCH_MEMORY
    if brief and case.minor and not stands_out:
        return {}
    return {
        "What": case.what,
        "Size": f"{case.size:,} {case.unit}",
        "Cold, ms": digits(1e3 * cold),
        "Warm": digits(1e3 * warm),
        "Tenfold": digits(1e3 * large),
        "MB": f"{memory:.0f}",
    }


def part(name: str, only: str = "", brief: bool = False) -> str:
    """The table of one module of cases, or of those of its rows that mention `only`."""
    module = import_module(f"benchmarks.interfaces.{name}")
    rows = rows_of(partial(row, brief=brief), (case for case in module.CASES if only in case.what))
    return f"{module.__doc__}\n\n{table([row for row in rows if row])}" if any(rows) else ""


def cold_part(name: str) -> str:
    import numba

    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        numba.config.reload_config()  # before any kernel is defined
        return part(name, brief=True)


def measure() -> str:
    names = [module.name for module in pkgutil.iter_modules(interfaces.__path__)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return "\n\n".join(filter(None, threads.map(partial(in_new_process, cold_part), names)))


if __name__ == "__main__":  # `python -m benchmarks.interfaces_speed MODULE [WORD]`, with the usual cache
    print(part(*sys.argv[1:]))
