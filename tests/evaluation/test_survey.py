import csv
import json

import numpy as np
import pytest

import wayfix
from tests.mapping.logs import states
from wayfix.evaluation import survey as surveying
from wayfix.formats.bags.writer import write_bag
from wayfix.formats.maps import write_map
from wayfix.sim.lidar import Lidar, Route, World, box
from wayfix.sim.lidar.world import polygon

# A room of its own shape, and a long bare corridor.
OUTLINE = [(-5, -3), (0, -2), (0, -1), (22, -1), (22, 1), (0, 1), (0, 2.5), (-2, 4), (-5, 1.5)]
WORLD = World(np.vstack([polygon(OUTLINE), box(-3, -1, 1, 0.6, 0.4)]), (5, 0))
LIDAR = Lidar(range_max=5)


@pytest.fixture(autouse=True)
def few_places(monkeypatch):
    monkeypatch.setattr(surveying, "MOST_STARTS", 40)


def test_a_corridor_is_loose_along_it_and_a_box_mends_that(cli, browse, tmp_path):
    write_map(tmp_path / "map.yaml", WORLD.grid())
    scan = LIDAR.scan(WORLD, Route([0, 1], [(5, 0, 0)] * 2), 0, 0, np.random.default_rng(0))
    write_bag(tmp_path / "run.mcap", [(scan, (0, 0, 0))])
    out = tmp_path / "out"
    assert cli("survey", tmp_path / "map.yaml", "--log", tmp_path / "run.mcap", "-o", out).status == 0

    assert states(wayfix.read_map(out / "mask.yaml"), [(-2, 1), (11, 0), (11, 3)]).tolist() == [0, 50, -1]
    with (out / "places.csv").open() as file:
        loose = [row for row in csv.DictReader(file) if row["rating"] == "loose"]
    assert max(abs(np.sin(float(row["direction"]))) for row in loose) < 0.05
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["reach_m"], 5 < summary["boxes"][0]["x"] < 17) == (5, True)
    assert summary["boxes"][0]["helps"] > 5
    with browse(out / "report.html") as page:
        assert "put a box here" in page.locator(".map-view").inner_text()


def test_a_symmetric_room_is_ambiguous_and_names_the_twin():
    found = surveying.survey(World(box(0, 0, 6, 4), (0, 0)).grid())
    assert {each.rating for each in found.findings} == {"ambiguous"}
    assert (
        np.median([np.hypot(each.x + each.rival_x, each.y + each.rival_y) for each in found.findings]) < 0.1
    )


@pytest.mark.parametrize(("flags", "named"), [(("--reach", 0), "reach"), (("--fov", 3.14), "degrees")])
def test_an_absurd_lidar_is_refused(cli, tmp_path, flags, named):
    write_map(tmp_path / "map.yaml", WORLD.grid())
    result = cli("survey", tmp_path / "map.yaml", *flags, "-o", tmp_path / "out")
    assert (result.status, named in result.err) == (2, True)
