"""`python -m benchmarks [NAME...]` reruns benchmarks, and rewrites their sections of docs/benchmarks.md.

A benchmark is a module whose docstring is a title and then the method, and whose `measure()` returns
Markdown. Each runs in a process of its own, on one thread unless it asks for more. Those that
read a clock run alone, and the others side by side.
"""

import os
import platform
import re
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib import import_module
from pathlib import Path

from benchmarks.harness import UnavailableError, in_new_process
from benchmarks.page import MACHINE, NAMES, rewrite


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}"


def section(name: str) -> str:
    import numba

    module = import_module(f"benchmarks.{name}")
    title, _, method = (module.__doc__ or name).strip().partition("\n")
    machine = f"{hardware()}, Python {platform.python_version()}, Numba {numba.__version__}"
    parts = [
        f"## {title.rstrip('.')}",
        method,
        module.measure(),
        f"`python -m benchmarks {name}`" + ("" if machine == MACHINE else f", on {machine}."),
    ]
    return "".join(f"{part.strip()}\n\n" for part in parts)


def run(names: list[str], at_once: int) -> list[str]:
    """Rewrite each section as it finishes, and name those that failed."""
    work, failed, began = import_module("benchmarks.__main__").section, [], time.monotonic()
    with ThreadPoolExecutor(at_once) as threads:
        running = {threads.submit(in_new_process, work, name): name for name in names}
        for future in as_completed(running):
            try:
                rewrite(running[future], future.result())
                print(f"{future.result()}({(time.monotonic() - began) / 60:.0f} min)\n", flush=True)
            except UnavailableError as reason:
                print(f"{running[future]} skipped: {reason}")
            except Exception:
                traceback.print_exc()
                failed.append(running[future])
    return failed


def main() -> None:
    names = sys.argv[1:] or NAMES
    if unknown := set(names) - set(NAMES):
        sys.exit(f"no benchmark {', '.join(unknown)}: choose from {', '.join(NAMES)}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    timed = [name for name in names if name.endswith("_speed") or name == "long_bag"]
    if failed := run(timed, 1) + run([name for name in names if name not in timed], os.cpu_count() or 1):
        sys.exit(f"these failed, and their sections are as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()
