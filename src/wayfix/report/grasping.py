"""The report of `wayfix grasp`: a film, the curves and paths of attempts, the calibration and all trials."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from wayfix.arm.moves import pose_change
from wayfix.arrays import Array
from wayfix.report.film import FILM
from wayfix.report.page import Section
from wayfix.servo import Attempt, HandEyeCalibration
from wayfix.sim.grasp.trials import Trial
from wayfix.sim.grasp.workcell import ModelErrors
from wayfix.vision import Camera

MAX_ROWS = 200
"""Trials in the page's table. All are in trials.csv."""
NEAR = 0.3
"""Metres from the fingers within which the target's path is drawn."""
_LEGEND = {"orientation": "h", "x": 0, "y": -0.25, "yanchor": "top"}


def result_of(row: Mapping[str, Any]) -> str:
    """How a row of trials.csv ended, in a few words."""
    return "grasped" if row["grasped"] else row["stopped"] or "the object was not held up for long enough"


def trial_sections(shown: Mapping[int, Trial], rows: Sequence[Mapping[str, Any]]) -> list[Section]:
    """The `shown` trials in full, by their numbers, and a line for each of the `rows` of trials.csv."""
    first = shown[0]
    story = (
        "No real robot moved: the pictures are rendered, and the physics is MuJoCo's. On the right is the "
        f"robot's view, less its noise, with a cross on its prediction. {_story(first, rows[0])}"
    )
    legend = (
        "From the physics, failures first. The miss is from the fingers to the object's centre as they began "
        "to close, or the least if they never did. A grasp holds it 3 cm up for a second. "
        "All are in trials.csv."
    )
    lines = [_line(row) for row in sorted(rows, key=lambda row: row["grasped"])[:MAX_ROWS]]
    sections = [Section("Trial 0", story, video=FILM), Section("All trials", legend, table=lines)]
    for number, trial in reversed(list(shown.items())):
        truth = {now.time: (now.fingers, now.target) for now in trial.robot.truth}
        paths = np.reshape([truth[tick.time] for tick in trial.attempt.ticks], (-1, 2, 3))
        title = f"Trial {number}" + ("" if trial.score.grasped else ", the first that failed")
        joints = trial.robot.workcell.station.arm.names
        sections += attempt_sections(title, trial.attempt, joints, paths, _story(trial, rows[number]))
    if first.calibration:
        sections.append(calibration_section(first.calibration, first.robot.camera, first.robot.errors))
    return sections


def _story(trial: Trial, row: Mapping[str, Any]) -> str:
    return f"A {100 * trial.moving.size:.1f} cm {trial.moving.shape}, {_path(row)}: {result_of(row)}."


def attempt_sections(
    title: str, attempt: Attempt, joints: Sequence[str], truth: Array | None = None, story: str = ""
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
            f"{title}: errors", story, _curves(time, errors, starts, "distance (mm)", type="log", dtick=1)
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
) -> dict[str, Any]:
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"width": 1, "dash": "dot"}}
    label = {
        "yref": "paper",
        "y": 1,
        "yanchor": "top",
        "xanchor": "left",
        "textangle": 90,
        "showarrow": False,
        "bgcolor": "white",
    }
    layout = {
        "height": 340,
        "margin": {"l": 70, "r": 10, "t": 10, "b": 45},
        "legend": _LEGEND,
        "xaxis": {"title": {"text": "time (s)"}},
        "yaxis": {"title": {"text": title}, **axis},
        "shapes": [line | {"x0": at - time[0], "x1": at - time[0]} for at in starts.values()],
        "annotations": [label | {"x": at - time[0], "text": phase} for phase, at in starts.items()],
    }
    traces = [{"x": time - time[0], "y": y, "name": name, "mode": "lines"} for name, y in curves.items()]
    return {"data": traces, "layout": layout}


def _paths(paths: Mapping[str, Array]) -> dict[str, Any]:
    style = {"type": "scatter3d", "mode": "lines", "line": {"width": 5}}
    traces = [dict(zip("xyz", path.T), name=name, **style) for name, path in paths.items()]
    scene = {"aspectmode": "data", "camera": {"eye": {"x": 4.0, "y": -1.8, "z": 1.8}}}
    scene |= {f"{axis}axis": {"nticks": 4} for axis in "xyz"}
    layout = {
        "height": 440,
        "margin": dict.fromkeys("lrtb", 10),
        "scene": scene,
        "legend": _LEGEND | {"y": 0},
    }
    return {"data": traces, "layout": layout}


def _path(row: Mapping[str, Any]) -> str:
    return row["path"] if row["path"] in ("lying", "put down") else f"{row['path']} from the {row['side']}"


def _line(row: Mapping[str, Any]) -> dict[str, object]:
    return {
        "Trial": row["trial"],
        "Object": f"{100 * row['size']:.1f} cm {row['shape']}",
        "Path": _path(row),
        "Miss (mm)": f"{1000 * row['miss']:.1f}",
        "Lift (mm)": f"{1000 * row['lift']:.0f}",
        "Hold (s)": f"{row['hold']:.2f}",
        "Result": result_of(row),
    }
