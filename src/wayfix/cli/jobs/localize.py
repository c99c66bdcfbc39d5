"""Localize a log on a map, from files to results."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.cli.jobs.conclusion import conclude, error_summary
from wayfix.cli.terminal import note, progress, scan_progress
from wayfix.clouds.map import CloudMap
from wayfix.errors import InputError
from wayfix.evaluation import localized
from wayfix.formats.bags.recording import Recording, is_bag
from wayfix.formats.logs import Log, read_log
from wayfix.formats.maps import map_files, read_map
from wayfix.formats.parameters import read_parameters
from wayfix.formats.trajectories import read_trajectory, write_estimates
from wayfix.lidar.grid import OccupancyGrid
from wayfix.localization.methods import SETTINGS, settings_of
from wayfix.localization.replay import Replay
from wayfix.poses.estimate import STATUSES, Estimate
from wayfix.report.localization import localization_sections
from wayfix.report.outcome import Outcome
from wayfix.report.verdict import outcome_of

EXPORT = "localized.mcap"
_SUMMARIZED_SETTINGS = {"method": "default", "seed": 0, "start": None}


@dataclass(frozen=True)
class LocalizeRequest:
    """The files to read, the `settings` of the `Localizer` and the `choices` of `read_log`."""

    map: Path
    log: Path
    reference: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    choices: Mapping[str, Any] = field(default_factory=dict)
    smooth: bool = False
    mcap: bool = False
    map_topic: str | None = None
    reference_topic: str | None = None


def with_parameters(request: LocalizeRequest, path: Path) -> LocalizeRequest:
    """`request`, with whatever it leaves open taken from a Nav2 parameter file."""
    parameters = read_parameters(path)
    settings = {"method": parameters["method"], "amcl": parameters.amcl}
    if "start" not in request.settings:
        settings |= {"start": parameters.start, "start_covariance": parameters.start_covariance}
    settings |= request.settings
    if unneeded := parameters.unneeded(settings["method"]):
        note(unneeded)
    return replace(request, settings=settings, choices={**parameters.choices(), **request.choices})


def localize(request: LocalizeRequest, folder: Path, inputs: list[Path | None]) -> Outcome:
    """Write the results into `folder`, and add each file that was read to `inputs`."""
    if request.log == request.map and request.map.is_file() and not is_bag(request.map):
        raise InputError(f"{request.map} is not a bag with a map in it: give a MAP and then a LOG")
    grid = read_map(request.map, request.map_topic)
    log = read_log(request.log, clouds=isinstance(grid, CloudMap), **request.choices)
    reference = (
        read_trajectory(request.reference, log.notes, request.reference_topic) if request.reference else None
    )
    inputs += [*map_files(request.map), *log.files, request.reference]
    if request.reference and is_bag(request.reference):
        inputs += Recording(request.reference).files
    result = localized.localize(
        grid,
        log,
        reference=reference,
        smooth=request.smooth,
        progress=partial(scan_progress, doing="Localizing", total=log.count),
        **request.settings,
    )
    method = request.settings.get("method", "default")
    unused = [
        f"--{name}" for name in SETTINGS if name in request.settings and name not in settings_of(method)
    ]
    if unused:
        note(f"The {method} method has no use for {', '.join(unused)}.")
    run, summary = result.run, _summary(request, result)
    write_estimates(folder, run.times, *run.whole, run.statuses)
    if request.mcap:
        _export(folder / EXPORT, grid, log, run)
    title = f"Localizing {request.log.name} on {request.map.name}" + f" by {method}" * (method != "default")
    return conclude(folder, title, summary, outcome_of(result), localization_sections(result))


def _summary(request: LocalizeRequest, result: localized.LocalizedLog) -> dict[str, Any]:
    run, found = result.run, np.flatnonzero(result.run.tracking)
    summary = {
        "map": request.map.name,
        "log": request.log.name,
        **{name: request.settings.get(name, default) for name, default in _SUMMARIZED_SETTINGS.items()},
        "smooth": request.smooth,
        "from": request.choices.get("since"),
        "to": request.choices.get("until"),
        "scans": len(run.times),
        "skipped": result.skipped,
        **{status: np.count_nonzero(run.statuses == status) for status in STATUSES},
        "first_tracking_scan": found[0] + 1 if len(found) else None,
        "last_pose": run.poses[found[-1]] if len(found) else None,
        "duration": np.ptp(run.times),
        "update_seconds": dict(zip(("median", "p99"), np.percentile(run.seconds, [50, 99]))),
        "learned": result.learned,
        "notes": result.notes,
    }
    if result.errors:
        summary["error"] = error_summary(result.errors) if len(found) else {}
    return summary


def _export(path: Path, grid: OccupancyGrid | CloudMap, log: Log, run: Replay) -> None:
    """Scans are not kept, so the log is read again."""
    from wayfix.formats.bags.writer import open_bag  # slow to load

    estimates = (
        Estimate(pose[:3], covariance[:3, :3], status, spatial=run.spatial and (pose, covariance))
        for pose, covariance, status in zip(*run.whole, run.statuses)
    )
    with open_bag(path, grid) as bag:
        scans = progress(log, "Exporting", log.count)
        for row, ((scan, odometry), estimate) in enumerate(zip(scans, estimates)):
            recorded = None if run.recorded is None or np.isnan(run.recorded[row, 0]) else run.recorded[row]
            bag.add(scan, odometry, estimate, recorded)
