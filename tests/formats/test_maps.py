import numpy as np
import pytest
import yaml
from PIL import Image

from wayfix import InputError, OccupancyGrid, read_map
from wayfix.formats.edited_maps import SavedMap
from wayfix.formats.maps import map_files, write_map

GREYS = np.array([[0, 89, 90, 128, 205, 206, 255]], np.uint8)
TRINARY = [100, 100, -1, -1, -1, 0, 0]
FIELDS = {"image": "m.png", "resolution": 0.05, "origin": [0, 0, 0], "negate": 0}
FIELDS |= {"occupied_thresh": 0.65, "free_thresh": 0.196}


@pytest.fixture
def read(tmp_path):
    def read(picture=None, **fields):
        (picture or Image.fromarray(GREYS)).save(tmp_path / "m.png")
        (tmp_path / "m.yaml").write_text(yaml.safe_dump(FIELDS | fields))
        return read_map(tmp_path / "m.yaml")

    return read


@pytest.mark.parametrize(
    ("fields", "cells"),
    [
        ({}, TRINARY),
        ({"free_thresh": 0.25}, [100, 100, -1, -1, 0, 0, 0]),
        ({"negate": True}, [0, -1, -1, -1, 100, 100, 100]),
        ({"mode": "scale", "free_thresh": 0, "occupied_thresh": 1}, [100, 65, 65, 50, 20, 19, 0]),
        ({"mode": "raw", "negate": 1}, [0, 89, 90, -1, -1, -1, -1]),
        ({"image": "/home/someone/maps/m.png"}, TRINARY),
        ({"image": "C:\\maps\\m.png", "resolution": "0.05"}, TRINARY),
    ],
)
def test_greys_are_read_as_nav2_reads_them(read, fields, cells):
    assert read(**fields).cells.tolist() == [cells]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P", "16 bits"])
def test_every_kind_of_image(read, mode):
    deep = Image.fromarray(GREYS.astype(np.uint16) * 257)
    assert read(deep if mode == "16 bits" else Image.fromarray(GREYS).convert(mode)).cells.tolist() == [
        TRINARY
    ]


def test_what_is_not_opaque_is_unknown(read):
    assert read(Image.fromarray(np.array([[[0, 255], [0, 254], [255, 0]]], np.uint8))).cells.tolist() == [
        [100, -1, -1]
    ]


def test_the_bottom_row_is_row_zero_and_the_yaw_is_applied(read):
    grid = read(Image.fromarray(np.array([[255], [0]], np.uint8)), origin=[1, 2, np.pi / 2], resolution=1)
    assert grid.cells.tolist() == [[100], [0]]
    assert grid.to_world((0.5, 0.5, 0))[:2] == pytest.approx((0.5, 2.5))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"image": "other.pgm"}, "other.pgm is not there"),
        ({"image": "m.yaml"}, "is no PGM"),
        ({"origin": [0, 0]}, "origin must be"),
        ({"resolution": "0,05"}, "resolution must be a number"),
        ({"resolution": 0}, "resolution must be a positive"),
        ({"resolution": None}, "lacks resolution"),
        ({"occupied_thresh": 65}, "from 0 to 1"),
        ({"mode": "binary"}, "mode must be"),
    ],
)
def test_a_bad_field_is_named(read, fields, cause):
    with pytest.raises(InputError, match=rf"m\.yaml.*{cause}"):
        read(**fields)


def test_the_image_alone_is_not_a_map(read, tmp_path):
    read()
    with pytest.raises(InputError, match=r"give the \.yaml"):
        read_map(tmp_path / "m.png")


def test_a_written_map_reads_back_whole(tmp_path):
    grid = OccupancyGrid(np.array([[0, 100, -1], [-1, 0, 0]]), 1e-5, (512345.678901, 4e6, -1))
    write_map(tmp_path / "a: b.yaml", grid)
    back = read_map(tmp_path / "a: b.yaml")
    assert (back.cells.tolist(), back.resolution, back.origin) == (grid.cells.tolist(), 1e-5, grid.origin)
    assert sorted(map_files(tmp_path / "a: b.yaml")) == sorted(tmp_path.iterdir())


def test_a_map_past_pillows_own_limit_can_be_updated(tmp_path, monkeypatch):
    grid = OccupancyGrid(np.zeros((8, 8), np.int8), 0.05)
    write_map(tmp_path / "map.yaml", grid)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    np.testing.assert_array_equal(SavedMap(tmp_path / "map.yaml").grid.cells, grid.cells)
