"""The report of a map's survey."""

import math

import numpy as np

from wayfix.evaluation.survey import MASK_VALUES, MapSurvey
from wayfix.evaluation.survey.boxes import BOX
from wayfix.evaluation.survey.starts import LOOSE, Rating
from wayfix.lidar.grid import OccupancyGrid
from wayfix.report.map_view import MAX_LAYER_POINTS, Layer, map_view, segments
from wayfix.report.page import Section

COLOURS: dict[Rating, str] = {"loose": "#fca5a5", "ambiguous": "#fcd34d"}
MOST_RIVALS = 25
"""Lines from a place to its rival. More would hide the map."""


def survey_sections(grid: OccupancyGrid, found: MapSurvey) -> list[Section]:
    """`found` is the survey of `grid`."""
    weak = np.count_nonzero(found.mask.cells > 0)
    stride = math.ceil(max(math.sqrt(weak / MAX_LAYER_POINTS) * 1.2, 0.1 / grid.resolution))
    layers = []
    for rating, colour in COLOURS.items():
        rows, columns = np.nonzero(found.mask.cells[::stride, ::stride] == MASK_VALUES[rating])
        centres = np.column_stack(grid.to_world((stride * columns + 0.5, stride * rows + 0.5, 0.0))[:2])
        layers.append(Layer(rating, colour, centres, "cells", stride * grid.resolution))

    table = np.array([(x, y, direction, *rival) for x, y, _, _, direction, *rival in found.findings])
    loose = table[[each.rating == "loose" for each in found.findings]]
    doubtful = table[np.isfinite(table[:, 3])]
    half = 0.35 * found.spacing * np.column_stack([np.cos(loose[:, 2]), np.sin(loose[:, 2])])
    doubtful = doubtful[:: len(doubtful) // MOST_RIVALS + 1]
    layers += [
        Layer("loose along", "#b91c1c", segments(loose[:, :2] - half, loose[:, :2] + half), size=1.5),
        Layer("mistaken for", "#92400e", segments(doubtful[:, :2], doubtful[:, 3:]), size=0.7),
        Layer("mistaken for", "#92400e", doubtful[:, :2], "dots", 5),
        Layer("put a box here", "#2563eb", np.reshape(found.boxes, (-1, 3))[:, :2], "dots", 12),
    ]
    text = (
        f"Loose: even from a known start, the scans leave over {100 * LOOSE:.0f} cm of standard deviation "
        "along the stroke, so the robot depends on its wheels. Ambiguous: a robot that is followed here is "
        "fine, but one that stands here with no start cannot rule out another place. Lines lead from a few "
        "of them to that place."
    )
    sections = [Section("Weak places", text, html=map_view(grid, layers))]
    if found.boxes:
        boxes = [
            {
                "x (m)": f"{box.x:.2f}",
                "y (m)": f"{box.y:.2f}",
                "helps (m²)": f"{box.helps:.1f}",
            }
            for box in found.boxes
        ]
        text = (
            f"Each was tried as a box of {BOX:g} m. It helps the floor that is then no longer loose, or no "
            "longer ambiguous. Set the boxes down, and draw them with wayfix map --update."
        )
        sections.append(Section("Where a box helps most", text, table=boxes))
    return sections
