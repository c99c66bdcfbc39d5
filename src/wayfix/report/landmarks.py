"""The report of a run among landmarks."""

from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.evaluation.landmark_error import LandmarkErrors
from wayfix.landmarks.sightings import UNKNOWN
from wayfix.landmarks.solver import Solution
from wayfix.report.curves import BLUE, Figure, figure, over_time, titled_axis
from wayfix.report.page import STATUS_COLOURS, Section, thinned

TRUTH, INK = "#94a3b8", "#1e293b"
MOST_LABELS = 40
_MEANINGS = {
    "speed_scale": "True speed over logged speed",
    "turn_scale": "True turn rate over logged turn rate",
    "slowdown": "Share of the speed that is lost for each rad/s of turning",
    "drift": "Unlogged turning, in radians for each metre",
    "turn_bias": "Unlogged turning, in radians a second",
    "asymmetry": "Share by which left turns are quicker than logged, and right turns slower",
    "latency": "Seconds from an odometry row to the motion",
    "x": "Metres that the sensor sits ahead of the base",
    "y": "Metres that the sensor sits to the left",
    "yaw": "Radians that the sensor is turned to the left",
    "range_scale": "Range read over true range, straight ahead at 1 m",
    "range_offset": "Metres added to every range",
    "depth": "0 if ranges are distances, 1 if they are depths along the sensor's axis",
    "range_tilt": "Share by which ranges read long to the left",
    "range_curve": "Growth of the range scale with each e-fold of range",
    "bearing_gain": "Lens distortion: first power of the bearing",
    "bearing_square": "Lens distortion: second power",
    "bearing_cube": "Lens distortion: third power",
}


def landmark_sections(solution: Solution, score: LandmarkErrors, learned: bool = True) -> list[Section]:
    """The map with the path, its error and uncertainty, the sightings' residuals and what was `learned`."""
    began, tracking = solution.times[0], solution.statuses == "tracking"
    covariances = np.where(tracking[:, None, None], solution.covariances, np.nan)
    sections = [
        Section("Path and landmarks", "Drag to zoom, and double-click to go back.", _map(solution, score))
    ]
    if np.isfinite(score.position).any():
        curve = over_time(score.times - began, {"position (m)": score.position})
        sections.append(Section("Error", "From the truth, while tracking.", curve))
    if not tracking.any():
        return sections
    spreads = {
        "position (m)": np.sqrt(covariances[:, 0, 0] + covariances[:, 1, 1]),
        "heading (°)": np.degrees(np.sqrt(covariances[:, 2, 2])),
    }
    text = (
        "One standard deviation, while tracking. It grows with no landmark in sight, and far into a new map."
    )
    sections.append(Section("Uncertainty", text, over_time(solution.times - began, spreads)))
    if solution.explained.any():
        text = "How each sighting misses the smoothed path, outliers aside. A pattern is an unlearned error."
        sections.append(Section("Residuals", text, _residuals(solution)))
    if not learned:
        return sections
    errors = [
        {"Of the": part, "Name": name, "Value": f"{round(value, 3) + 0:.3f}", "Meaning": _MEANINGS[name]}
        for part, model in (("wheels", solution.wheels), ("sensor", solution.sensor))
        for name, value in model.errors._asdict().items()
    ]
    return [*sections, Section("Systematic errors", "robot.yaml holds these and the noise.", table=errors)]


def _map(solution: Solution, score: LandmarkErrors) -> Figure:
    landmarks = solution.landmarks
    traces = [_trace("truth", score.true_path, "lines", line={"color": TRUTH, "width": 4})]
    for status, colour in STATUS_COLOURS.items():
        if (chosen := solution.statuses == status).any():
            mode = "lines" if status == "tracking" else "markers"
            places = np.where(chosen[:, None], solution.poses, np.nan)
            style = {"line": {"color": colour, "width": 1.5}, "marker": {"color": colour, "size": 4}}
            traces.append(_trace(status, places, mode, **style))
    ring = {"color": TRUTH, "size": 13, "symbol": "circle-open", "line": {"width": 2}}
    traces.append(_trace("true landmarks", score.true_landmarks, "markers", marker=ring))
    labels = [
        "" if name == UNKNOWN else str(name)
        for name in landmarks.identities[thinned(len(landmarks))].tolist()
    ]
    mode = "markers+text" if len(landmarks) <= MOST_LABELS else "markers"
    star = {"color": INK, "size": 7, "symbol": "diamond"}
    traces.append(
        _trace("landmarks", landmarks.positions, mode, marker=star, text=labels, textposition="top center")
    )
    axes = {"xaxis": titled_axis("x (m)"), "yaxis": titled_axis("y (m)") | {"scaleanchor": "x"}}
    return figure([trace for trace in traces if len(trace["x"])], 680, legend={"orientation": "h"}, **axes)


def _residuals(solution: Solution) -> Figure:
    seen, residuals = solution.sightings[solution.explained], solution.residuals[solution.explained]
    causes = {"range (m)": seen.ranges, "bearing (°)": np.degrees(seen.bearings)}
    effects = {"range miss (m)": residuals[:, 0], "bearing miss (°)": np.degrees(residuals[:, 1])}
    layout: Figure = {"showlegend": False, "grid": {"rows": 2, "columns": 2, "xgap": 0.05, "ygap": 0.1}}
    traces, dot = [], {"color": BLUE, "size": 3, "opacity": 0.4}
    for column, (cause, x) in zip(("", "2"), causes.items()):
        for row, (effect, y) in zip(("", "2"), effects.items()):
            layout |= {f"xaxis{column}": titled_axis(cause), f"yaxis{row}": titled_axis(effect)}
            axes = {"xaxis": f"x{column}", "yaxis": f"y{row}"}
            traces.append(_trace(effect, np.column_stack([x, y]), "markers", marker=dot, **axes))
    return figure(traces, 460, **layout)


def _trace(name: str, points: Array, mode: str, **style: Any) -> Figure:
    x, y = points[thinned(len(points)), :2].T.copy()
    return {"name": name, "x": x, "y": y, "mode": mode, **style}
