"""Landmarks.

Means over the five robots of UTIAS set 6, each alone, with no start and seed 0, against motion capture at
10 Hz. Filters use the models that the default learned, and are scored while they track (the share in
brackets). Maps come from odometry and sightings alone, and are rigidly aligned. Victoria Park is 4 km long,
and its GPS is about a metre off; an open loop would leave later sightings unexplained.
"""

from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, data_folder, figures, table
from wayfix.cli.jobs.landmarks import LandmarksRequest, solve
from wayfix.evaluation.landmark_error import score
from wayfix.evaluation.pose_error import root_mean_square
from wayfix.formats.landmarks import Run, read_run

LOCALIZERS = {"`default`": ("default", True), "... no identities": ("default", False)}
LOCALIZERS |= {f"`{method}`": (method, True) for method in ("mht", "ekf", "ukf", "particle")}
MAPPERS = {"`slam`": ("slam", True), "... no identities": ("slam", False)}
MAPPERS |= {f"`{method}`": (method, True) for method in ("ekf-slam", "fastslam1", "fastslam2")}


def errors(run: Run, method: str, identities: bool = True) -> tuple[float, float, float, float]:
    """The RMSE of the path and of the landmarks, and the shares of poses tracked and sightings explained."""
    solution, mapped = solve(run, LandmarksRequest(Path(), method=method, identities=identities))
    found = score(run, solution, mapped)
    shares = np.mean(solution.statuses == "tracking"), solution.explained.mean()
    return root_mean_square(found.position), root_mean_square(found.landmarks), *shares


def localizing(robots: list[Run]) -> tuple[Figure, list[dict[str, str]]]:
    found = {
        name: np.array([errors(run, *arguments) for run in robots]).T
        for name, arguments in LOCALIZERS.items()
    }
    paths, _, tracked, _ = found["`default`"]
    figure = f"{100 * paths.mean():.1f} cm, worst {100 * paths.max():.1f}"
    met = paths.mean() < 0.08 and tracked.min() == 1
    return Figure("UTIAS position RMSE, `default`", figure, "", "under 8 cm, all tracked", met), [
        {"Method": name, "UTIAS position RMSE, cm": f"{100 * paths.mean():.1f} ({tracked.mean():.0%})"}
        for name, (paths, _, tracked, _) in found.items()
    ]


def measure() -> str:
    folder = data_folder() / "landmarks"
    robots, park = (
        [read_run(folder / "mrclam6", robot) for robot in range(1, 6)],
        read_run(folder / "victoria_park"),
    )
    default, localizers = localizing(robots)
    headline, mappers = [default], []
    for name, (method, identities) in MAPPERS.items():
        path, _, tracked, explained = errors(park, method, identities)
        row = {"Method": name, "Victoria Park RMSE, m": f"{path:.1f} ({tracked:.0%})"}
        row["Its sightings explained"] = f"{explained:.0%}" * (method == "slam")
        if identities:
            each = 100 * np.array([errors(run, method)[1] for run in robots])
            row["UTIAS landmark RMSE, cm"] = f"{each.mean():.1f}"
        if method.startswith("fast"):
            worst = each.max()
            headline.append(
                Figure(f"Worst landmark RMSE, {name}", f"{worst:.1f} cm", "", "under 15 cm", worst < 15)
            )
        mappers.append(row)
    return "\n\n".join([figures(headline), table(localizers), table(mappers)])
