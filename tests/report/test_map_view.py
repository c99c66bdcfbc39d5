import io

import numpy as np
from PIL import Image

from wayfix.geometry.planar import transform
from wayfix.lidar.grid import OccupancyGrid
from wayfix.report.curves import peaks
from wayfix.report.map_view import Layer, Moment, map_view, path_line
from wayfix.report.outcome import Outcome
from wayfix.report.page import Section, write_page

ATTACK = "</script><img src=x onerror=alert(1)>"


def centre_of(canvas, colour):
    """The mean pixel of the given colour, or None."""
    canvas.page.evaluate("new Promise(requestAnimationFrame)")
    pixels = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"), int)
    found = np.argwhere(np.abs(pixels - colour).sum(axis=2) < 12)
    return found.mean(axis=0) if len(found) else None


def test_layers_land_on_their_cells_in_a_turned_map_far_from_zero(browse, tmp_path):
    cells, origin = np.zeros((40, 80), np.int8), (500_000.3, 5_400_000.7, 1.0)
    cells[26:34, 56:64] = 100
    block, elsewhere = (np.array([transform(origin, *at)]) for at in ((3.0, 1.5), (1.0, 1.0)))
    frames = [
        Moment(time, ATTACK, [Layer(ATTACK, "#ff0000", at, "dots", 8)])
        for time, at in enumerate([block, elsewhere])
    ]
    view = map_view(OccupancyGrid(cells, 0.05, origin), [], frames)
    write_page(tmp_path, ATTACK, Outcome({"name": ATTACK}), [Section("Map", html=view)])
    with browse(tmp_path / "report.html") as page:
        canvas, red, wall = page.locator("canvas"), (255, 0, 0), (31, 41, 51)
        assert page.locator("output").inner_text() == page.locator("h1").inner_text() == ATTACK
        assert np.abs(centre_of(canvas, red) - centre_of(canvas, wall)).max() < 2
        page.get_by_label("Time").press("ArrowRight")
        apart = np.hypot(*(centre_of(canvas, red) - centre_of(canvas, wall)))
        assert apart > 200
        canvas.hover()
        page.keyboard.down("Control")
        page.mouse.wheel(0, 350)
        page.keyboard.up("Control")
        page.wait_for_timeout(200)
        assert 0.4 < np.hypot(*(centre_of(canvas, red) - centre_of(canvas, wall))) / apart < 0.6
        page.get_by_label("Zoom in").click()
        assert 0.8 < np.hypot(*(centre_of(canvas, red) - centre_of(canvas, wall))) / apart < 1.2
        page.get_by_role("checkbox").uncheck()
        assert centre_of(canvas, red) is None


def test_a_huge_map_is_cut_to_the_path_or_else_coarsened():
    grid = OccupancyGrid(np.zeros((4000, 12000), np.int8), 0.05)
    assert '"resolution": 0.05}' in map_view(grid, [Layer("path", "red", np.array([[300.0, 100.0]]))])
    assert '"resolution": 0.2' in map_view(grid, [])


def test_thinning_keeps_spikes_and_breaks():
    values = np.zeros(100_000)
    values[[7, 31_415]] = np.nan, 1
    assert 31_415 in peaks(values)
    assert len(peaks(values)) <= 2000
    places = np.column_stack([np.arange(100_000) / 100, np.arange(100_000) > 31_415]) * (1, 50)
    assert np.isnan(path_line(places)[:, 0]).sum() == 1
