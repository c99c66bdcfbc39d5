"""`wayfix compile`, and compiling on a second core."""

import os
import sys
import time

import numba
import pytest

from wayfix.cli import warm_up
from wayfix.cli.compiling import on_first_compile
from wayfix.localization import warm_up as localizer_warm_up

KERNEL = "from wayfix.filters.noise import polynomial; polynomial((1.0, 2.0), 3.0)"


@pytest.fixture
def parts(monkeypatch):
    """Each line is a Python statement, in place of a command."""
    monkeypatch.setattr(warm_up, "_process", lambda line: [sys.executable, "-c", line])
    return lambda **lines: monkeypatch.setattr(warm_up, "PARTS", lines)


def test_it_fills_the_cache_and_leaves_nothing_else(cli, parts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "cache")
    parts(one=["open('result', 'w')", f"open('result'); {KERNEL}"], other=["exit('cv2 is not installed')"])
    result = cli("compile")
    assert (result.status, result.out.split()[:4]) == (0, ["one", "ready", "other", "skipped:"])
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]
    assert list(tmp_path.rglob("noise.polynomial*.nbc"))


def test_a_failure_is_named_and_fails_the_build(cli, parts):
    parts(one=["exit('error: no such thing')"])
    result = cli("compile")
    assert (result.status, result.out.split(None, 1)[1]) == (1, "FAILED: no such thing\n")
    assert "choose from one" in cli("compile", "two").err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks a helper")
def test_a_second_process_compiles_beside_the_command_and_ends_with_it(tmp_path, monkeypatch):
    def stand_in():
        (tmp_path / "new").write_text(str(os.getpid()))
        (tmp_path / "new").rename(tmp_path / "helper")
        time.sleep(60)

    def first():
        return 1

    first.__module__, said = "wayfix.lidar.scan", []
    monkeypatch.setattr(localizer_warm_up, "compile_parts", stand_in)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    with on_first_compile(said.append):
        numba.njit(first)()
        for _ in range(600):
            if (tmp_path / "helper").exists():
                break
            time.sleep(0.05)
    assert len(said) == 1
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "helper").read_text()), 0)


def test_that_process_compiles_nothing_that_the_localizer_does_not_need():
    def compiled():
        modules = [vars(module) for name, module in sys.modules.items() if name.startswith("wayfix.")]
        kernels = [each for names in modules for each in names.values() if numba.extending.is_jitted(each)]
        return {(each.__name__, signature) for each in kernels for signature in each.signatures}

    localizer_warm_up.compile_kernels()
    needed = compiled()
    localizer_warm_up.compile_parts()
    assert compiled() == needed
