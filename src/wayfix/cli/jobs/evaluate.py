"""Compare methods, from a suite file to results."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from wayfix.cli.jobs.conclusion import conclude
from wayfix.cli.terminal import note, print_table, progress
from wayfix.errors import InputError
from wayfix.evaluation.journal import Journal, input_files
from wayfix.evaluation.ranking import rank
from wayfix.evaluation.results import write_results
from wayfix.evaluation.scoring import Scores
from wayfix.evaluation.suite import SuiteRun, read_suite
from wayfix.evaluation.workers import Finished, Job, cores, on_cluster, on_processes
from wayfix.formats.trajectories import read_trajectory
from wayfix.report.evaluation import HEADINGS, explanations, failures, ranked_rows, sections, verdict
from wayfix.report.outcome import Outcome

MOST_PRINTED = 50
"""Rows of a ranking on the terminal."""


def evaluate(suite: Path, out: Path, workers: str | int | None, folder: Path, inputs: list[Path]) -> Outcome:
    """Write the results into `folder` and the journal into `out`, and add each file that is read to `inputs`.

    `workers` is a Dask scheduler's address, a number of local processes, or None for one on each core.
    """
    runs = read_suite(suite)
    inputs += [path for recording in {run.recording for run in runs} for path in input_files(recording)]
    results = _finish(runs, Journal(out, runs), workers)
    ranking, failed = rank(results), sum("error" in scores for scores in results.values())
    write_results(folder / "results.csv", results)
    for task, ranked in ranking.items():
        print_table(HEADINGS[task], ranked_rows(task, ranked[:MOST_PRINTED]))
    notes = failures(results)
    for reference in sorted({run.recording.reference for run in runs}):
        with suppress(InputError, OSError):  # its runs have failed, with this message
            read_trajectory(reference, notes)
    summary = {
        "suite": suite,
        "runs": len(runs),
        "failed": failed,
        "ranking": {task: [*map(asdict, ranked)] for task, ranked in ranking.items()},
        "notes": notes,
    }
    no_answer = "Every run failed." if failed == len(runs) else ""
    outcome = Outcome({"Runs": len(runs), "Failed": failed}, no_answer, verdict(ranking))
    return conclude(
        folder, f"Evaluation of {suite.name}", summary, outcome, [*sections(ranking), *explanations(runs)]
    )


def _finish(runs: Sequence[SuiteRun], journal: Journal, workers: str | int | None) -> dict[SuiteRun, Scores]:
    """The scores of every run, from the journal or else from the workers."""
    results = {run: journal.get(run) or {} for run in runs}
    jobs = [(run, journal.stamps[run.recording]) for run in runs if not results[run]]
    if len(jobs) < len(runs):
        note(f"Resuming: {len(runs) - len(jobs)} of {len(runs)} runs are already done.")
    try:
        for run, scores in progress(_start(jobs, workers) if jobs else [], "Evaluating", len(jobs)):
            results[run] = scores
            journal.add(run, scores)
    except KeyboardInterrupt:
        note("The finished runs are kept, and the same command goes on from them.")
        raise
    return results


def _start(jobs: Sequence[Job], workers: str | int | None) -> Finished:
    if isinstance(workers, str):
        finished = on_cluster(jobs, workers)
        note(f"Runs wait for workers at {workers}, which need this wayfix and the same paths to the files.")
        return finished
    if (count := min(workers or cores(), len(jobs))) > 1:
        note(f"Starting {count} workers. The first time, they compile for this machine.")
    return on_processes(jobs, workers or cores())
