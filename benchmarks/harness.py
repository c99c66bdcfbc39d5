"""What every benchmark shares: the data folder, side-by-side timing and the rows of a table."""

import os
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

MISSED, BEHIND, FAILED = "**missed**", "behind the peer", "**failed**"


class UnavailableError(Exception):
    """A benchmark cannot run here. The message says what it needs."""


def data_folder() -> Path:
    """The folder of recordings that WAYFIX_DATA names."""
    if not os.environ.get("WAYFIX_DATA"):
        raise UnavailableError("WAYFIX_DATA does not name a folder of recordings")
    return Path(os.environ["WAYFIX_DATA"])


def in_new_process(function: Callable[..., str], *arguments: object) -> str:
    """What the function returns in a process of its own, with Numba on one thread unless it asks for more."""
    with ProcessPoolExecutor(1, get_context("spawn"), _use_one_thread) as process:
        return process.submit(function, *arguments).result()


def _use_one_thread() -> None:
    import numba

    numba.set_num_threads(1)


def race(
    runners: Mapping[str, Callable[[], object]],
    rounds: int = 5,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """The best seconds of each runner. They take turns, after one round to warm up."""
    best = dict.fromkeys(runners, float("inf"))
    for turn in range(rounds + 1):
        for name, run in runners.items():
            began = clock()
            run()
            if turn:
                best[name] = min(best[name], clock() - began)
    return best


@dataclass(frozen=True)
class Figure:
    """One measured figure, beside its peer and its target where it has them."""

    what: str
    wayfix: str
    peer: str = ""
    target: str = ""
    met: bool | None = None


def marked(text: str, met: bool | None) -> str:
    """A target, or a figure that has one, with a mark if it is missed."""
    return text if met is None or met else f"{text} {MISSED}"


def speedup(what: str, seconds: Mapping[str, float], target: float | None) -> Figure:
    """Compare `seconds["wayfix"]` with the fastest of the other entries."""
    peer = min((name for name in seconds if name != "wayfix"), key=seconds.__getitem__)
    ours, ratio = seconds["wayfix"], seconds[peer] / seconds["wayfix"]
    behind = f", {BEHIND}" if ratio < 1 else ""
    figure, rival = f"{duration(ours)}, {ratio:.3g}x{behind}", f"{peer} {duration(seconds[peer])}"
    return Figure(what, figure, rival, *((f"{target:g}x", ratio >= target) if target else ()))


def speedup_cell(seconds: Mapping[str, float], target: float) -> str:
    """`speedup` as one cell, in a table that states the target elsewhere."""
    figure = speedup("", seconds, target)
    return marked(f"{figure.wayfix} {figure.peer.split()[0]}", figure.met)


def digits(value: float) -> str:
    """Three of them."""
    return f"{float(f'{value:.3g}'):,g}"


def duration(seconds: float) -> str:
    """Three digits and a unit."""
    scale, unit = next(
        ((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= s), (1e-9, "ns")
    )
    return f"{digits(seconds / scale)} {unit}"


def rows_of(measure: Callable[[Any], dict[str, str]], cases: Iterable[Any]) -> list[dict[str, str]]:
    """A row for each case. One that fails is marked, and does not cost the others."""
    rows = []
    for case in cases:
        try:
            rows.append(measure(case))
        except Exception:
            traceback.print_exc()
            rows.append({"What": f"{case.what} {FAILED}"})
    return rows


def table(rows: list[dict[str, str]]) -> str:
    """A Markdown table. A row may leave out cells."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    head = f"| {' | '.join(names)} |\n{'|---' * len(names)}|"
    return "\n".join([head, *(f"| {' | '.join(row.get(name, '') for name in names)} |" for row in rows)])


def figures(rows: list[Figure]) -> str:
    """A Markdown table of figures, without the columns that none of them fills."""
    cells = [
        {"What": row.what, "wayfix": row.wayfix, "Peer": row.peer, "Target": marked(row.target, row.met)}
        for row in rows
    ]
    filled = [name for name in cells[0] if any(row[name] for row in cells)]
    return table([{name: row[name] for name in filled} for row in cells])
