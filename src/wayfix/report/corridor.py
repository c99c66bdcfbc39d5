"""The corridor demo's page: each filter's belief side by side, step by step."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wayfix.filters import Particles
from wayfix.report.beliefs import SHADE
from wayfix.report.curves import BLUE, DARK, GRID, Figure
from wayfix.report.page import Section, thinned
from wayfix.sim.corridor import DOORS, LENGTH

DOOR_WIDTH, DOOR_COLOUR = 0.9, "rgba(217, 119, 6, 0.22)"
PLACES = np.linspace(0, LENGTH, 961)[:-1]
PARTICLES_SHOWN = 400

Stage = tuple[str, str, float, Mapping[str, Any]]
"""A heading, what to notice, the robot's true place, and each filter's belief."""


def sections(stages: Sequence[Stage]) -> list[Section]:
    """One for each stage."""
    return [Section(heading, text, side_by_side(beliefs, truth)) for heading, text, truth, beliefs in stages]


def side_by_side(beliefs: Mapping[str, Any], truth: float) -> Figure:
    """A panel for each belief, with the doors shaded and a triangle where the robot is."""
    layout: Figure = {"height": 170, "margin": {"l": 10, "r": 10, "t": 10, "b": 40}, "showlegend": False}
    layout |= {
        "grid": {"rows": 1, "columns": len(beliefs), "pattern": "independent", "xgap": 0.06},
        "shapes": [],
    }
    traces = []
    for index, (name, belief) in enumerate(beliefs.items()):
        axis = str(index + 1) if index else ""
        robot: Figure = {"x": [truth], "y": [-0.1], "name": "robot", "mode": "markers"}
        robot["marker"] = {"symbol": "triangle-up", "size": 11, "color": DARK}
        traces += [trace | {"xaxis": f"x{axis}", "yaxis": f"y{axis}"} for trace in (_shape_of(belief), robot)]
        layout[f"xaxis{axis}"] = {"title": {"text": f"{name} (m)"}, "range": [0, LENGTH], "gridcolor": GRID}
        layout[f"yaxis{axis}"] = {"range": [-0.2, 1.1], "visible": False}
        frame = {"type": "rect", "xref": f"x{axis}", "yref": f"y{axis}", "y0": 0, "y1": 1.1, "layer": "below"}
        frame |= {"fillcolor": DOOR_COLOUR, "line": {"width": 0}}
        layout["shapes"] += [
            frame | {"x0": door - DOOR_WIDTH / 2, "x1": door + DOOR_WIDTH / 2} for door in DOORS
        ]
    return {"data": traces, "layout": layout}


def _shape_of(belief: Any) -> Figure:
    """The density, or a stroke for each particle as high as its weight. The highest reaches 1."""
    if isinstance(belief, Particles):
        rows = thinned(len(belief), PARTICLES_SHOWN)
        heights = belief.weights[rows] / belief.weights[rows].max()
        x, y = np.repeat(belief.states[rows, 0], 3), np.outer(heights, [0, 1, np.nan]).ravel()
        return {"x": x, "y": y, "name": "weight", "mode": "lines", "line": {"color": BLUE, "width": 0.5}}
    density = belief.density(PLACES)
    outline = {"mode": "lines", "line": {"color": BLUE, "width": 1.5}, "fill": "tozeroy", "fillcolor": SHADE}
    return {"x": PLACES, "y": density / density.max(), "name": "density", **outline}
