"""What figures share: colours, layouts, quantities over time, and a covariance's ellipse."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.report.page import MAX_POINTS

Figure = dict[str, Any]
"""Plotly's dictionary of a figure, or of a part of one."""
BLUE, ORANGE, GREEN, DARK, GRID = "#2563eb", "#c2410c", "#0f9d78", "#1f2933", "#e5e9ef"
_COLOURS = (BLUE, ORANGE, GREEN)
_MARGIN = {"l": 70, "r": 10, "t": 10, "b": 45}
_HOVER = "%{y:.3g} at %{x:.1f} s"
CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 49)).view(float).reshape(-1, 2)


def titled_axis(title: str) -> Figure:
    """An axis of a figure, with its title clear of the tick labels however wide they are."""
    return {"title": {"text": title, "standoff": 6}, "automargin": True, "gridcolor": GRID, "zeroline": False}


def figure(traces: Sequence[Figure], height: int, **layout: Any) -> Figure:
    """A figure that is `height` pixels high, with narrow margins."""
    return {"data": traces, "layout": {"height": height, "margin": _MARGIN, **layout}}


def stacked(panels: Sequence[tuple[Figure, list[Figure]]], across: str, height: int, **layout: Any) -> Figure:
    """Panels of a y axis and its traces, each `height` pixels high, one above the other.

    Traces of one name share an entry in the legend.
    """
    layout |= {"grid": {"rows": len(panels), "columns": 1, "ygap": 0.15}, "xaxis": titled_axis(across)}
    traces, listed = [], set()
    for index, (y_axis, panel) in enumerate(panels):
        number = str(index + 1) if index else ""
        layout[f"yaxis{number}"] = y_axis
        for trace in panel:
            name = trace.get("name")
            if shown := trace.get("showlegend", name is not None and name not in listed):
                listed.add(name)
            traces.append(trace | {"yaxis": f"y{number}", "legendgroup": name or "", "showlegend": shown})
    return figure(traces, 60 + height * len(panels), **layout)


def ellipse(mean: Array, covariance: Array) -> Array:
    """(points, 2) around the region that holds 95% of a planar Gaussian."""
    variances, axes = np.linalg.eigh(np.nan_to_num(covariance))
    chi_square = -2 * np.log(0.05)  # the quantile, for two degrees of freedom
    return mean + (CIRCLE * np.sqrt(chi_square * np.abs(variances))) @ axes.T


def peaks(values: Array, most: int = MAX_POINTS // 2) -> Array:
    """At most `most` rows: the highest of each stretch, so that thinning hides no spike."""
    stretch = max(1, -(-len(values) // most))
    padded = np.full(-(-len(values) // stretch) * stretch, -np.inf)
    padded[: len(values)] = np.where(np.isnan(values), -np.inf, values)
    return padded.reshape(-1, stretch).argmax(axis=1) + np.arange(0, len(padded), stretch)


def over_time(
    elapsed: Array, curves: Mapping[str, Array | Mapping[str, Array]], logarithmic: bool = False
) -> Figure:
    """A figure with a panel for each curve or set of named curves, over one axis of seconds.

    A panel's name gives its unit. On a page, the figure marks the moment shown, and a click picks another.
    """
    sets = [each for each in curves.values() if isinstance(each, Mapping)]
    names = list(dict.fromkeys(name for each in sets for name in each))
    scale = {"type": "log"} if logarithmic else {"rangemode": "tozero"}
    panels = []
    for panel, (title, each) in enumerate(curves.items()):
        traces = [
            _curve(elapsed, values, name, names.index(name) if name in names else panel)
            for name, values in (each if isinstance(each, Mapping) else {title: each}).items()
        ]
        panels.append((titled_axis(title) | scale, traces))
    legend = {"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top"}
    layout = {"meta": "time", "margin": _MARGIN | {"r": 30}, "showlegend": bool(names), "legend": legend}
    drawn = stacked(panels, "time (s)", 130, **layout)
    if len(known := elapsed[np.isfinite(elapsed)]) and np.ptp(known) > 0:
        drawn["layout"]["xaxis"]["range"] = [float(known.min()), float(known.max())]
    return drawn


def _curve(elapsed: Array, values: Array, name: str, colour: int) -> Figure:
    rows, line = peaks(np.abs(values)), {"width": 1.2, "color": _COLOURS[colour % len(_COLOURS)]}
    x, y = elapsed[rows].round(3), values[rows].astype(np.float32)
    return {"x": x, "y": y, "name": name, "mode": "lines", "line": line, "hovertemplate": _HOVER}


def error_curves(elapsed: Array, errors: tuple[Array, Array]) -> Figure:
    """The figure of a path's errors, given in metres and in radians."""
    return over_time(elapsed, {"position (m)": errors[0], "heading (°)": np.degrees(errors[1])})


def error_facts(summary: Mapping[str, float] | None, worst_at: str = "") -> dict[str, object]:
    """A summary of pose errors in a few words."""
    if not summary:
        return {}
    usual = f"median {100 * summary['median']:.1f} cm, RMSE {100 * summary['rmse']:.1f} cm"
    worst = f"{100 * summary['max']:,.1f} cm" + (worst_at and f" at {worst_at}")
    if "yaw_max" in summary:
        usual += f" and {np.degrees(summary['yaw_rmse']):.2f}°"
        worst += f"; heading {np.degrees(summary['yaw_max']):.2f}°"
    return {"Error": usual, "Worst error": worst}
