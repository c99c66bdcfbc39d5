"""A map that pans and zooms, with layers drawn over it and a slider that steps through moments."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from markupsafe import Markup
from PIL import Image

from wayfix.arrays import Array
from wayfix.lidar.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from wayfix.report.page import TEMPLATES, thinned

MAX_PIXELS = 5_000_000
"""Even as pure noise, so many pixels of three shades take under 2 MB of the page."""
MAX_SIDE = 8192
"""Pixels along one side: what any graphics card draws in one piece."""
MAX_LAYER_POINTS = 10_000
JUMP = 3.0
"""Metres between two poses past which a path is broken, since the robot did not drive there."""
BORDER, SURROUNDINGS = 1.0, 30.0
"""Metres that are kept around the known part of a map, or on a large one, around the layers."""
_SHADES = (255, 255, 255, 226, 231, 237, 31, 41, 51)  # free, unknown and occupied, in red, green and blue


@dataclass(frozen=True, eq=False)
class Layer:
    """(n, 2) map-frame `points`, drawn `size` pixels thick.

    A row of NaN breaks a line. Beams are dots, each with a faint line to the first point. Cells are squares
    along the map's axes, whose `size` is in metres.
    """

    name: str
    colour: str
    points: Array
    style: Literal["line", "dots", "filled", "beams", "cells"] = "line"
    size: float = 2.0


@dataclass(frozen=True, eq=False)
class Moment:
    """One stop of the slider, at `time` on the plots' axis. The map can follow its `centre`."""

    time: float
    caption: str
    layers: Sequence[Layer]
    centre: Array | None = None


def map_view(
    grid: OccupancyGrid,
    layers: Sequence[Layer],
    moments: Sequence[Moment] = (),
    strip: Sequence[tuple[float, float, str]] = (),
) -> Markup:
    """The HTML for a `Section`. The grid and dots are thinned here; lines by `path_line` and `segments`.

    `strip` colours stretches of time under the slider, the later entries on top.
    """
    picture = _picture(grid, np.vstack([np.empty((0, 2)), *(layer.points for layer in layers)]))
    # Points go in as float32, so they are measured from a corner of the map, which may be far from zero.
    corner = picture["origin"][:2]

    def pack(layer: Layer) -> dict[str, Any]:
        points = layer.points
        if layer.style in ("dots", "cells"):
            points = points[thinned(len(points), MAX_LAYER_POINTS)]
        return vars(layer) | {"points": _base64((points - corner).astype("<f4").tobytes())}

    def pack_moment(moment: Moment) -> dict[str, Any]:
        centre = None if moment.centre is None else (moment.centre - corner).tolist()
        return vars(moment) | {"layers": list(map(pack, moment.layers)), "centre": centre}

    view = {
        "map": picture,
        "layers": [pack(layer) for layer in layers],
        "moments": [pack_moment(moment) for moment in sorted(moments, key=lambda moment: moment.time)],
        "strip": strip,
    }
    shown = [*layers, *(layer for moment in moments for layer in moment.layers)]
    legend = {layer.name: layer.colour for layer in shown if np.isfinite(layer.points).any()}
    return Markup(TEMPLATES.get_template("map_view.html").render(view=view, legend=legend))


def path_line(points: Array) -> Array:
    """(n, 2) places as the points of a line layer: thinned, and broken at each jump and each missing one."""
    broken = ~(np.hypot(*np.diff(points, axis=0).T) < JUMP)
    piece = np.concatenate([[0], broken.cumsum()])
    kept = thinned(len(points), MAX_LAYER_POINTS)
    return np.insert(points[kept], np.flatnonzero(np.diff(piece[kept])) + 1, np.nan, axis=0)


def segments(starts: Array, ends: Array) -> Array:
    """The points of a line layer that joins each of (n, 2) `starts` to its end, and nothing else."""
    kept = thinned(len(starts), MAX_LAYER_POINTS)
    return np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1)[kept].reshape(-1, 2)


def _picture(grid: OccupancyGrid, points: Array) -> dict[str, Any]:
    """The grid as a PNG. A large one is cut down to the points' surroundings, then coarsened."""
    rows, columns = _window(grid, points)
    cells = grid.cells[rows, columns]
    pool = math.ceil(max(math.sqrt(cells.size / MAX_PIXELS), max(cells.shape) / MAX_SIDE))
    shades = np.zeros([math.ceil(side / pool) for side in cells.shape], np.uint8)
    for row, column in np.ndindex(pool, pool):
        part = cells[row::pool, column::pool]
        pooled = shades[: part.shape[0], : part.shape[1]]
        # The darkest cell of a block wins, so that thin walls survive.
        np.maximum(pooled, (part != FREE).view(np.uint8) + (part == OCCUPIED), out=pooled)
    image, png = Image.fromarray(shades), io.BytesIO()
    image.putpalette(_SHADES)
    image.save(png, "png", bits=2)
    origin = [float(value) for value in grid.to_world((columns.start, rows.start, 0.0))]
    return {"png": _base64(png.getvalue()), "origin": origin, "resolution": pool * grid.resolution}


def _window(grid: OccupancyGrid, points: Array) -> tuple[slice, slice]:
    """The rows and columns that are known or, if those are too many, the ones around the points."""
    known = [np.flatnonzero(grid.cells.max(axis=axis) > UNKNOWN) for axis in (1, 0)]
    if not len(known[0]):
        return slice(0, 1), slice(0, 1)
    columns, rows, _ = grid.to_cells((*points[np.isfinite(points).all(axis=1)].T, 0.0))
    large = np.size(rows) and (np.ptp(known[0]) + 1) * (np.ptp(known[1]) + 1) > MAX_PIXELS
    spans, margin = (
        ((rows, columns), SURROUNDINGS / grid.resolution) if large else (known, BORDER / grid.resolution)
    )

    def around(cells: Any, side: int) -> slice:
        first = int(np.clip(cells.min() - margin, 0, side - 1))
        return slice(first, int(np.clip(cells.max() + 1 + margin, first + 1, side)))

    return around(spans[0], grid.cells.shape[0]), around(spans[1], grid.cells.shape[1])


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")
