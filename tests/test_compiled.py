import errno
import importlib
import os
import sys

import numba
import pytest

CALLER = """
from wayfix.compiled import kernel
from callee import GAIN
import callee

@kernel
def answer(x):
    return GAIN * callee.shifted(x)
"""
CALLEE = """
from wayfix.compiled import inlined

GAIN = {gain}

@inlined
def shifted(x):
    return x + {shift}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports the kernel afresh, and gives its result for 1 and whether that came from the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (tmp_path / "caller.py").write_text(CALLER)

    def run(gain=2, shift=1):
        (tmp_path / "callee.py").write_text(CALLEE.format(gain=gain, shift=shift))
        importlib.invalidate_caches()
        answer = importlib.import_module("caller").answer
        result = answer(1), bool(answer.stats.cache_hits)
        del sys.modules["caller"], sys.modules["callee"]
        return result

    return run


def fill_the_disk(monkeypatch, suffix):
    def full(path, mode="r"):
        if "w" in mode and suffix in path:
            raise OSError(errno.ENOSPC, "No space left on device")
        return open(path, mode)

    monkeypatch.setattr(numba.core.caching, "open", full, raising=False)


@pytest.mark.parametrize(("pattern", "share"), [("*.nbi", 0), ("*.nbi", 0.5), ("*.nbc", 0), ("*.nbc", 0.5)])
def test_a_damaged_cache_heals(run, tmp_path, pattern, share):
    assert run() == (4, False)
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert [run(), run()] == [(4, False), (4, True)]


def test_an_edit_in_another_file_is_noticed(run):
    assert [run(), run(shift=2), run(gain=5), run()] == [(4, False), (6, False), (10, False), (4, True)]


def test_a_full_disk_costs_only_time(run, monkeypatch):
    fill_the_disk(monkeypatch, ".nb")
    assert [run(), run()] == [(4, False), (4, False)]


def test_old_code_is_not_run_after_a_failed_write(run, tmp_path, monkeypatch):
    run()
    (tmp_path / "caller.py").write_text(CALLER.replace("shifted(x)", "shifted(x) + 10"))
    fill_the_disk(monkeypatch, ".nbc")
    assert [run(), run()] == [(14, False), (14, False)]


def test_a_cache_that_was_filled_and_then_made_read_only_is_used(run, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    run()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "elsewhere"))
    monkeypatch.setattr(os, "access", lambda path, mode: "elsewhere" in str(path))
    assert run() == (4, True)
