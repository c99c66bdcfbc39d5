"""Fixtures for every test: the recorded data, the command line and a browser."""

import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of recordings that WAYFIX_DATA names."""
    if not os.environ.get("WAYFIX_DATA"):
        pytest.skip("WAYFIX_DATA does not name a folder of recordings")
    return Path(os.environ["WAYFIX_DATA"])


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `wayfix ARGS...` in this process. The result has `status`, `out` and `err`."""
    from wayfix.cli.main import main

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["wayfix", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=printed.out, err=printed.err)

    return run


@pytest.fixture
def browse():
    """Open a report in headless Chromium, and fail if it throws an error or asks the network for anything."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    @contextmanager
    def open_page(path):
        faults = []
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
            page = browser.new_context(offline=True, viewport={"width": 1366, "height": 650}).new_page()
            page.on("pageerror", faults.append)
            page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
            page.goto(Path(path).resolve().as_uri(), timeout=120_000)
            yield page
            browser.close()
        assert not faults

    return open_page
