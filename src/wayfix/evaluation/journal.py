"""The record of finished runs, which lets an evaluation go on where it was interrupted."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from wayfix.errors import InputError
from wayfix.evaluation.scoring import Scores
from wayfix.evaluation.suite import SuiteLog, SuiteRun
from wayfix.formats.maps import map_files

JOURNAL_NAME, JOURNAL_VERSION = ".finished-runs.jsonl", 1


class Journal:
    """One line of JSON for each run that succeeded. A line counts only while its inputs are unchanged."""

    def __init__(self, folder: Path, runs: Sequence[SuiteRun]) -> None:
        self._path = folder / JOURNAL_NAME
        recordings = {run.recording for run in runs}
        self.stamps = {recording: _code_stamp() + _stamp(input_files(recording)) for recording in recordings}
        self.finished: dict[str, Scores] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else []:
            with suppress(ValueError):  # cut short by the interruption
                entry = json.loads(line)
                if entry["format_version"] == JOURNAL_VERSION:
                    self.finished[entry["run"]] = entry["scores"]

    def get(self, run: SuiteRun) -> Scores | None:
        """The scores of `run`, if it has finished before."""
        return self.finished.get(self._key(run))

    def add(self, run: SuiteRun, scores: Scores) -> None:
        """Keep the scores of `run`. A failure is not kept, so that it is tried again."""
        if "error" not in scores:
            entry = {"format_version": JOURNAL_VERSION, "run": self._key(run), "scores": scores}
            with self._path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps(entry))

    def _key(self, run: SuiteRun) -> str:
        return _digest((run, self.stamps[run.recording]))


def input_files(recording: SuiteLog) -> list[Path]:
    """Every file that the runs on `recording` read."""
    files = [recording.map, recording.reference, recording.log]
    with suppress(InputError, OSError):  # a broken map is reported by its runs
        files += map_files(recording.map)
    if recording.log.is_dir():
        files += [path for path in sorted(recording.log.iterdir()) if path.is_file()]
    return [path for path in files if path.is_file()]


@cache
def _code_stamp() -> str:
    """Changes with wayfix's source, so that an edited method never shows its old scores."""
    return _stamp(sorted(Path(__file__).parents[1].rglob("*.py")))


def _stamp(files: Iterable[Path]) -> str:
    return _digest([(path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]
