"""The node as a process of its own, over Fast DDS on loopback."""

import pytest

from tests.ros.sandbox import obstacle, run_in_ros


@pytest.fixture(autouse=True)
def check_fields(monkeypatch):
    """Humble checks the type of every field that a message is given. Later releases do so when asked."""
    monkeypatch.setenv("ROS_PYTHON_CHECK_FIELDS", "1")


def play(scenario, *args):
    if reason := obstacle():
        pytest.skip(reason)
    finished = run_in_ros("tests.ros.scenarios", scenario, *args)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize(
    "scenario", ["lifecycle", "at_rest", "saved_pose", "respawn_in_an_aisle", "sensors", "large_map"]
)
def test_scenario(scenario):
    play(scenario)


@pytest.mark.parametrize("on_a_grid", [False, True])
def test_clouds(on_a_grid):
    play("clouds", on_a_grid)


def test_real_bag(data):
    play("real_bag", str(data))
