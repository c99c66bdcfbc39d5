import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import wayfix
from wayfix.cli.jobs.recording import record
from wayfix.formats.bags.writer import write_bag
from wayfix.formats.maps import write_map
from wayfix.sim.lidar import Lidar, building, drive, warehouse


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with map.yaml, run.mcap and truth.tum, and the samples in the bag."""
    folder, scene = tmp_path_factory.mktemp("inputs"), warehouse().turned(2.0)
    samples = list(drive(scene.world, scene.route, Lidar(rate=2)))[:20]
    write_map(folder / "map.yaml", scene.world.grid())
    record(samples, folder)
    return folder, samples


@pytest.fixture
def localize(cli, files, tmp_path):
    def run(*flags, map_path=files[0] / "map.yaml", log=files[0] / "run.mcap"):
        return cli("localize", map_path, log, "-o", tmp_path / "out", *flags)

    return run


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_it_writes_a_row_for_every_scan_and_scores_them(localize, files, tmp_path):
    result, out = localize("--reference", files[0] / "truth.tum"), tmp_path / "out"
    assert result.status == 0
    assert str(out / "report.html") in result.out
    rows = list(csv.DictReader((out / "estimates.csv").read_text().splitlines()))
    assert [float(row["time"]) for row in rows] == [sample.scan.time for sample in files[1]]
    assert (float(rows[-1]["x"]), float(rows[-1]["y"])) == pytest.approx(files[1][-1].truth[:2], abs=0.05)
    assert len(np.loadtxt(out / "trajectory.tum")) == summary(out)["tracking"] > 15
    assert summary(out)["error"]["rmse"] < 0.05
    assert {"scan_delay_s", "mount_x_m", "mount_y_m", "mount_yaw_rad"} <= summary(out)["learned"].keys()
    assert summary(out)["events"] == [] and "Worst error" in result.out


def test_a_negative_start_reaches_a_particle_method(localize, files, tmp_path):
    x, y, yaw = files[1][0].truth
    flags = "--method", "bootstrap", "--particles", 500, "--beams", 40, "--reference", files[0] / "truth.tum"
    assert x < 0
    assert localize("--start", f"{x},{y},{np.sin(yaw / 2):.2f},{np.cos(yaw / 2):.2f}", *flags).status == 0
    assert summary(tmp_path / "out")["error"]["median"] < 0.2


def test_a_parameter_file_gives_the_start_unless_a_flag_does(localize, files, tmp_path):
    x, y, yaw = files[1][0].truth
    values = {"alpha1": 0.1, "set_initial_pose": True, "initial_pose": {"x": x, "y": y, "yaw": yaw}}
    (tmp_path / "nav2.yaml").write_text(json.dumps({"amcl": {"ros__parameters": values}}))
    assert "ignores alpha1" in localize("--params", tmp_path / "nav2.yaml").err
    assert summary(tmp_path / "out")["start"] == pytest.approx([x, y, yaw])
    localize("--params", tmp_path / "nav2.yaml", "--start", f"{x + 0.1},{y},{yaw}")
    assert summary(tmp_path / "out")["start"][0] == pytest.approx(x + 0.1)


def test_the_exported_bag_holds_its_own_map(localize, cli, tmp_path):
    assert localize("--mcap", "--smooth").status == 0
    assert cli("localize", tmp_path / "out/localized.mcap", "-o", tmp_path / "again").status == 0
    first, again = summary(tmp_path / "out"), summary(tmp_path / "again")
    assert first["first_tracking_scan"] == 1
    assert again["last_pose"] == pytest.approx(first["last_pose"], abs=0.02)

    result = cli("localize", tmp_path / "out/localized.mcap", "--mcap", "-o", tmp_path / "out")
    assert (result.status, "is an input" in result.err) == (2, True)
    assert localize().status == 0
    assert not (tmp_path / "out/localized.mcap").exists()


def test_the_map_of_another_building_is_no_answer(localize, tmp_path):
    write_map(tmp_path / "other.yaml", building(1).world.grid())
    result = localize(map_path=tmp_path / "other.yaml")
    assert (result.status, "Never localized" in result.err) == (1, True)
    assert (tmp_path / "out/trajectory.tum").read_text() == ""
    assert summary(tmp_path / "out")["no_answer"] in result.err
    page = (tmp_path / "out/report.html").read_text()
    assert "Never localized" in page and "<h2>Uncertainty" not in page and "Range noise" not in page


def test_a_start_off_the_map_is_told_and_searched_for(localize, tmp_path):
    result = localize("--start", "300,300,0")
    assert (result.status, "off the map" in result.err, summary(tmp_path / "out")["tracking"] > 15) == (
        0,
        True,
        True,
    )


def test_a_blind_lidar_is_no_answer(localize, files, tmp_path):
    write_bag(tmp_path / "blind.mcap", [(replace(s.scan, ranges=[np.inf] * 9), s.odometry) for s in files[1]])
    result = localize("--reference", files[0] / "truth.tum", log=tmp_path / "blind.mcap")
    assert (result.status, "no scan has a range" in result.err) == (1, True)


def test_a_reference_on_another_clock_is_pointed_out(localize, tmp_path):
    (tmp_path / "late.tum").write_text("1000 0 0 0 0 0 0 1\n")
    result = localize("--reference", tmp_path / "late.tum")
    assert (result.status, "clocks" in result.err) == (0, True)


@pytest.mark.parametrize(
    "flags", [("--method", "best"), ("--start", "1,2"), ("--reference", "none.tum"), ("--particles", 0)]
)
def test_bad_input_is_one_message_and_no_results(localize, tmp_path, flags):
    result = localize(*flags)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert not (tmp_path / "out").exists()


def test_a_map_alone_asks_for_the_log(cli, files, tmp_path):
    assert "then a LOG" in cli("localize", files[0] / "map.yaml", "-o", tmp_path).err


def test_an_interrupted_run_leaves_the_earlier_results(localize, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    localize()
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    monkeypatch.setattr(wayfix.Localizer, "add", interrupt)
    assert localize().status not in (0, 1, 2)
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_the_kidnap_demo_ends_found_and_its_report_works(cli, browse, tmp_path):
    assert cli("demo", "kidnap", "-o", tmp_path).status == 0
    results = summary(tmp_path)
    assert results["tracking"] > 0.95 * results["scans"]
    assert results["error"]["max"] < 0.3
    with browse(tmp_path / "report.html") as page:
        assert {"Path", "Error", "Uncertainty", "Update time"} <= set(page.locator("h2").all_inner_texts())
        assert page.locator(".scatterlayer .trace").count() == 10
        buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(each => each.dataset.title)")
        assert "Zoom" in buttons
        assert not [title for title in buttons if "Share" in title]
        assert page.locator("output").inner_text().startswith("Scan 1 at 0.0 s")
        page.get_by_label("Time", exact=True).press("End")
        assert "tracking, x " in page.locator("output").inner_text()
        assert not page.locator("output").inner_text().startswith("Scan 1 ")
