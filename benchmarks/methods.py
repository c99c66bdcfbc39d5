"""Every localizer method on real buildings.

`wayfix evaluate` with no settings, on up to 450 scans each of intel, csail, fr079 and aces. Error, scans
lost (over 0.5 m off) and CPU time per scan are means over one run of each from the true start. *Found* is
of 12 trials of about 20 scans, with the mean scan of finding; that is too few to tell 9 from 11. *Wrong* is
the share of all scans that are off while "tracking".
"""

import numpy as np

from benchmarks.harness import data_folder, table
from wayfix.evaluation.ranking import Standing, rank
from wayfix.evaluation.scoring import execute
from wayfix.evaluation.suite import SuiteLog, SuiteRun
from wayfix.localization.methods import METHODS

BUILDINGS, SCANS = ("intel", "csail", "fr079", "aces"), 450
SEEDS = {"track": 1, "global": 3, "kidnap": 3}


def recording(name: str) -> SuiteLog:
    folder = data_folder() / "buildings" / name
    return SuiteLog(name, folder / "map.yaml", folder / "run.log.gz", folder / "reference.tum", SCANS)


def found(standing: Standing, trials: int) -> str:
    count = round(standing.found * trials)
    return f"{count}, at {standing.means['found_at']:.1f}" if count else "0"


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
    rows = []
    for method, track in tasks["track"].items():
        own = np.array(
            [(scores["wrong"], scores["scans"]) for run, scores in results.items() if run.method == method]
        )
        rows.append(
            {
                "Method": f"`{method}`",
                "Median (cm)": f"{100 * track.means['ape_median']:.1f}",
                "Lost": f"{track.means['lost']:.1%}",
                "ms": f"{track.means['update_ms']:.2f}",
                "Found, no start": found(tasks["global"][method], SEEDS["global"] * len(BUILDINGS)),
                "Found, kidnapped": found(tasks["kidnap"][method], SEEDS["kidnap"] * len(BUILDINGS)),
                "Wrong": f"{np.average(own[:, 0], weights=own[:, 1]):.1%}",
            }
        )
    return table(rows)
