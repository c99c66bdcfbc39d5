"""A suite file, and the runs that it asks for. docs/methods.md describes the format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from wayfix.errors import InputError
from wayfix.formats.logs import Choices
from wayfix.formats.yaml_files import number, read_yaml
from wayfix.geometry.planar import as_pose
from wayfix.lidar.scan import MAX_BEAMS
from wayfix.localization.methods import METHODS, SETTINGS, settings_of
from wayfix.localization.settings import MAX_PARTICLES, MOTIONS, SENSORS, check_choice, check_whole

SUITE_VERSION = 1
TASKS = ("track", "global", "kidnap")
SEEDS = 5
MAX_RUNS = 1_000_000

_KEYS = ("format_version", "logs", "methods", "settings", "seeds", "tasks")
_FILES = ("map", "log", "reference")
_CHOICES = tuple(field.name for field in fields(Choices) if field.name not in ("imu_topic", "fix_topic"))


@dataclass(frozen=True)
class SuiteLog:
    """A log with its map and reference. `scans` keeps only that many, and `choices` go to `read_log`."""

    name: str
    map: Path
    log: Path
    reference: Path
    scans: int | None = None
    choices: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True)
class SuiteRun:
    """One row of the results. `settings` are keyword arguments of `Localizer`."""

    recording: SuiteLog
    method: str
    settings: tuple[tuple[str, Any], ...]
    task: str
    seed: int

    @property
    def variant(self) -> str:
        """The method with its settings, as the ranking names it."""
        return " ".join([self.method, *(f"{name}={value}" for name, value in self.settings)])


def read_suite(path: Path | str) -> list[SuiteRun]:
    """Every combination of the suite's logs, methods, settings, tasks and seeds."""
    path = Path(path)
    content = read_yaml(path)
    try:
        return _runs(content, path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _runs(content: dict[Any, Any], folder: Path) -> list[SuiteRun]:
    content = {key: value for key, value in content.items() if value is not None}
    if str(version := content.get("format_version", SUITE_VERSION)) != str(SUITE_VERSION):
        raise InputError(f"format_version {version!r:.40} is not {SUITE_VERSION}: it needs a newer wayfix")
    _check_keys(content, _KEYS, "the suite")
    recordings = [_recording(entry, folder) for entry in _listed(content.get("logs"), "logs")]
    if len({recording.name for recording in recordings}) < len(recordings):
        raise InputError("two logs have the same name: give each its own `name`")
    methods = content.get("methods", "default")
    methods = _chosen(list(METHODS) if methods == "all" else methods, tuple(METHODS), "method")
    tasks, seeds = _chosen(content.get("tasks", "track"), TASKS, "task"), _seeds(content.get("seeds", SEEDS))
    settings = _settings(content.get("settings") or {})
    grids = {
        method: [settings[name] for name in settings_of(method) if name in settings] for method in methods
    }
    count = sum(prod(map(len, grid)) for grid in grids.values()) * len(recordings) * len(tasks) * len(seeds)
    if count > MAX_RUNS:
        raise InputError(f"it asks for {count:,} runs, and the limit is {MAX_RUNS:,}: split it")
    variants = [(method, chosen) for method, grid in grids.items() for chosen in product(*grid)]
    return [
        SuiteRun(recording, method, chosen, task, seed)
        for recording, (method, chosen), task, seed in product(recordings, variants, tasks, seeds)
    ]


def _recording(entry: Any, folder: Path) -> SuiteLog:
    _check_keys(entry, ("name", *_FILES, "scans", *_CHOICES), "each entry of `logs`")
    files = {}
    for key in _FILES:
        if not entry.get(key):
            raise InputError(f"each entry of `logs` needs a `{key}`, and {entry!r:.200} has none")
        files[key] = (folder / Path(str(entry[key])).expanduser()).absolute()
        if not files[key].exists():
            raise InputError(f"the {key} {files[key]} does not exist (paths start at the suite's folder)")
    choices: dict[str, Any] = {
        key: ",".join(map(str, _listed(entry[key], key))) for key in _CHOICES if entry.get(key)
    }
    if "scan_topics" in choices:
        choices["scan_topics"] = tuple(topic.strip() for topic in choices["scan_topics"].split(","))
    if "mount" in choices:
        choices["mount"] = as_pose(
            [number(part.strip(), "mount") for part in choices["mount"].split(",")], "mount"
        )
    scans = None if entry.get("scans") is None else _whole(entry["scans"], "scans", 1, 10**9)
    return SuiteLog(
        str(entry.get("name") or entry["log"]), **files, scans=scans, choices=tuple(choices.items())
    )


def _settings(given: Any) -> dict[str, list[tuple[str, Any]]]:
    _check_keys(given, SETTINGS, "`settings`")
    settings = {}
    for name, value in given.items():
        values: Iterable[Any]
        if name in (named := {"sensor": SENSORS, "motion": MOTIONS}):
            values = _chosen(value, named[name], name)
        else:
            values = _wholes(value, name, 1, MAX_PARTICLES if name == "particles" else MAX_BEAMS)
        settings[name] = [(name, each) for each in values]
    return settings


def _seeds(given: Any) -> list[int]:
    if isinstance(given, list):
        return _wholes(given, "seeds", 0, 2**32)
    return list(range(_whole(given, "seeds", 1, MAX_RUNS)))


def _wholes(given: Any, name: str, least: int, most: int) -> list[int]:
    return list(dict.fromkeys(_whole(value, name, least, most) for value in _listed(given, name)))


def _whole(value: Any, name: str, least: int, most: int) -> int:
    return check_whole(number(value, name) if isinstance(value, str) else value, name, least, most)


def _chosen(given: Any, choices: tuple[str, ...], name: str) -> list[str]:
    values = _listed(
        [word.strip() for word in given.split(",")] if isinstance(given, str) else given, f"{name}s"
    )
    for value in values:
        check_choice(value, choices, name)
    return list(dict.fromkeys(values))


def _listed(given: Any, name: str) -> list[Any]:
    """A single value stands for a list of one."""
    if given is None or given == []:
        raise InputError(f"`{name}` needs at least one entry")
    return given if isinstance(given, list) else [given]


def _check_keys(given: Any, known: tuple[str, ...], place: str) -> None:
    if not isinstance(given, Mapping):
        raise InputError(f"{place} must hold `key: value` lines, not {given!r:.80}")
    for key in given:
        check_choice(key, known, f"key in {place} called")
