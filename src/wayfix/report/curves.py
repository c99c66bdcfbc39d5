"""What figures share: an axis, quantities over time for runs of any length, and a covariance's ellipse."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.report.page import MAX_POINTS

_COLOURS = ("#2563eb", "#c2410c", "#0f9d78")
_HOVER = "%{y:.3g} at %{x:.1f} s"
GRID = "#e5e9ef"
_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 49)).view(float).reshape(-1, 2)


def titled_axis(title: str) -> dict[str, Any]:
    """An axis of a figure, with its title clear of the tick labels however wide they are."""
    return {"title": {"text": title, "standoff": 6}, "automargin": True, "gridcolor": GRID, "zeroline": False}


def ellipse(mean: Array, covariance: Array, probability: float = 0.95) -> Array:
    """(points, 2) around the region that holds this share of a planar Gaussian."""
    variances, axes = np.linalg.eigh(np.nan_to_num(covariance))
    chi_square = -2 * np.log1p(-probability)  # the quantile, for two degrees of freedom
    return mean + (_CIRCLE * np.sqrt(chi_square * np.abs(variances))) @ axes.T


def peaks(values: Array, most: int = MAX_POINTS // 2) -> Array:
    """At most `most` rows: the highest of each stretch, so that thinning hides no spike."""
    stretch = max(1, -(-len(values) // most))
    padded = np.full(-(-len(values) // stretch) * stretch, -np.inf)
    padded[: len(values)] = np.where(np.isnan(values), -np.inf, values)
    return padded.reshape(-1, stretch).argmax(axis=1) + np.arange(0, len(padded), stretch)


def over_time(
    elapsed: Array, curves: Mapping[str, Array | Mapping[str, Array]], logarithmic: bool = False
) -> dict[str, Any]:
    """A figure with a panel for each curve or set of named curves, over one axis of seconds.

    A panel's name gives its unit. On a page, the figure marks the moment shown, and a click picks another.
    """
    names = list(
        dict.fromkeys(name for each in curves.values() if isinstance(each, Mapping) for name in each)
    )
    layout: dict[str, Any] = {
        "meta": "time",
        "height": 60 + 130 * len(curves),
        "margin": {"l": 70, "r": 30, "t": 10, "b": 45},
        "showlegend": bool(names),
        "legend": {"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top"},
        "grid": {"rows": len(curves), "columns": 1, "ygap": 0.15},
        "xaxis": titled_axis("time (s)"),
    }
    if np.ptp(known := elapsed[np.isfinite(elapsed)] if len(elapsed) else np.zeros(1)) > 0:
        layout["xaxis"]["range"] = [float(known.min()), float(known.max())]
    scale = {"type": "log"} if logarithmic else {"rangemode": "tozero"}
    traces: list[dict[str, Any]] = []
    for panel, (title, panel_curves) in enumerate(curves.items()):
        axis = str(panel + 1) if panel else ""
        layout[f"yaxis{axis}"] = titled_axis(title) | scale
        for name, values in (
            panel_curves if isinstance(panel_curves, Mapping) else {title: panel_curves}
        ).items():
            rows, colour = peaks(np.abs(values)), names.index(name) if name in names else panel
            trace: dict[str, Any] = {
                "x": elapsed[rows].round(3),
                "y": values[rows].astype(np.float32),
                "yaxis": f"y{axis}",
            }
            trace["line"] = {"width": 1.2, "color": _COLOURS[colour % len(_COLOURS)]}
            trace["showlegend"] = all(name != earlier["name"] for earlier in traces)
            traces.append(
                trace | {"name": name, "legendgroup": name, "mode": "lines", "hovertemplate": _HOVER}
            )
    return {"data": traces, "layout": layout}


def error_curves(elapsed: Array, errors: tuple[Array, Array]) -> dict[str, Any]:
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
