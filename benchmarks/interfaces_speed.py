"""Every public class, cold and warm, small and large.

Each row builds the class and runs it on a ready simulated input. Each table starts with an empty cache, so
*cold*, the first small call, compiles whatever no row above has. *Growth* is the time at ten times the
usual size over that at the usual: 10 is linear. *Memory* is what the large call adds to the resident size.
"""

import ctypes
import os
import pkgutil
import re
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from benchmarks import interfaces
from benchmarks.harness import duration, in_new_process, table


def resident(field: str) -> float:
    """Megabytes: the size now (VmRSS), or its peak (VmHWM)."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def cost(call: Callable[[], object]) -> tuple[float, float]:
    """The seconds that a call takes, and the megabytes that it adds at its peak."""
    ctypes.CDLL(None).malloc_trim(0)  # or it would reuse, unseen, what earlier rows freed
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, began = resident("VmRSS"), time.perf_counter()
    call()
    return time.perf_counter() - began, max(0.0, resident("VmHWM") - before)


def row(case: interfaces.Case) -> dict[str, str]:
    sizes = case.small, case.small, case.usual, case.usual, 10 * case.usual  # a larger one may compile more
    (cold, _), (warm, _), _, (usual, _), (large, memory) = (cost(case.prepare(size)) for size in sizes)
    return {
        "What": case.what,
        "Small / usual size": f"{case.small:,} / {case.usual:,} {case.unit}",
        "Cold": duration(cold),
        "Warm": duration(warm),
        "Ten times usual": duration(large),
        "Growth": f"{large / usual:.1f}",
        "Memory": f"{memory:.0f} MB",
    }


def part(name: str, only: str = "") -> str:
    """The table of one module of cases, or of those of its rows that mention `only`."""
    module = import_module(f"benchmarks.interfaces.{name}")
    return f"{module.__doc__}\n\n{table([row(case) for case in module.CASES if only in case.what])}"


def measure() -> str:
    parts = []
    for module in pkgutil.iter_modules(interfaces.__path__):
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
            parts.append(in_new_process(part, module.name))
    return "\n\n".join(parts)


if __name__ == "__main__":  # `python -m benchmarks.interfaces_speed MODULE [WORD]`, with the usual cache
    print(part(*sys.argv[1:]))
