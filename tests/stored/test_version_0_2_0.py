"""The files beside this one were written by wayfix 0.2.0, of the simulated run that `inputs` makes again."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from wayfix.cli.jobs.recording import record
from wayfix.evaluation.journal import JOURNAL_NAME, Journal
from wayfix.evaluation.suite import read_suite
from wayfix.formats.maps import write_map
from wayfix.formats.results import MANIFEST
from wayfix.formats.trajectories import read_trajectory
from wayfix.sim.lidar import Lidar, drive, warehouse

STORED = Path(__file__).parent / "0.2.0"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("inputs"), warehouse()
    write_map(folder / "map.yaml", scene.world.grid())
    record(list(drive(scene.world, scene.route, Lidar(rate=2)))[:20], folder)
    return Path(shutil.copy(STORED / "suite.yaml", folder)).parent


def restored(name, tmp_path):
    """Git keeps no times of change, so they are taken from the manifest."""
    out = Path(shutil.copytree(STORED / name, tmp_path / "out"))
    for file, (_, changed) in json.loads((out / MANIFEST).read_text())["files"].items():
        if (out / file).exists():
            os.utime(out / file, ns=(changed, changed))
    return out


def assert_has_every_key(new, old):
    """A value may have become null, as one that was not measured."""
    assert new is None or type(new) is type(old)
    if isinstance(old, dict):
        for key, value in old.items():
            assert_has_every_key(new[key], value)
    elif isinstance(old, list):
        for pair in zip(new, old):
            assert_has_every_key(*pair)


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def header(path):
    return next(csv.reader(path.read_text().splitlines()))


def test_a_localization_is_read_and_known_as_this_commands_own(cli, inputs, tmp_path):
    out, old = restored("localize", tmp_path), STORED / "localize"
    table, tum = read_trajectory(old / "estimates.csv"), read_trajectory(old / "trajectory.tum")
    np.testing.assert_allclose(table.poses, tum.poses, atol=1e-5)
    run = cli(
        "localize", inputs / "map.yaml", inputs / "run.mcap", "--reference", old / "estimates.csv", "-o", out
    )
    assert run.status == 0 and summary(out)["error"]["max"] < 0.05
    assert not (out / "earlier-1").exists()
    assert_has_every_key(summary(out), summary(old))
    assert header(out / "estimates.csv") == header(old / "estimates.csv")


def test_another_commands_results_are_kept(cli, inputs, tmp_path):
    out = restored("evaluate", tmp_path)
    assert cli("localize", inputs / "map.yaml", inputs / "run.mcap", "-o", out).status == 0
    assert summary(out / "earlier-1") == summary(STORED / "evaluate")


def test_a_suite_runs_again_over_its_results_and_journal(cli, inputs, tmp_path):
    out, old = restored("evaluate", tmp_path), STORED / "evaluate"
    runs = read_suite(inputs / "suite.yaml")
    assert [(run.method, run.seed, run.recording.scans) for run in runs] == [
        ("default", 0, 12),
        ("default", 1, 12),
    ]
    assert [scores["scans"] for scores in Journal(out, runs).finished.values()] == [12, 12]
    assert cli("evaluate", inputs / "suite.yaml", "-o", out, "--workers", 1).status == 0
    assert not (out / "earlier-1").exists()
    assert (out / JOURNAL_NAME).read_text().startswith((old / JOURNAL_NAME).read_text())
    assert header(out / "results.csv") == header(old / "results.csv")
    assert_has_every_key(summary(out), summary(old))
