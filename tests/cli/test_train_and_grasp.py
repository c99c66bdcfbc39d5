import csv
import json

import numpy as np
import pytest

pytest.importorskip("mujoco")

from tests.arm.trained import FIVE_JOINTS, planar_urdf, stored_controller
from wayfix.arm import reach
from wayfix.formats.controllers import read_controller, write_controller
from wayfix.formats.urdf import read_arm


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arm.urdf").write_text(planar_urdf())
    write_controller("nao.npz", stored_controller())
    return tmp_path


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_a_urdf_gives_a_controller_that_nao_refuses(cli, here):
    assert cli("train", "arm.urdf", "--activation", "sigmoid", "-o", "planar").status == 0
    held_out = summary(here / "planar")["held_out"]
    assert held_out["prediction"] < 0.05 * held_out["move"]
    result = cli("grasp", "--controller", "planar/controller.npz")
    assert result.status == 2 and "another arm, with joints shoulder, elbow" in result.err


def test_a_log_of_smooth_motion_gives_a_controller_with_no_urdf(cli, here):
    arm, time = read_arm("arm.urdf"), np.arange(0, 120, 0.02)
    q = np.column_stack([1.5 * np.sin(0.9 * time), 1.1 + 0.8 * np.sin(1.57 * time)])
    hand = np.random.default_rng(0).normal([arm.position(posture) for posture in q], 2e-4)
    np.savetxt("log.csv", np.column_stack([time, q, hand]), delimiter=",", header="time,shoulder,elbow,x,y,z")
    assert cli("train", "--samples", "log.csv").status == 0
    goal = arm.position([1.0, 0.6])
    there = reach(arm, read_controller("out/controller.npz"), goal, start=[-0.5, 1.5])
    assert np.linalg.norm(arm.position(there) - goal) < 1e-3


def test_grasp_writes_its_trials_a_video_and_a_report(cli, here, browse):
    assert cli("grasp", "--trials", 2, "--speed", 0.1, "--controller", "nao.npz").status == 0
    assert (summary(here / "out")["trials"], summary(here / "out")["grasped"]) == (2, 2)
    rows = list(csv.DictReader((here / "out/trials.csv").read_text().splitlines()))
    assert [row["path"] for row in rows] == ["straight", "curving"]
    assert all(float(row["lift"]) > 0.03 and float(row["hold"]) >= 1 for row in rows)
    with browse(here / "out/report.html") as page:
        page.wait_for_function("document.querySelector('video').duration > 2")
        assert page.locator(".js-plotly-plot").count() == 3
        assert "In simulation, NAO grasped 2 of 2" in page.locator(".verdict").inner_text()


def test_another_arm_grasps_with_its_own_calibration_and_with_a_saved_one(cli, here):
    arguments = ["grasp", "--urdf", FIVE_JOINTS, "--method", "dls", "--trials", 1, "--speed", 0]
    arguments += ["--camera-error", "5deg"]
    assert cli(*arguments).status == 0 and summary(here / "out")["calibration_time"] < 15
    assert cli(*arguments, "--calibration", "out/calibration.yaml").status == 0
    assert summary(here / "out")["calibration_time"] is None
    result = cli("grasp", "--calibration", "out/calibration.yaml")
    assert result.status == 2 and "of another arm" in result.err


def test_grasping_nothing_is_no_answer(cli, here):
    result = cli("grasp", "--trials", 1, "--speed", 1, "--method", "dls")
    assert result.status == 1 and summary(here / "out")["grasped"] == 0
    assert "Trial 0, the first that failed" in (here / "out/report.html").read_text()


def test_a_later_failure_is_filmed_until_a_run_has_none(cli, here, browse):
    arguments = ["grasp", "--method", "dls", "--no-calibrate", "--speed", 0.2, "--camera-error", "3deg"]
    assert cli(*arguments, "--trials", 2).status == 0 and summary(here / "out")["grasped"] == 1
    with browse(here / "out/report.html") as page:
        page.wait_for_function("[...document.querySelectorAll('video')].every(each => each.duration > 1)")
        assert page.locator("h2").first.inner_text() == "Trial 1, the first that failed"
        assert [each.get_attribute("src") for each in page.locator("video").all()] == [
            "failure.webm",
            "grasp.webm",
        ]
    assert cli(*arguments, "--trials", 1).status == 0 and not (here / "out/failure.webm").exists()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("train arm.urdf --hand paw", "no link 'paw'"),
        ("train arm.urdf --samples log.csv", "give no URDF"),
        ("train --samples arm.urdf", "arm.urdf"),
        ("train --activation tanh", "no activation 'tanh'"),
        ("grasp --speed nan", "speed must be"),
        ("grasp --camera-error 5", "write degrees as in 5deg"),
        ("grasp --urdf arm.urdf", "arm.urdf: grasping from above takes 5 joints"),
        ("grasp --calibration arm.urdf", "arm.urdf"),
        ("grasp --hand tip", "give one with --urdf"),
        ("grasp --method magic", "no method 'magic'"),
        ("grasp --detector magic", "magic"),
        ("grasp --controller arm.urdf", "not a whole controller"),
        ("grasp --table -0.07", "--table needs --nao"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(cli, here, arguments, cause):
    result = cli(*arguments.split())
    assert result.status == 2 and cause in result.err
    assert not (here / "out").exists()
