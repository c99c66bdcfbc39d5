"""ROS map files: a YAML file and the image that it names, read as Nav2's map server reads them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from wayfix.arrays import Array
from wayfix.clouds.map import CloudMap
from wayfix.errors import InputError, errors_in
from wayfix.formats.bags.maps import read_recorded_map
from wayfix.formats.bags.recording import Recording, is_bag
from wayfix.formats.cloud_maps import is_cloud_map, read_cloud_map
from wayfix.formats.yaml_files import number, read_yaml, write_yaml
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid, check_size

_KEYS = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")
_IMAGE_FORMATS = ("PPM", "PNG", "BMP", "JPEG", "GIF", "TIFF", "WEBP")
_IMAGE_SUFFIXES = (".pgm", ".ppm", ".pbm", ".png", ".bmp", ".jpg", ".jpeg", ".gif", ".tif", ".tiff")
_OPAQUE = 255
UNKNOWN_GREY = 205
"""What every map saver writes for unknown space."""


def read_map(path: Path | str, topic: str | None = None) -> OccupancyGrid | CloudMap:
    """The point-cloud map in a PCD or PLY file, or else what `read_grid` gives."""
    return read_cloud_map(Path(path)) if is_cloud_map(Path(path)) else read_grid(path, topic)


def read_grid(path: Path | str, topic: str | None = None) -> OccupancyGrid:
    """The map that a ROS `map.yaml` describes, or that a bag holds (on `topic`, if it has several)."""
    if is_cloud_map(path := Path(path)):
        raise InputError(f"{path} is a point-cloud map, and this needs an occupancy grid's .yaml file")
    if is_bag(path):
        return read_recorded_map(path, topic)
    fields = _read_fields(path)
    origin = fields["origin"]
    if not isinstance(origin, list) or len(origin) != 3:
        raise InputError(f"{path}: origin must be [x, y, yaw], not {origin!r:.60}")
    x, y, yaw = (number(entry, f"{path}: each entry of origin") for entry in origin)
    resolution = number(fields["resolution"], f"{path}: resolution")
    occupancy = occupancy_of_grey(fields, path)
    image = _image_path(fields, path)
    with errors_in(path):
        return OccupancyGrid(_read_cells(image, occupancy), resolution, (x, y, yaw))


def map_files(path: Path | str) -> list[Path]:
    """What the map is read from, which no result may replace."""
    if is_cloud_map(Path(path)):
        return [Path(path)]
    if is_bag(Path(path)):
        return Recording(path).files
    return [Path(path), _image_path(_read_fields(Path(path)), Path(path))]


def write_map(path: Path | str, grid: OccupancyGrid) -> None:
    """Write the YAML file `path`, and beside it the image, with the suffix `.pgm`."""
    grey = np.full(256, UNKNOWN_GREY, np.uint8)
    grey[[FREE, OCCUPIED]] = 254, 0
    _write(Path(path), grid, grey[grid.cells.view(np.uint8)], "trinary")


def write_mask(path: Path | str, grid: OccupancyGrid) -> None:
    """As `write_map`, but in the "raw" mode, so that a map server publishes each cell's own value."""
    _write(Path(path), grid, grid.cells.view(np.uint8), "raw")


def _write(path: Path, grid: OccupancyGrid, grey: Array, mode: str) -> None:
    image = path.with_suffix(".pgm")
    Image.fromarray(grey[::-1]).save(image)
    # Grey 205 stands for 0.19608: under the 0.25 that some savers write, unknown space would load as free.
    fields = {"image": image.name, "mode": mode, "resolution": grid.resolution, "origin": [*grid.origin]}
    fields |= {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    write_yaml(path, fields)


def _read_fields(path: Path) -> dict[str, Any]:
    if path.suffix.lower() in _IMAGE_SUFFIXES:
        raise InputError(f"{path} is only the map's image: give the .yaml file that names it")
    fields = read_yaml(path)
    if missing := [key for key in _KEYS if fields.get(key) in (None, "")]:
        raise InputError(f"{path} is not a whole ROS map file: it lacks {', '.join(missing)}")
    return fields


def _image_path(fields: dict[str, Any], path: Path) -> Path:
    """The image as named or, since savers write paths that hold on one machine only, beside the YAML."""
    name = str(fields["image"])
    for image in (path.parent / name, path.parent / PureWindowsPath(name).name):
        if image.is_file():
            return image
    raise InputError(f"{path}: its image {name} is not there: put it beside the YAML file, or mend `image`")


def occupancy_of_grey(fields: dict[str, Any], path: Path) -> Array:
    """The cell that each of the 256 greys stands for."""
    mode = str(fields.get("mode") or "trinary").lower()
    if mode not in ("trinary", "scale", "raw"):
        raise InputError(f"{path}: mode must be trinary, scale or raw, not {mode!r:.60}")
    negate = fields["negate"]
    negate = negate if isinstance(negate, bool) else number(negate, f"{path}: negate")
    free, occupied = (number(fields[key], f"{path}: {key}") for key in ("free_thresh", "occupied_thresh"))
    grey = np.arange(256)
    if mode == "raw":
        return np.where(grey <= OCCUPIED, grey, UNKNOWN).astype(np.int8)
    if not 0 <= free <= occupied <= 1:
        raise InputError(
            f"{path}: free_thresh ({free:g}) and occupied_thresh ({occupied:g}) must lie from 0 to 1, "
            "in that order. The usual values are 0.196 and 0.65"
        )
    chance = (grey if negate else 255 - grey) / 255
    between = np.rint(np.interp(chance, (free, occupied), (FREE, OCCUPIED))) if mode == "scale" else UNKNOWN
    return np.select([chance <= free, chance >= occupied], [FREE, OCCUPIED], between).astype(np.int8)


def _read_cells(path: Path, occupancy: Array) -> Array:
    with open_image(path) as image:
        cells = occupancy[grey_of(image)]
        if image.has_transparency_data:
            cells[np.asarray(image.convert("LA").getchannel("A")) < _OPAQUE] = UNKNOWN
        return cells[::-1]


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """A map's image, if it is within the limit of a map's size."""
    pillow_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None  # it is below ours
    try:
        with Image.open(path, formats=_IMAGE_FORMATS) as image:
            check_size(*image.size)
            yield image
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"its image {path.name} is damaged, or is no PGM, PNG or BMP ({error})") from None
    finally:
        Image.MAX_IMAGE_PIXELS = pillow_limit


def grey_of(image: Image.Image) -> Array:
    if image.mode.startswith("I"):  # 16 bits, which Pillow would clip and not scale
        return (np.asarray(image) >> 8).astype(np.uint8)
    return np.asarray(image if image.mode == "L" else image.convert("L"))
