"""Localize a log on a map, from files to results."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.cli.jobs.outcome import Outcome, conclude, error_facts, error_summary
from wayfix.cli.terminal import note, progress
from wayfix.errors import InputError
from wayfix.evaluation.pose_error import absolute_errors, associate
from wayfix.formats.bags.recording import is_bag
from wayfix.formats.bags.writer import open_bag
from wayfix.formats.logs import Log, read_log
from wayfix.formats.maps import map_files, read_map
from wayfix.formats.parameters import read_parameters
from wayfix.formats.trajectories import read_trajectory, write_estimates
from wayfix.lidar.grid import OccupancyGrid
from wayfix.localization.localizer import Localizer
from wayfix.localization.methods import SETTINGS, settings_of
from wayfix.localization.replay import Replay, replay
from wayfix.poses.estimate import STATUSES, Estimate
from wayfix.report.localization import localization_sections

EXPORT = "localized.mcap"
_RECORDED = {"method": "default", "seed": 0, "start": None}


@dataclass(frozen=True)
class Request:
    """The files to read, the `settings` of the `Localizer` and the `choices` of `read_log`."""

    map: Path
    log: Path
    reference: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    choices: Mapping[str, Any] = field(default_factory=dict)
    smooth: bool = False
    mcap: bool = False
    map_topic: str | None = None


def with_parameters(request: Request, path: Path) -> Request:
    """`request`, with whatever it leaves open taken from a Nav2 parameter file."""
    parameters = read_parameters(path)
    settings = {"method": parameters["method"], "amcl": parameters.amcl}
    if "start" not in request.settings:
        settings |= {"start": parameters.start, "start_covariance": parameters.start_covariance}
    settings |= request.settings
    if unneeded := parameters.unneeded(settings["method"]):
        note(unneeded)
    return replace(request, settings=settings, choices={**parameters.choices(), **request.choices})


def localize(request: Request, folder: Path, inputs: list[Path | None]) -> Outcome:
    """Write the results into `folder`, and add each file that was read to `inputs`."""
    if request.log == request.map and request.map.is_file() and not is_bag(request.map):
        raise InputError(f"{request.map} is not a bag with a map in it: give a MAP and then a LOG")
    grid, log = read_map(request.map, request.map_topic), read_log(request.log, **request.choices)
    reference = read_trajectory(request.reference, log.notes) if request.reference else None
    inputs += [*map_files(request.map), *log.files, request.reference]
    localizer = Localizer(grid, **request.settings)
    method = request.settings.get("method", "default")
    if unused := [
        f"--{name}" for name in SETTINGS if name in request.settings and name not in settings_of(method)
    ]:
        note(f"The {method} method has no use for {', '.join(unused)}.")
    run = replay(localizer, progress(log, "Localizing", log.count), request.smooth)

    summary, truth, errors = _summary(request, localizer, run), None, None
    summary["notes"] = log.notes
    if reference:
        truth = associate(run.times, *reference)
        errors = absolute_errors(np.where(run.tracking[:, None], run.poses, np.nan), truth)
        summary["error"] = error_summary(errors) if run.tracking.any() else {}
    changes = localizer.method.changes() if hasattr(localizer.method, "changes") else None

    write_estimates(folder, run.times, run.poses, run.covariances, run.statuses)
    if request.mcap:
        _export(folder / EXPORT, grid, log, run)
    outcome = Outcome(_facts(summary), "" if run.tracking.any() else _why_not(summary))
    sections = localization_sections(grid, run, truth, errors, changes, summary["learned"])
    return conclude(
        folder, f"Localizing {request.log.name} on {request.map.name}", summary, outcome, sections
    )


def _summary(request: Request, localizer: Localizer, run: Replay) -> dict[str, Any]:
    found = np.flatnonzero(run.tracking)
    return {
        "map": request.map.name,
        "log": request.log.name,
        **{name: request.settings.get(name, default) for name, default in _RECORDED.items()},
        "smooth": request.smooth,
        "scans": len(run.times),
        "skipped": localizer.skipped,
        **{status: np.count_nonzero(run.statuses == status) for status in STATUSES},
        "first_tracking_scan": found[0] + 1 if len(found) else None,
        "last_pose": run.poses[found[-1]] if len(found) else None,
        "duration": np.ptp(run.times),
        "update_seconds": dict(zip(("median", "p99"), np.percentile(run.seconds, [50, 99]))),
        "learned": getattr(localizer.method, "learned", {}),
    }


def _facts(summary: dict[str, Any]) -> dict[str, object]:
    skipped = f", {summary['skipped']:,} with no usable beam" if summary["skipped"] else ""
    first = summary["first_tracking_scan"]
    return {
        "Scans": f"{summary['scans']:,} in {summary['duration']:,.0f} s{skipped}",
        "Status": ", ".join(f"{summary[status]:,} {status}" for status in STATUSES if summary[status]),
        "Found": f"at scan {first:,}" if first else "never",
        **error_facts(summary.get("error")),
        "Update": f"{1e3 * summary['update_seconds']['median']:.2f} ms median, {summary['method']} method",
    }


def _why_not(summary: dict[str, Any]) -> str:
    if summary["skipped"] == summary["scans"]:
        return (
            "Never localized: no scan has a range within the lidar's limits. Try `wayfix inspect` on the log."
        )
    if summary["ambiguous"] > summary["lost"]:
        return "Never localized: several places fit the scans equally well. Give --start, or a longer log."
    return (
        "Never localized: the scans fit nowhere. Check that the map is of this place, and the lidar's mount."
    )


def _export(path: Path, grid: OccupancyGrid, log: Log, run: Replay) -> None:
    """Scans are not kept, so the log is read again."""
    estimates = map(Estimate, run.poses, run.covariances, run.statuses)
    with open_bag(path, grid) as bag:
        for (scan, odometry), estimate in zip(progress(log, "Exporting", log.count), estimates):
            bag.add(scan, odometry, estimate)
