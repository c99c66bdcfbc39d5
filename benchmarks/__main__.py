"""`python -m benchmarks [NAME...]` reruns benchmarks, and rewrites their sections of docs/benchmarks.md.

A benchmark is a module whose docstring is a title and then the method, and whose `measure()` returns
Markdown. Each runs in a process of its own, on one thread unless it asks for more. Those that
read a clock run alone, and the others side by side: the names `timed` and `untimed` choose either group.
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

from benchmarks.harness import FAILED, UnavailableError, in_new_process
from benchmarks.page import MACHINE, NAMES, rewrite

TIMED = [name for name in NAMES if name.endswith("_speed") or name == "long_bag"]
LONGEST = ["grasping", "held_out", "long_localizer", "localization", "long_node", "methods", "map_updates"]
"""These start first, so that no core is left with one of them at the end."""
UNTIMED = LONGEST + [name for name in NAMES if name not in TIMED + LONGEST]


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}"


def section(name: str) -> str:
    import numba

    module = import_module(f"benchmarks.{name}")
    title, _, method = (module.__doc__ or name).strip().partition("\n")
    machine = f"{hardware()}, Python {platform.python_version()}, Numba {numba.__version__}"
    parts = [f"## {title.rstrip('.')}", method, module.measure()]
    parts += [] if machine == MACHINE else [f"On {machine}."]
    return "".join(f"{part.strip()}\n\n" for part in parts)


def minutes_and_section(name: str) -> tuple[float, str]:
    began = time.monotonic()
    text = in_new_process(import_module("benchmarks.__main__").section, name)
    return (time.monotonic() - began) / 60, text


def run(names: list[str], at_once: int) -> list[str]:
    """Rewrite each section as it finishes, and name those that failed, whole or in a row."""
    failed = []
    with ThreadPoolExecutor(at_once) as threads:
        running = {threads.submit(minutes_and_section, name): name for name in names}
        for future in as_completed(running):
            name = running[future]
            try:
                minutes, text = future.result()
            except UnavailableError as reason:
                print(f"{name} skipped: {reason}", flush=True)
            except Exception:
                traceback.print_exc()
                failed.append(name)
            else:
                rewrite(name, text)
                print(f"{text}{name} took {minutes:.1f} min\n", flush=True)
                failed += [name] if FAILED in text else []
    return failed


def main() -> None:
    groups = {"timed": TIMED, "untimed": UNTIMED}
    names = {name for word in sys.argv[1:] or groups for name in groups.get(word, [word])}
    if unknown := names - set(NAMES):
        sys.exit(f"no benchmark {', '.join(unknown)}: choose from {', '.join([*groups, *NAMES])}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    timed, untimed = ([name for name in group if name in names] for group in groups.values())
    if failed := run(timed, 1) + run(untimed, os.cpu_count() or 1):
        sys.exit(f"these failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
