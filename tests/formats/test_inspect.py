from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from tests.formats.bags import Bag
from wayfix.formats.bags.writer import write_bag
from wayfix.sim.lidar import Lidar, drive, warehouse


def words(text):
    return " ".join(text.split())


def test_it_shows_topics_rates_frames_and_mounts(tmp_path, cli):
    result = cli("inspect", Bag().robot(roll=3.14159).save(tmp_path / "run"))
    shown = words(result.out)
    assert result.status == 0 and shown.endswith("It can be localized.")
    assert "/scan sensor_msgs/LaserScan 20 10 Hz" in shown and "base_link in odom /tf 25 Hz" in shown
    assert "laser in base_link /tf_static static 0.2, -0.1, 28.6°, upside down" in shown


def test_it_warns_of_a_small_clock_offset(tmp_path, cli):
    assert "/scan are 0.80 s older" in cli("inspect", Bag().robot(clock=-0.8).save(tmp_path / "run")).out


def test_it_still_shows_a_bag_that_cannot_be_localized(tmp_path, cli):
    shown = words(cli("inspect", Bag().robot(clock=-1e6).save(tmp_path / "run")).out)
    assert "laser /scan 10 Hz +1000000.000 s" in shown and "Cannot be localized" in shown


def test_it_tells_of_a_blind_lidar_and_keeps_escape_codes_off_the_terminal(tmp_path, cli):
    shown = cli("inspect", Bag().robot(prefix="\x1b[2J", ranges=[float("inf")]).save(tmp_path / "run")).out
    assert "No scan has a valid range" in shown and "\x1b" not in shown


def test_a_missing_file_is_bad_input(tmp_path, cli):
    assert cli("inspect", tmp_path / "nothing.mcap").status == 2


@pytest.mark.parametrize(("turn", "found"), [(0, "The sensors agree"), (np.pi, "--mount ")])
def test_it_checks_the_sensors_against_each_other_with_no_map(tmp_path, cli, turn, found):
    scene = warehouse()
    samples = islice(drive(scene.world, scene.route, Lidar(rate=5)), 120)
    write_bag(tmp_path / "run.mcap", [(replace(s.scan, mount=(0, 0, turn)), s.odometry) for s in samples])
    shown = cli("inspect", tmp_path / "run.mcap").out
    assert found in shown and ("Cannot be localized" in shown) == bool(turn) and "Distance scale" in shown
