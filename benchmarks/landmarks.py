"""Landmarks.

Each robot of UTIAS set 6 runs alone, with no start and seed 0, and is scored against motion capture at 10
Hz while its odometry lasts. Filters use the models that the default learned, and are scored while they
track. Maps come from odometry and sightings alone, and are rigidly aligned. Victoria Park's GPS is itself
about a metre off; an open loop would leave later sightings unexplained.
"""

from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, data_folder, figures
from wayfix.cli.jobs.landmarks import LandmarksRequest, solve
from wayfix.evaluation.landmark_error import score
from wayfix.evaluation.pose_error import root_mean_square
from wayfix.formats.landmarks import Run, read_run


def errors(run: Run, method: str, identities: bool = True) -> tuple[float, float, float, float]:
    """The RMSE of the path and of the landmarks, and the shares of poses tracked and sightings explained."""
    solution, mapped = solve(run, LandmarksRequest(Path(), method=method, identities=identities))
    found = score(run, solution, mapped)
    shares = np.mean(solution.statuses == "tracking"), solution.explained.mean()
    return root_mean_square(found.position), root_mean_square(found.landmarks), *shares


def centimetres(each: np.ndarray) -> str:
    return f"{100 * each.mean():.1f} cm ({', '.join(f'{100 * error:.1f}' for error in each)})"


def measure() -> str:
    folder, rows = data_folder() / "landmarks", []
    robots = [read_run(folder / "mrclam6", robot) for robot in range(1, 6)]
    localizers = [(method, True) for method in ("default", "mht", "ekf", "ukf", "particle")]
    for method, identities in [*localizers, ("default", False)]:
        paths, _, tracked, _ = np.array([errors(run, method, identities) for run in robots]).T
        what = f"UTIAS position RMSE, `{method}`" + ", no identities" * (not identities)
        met = paths.mean() < 0.08 and tracked.min() == 1
        target = ("under 8 cm", met) if (method, identities) == ("default", True) else ("", None)
        rows.append(Figure(what, f"{centimetres(paths)}, {tracked.mean():.0%} tracked", "", *target))
    mappers = ("slam", "ekf-slam", "fastslam1", "fastslam2")
    for method in mappers:
        landmarks = np.array([errors(run, method)[1] for run in robots])
        target = ("under 15 cm", landmarks.max() < 0.15) if method.startswith("fast") else ("", None)
        rows.append(Figure(f"UTIAS landmark RMSE, `{method}`", centimetres(landmarks), "", *target))
    park = read_run(folder / "victoria_park")
    for method, identities in [*((method, True) for method in mappers), ("slam", False)]:
        path, _, tracked, explained = errors(park, method, identities)
        what = f"Victoria Park RMSE over 4 km, `{method}`" + ", no identities" * (not identities)
        shares = f"{tracked:.0%} tracked" + f", {explained:.0%} of sightings explained" * (method == "slam")
        rows.append(Figure(what, f"{path:.1f} m, {shares}"))
    return figures(rows)
