import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import yaml
from PIL import Image

import wayfix
from wayfix.cli.jobs.recording import record
from wayfix.formats.bags.writer import write_bag
from wayfix.formats.edited_maps import SavedMap
from wayfix.formats.maps import write_map
from wayfix.formats.trajectories import read_trajectory, write_tum
from wayfix.lidar.grid import OccupancyGrid
from wayfix.sim.lidar import Lidar, building, drive

SCENE = building(7, 3, 2, visits=2)


@pytest.fixture
def samples():
    return list(islice(drive(SCENE.world, SCENE.route, Lidar(rate=2)), 30))


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_the_demo_closes_its_loop_and_its_map_serves_to_localize(cli, browse, tmp_path):
    assert cli("demo", "map", "-o", tmp_path).status == 0
    results = summary(tmp_path)
    assert results["closures"] > 0
    assert results["error"]["rmse"] < 0.03
    assert len(np.loadtxt(tmp_path / "trajectory.tum")) == results["scans"]
    grid = wayfix.read_map(tmp_path / "map.yaml")
    column, row, _ = grid.to_cells((13, 10, 0))
    assert grid.cells[int(row), int(column)] == -1  # inside the ring
    with browse(tmp_path / "report.html") as page:
        legend = page.locator(".map-view label").all_inner_texts()
        assert [name.split()[0] for name in legend][:4] == ["reference", "before:", "after:", "loop"]

    localizer, poses = wayfix.Localizer(grid), read_trajectory(tmp_path / "trajectory.tum").poses
    *_, last = (localizer.update(*pair) for pair in islice(wayfix.read_log(tmp_path / "run.mcap"), 100))
    assert (last.status, last.pose) == ("tracking", pytest.approx(poses[99], abs=0.05))


def test_an_excerpt_counts_seconds_from_the_start_of_its_recording(cli, samples, tmp_path):
    log, _ = record(samples, tmp_path)
    assert cli("map", log, "--from", 4.9, "-o", tmp_path / "out").status == 0
    assert summary(tmp_path / "out")["parts"][0]["start_s"] == pytest.approx(5.0)
    assert "run.mcap at 5.0 s" in (tmp_path / "out/report.html").read_text()


def test_known_poses_draw_the_map_in_their_own_frame(cli, samples, tmp_path):
    log, truth = record(samples, tmp_path)
    times, poses = read_trajectory(truth)
    write_tum(truth, times[5:], poses[5:] + np.array([500_000, 5_400_000, 0]))
    result = cli("map", log, "--poses", truth, "--resolution", 0.1, "-o", tmp_path / "out")
    assert (result.status, "5 with no pose" in result.out) == (0, True)
    grid = wayfix.read_map(tmp_path / "out/map.yaml")
    rows, columns = np.nonzero(grid.cells == 100)
    x, y, _ = grid.to_world((columns + 0.5, rows + 0.5, 0))
    to_walls = np.min([SCENE.world.cast(x - 500_000, y - 5_400_000, heading) for heading in range(7)], axis=0)
    assert len(rows) > 300
    assert np.percentile(to_walls, 98) < 0.1  # rays from the end of a wall can all miss it


def test_wrong_poses_are_refused_and_so_are_poses_on_another_clock(cli, samples, tmp_path):
    log, truth = record(samples, tmp_path)
    times, poses = read_trajectory(truth)
    write_tum(truth, times, poses + np.random.default_rng(0).normal(0, 0.4, poses.shape))
    assert cli("map", log, "--poses", truth, "-o", tmp_path / "out").status == 1
    write_tum(truth, times + 1000, poses)
    result = cli("map", log, "--poses", truth, "-o", tmp_path / "out")
    assert (result.status, "clock" in result.err) == (2, True)


def test_the_poses_are_never_replaced(cli, samples, tmp_path):
    log, truth = record(samples, tmp_path)
    poses = truth.rename(tmp_path / "trajectory.tum")
    assert "is an input" in cli("map", log, "--poses", poses, "-o", tmp_path).err


@pytest.mark.parametrize(
    ("low", "high", "cause"), [(1, 8, "too few scans overlap"), (30, 40, "no scan has enough")]
)
def test_a_poor_log_says_so_and_writes_no_map(cli, samples, tmp_path, low, high, cause):
    rng = np.random.default_rng(0)
    write_bag(
        tmp_path / "poor.mcap",
        [(replace(s.scan, ranges=rng.uniform(low, high, 360)), s.odometry) for s in samples],
    )
    result = cli("map", tmp_path / "poor.mcap", "--particles", 2, "-o", tmp_path / "out")
    assert (result.status, cause in result.err, summary(tmp_path / "out")["sound"]) == (1, True, False)
    written = {path.name for path in (tmp_path / "out").glob("[!.]*")}
    assert written == {"rejected.yaml", "rejected.pgm", "rejected.tum", "report.html", "summary.json"}


def test_a_real_bag_is_mapped_and_then_localized_in_its_map(cli, data, tmp_path):
    (bag,) = (data / "bags/pioneer_hokuyo").glob("*.bag")
    assert cli("map", bag, "-o", tmp_path).status == 0
    flags = "--reference", tmp_path / "trajectory.tum", "-o", tmp_path / "again"
    assert cli("localize", tmp_path / "map.yaml", bag, *flags).status == 0
    results = summary(tmp_path / "again")
    assert results["first_tracking_scan"] < 100  # the robot starts between two plain walls
    assert results["tracking"] == results["scans"] - results["first_tracking_scan"] + 1
    assert results["error"]["rmse"] < 0.05


def test_a_real_building_is_mapped(cli, data, tmp_path):
    csail = data / "buildings/csail"
    assert (
        cli(
            "map",
            csail / "all.log.gz",
            "--particles",
            2,
            "--reference",
            csail / "reference.tum",
            "-o",
            tmp_path,
        ).status
        == 0
    )
    assert summary(tmp_path)["error"]["rmse"] < 0.2


def test_an_update_keeps_the_old_files_their_thresholds_and_a_persons_greys(cli, browse, samples, tmp_path):
    log, _ = record(samples, tmp_path)
    old = tmp_path / "map.yaml"
    write_map(old, SCENE.rearranged(0.3).world.grid())
    old.write_text(old.read_text().replace("0.196", "0.25"))  # as Nav2 saves: unknown space reads as free
    grey = np.array(Image.open(tmp_path / "map.pgm"))
    grey[:4, :30] = 128
    Image.fromarray(grey).save(tmp_path / "map.pgm")
    before = [(tmp_path / name).read_bytes() for name in ("map.yaml", "map.pgm")]

    refused = cli("map", log, "--update", old, "-o", tmp_path)
    assert (refused.status, "never written" in refused.err) == (2, True)
    assert cli("map", log, "--update", old, "--particles", 1, "-o", tmp_path / "out").status == 0
    assert before == [(tmp_path / name).read_bytes() for name in ("map.yaml", "map.pgm")]
    assert (tmp_path / "out/map.yaml").read_text() == old.read_text()
    after = np.array(Image.open(tmp_path / "out/map.pgm"))
    assert (after[:4] == grey[:4]).all()
    assert 0 < np.mean(after != grey) < 0.02
    assert {"gone", "new"} & {change["kind"] for change in summary(tmp_path / "out")["changes"]}
    with browse(tmp_path / "out/report.html") as page:
        assert page.locator("h2").all_inner_texts()[:3] == ["Before", "After", "Changes"]


@pytest.mark.parametrize("fields", ["negate: 1", "mode: scale", "mode: raw"])
def test_a_map_of_any_mode_grows_and_reads_back(tmp_path, fields):
    Image.fromarray(np.array([[0, 100, 255]], np.uint8)).save(tmp_path / "old.png")
    usual = {"image": "old.png", "resolution": 0.1, "origin": [1, 2, 0.5], "negate": 0}
    usual |= {"occupied_thresh": 0.65, "free_thresh": 0.196}
    (tmp_path / "old.yaml").write_text(yaml.safe_dump(usual | yaml.safe_load(fields)))
    saved = SavedMap(tmp_path / "old.yaml")
    cells = np.hstack([[[0, 100, -1]], saved.grid.cells])
    saved.write_updated(tmp_path / "new.yaml", OccupancyGrid(cells, 0.1, saved.grid.to_world((-3, 0, 0))))
    grown = wayfix.read_map(tmp_path / "new.yaml")
    assert grown.cells.tolist() == cells.tolist()
    assert grown.to_world((3, 0, 0)) == pytest.approx((1, 2, 0.5))


def test_a_folder_of_recordings_gives_one_map_for_each_building(cli, samples, tmp_path):
    other = building(8, 2, 2, visits=1)
    elsewhere = list(islice(drive(other.world, other.route, Lidar(rate=2)), 12))
    (tmp_path / "logs").mkdir()
    for name, part in (("first", samples[:22]), ("second", samples[8:]), ("third", elsewhere)):
        write_bag(tmp_path / f"logs/{name}.mcap", [sample[:2] for sample in part])
    result = cli("map", tmp_path / "logs", "--particles", 1, "-o", tmp_path / "out")
    assert (result.status, "third.mcap from 0 s could not be joined" in result.err) == (0, True)
    assert [part["map"] for part in summary(tmp_path / "out")["parts"]] == [
        "map.yaml",
        "map.yaml",
        "map-2.yaml",
    ]
    assert len(np.loadtxt(tmp_path / "out/trajectory-2.tum")) == 12
