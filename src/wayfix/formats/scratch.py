"""Temporary folders that do not pile up when a process is killed."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_LOCK = ".wayfix-lock"


@contextmanager
def temporary_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """A new folder for the block. Those of this `prefix` that no living process holds are removed first."""
    for lock in parent.glob(f"{prefix}*/{_LOCK}"):
        with suppress(OSError), lock.open("r+b") as file:
            if _hold(file):
                shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as folder,
        Path(folder, "unheld").open("wb") as held,
    ):
        if _hold(held):
            Path(held.name).rename(Path(folder, _LOCK))
        Path(folder, "files").mkdir()
        yield Path(folder, "files")


def _hold(file: IO[bytes]) -> bool:
    """Lock a file until it is closed or the process ends, unless another holds it or there are no locks."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False
