"""Every localizer method on real buildings.

`wayfix evaluate` with no settings, on up to 450 scans each of intel, csail, fr079 and aces. Error, *lost*
and CPU time per scan are means over one run of each from the true start. *Found* is of 12 trials of about
20 scans, with the mean scan of finding; that is too few to tell 9 from 11. *Wrong* is over all runs.
"""

import numpy as np

from benchmarks.harness import data_folder, table
from wayfix.evaluation.ranking import Standing, rank
from wayfix.evaluation.scoring import execute
from wayfix.evaluation.suite import SuiteLog, SuiteRun
from wayfix.localization.methods import METHODS

BUILDINGS, SCANS = ("intel", "csail", "fr079", "aces"), 450
SEEDS = {"track": 1, "global": 3, "kidnap": 3}
TRIALS = SEEDS["global"] * len(BUILDINGS)
COLUMNS = {"Median, cm": ".1f", "Lost": ".1%", "ms": ".2f", "Wrong": ".1%"}


def recording(name: str) -> SuiteLog:
    folder = data_folder() / "buildings" / name
    return SuiteLog(name, folder / "map.yaml", folder / "run.log.gz", folder / "reference.tum", SCANS)


def found(standing: Standing) -> str:
    count = round(standing.found * TRIALS)
    return f"{count}, at {standing.means['found_at']:.1f}" if count else "0"


def span(values: np.ndarray, form: str) -> str:
    least, most = format(values.min(), form), format(values.max(), form)
    return least if least == most else f"{least} to {most}"


def measure() -> str:
    runs = [
        SuiteRun(recording(name), method, (), task, seed)
        for name in BUILDINGS
        for method in METHODS
        for task, seeds in SEEDS.items()
        for seed in range(seeds)
    ]
    results = {run: execute(run, "") for run in runs}
    assert not [(run, scores) for run, scores in results.items() if "error" in scores]
    tasks = {task: {each.variant: each for each in ranked} for task, ranked in rank(results).items()}
    rows, others = [], {}
    for method, track in tasks["track"].items():
        own = [(scores["wrong"], scores["scans"]) for run, scores in results.items() if run.method == method]
        wrong = np.average(np.array(own)[:, 0], weights=np.array(own)[:, 1])
        values = 100 * track.means["ape_median"], track.means["lost"], track.means["update_ms"], wrong
        start, kidnap = tasks["global"][method], tasks["kidnap"][method]
        if kidnap.found:
            cells = {name: format(value, form) for (name, form), value in zip(COLUMNS.items(), values)}
            rows.append(
                {
                    "Method": f"`{method}`",
                    **cells,
                    "Found, no start": found(start),
                    "Kidnapped": found(kidnap),
                }
            )
        else:
            others[method] = *values, round(start.found * TRIALS)
    ranges = zip((COLUMNS | {"Found, no start": ".0f"}).items(), np.transpose(list(others.values())))
    cells = {name: span(values, form) for (name, form), values in ranges}
    rows.append({"Method": f"The other {len(others)}", **cells, "Kidnapped": "0"})
    each = ", ".join(f"`{method}` {median:.1f}/{ms:.2f}" for method, (median, _, ms, *_) in others.items())
    return f"{table(rows)}\n\nThose others, by rank, in cm/ms: {each}."
