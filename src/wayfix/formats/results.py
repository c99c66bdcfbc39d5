"""A job's results: they appear whole or not at all, and never cost an input or a file of the user's own."""

import errno
import json
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.errors import InputError
from wayfix.formats.scratch import temporary_folder

SUMMARY_VERSION = 1
MANIFEST, MANIFEST_VERSION = ".wayfix-files.json", 1
"""Lists the files that wayfix wrote into a folder, each with its size, time of change and command."""


@contextmanager
def scratch_folder(out: Path) -> Iterator[Path]:
    """Yield a hidden folder inside `out`. It goes when the block ends, as does a new `out` left empty."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file: give -o a folder")
    new_folders = [folder for folder in (out, *out.parents) if not folder.exists()]
    try:
        out.mkdir(parents=True, exist_ok=True)
        if not os.access(out, os.W_OK):
            raise InputError(f"{out} cannot be written to: give -o another folder")
        with temporary_folder(out, ".partial-") as scratch:
            yield scratch
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(f"{out}: {error.strerror}. Make room there, or give -o another folder") from None
    finally:
        for folder in new_folders:
            with suppress(OSError):  # only an empty one goes
                folder.rmdir()


def publish(
    scratch: Path,
    out: Path,
    inputs: Iterable[Path | None] = (),
    optional: Collection[str] = (),
    command: str = "",
) -> list[str]:
    """Move the files of `scratch` into `out`, and return what to tell the user about the files already there.

    `optional` names the results that only some runs of this job write. One that an earlier run left is
    removed, unless it is an input or has been edited. What another `command` wrote is never replaced.
    """
    new = sorted(path.relative_to(scratch).as_posix() for path in scratch.rglob("*") if path.is_file())
    manifest, commands = _read_manifest(out)
    if manifest and not commands and _is_same_job(out, scratch):
        commands = {name: command for name in manifest if name in new or name in optional}
    present = [name for name in sorted({*new, *optional, *manifest}) if os.path.lexists(out / name)]
    read = _inputs_among(present, out, inputs)
    for name in new:
        _check_room(out / name, name in read)

    in_the_way = [name for name in present if name in new]
    own = {name for name in manifest if commands.get(name) == command}
    left = [name for name in present if name not in new and name not in read]
    stale = [name for name in left if name in optional]
    if any(name not in manifest or commands.get(name, command) != command for name in stale):
        stale = []  # the user's file may need the others
    # The manifest is written first, so that a full disk stops the job before anything has moved.
    files = {name: was for name, was in manifest.items() if name not in stale}
    files |= {name: _stamp(scratch / name) for name in new}
    writers = {name: commands[name] for name in files if name in commands} | dict.fromkeys(new, command)
    (scratch / MANIFEST).write_text(
        json.dumps({"format_version": MANIFEST_VERSION, "files": files, "commands": writers})
    )

    notes = []
    if foreign := [name for name in in_the_way if name not in own]:
        # They all go, since a map's image is of no use without its YAML file.
        kept = next(path for n in count(1) if not os.path.lexists(path := out / f"earlier-{n}"))
        _move(in_the_way, out, kept)
        notes.append(f"Moved to {kept}, as edited or written by something else: {', '.join(foreign)}")
    _move([*new, MANIFEST], scratch, out)
    for name in stale:
        (out / name).unlink()
    if stale:
        notes.append(f"Removed from {out}, as results of an earlier run: {', '.join(stale)}")
    if others := [name for name in left if name not in stale]:
        notes.append(f"Also in {out}, but not from this run: {', '.join(others)}")
    return notes


def _read_manifest(out: Path) -> tuple[dict[str, list[int]], dict[str, str]]:
    """The entries that still hold, and the commands known. With no manifest, every file is the user's."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        manifest = json.loads((out / MANIFEST).read_bytes())
        if manifest["format_version"] == MANIFEST_VERSION:
            listed = dict(manifest["files"]).items()
            files = {name: was for name, was in listed if (out / name).exists() and _stamp(out / name) == was}
            return files, dict(manifest.get("commands", {}))
    return {}, {}


def _is_same_job(out: Path, scratch: Path) -> bool:
    """Version 0.2.0 listed no commands, but each has its own keys in the summary, and has kept them."""
    with suppress(OSError, ValueError, TypeError):
        old, new = (set(json.loads((folder / "summary.json").read_bytes())) for folder in (out, scratch))
        return old <= new | {"error"}
    return False


def _stamp(path: Path) -> list[int]:
    status = path.lstat()
    return [status.st_size, status.st_mtime_ns]


def _inputs_among(names: list[str], out: Path, inputs: Iterable[Path | None]) -> set[str]:
    """The names in `out` that are inputs, by whichever path or link those were read."""
    read = [path.stat() for path in inputs if path and path.exists()]
    found = {name: (out / name).stat() for name in names if (out / name).exists()}
    return {name for name, file in found.items() if any(os.path.samestat(file, each) for each in read)}


def _check_room(target: Path, is_input: bool) -> None:
    if target.is_dir():
        raise InputError(f"{target} is a folder, and a result has that name: give -o another folder")
    if target.parent.is_file():
        raise InputError(f"{target.parent} is a file, and results go in that folder: give -o another folder")
    if is_input:
        raise InputError(f"{target} is an input, and a result would replace it: give -o another folder")


def _move(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(source / name, target / name)


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    """Write `summary.json`. A number that is not finite becomes null, since JSON has no other word for it."""
    text = json.dumps(_plain({"format_version": SUMMARY_VERSION, **summary}), indent=2, ensure_ascii=False)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
