"""The localization report in Chromium, with a real pointer, in a laptop's window."""

import itertools
import json
import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import wayfix
from wayfix.formats.bags.recording import Recording
from wayfix.formats.bags.writer import open_bag
from wayfix.formats.maps import write_map
from wayfix.geometry.planar import compose
from wayfix.poses.estimate import Estimate
from wayfix.report.curves import over_time
from wayfix.report.outcome import Outcome
from wayfix.report.page import Section, write_page
from wayfix.sim.lidar import Kidnap, Lidar, drive, warehouse

BEGINS = datetime(2027, 1, 2, 14, 1, 52).timestamp()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The robot is carried off at 14:02:00, and its own localizer never notices."""
    folder, scene = tmp_path_factory.mktemp("inputs"), warehouse()
    write_map(folder / "map.yaml", scene.world.grid())
    samples = drive(scene.world, scene.route, Lidar(rate=5), kidnap=Kidnap(time=8.0, skip=30.0))
    with open_bag(folder / "run.mcap") as bag:
        for scan, odometry, truth in itertools.islice(samples, 80):
            believed = truth if scan.time < 8 else compose(truth, (3, 2, 0.5))
            bag.add(
                replace(scan, time=BEGINS + scan.time), odometry, Estimate(believed, np.eye(3), "tracking")
            )
    return folder / "map.yaml", folder / "run.mcap"


def click(page, locator, share):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)


def seconds_shown(page):
    hour, minute, second = re.search(r"at (\d+):(\d+):([\d.]+)", page.locator("output").inner_text()).groups()
    return 3600 * (int(hour) - 14) + 60 * (int(minute) - 1) + float(second) - 52


def test_what_happened_at_two_past_two(files, cli, browse, tmp_path):
    result = cli("localize", *files, "--mcap", "-o", tmp_path)
    events = {event["kind"]: event for event in json.loads((tmp_path / "summary.json").read_text())["events"]}
    assert 8 <= events["jump"]["time"] - BEGINS < 9.5
    assert "wayfix fits the scans better" in events["disagreement"]["message"]
    assert re.match(r"The pose jumped by \d\d\.\d m at 14:02:0", result.out) and "disagreement" in result.out
    assert Recording(tmp_path / "localized.mcap").topics["/recorded_pose"].messages == 80

    with browse(tmp_path / "report.html") as page:
        assert page.locator(".verdict").inner_text() == result.out.splitlines()[0]
        assert "14:02:00" in page.locator(".xtick").all_text_contents()
        page.get_by_role("cell", name="jump", exact=True).click()
        assert seconds_shown(page) == pytest.approx(events["jump"]["time"] - BEGINS, abs=0.06)
        for plot, share in zip(page.locator(".figure").all(), itertools.cycle([0.25, 0.75])):
            click(page, plot.locator(".nsewdrag").first, share)
            assert seconds_shown(page) == pytest.approx(15.8 * share, abs=0.4)
        canvas, area = page.locator("canvas").bounding_box(), page.locator(".nsewdrag").first.bounding_box()
        assert canvas["y"] > 0 and canvas["y"] + canvas["height"] < 650 and canvas["height"] > 350

        click(page, page.locator(".strip"), 0.1)
        assert seconds_shown(page) == pytest.approx(1.6, abs=0.11)
        places = [
            (mark.bounding_box()["x"] - area["x"]) / area["width"] for mark in page.locator(".marker").all()
        ]
        assert len(places) >= 5 and places == pytest.approx([0.1] * len(places), abs=0.02)

        page.get_by_label("Follow the robot").check()
        click(page, page.locator(".strip"), 0.9)
        page.evaluate("new Promise(requestAnimationFrame)")
        centre = "each => [...each.getContext('2d').getImageData(each.width / 2, each.height / 2, 1, 1).data]"
        page.get_by_label("belief").uncheck(), page.get_by_label("95% ellipse").uncheck()
        page.evaluate("new Promise(requestAnimationFrame)")
        assert page.locator("canvas").evaluate(centre) == [0x25, 0x63, 0xEB, 255]

        page.goto("about:blank")
        page.go_back()
        assert seconds_shown(page) == pytest.approx(
            float(page.get_by_label("Time", exact=True).input_value()), abs=0.06
        )


def test_from_python_to_pandas_and_a_notebook(files, browse, tmp_path):
    run = wayfix.localize(*files, since="14:01:54", until=7, reference=files[1])
    table = pd.DataFrame(run)
    assert len(table) == 26 and set(table.status[3:]) == {"tracking"} and run.events == []
    assert table.position_error.max() < 0.1 and np.allclose(table.x[3:], table.recorded_x[3:], atol=0.1)
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{wayfix.draw(run)._repr_html_()}", "utf-8")
    with browse(tmp_path / "notebook.html") as page:
        assert page.frame_locator("iframe").locator("output").inner_text().startswith("Scan 1 at 14:01:54.0")


def test_labels_and_buttons_keep_clear_and_a_missing_video_is_named(browse, tmp_path):
    times = np.arange(100.0)
    curves = {f"{decades} decades": 10 ** (decades * times / 99) for decades in (0.1, 1, 2.5, 9)}
    legend = {"data": [{"x": times, "y": times}] * 2, "layout": {"margin": {"t": 0}}}
    sections = [Section("", figure=over_time(times, curves, logarithmic=True)), Section("", figure=legend)]
    write_page(tmp_path, "", Outcome({}), [*sections, Section("Video", video="grasp.mp4")])
    boxes = "all => all.map(each => each.getBoundingClientRect()).map(box => [box.top, box.bottom])"
    with browse(tmp_path / "report.html") as page:
        page.get_by_text("grasp.mp4 is missing").wait_for()
        assert page.locator("video").is_hidden()
        for axis in ("y", "y2", "y3", "y4"):
            labels = np.sort(
                page.locator(".figure").first.locator(f".{axis}tick text").evaluate_all(boxes), axis=0
            )
            assert len(labels) >= 2 and (labels[1:, 0] >= labels[:-1, 1]).all()
        for figure in page.locator(".figure").all():
            toolbar = np.max(figure.locator(".modebar-btn").evaluate_all(boxes))
            assert toolbar <= np.min(figure.locator(".nsewdrag, .legend").evaluate_all(boxes))
