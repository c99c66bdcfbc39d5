"""`results.csv`: one row for each run."""

from collections.abc import Mapping
from pathlib import Path

from wayfix.evaluation.scoring import FIGURES, Scores
from wayfix.evaluation.suite import SuiteRun
from wayfix.formats.tables import write_table
from wayfix.localization.methods import SETTINGS

RESULTS_VERSION = 1
COLUMNS = ("log", "method", *SETTINGS, "task", "seed", "status", *FIGURES, "error", "format_version")


def write_results(path: Path, results: Mapping[SuiteRun, Scores]) -> None:
    """A figure that a run does not have is an empty cell."""
    rows = (_cells(run, scores) for run, scores in results.items())
    write_table(path, COLUMNS, ([cells.get(column) for column in COLUMNS] for cells in rows))


def _cells(run: SuiteRun, scores: Scores) -> Scores:
    status = "failed" if "error" in scores else "done"
    named = {"log": run.recording.name, "method": run.method, "task": run.task, "seed": run.seed}
    return named | dict(run.settings) | scores | {"status": status, "format_version": RESULTS_VERSION}
