"""Map logs, from files to results."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.cli.jobs.conclusion import conclude, error_summary
from wayfix.cli.jobs.map_summary import (
    events_of,
    facts_of,
    notes_on_breaks,
    notes_on_events,
    notes_on_others,
    parts_of,
)
from wayfix.cli.terminal import progress
from wayfix.errors import InputError
from wayfix.evaluation.pose_error import absolute_errors, align, associate
from wayfix.formats.bags.recording import NotOneRecordingError, is_bag
from wayfix.formats.edited_maps import SavedMap
from wayfix.formats.logs import Log, clock_of, read_log
from wayfix.formats.maps import map_files, write_map
from wayfix.formats.trajectories import read_trajectory, write_tum
from wayfix.geometry.planar import Pose
from wayfix.lidar.grid import OccupancyGrid
from wayfix.mapping.known_poses import map_along
from wayfix.mapping.result import Mapping
from wayfix.mapping.settings import Settings
from wayfix.mapping.slam import build_map
from wayfix.report.mapping import mapping_sections, verdict_of
from wayfix.report.outcome import Outcome
from wayfix.report.timeline import EventTimeline

MOST_LOGS = 100
_SUFFIXES = ["", *(f"-{number}" for number in range(2, MOST_LOGS + 1))]
OPTIONAL = (
    "map.png",
    *(
        name.format(suffix)
        for name in ("rejected{}.yaml", "rejected{}.pgm", "rejected{}.tum")
        for suffix in _SUFFIXES
    ),
    *(
        name.format(suffix)
        for name in ("map{}.yaml", "map{}.pgm", "trajectory{}.tum")
        for suffix in _SUFFIXES[1:]
    ),
)
"""What only some runs write. An unsound map has another name, so that it is never picked up by mistake."""


@dataclass(frozen=True)
class MapRequest:
    """The files to read, and the `choices` of `read_log`. With `poses` there is no SLAM to do."""

    logs: list[Path]
    reference: Path | None = None
    settings: Settings = field(default_factory=Settings)
    choices: dict[str, Any] = field(default_factory=dict)
    poses: Path | None = None
    update: Path | None = None
    start: Pose | None = None


def make_map(request: MapRequest, folder: Path, inputs: list[Path | None]) -> Outcome:
    """Write the results into `folder`, and add each file that was read to `inputs`."""
    logs = [pair for path in request.logs for pair in _logs_at(path, request.choices)]
    if len(logs) > (1 if request.poses else MOST_LOGS):
        limit = "--poses is the path of one log" if request.poses else f"the limit is {MOST_LOGS}"
        raise InputError(f"there are {len(logs)} logs, and {limit}")
    names, notes = _names([path for path, _ in logs]), list[str]()
    saved = SavedMap(request.update) if request.update else None
    old = saved.grid if saved else None
    reference = read_trajectory(request.reference, notes) if request.reference else None
    inputs += [*(file for _, log in logs for file in log.files), *(saved.files if saved else [])]
    inputs += [request.reference, request.poses]
    mapping = _map(request, [log for _, log in logs], old, notes)

    maps = [mapping, *mapping.others]
    files = [
        _write(each, number, folder, saved if number == 1 else None) for number, each in enumerate(maps, 1)
    ]
    notes += [
        f"{name}: {text}" if len(logs) > 1 else text
        for name, (_, log) in zip(names, logs)
        for text in log.notes
    ]
    summary, truth, errors = _summary(request, mapping, names), None, None
    parts, events = parts_of(maps, files, names), events_of(maps)
    summary |= {"parts": parts, "notes": notes + notes_on_breaks(parts) + notes_on_others(maps, files, names)}
    if reference:
        truth = associate(mapping.times, *reference)
        truth = align(truth, mapping.poses) if old is None else truth
        errors = absolute_errors(mapping.poses, truth)
        summary["error"] = error_summary(errors)

    summary["events"] = [event._asdict() for event in events]
    clock, timeline = clock_of(logs[0][1], parts[0]["time"]), None
    if len(logs) == 1 and all(abs(part["time"] - clock.start - part["start_s"]) < 1 for part in parts):
        timeline = EventTimeline(clock, events)
    else:  # there is no one clock to show them on
        summary["notes"] += notes_on_events(maps, names)

    where = ""
    if len(logs) > 1 and mapping.fault_row >= 0:
        where = f"in {names[mapping.part_of(mapping.fault_row).log]}, "
    why_not = mapping.fault and f"No sound map: {where}{mapping.fault}. The attempt is in {files[0]}."
    title = f"Updating {request.update.name} from" if request.update else "Mapping"
    outcome = Outcome(facts_of(summary), why_not, verdict_of(mapping), timeline)
    sections = mapping_sections(
        mapping, truth, errors, old, names, timeline.clock.start if timeline else None
    )
    return conclude(folder, f"{title} {', '.join(names):.200}", summary, outcome, sections)


def _logs_at(path: Path, choices: dict[str, Any]) -> list[tuple[Path, Log]]:
    """The log at `path` or, if that is a folder of several recordings, each of them."""
    try:
        return [(path, read_log(path, **choices))]
    except NotOneRecordingError:
        inside = [
            each for each in sorted(path.glob("[!.]*")) if each.is_file() or any(each.glob("metadata.yaml"))
        ]
        if not (bags := [each for each in inside if is_bag(each) and each.name != "metadata.yaml"]):
            raise
    return [(each, read_log(each, **choices)) for each in bags]


def _names(paths: list[Path]) -> list[str]:
    """Each path's last name, or all of it where that is not enough to tell them apart."""
    counts = Counter(path.name for path in paths)
    return [path.name if counts[path.name] == 1 and path.name else str(path) for path in paths]


def refuse_to_replace(old: Path, out: Path) -> None:
    """Say so before the work, and not after it."""
    for file in map_files(old):
        if any((out / name).exists() and (out / name).samefile(file) for name in ("map.yaml", "map.pgm")):
            raise InputError(f"{file} is the map to update, which is never written: give -o another folder")


def _map(request: MapRequest, logs: list[Log], old: OccupancyGrid | None, notes: list[str]) -> Mapping:
    if request.poses is None:
        return build_map(
            *logs, update=old, start=request.start, progress=progress, **asdict(request.settings)
        )
    known = read_trajectory(request.poses, notes)
    return map_along(logs[0], lambda at: associate(at, *known), old or request.settings.resolution, progress)


def _write(mapping: Mapping, number: int, folder: Path, saved: SavedMap | None) -> str:
    """Write a map and its path, and return the name of the map's file."""
    suffix, placed = f"-{number}" * (number > 1), np.isfinite(mapping.poses).all(axis=1)
    map_name, path_name = ("rejected", "rejected") if mapping.fault else ("map", "trajectory")
    write = saved.write_updated if saved and not mapping.fault else write_map
    write(folder / f"{map_name}{suffix}.yaml", mapping.grid)
    write_tum(folder / f"{path_name}{suffix}.tum", mapping.times[placed], mapping.poses[placed])
    return f"{map_name}{suffix}.yaml"


def _summary(request: MapRequest, mapping: Mapping, names: list[str]) -> dict[str, Any]:
    steps = np.hypot(*np.diff(mapping.poses[mapping.keyframes, :2], axis=0).T)
    part_of = np.searchsorted([part.rows.stop for part in mapping.parts], mapping.keyframes, "right")
    updated = request.update and not mapping.fault
    return {
        "log": ", ".join(names),
        "poses": request.poses and request.poses.name,
        "update": request.update and request.update.name,
        **asdict(request.settings),
        "resolution": mapping.grid.resolution,
        "particles": request.settings.count,
        "sound": not mapping.fault,
        "fault": mapping.fault or None,
        "scans": len(mapping.times),
        "placed": np.isfinite(mapping.poses).all(axis=1).sum(),
        "keyframes": len(mapping.keyframes),
        "closures": len(mapping.closures),
        "duration": sum(np.ptp(mapping.times[part.rows]) for part in mapping.parts),
        "distance": steps[np.diff(part_of) == 0].sum(),
        "size": np.multiply(mapping.grid.cells.shape[::-1], mapping.grid.resolution),
        "conflict": mapping.conflicts.mean() if len(mapping.conflicts) else None,
        "learned": mapping.parts[0].learned,
        "maps": 1 + len(mapping.others),
        "changes": [change._asdict() for change in mapping.changes] if updated else None,
    }
