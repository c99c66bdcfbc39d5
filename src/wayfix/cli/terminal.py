"""What every command shows: notes and progress on standard error, the summary on standard output."""

import signal
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import typer
from rich.console import Console
from rich.progress import Progress, track

from wayfix.cli.compiling import on_first_compile
from wayfix.cli.options import COMMAND
from wayfix.cli.signals import interrupt, on_stop
from wayfix.clouds.cloud import Cloud
from wayfix.errors import printable
from wayfix.formats.results import publish, scratch_folder
from wayfix.lidar.scan import Scan
from wayfix.report.outcome import Outcome

NO_ANSWER = 1
MOST_EVENTS = 20
"""Events that the terminal shows."""
Item = TypeVar("Item")

_stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(text: str) -> None:
    """Tell the user something that is not a result."""
    _stderr.print(printable(text))


def progress(items: Iterable[Item], doing: str, total: int | None = None) -> Iterable[Item]:
    """Iterate under a progress bar, if a terminal is there to show one. `total` is for an iterator."""
    return track(items, doing, total, console=_stderr, transient=True, disable=not _stderr.is_terminal)


def scan_progress(measurements: Iterable[Any], doing: str, total: int) -> Iterable[Any]:
    """A log's measurements, under a bar that counts the scans among them."""
    if not _stderr.is_terminal:
        return measurements

    def counted() -> Iterator[Any]:
        with Progress(console=_stderr, transient=True) as bar:
            task = bar.add_task(doing, total=total)
            for measurement in measurements:
                yield measurement
                if isinstance(measurement, Scan | Cloud):
                    bar.advance(task)

    return counted()


def working(doing: str) -> AbstractContextManager[object]:
    """A spinner, for work that has no steps to count. It cannot hold a `progress` bar."""
    return _stderr.status(doing)


def print_table(heading: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Print the rows in columns under their keys, or nothing if there are none."""
    if not rows:
        return
    lines = [[printable(str(cell)) for cell in line] for line in (rows[0], *(row.values() for row in rows))]
    widths = [max(map(len, column)) for column in zip(*lines)]
    aligned = ("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    print(heading, *aligned, "", sep="\n")


@contextmanager
def job(out: Path, inputs: Iterable[Path | None] = (), optional: Collection[str] = ()) -> Iterator[Path]:
    """Yield a folder for the results, which are published in `out` if the block ends without an error.

    `inputs` may grow until then. `optional` names the results that not every run writes.
    """
    with on_stop(interrupt), on_first_compile(note), scratch_folder(out) as folder:
        try:
            yield folder
        except KeyboardInterrupt:
            note("Interrupted: no results were written, and earlier ones are intact.")
            raise
        with on_stop(signal.SIG_IGN):  # or half of the files would be new
            notes = publish(folder, out, inputs, optional, COMMAND.get())
    for text in notes:
        note(text)


def print_events(rows: Sequence[Mapping[str, object]]) -> None:
    """Print the first of a timeline's rows."""
    some = f": the first {MOST_EVENTS} of {len(rows):,}" if len(rows) > MOST_EVENTS else ""
    print_table(f"Events{some}", rows[:MOST_EVENTS])


def finish(out: Path, outcome: Outcome) -> None:
    """After a `job`, print its outcome and where the report is. If it found no answer, exit with 1."""
    facts, no_answer, verdict, timeline = outcome
    if verdict and not no_answer:
        print(printable(verdict), end="\n\n")
    print_events(timeline.rows() if timeline else [])
    lines = {**facts, "Report": out / "report.html"}
    width = max(map(len, lines))
    for name, value in lines.items():
        print(printable(f"{name:<{width}}  {value}"), flush=True)
    if no_answer:
        note(no_answer)
        raise typer.Exit(NO_ANSWER)
