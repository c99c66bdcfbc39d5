"""The report of `wayfix grasp`: films, the curves and paths of attempts, the calibration and all trials."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from wayfix.arm.moves import pose_change
from wayfix.arrays import Array
from wayfix.report.curves import Figure, figure, titled_axis
from wayfix.report.film import FILMS
from wayfix.report.page import Section
from wayfix.servo import Attempt, HandEyeCalibration
from wayfix.sim.grasp.trials import Trial
from wayfix.sim.grasp.workcell import ModelErrors
from wayfix.vision import Camera

MAX_ROWS = 200
"""Trials in the page's table. All are in trials.csv."""
NEAR = 0.3
"""Metres from the fingers within which the target's path is drawn."""
RENDERED = (
    "No real robot moved: the pictures are rendered, and the physics is MuJoCo's. On the right is the "
    "robot's view, less its noise, with a cross on its prediction."
)
_LEGEND = {"orientation": "h", "x": 0, "y": -0.2, "yanchor": "top"}


def result_of(row: Mapping[str, Any]) -> str:
    """How a row of trials.csv ended, in a few words."""
    return "grasped" if row["grasped"] else row["stopped"] or "the object was not held up for long enough"


def trial_sections(shown: Mapping[int, Trial], rows: Sequence[Mapping[str, Any]]) -> list[Section]:
    """The `shown` trials in full, by their numbers, and a line for each of the `rows` of trials.csv."""
    first = shown[0]
    legend = (
        "From the physics, failures first. The miss is from the fingers to the object's centre as they began "
        "to close, or the least if they never did. A grasp holds it 3 cm up for a second. "
        "All are in trials.csv."
    )
    lines = [_line(row) for row in sorted(rows, key=lambda row: row["grasped"])[:MAX_ROWS]]
    films, curves = list[Section](), list[Section]()
    for video, (number, trial) in reversed(list(zip(FILMS, shown.items()))):
        truth = {now.time: (now.fingers, now.target) for now in trial.robot.truth}
        paths = np.reshape([truth[tick.time] for tick in trial.attempt.ticks], (-1, 2, 3))
        title = f"Trial {number}" + ("" if trial.score.grasped else ", the first that failed")
        story = f"A {_object(rows[number])}, {_path(rows[number])}: {result_of(rows[number])}."
        films.append(Section(title, story if films else f"{story} {RENDERED}", video=video))
        curves += attempt_sections(title, trial.attempt, trial.robot.workcell.station.arm.names, paths)
    sections = [*films, Section("All trials", legend, table=lines), *curves]
    if first.calibration:
        sections.append(calibration_section(first.calibration, first.robot.camera, first.robot.errors))
    return sections


def attempt_sections(
    title: str, attempt: Attempt, joints: Sequence[str], truth: Array | None = None
) -> list[Section]:
    """Errors, joints and paths. `truth` (k, 2, 3) is the fingers' and the target's position at each tick."""
    if not attempt.ticks:
        return []
    time, q, fingers, target, goal = (
        np.array([getattr(tick, name) for tick in attempt.ticks])
        for name in ("time", "q", "fingers", "target", "goal")
    )
    gaps = {"fingers from their goal": fingers - goal}
    paths = {"fingers": fingers, "predicted target": target}
    if truth is not None:
        gaps |= {
            "prediction from the target": target - truth[:, 1],
            "fingers from the target": truth[:, 0] - truth[:, 1],
        }
        near = np.linalg.norm(truth[:, :1] - truth[:, 1:], axis=2) < NEAR
        paths |= {"fingers": truth[:, 0], "target": np.where(near, truth[:, 1], np.nan)}
    errors = {name: np.maximum(1000 * np.linalg.norm(gap, axis=1), 0.1) for name, gap in gaps.items()}
    starts = {
        tick.phase: tick.time for tick in reversed(attempt.ticks) if tick.phase not in ("watch", "done")
    }
    angles = {escape(name): joint for name, joint in zip(joints, q.T)}
    return [
        Section(
            f"{title}: errors", figure=_curves(time, errors, starts, "distance (mm)", type="log", dtick=1)
        ),
        Section(f"{title}: joints", figure=_curves(time, angles, starts, "position (rad or m)")),
        Section(f"{title}: paths", "In metres, in the frame of the arm's base. Drag to turn.", _paths(paths)),
    ]


def calibration_section(
    calibration: HandEyeCalibration, believed: Camera, errors: ModelErrors | None = None
) -> Section:
    """What was measured, against what the robot believed and, in simulation, beside the true `errors`."""
    count, degree = len(calibration.names), math.degrees(1)
    quantities = [
        *((f"Camera, along {axis} (mm)", 1000) for axis in "xyz"),
        *((f"Camera, about {axis} (°)", degree) for axis in "xyz"),
        ("Exposure before the stamp (ms)", 1000),
        *((f"Zero of {name} (mrad or mm)", 1000) for name in calibration.names),
    ]

    def values(pose: Array, delay: float, offsets: Array | float) -> Array:
        return np.concatenate([pose_change(believed.pose, pose), [delay], offsets * np.ones(count)])

    columns = {
        "Found": values(calibration.camera_pose, calibration.delay, calibration.offsets),
        "Standard deviation": calibration.deviations,
    }
    if errors:
        columns["True"] = values(believed.pose @ errors.camera, errors.delay, errors.offsets)
    rows = [
        {"Correction": name}
        | {heading: f"{round(unit * each[row], 2) + 0.0:.2f}" for heading, each in columns.items()}
        for row, (name, unit) in enumerate(quantities)
    ]
    resized = np.abs(calibration.link_scales - 1).max()
    text = (
        f"The model fits the arm's outline to a median of {calibration.residual:.1f} pixels. "
        f"Axes are the base's. No link's length changed by more than {resized:.1%}."
    )
    return Section("Calibration", text, table=rows)


def _curves(
    time: Array, curves: Mapping[str, Array], starts: Mapping[str, float], title: str, **axis: object
) -> Figure:
    """The phases' names stand in a band above the curves."""
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"width": 1, "dash": "dot"}}
    name = {"yref": "paper", "y": 1, "yanchor": "top", "xanchor": "left", "textangle": 90, "showarrow": False}
    style = {"mode": "lines", "hovertemplate": "%{fullData.name}: %{y:.3~r} at %{x:.2f} s<extra></extra>"}
    return figure(
        [{"x": time - time[0], "y": y, "name": curve, **style} for curve, y in curves.items()],
        400,
        legend=_LEGEND,
        xaxis=titled_axis("time (s)"),
        yaxis=titled_axis(title) | {"domain": [0, 0.78], **axis},
        shapes=[line | {"x0": at - time[0], "x1": at - time[0]} for at in starts.values()],
        annotations=[name | {"x": at - time[0], "text": phase} for phase, at in starts.items()],
    )


def _paths(paths: Mapping[str, Array]) -> Figure:
    """To scale, in a box that is deep enough for its labels even if all paths are straight."""
    hover = "%{fullData.name}: %{x:.3f}, %{y:.3f}, %{z:.3f}<extra></extra>"
    style = {"type": "scatter3d", "mode": "lines", "line": {"width": 5}, "hovertemplate": hover}
    traces = [dict(zip("xyz", path.T), name=name, **style) for name, path in paths.items()]
    points = np.concatenate(list(paths.values()))
    low, high = np.nanmin(points, axis=0) - 0.01, np.nanmax(points, axis=0) + 0.01
    sides = np.maximum(high - low, (high - low).max() / 3)
    scene: Figure = {"aspectratio": dict(zip("xyz", 1.8 * sides / sides.max()))}
    scene["camera"] = {"eye": {"x": 1.7, "y": -0.9, "z": 0.8}, "center": {"z": -0.15}}
    for axis, middle, side in zip("xyz", (low + high) / 2, sides):
        scene[f"{axis}axis"] = {"range": [middle - side / 2, middle + side / 2], "nticks": 5}
    return figure(traces, 440, margin=dict.fromkeys("lrtb", 10), scene=scene, legend=_LEGEND | {"y": 0})


def _object(row: Mapping[str, Any]) -> str:
    return f"{100 * row['size']:.1f} cm {row['shape']}"


def _path(row: Mapping[str, Any]) -> str:
    return row["path"] if row["path"] in ("lying", "put down") else f"{row['path']} from the {row['side']}"


def _line(row: Mapping[str, Any]) -> dict[str, object]:
    return {
        "Trial": row["trial"],
        "Object": _object(row),
        "Path": _path(row),
        "Miss (mm)": f"{1000 * row['miss']:.1f}",
        "Lift (mm)": f"{1000 * row['lift']:.0f}",
        "Hold (s)": f"{row['hold']:.2f}",
        "Result": result_of(row),
    }
