"""Figures of what a filter believes. Each is a Plotly dictionary: show it with `plotly.io.show`."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats
from wayfix.errors import InputError
from wayfix.filters.consistency import chi_square_bounds
from wayfix.filters.discrete.history import HistogramHistory
from wayfix.filters.gaussian import Belief, Gaussian
from wayfix.report.curves import BLUE, DARK, GREEN, ORANGE, Figure, ellipse, peaks, stacked, titled_axis
from wayfix.report.page import thinned

SHADE = "rgba(37, 99, 235, 0.18)"
SIGMAS = 1.96
"""Half the width of a 95% band."""


def belief_over_time(history: Any, truth: ArrayLike | None = None, names: Sequence[str] = ()) -> Figure:
    """A panel for each entry of the state: the mean and its 95% band, or a histogram's probabilities."""
    means = _one_track(history.means)
    rows, size = thinned(len(means)), means.shape[1]
    steps, traces = np.arange(len(means))[rows], []
    true = None if truth is None else _like(truth, means)[rows]
    for i in range(size):
        if isinstance(history, HistogramHistory):
            marginals = np.transpose([history[k].marginal(i) for k in steps])
            shades = {"colorscale": [[0, "white"], [1, BLUE]], "showscale": False}
            panel = [{"type": "heatmap", "x": steps, "y": history.cells.axes[i], "z": marginals, **shades}]
        else:
            panel = _band(steps, means[rows, i], SIGMAS * np.sqrt(history.covariances[rows, i, i]))
            panel.append(_line(steps, means[rows, i], "mean", BLUE))
        panel += [] if true is None else [_line(steps, true[:, i], "truth", DARK, dash="dot")]
        traces.append(panel)
    return _panels(traces, [escape(names[i]) if i < len(names) else f"x[{i}]" for i in range(size)], "step")


def ellipses(
    history: Any, entries: tuple[int, int] = (0, 1), truth: ArrayLike | None = None, most: int = 40
) -> Figure:
    """The path of two entries of the state, with 95% ellipses at up to `most` steps."""
    pair, all_means = list(entries), _one_track(history.means)
    means, rows, few = all_means[:, pair], thinned(len(all_means)), thinned(len(all_means), most)
    rings = [ellipse(mean, P[np.ix_(pair, pair)]) for mean, P in zip(means[few], history.covariances[few])]
    outline = np.concatenate([np.vstack((ring, [np.nan, np.nan])) for ring in rings])
    paths = [(outline, "95% ellipses", ORANGE, "solid"), (means[rows], "mean", BLUE, "solid")]
    if truth is not None:
        paths.append((_like(truth, all_means)[rows, pair], "truth", DARK, "dot"))
    traces = [_line(path[:, 0], path[:, 1], name, colour, dash=dash) for path, name, colour, dash in paths]
    figure = _panels([traces], [f"x[{pair[1]}]"], f"x[{pair[0]}]", height=480)
    figure["layout"]["yaxis"]["scaleanchor"] = "x"
    return figure


def innovations(history: Any) -> Figure:
    """Each entry's innovations, with their 95% band if the run had `keep="all"`, and then the NIS."""
    residuals, traces = _one_track(history.innovations), []
    for i, values in enumerate(residuals.T):
        rows, panel = peaks(np.abs(values)), []
        if history.keep == "all":
            panel = _band(
                rows, np.zeros(len(rows)), SIGMAS * np.sqrt(history.innovation_covariances[rows, i, i])
            )
        traces.append([*panel, _dots(rows, values[rows], "innovation", BLUE)])
    present = history.present
    rows = peaks(np.where(present > 0, history.nis, np.nan))
    rows = rows[present[rows] > 0]
    (low, high), passed = chi_square_bounds(present[rows]), history.accepted[rows]
    scores = [_dots(rows[passed], history.nis[rows[passed]], "innovation", BLUE)]
    scores += [] if passed.all() else [_dots(rows[~passed], history.nis[rows[~passed]], "gated out", ORANGE)]
    traces.append([*_band(rows, (high + low) / 2, (high - low) / 2), *scores])
    figure = _panels(traces, [*(f"z[{i}]" for i in range(residuals.shape[1])), "NIS"], "step")
    figure["layout"][f"yaxis{len(traces)}"] |= {"type": "log", "dtick": 1}
    return figure


def transformed(
    function: Callable[[Array], Array], belief: Belief, approximations: dict[str, Gaussian]
) -> Figure:
    """What a function of one number does to a belief, beside Gaussians that stand for the outcome.

    The belief lies below the function's graph, and the outcome to its left. `function` takes an array.
    """
    centre, sigma = belief.mean[0], np.sqrt(belief.covariance[0, 0])
    x, fine = (centre + sigma * np.linspace(-3.2, 3.2, count) for count in (201, 100_001))
    y, edges = np.histogram(function(fine), 150, weights=belief.density(fine), density=True)
    levels = np.linspace(1.15 * edges[0] - 0.15 * edges[-1], 1.15 * edges[-1] - 0.15 * edges[0], 301)
    height, slope = function(x)[len(x) // 2], np.gradient(function(fine), fine)[len(fine) // 2]
    left, below = {"xaxis": "x2"}, {"yaxis": "y2", "fill": "tozeroy", "fillcolor": SHADE}
    traces = [
        _line(x, function(x), "function", DARK),
        _line(x, height + slope * (x - centre), "tangent", ORANGE, dash="dash"),
        _line(x, belief.density(x), "belief", BLUE) | below,
        _line(y, (edges[1:] + edges[:-1]) / 2, "true outcome", "#64748b") | left | {"fill": "tozerox"},
    ]
    for index, (name, gaussian) in enumerate(approximations.items()):
        traces.append(
            _line(gaussian.density(levels), levels, escape(name), (ORANGE, GREEN)[index % 2]) | left
        )
    layout = {
        "height": 460,
        "margin": {"l": 50, "r": 10, "t": 10, "b": 45},
        "xaxis": titled_axis("x") | {"domain": [0.36, 1], "anchor": "y2"},
        "yaxis": titled_axis("y") | {"domain": [0.3, 1], "anchor": "x2", "range": [levels[0], levels[-1]]},
        "xaxis2": titled_axis("p(y)") | {"domain": [0, 0.32], "anchor": "y"},
        "yaxis2": titled_axis("p(x)") | {"domain": [0, 0.25], "anchor": "x"},
    }
    return {"data": traces, "layout": layout}


def _one_track(rows: Array) -> Array:
    if rows.ndim != 2 or not len(rows):
        raise InputError(f"a figure shows one track of one step or more, not a history of shape {rows.shape}")
    return rows


def _like(truth: ArrayLike, means: Array) -> Array:
    states = floats(truth, "truth")
    if states.shape != means.shape and (*states.shape, 1) != means.shape:
        raise InputError(f"truth must have shape {means.shape}, not {states.shape}")
    return states.reshape(means.shape)


def _line(x: Array, y: Array, name: str, colour: str, **style: Any) -> Figure:
    return {"x": x, "y": y, "name": name, "mode": "lines", "line": {"color": colour, "width": 1.6, **style}}


def _dots(x: Array, y: Array, name: str, colour: str) -> Figure:
    return {"x": x, "y": y, "name": name, "mode": "markers", "marker": {"color": colour, "size": 4}}


def _band(x: Array, middle: Array, half: Array) -> list[Figure]:
    low, high = (_line(x, middle + side * half, "95% band", SHADE, width=0) for side in (-1, 1))
    return [high | {"fill": "none", "showlegend": False}, low | {"fill": "tonexty", "fillcolor": SHADE}]


def _panels(panels: list[list[Figure]], titles: list[str], across: str, height: int = 160) -> Figure:
    return stacked(list(zip(map(titled_axis, titles), panels)), across, height)
