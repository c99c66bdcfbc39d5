"""`wayfix compile`."""

import numba
import pytest

from wayfix.cli import warm_up

KERNEL = "from wayfix.filters.noise import polynomial; polynomial((1.0, 2.0), 3.0)"


@pytest.fixture
def parts(monkeypatch):
    """Each line is a Python statement, in place of a command."""
    monkeypatch.setattr(warm_up, "_process", lambda line: [warm_up.sys.executable, "-c", line])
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
