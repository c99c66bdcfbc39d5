"""The report of a localization run."""

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.map import CloudMap
from wayfix.evaluation.localized import LocalizedLog
from wayfix.evaluation.pose_error import absolute_errors
from wayfix.geometry.planar import transform
from wayfix.lidar.changes import CHANGE_CELL
from wayfix.report.calibration import learned_rows
from wayfix.report.cloud_map import from_above
from wayfix.report.curves import ellipse, error_curves, over_time
from wayfix.report.map_view import Layer, Moment, map_view, path_line, segments
from wayfix.report.page import MAX_ROWS, STATUS_COLOURS, Section

RECORDED = "#92400e"
STRIP_PARTS = 1000
"""Stretches of the strip under the slider: about one for each pixel."""
_ROBOT = np.array([(0.35, 0), (-0.2, 0.2), (-0.08, 0), (-0.2, -0.2), (0.35, 0)]).T


def localization_sections(result: LocalizedLog) -> list[Section]:
    """The map, and what was measured. With nothing tracked, there is no error or uncertainty to show."""
    run = result.run
    elapsed, tracked = run.times - result.clock.start, np.where(run.tracking[:, None], run.poses, np.nan)
    sections = [_map(result, elapsed)]
    if result.errors and np.isfinite(result.errors.position).any():
        sections.append(
            Section("Error", "From the reference, while tracking.", error_curves(elapsed, result.errors))
        )
    if run.recorded is not None and np.isfinite(tracked + run.recorded).any():
        text = "How far the pose that the robot recorded is from wayfix's, while that is tracking."
        sections.append(
            Section("Recorded localizer", text, error_curves(elapsed, absolute_errors(tracked, run.recorded)))
        )
    if np.isfinite(run.fits[:, 1]).any():
        text = "The share of each scan that lies off the map's walls, seen from the best guess."
        misfit = over_time(run.fits[:, 0] - result.clock.start, {"beams (%)": 100 * (1 - run.fits[:, 1])})
        sections.append(Section("Misfit", text, misfit))
    if run.tracking.any():
        sections.append(_uncertainty(result, elapsed))
    if run.spatial and run.tracking.any():
        z, pitch, roll = np.where(run.tracking[:, None], run.spatial[0][:, 3:], np.nan).T
        curves = {"height (m)": {"z": z}, "tilt (°)": {"pitch": np.degrees(pitch), "roll": np.degrees(roll)}}
        sections.append(
            Section("Height and tilt", "In the map frame, while tracking.", over_time(elapsed, curves))
        )
    if run.rates:
        sections.append(_motion(result))
    if rows := learned_rows(result.learned):
        text = "Only what the run has measured, ± one standard deviation."
        sections.append(Section("What was learned", text, table=rows))
    update = over_time(elapsed, {"update (ms)": 1e3 * run.seconds}, logarithmic=True)
    return [*sections, Section("Update time", "The first updates include loading or compiling code.", update)]


def _map(result: LocalizedLog, elapsed: Array) -> Section:
    """The path is a line while tracking. Guesses leap about, so they are dots."""
    run, layers = result.run, []
    text = "Click an event, a plot or the strip of statuses. From the right pose, a scan lies on the walls."
    if result.changes and any(map(len, result.changes)):
        layers.append(Layer("not in the map", "#ea580c", result.changes.appeared, "cells", CHANGE_CELL))
        layers.append(Layer("no longer there", "#0ea5e9", result.changes.vanished, "cells", CHANGE_CELL))
    if result.reference is not None:
        layers.append(Layer("reference", "#94a3b8", path_line(result.reference[:, :2]), size=4))
    if run.recorded is not None:
        layers.append(Layer("recorded", RECORDED, path_line(run.recorded[:, :2]), size=1.5))
    places = run.poses[:, :2]
    tracked = np.where(run.tracking[:, None], places, np.nan)
    layers.append(Layer("tracking", STATUS_COLOURS["tracking"], path_line(tracked)))
    for status in ("ambiguous", "lost"):
        layers.append(Layer(status, STATUS_COLOURS[status], places[run.statuses == status], "dots", 6))
    moments = [_moment(result, row) for row in _rows_shown(result)]
    site = result.grid
    grid = from_above(site, run.whole[0][run.tracking]) if isinstance(site, CloudMap) else site
    view = map_view(grid, layers, moments, _strip(elapsed, run.statuses))
    return Section("Path", text, html=view, pinned=True)


def _rows_shown(result: LocalizedLog) -> list[int]:
    """Those with a snapshot and, even with none, the worst and those at the events that the page lists."""
    times = result.run.times
    rows = {
        *result.run.snapshots,
        *(int(np.abs(times - event.time).argmin()) for event in result.events[:MAX_ROWS]),
    }
    if result.errors:
        rows |= {int(np.nan_to_num(errors).argmax()) for errors in result.errors}
    return sorted(rows)


def _strip(elapsed: Array, statuses: Array) -> list[tuple[float, float, str]]:
    """Each status's stretches, the worse on top, so that even one lost scan shows."""
    edges, bands = np.linspace(elapsed.min(), elapsed.max(), STRIP_PARTS + 1), []
    parts = np.searchsorted(edges[1:-1], elapsed, "right")
    ends = np.maximum(np.append(parts[1:], STRIP_PARTS), parts + 1)
    for status, colour in STATUS_COLOURS.items():
        chosen = statuses == status
        begun, ended = (np.bincount(each[chosen], minlength=len(edges)) for each in (parts, ends))
        changes = (
            edges[np.flatnonzero(np.diff((begun - ended).cumsum() > 0, prepend=False))].round(3).tolist()
        )
        bands += [(first, last, colour) for first, last in zip(changes[::2], changes[1::2])]
    return bands


def _moment(result: LocalizedLog, row: int) -> Moment:
    run, layers = result.run, []
    pose, time, snapshot = run.poses[row], run.times[row], run.snapshots.get(row)
    reason = f" ({run.reasons[row]})" if run.reasons[row] else ""
    caption = f"Scan {row + 1:,} at {result.clock.label(time)}: {run.statuses[row]}{reason}"
    if placed := np.isfinite(pose).all():
        caption += f", x {pose[0]:.2f} m, y {pose[1]:.2f} m, yaw {np.degrees(pose[2]):.1f}°"
        if snapshot:
            ends = np.column_stack(transform(pose, *snapshot.points.T))
            layers.append(Layer("scan", "#e11d9c", np.vstack([pose[:2], ends]), "beams", 3.5))
        layers.append(Layer("robot", "#2563eb", np.column_stack(transform(pose, *_ROBOT)), "filled"))
        if run.tracking[row]:
            outline = ellipse(pose[:2], run.covariances[row, :2, :2])[::2]
            layers.append(Layer("95% ellipse", "#1e3a8a", outline, size=1.5))
    if run.recorded is not None:
        layers.append(Layer("recorded", RECORDED, np.column_stack(transform(run.recorded[row], *_ROBOT))))
    if snapshot and snapshot.belief is not None:
        noses = np.column_stack(transform(snapshot.belief.T, 0.25, 0.0))
        layers.append(Layer("belief", "#7c3aed", segments(snapshot.belief[:, :2], noses), size=3))
    return Moment(round(float(time - result.clock.start), 3), caption, layers, pose[:2] if placed else None)


def _uncertainty(result: LocalizedLog, elapsed: Array) -> Section:
    run = result.run
    one_place = run.tracking | np.isin(run.reasons, ("loose", "off-map", "scans"))
    xx, xy, yy, yaw = (
        np.where(one_place, run.covariances[:, i, j], np.nan) for i, j in ((0, 0), (0, 1), (1, 1), (2, 2))
    )
    widest = (xx + yy + np.hypot(xx - yy, 2 * xy)) / 2
    curves = {"position (m)": np.sqrt(widest), "heading (°)": np.degrees(np.sqrt(yaw))}
    text = "One standard deviation, while one place is followed; for position, along its widest axis."
    return Section("Uncertainty", text, over_time(elapsed, curves, logarithmic=True))


def _motion(result: LocalizedLog) -> Section:
    rates = result.run.rates
    speeds = {sensor: rows[:, 1] for sensor, rows in rates.items() if np.isfinite(rows[:, 1]).any()}
    turns = {sensor: np.degrees(rows[:, 2]) for sensor, rows in rates.items()}
    elapsed = next(iter(rates.values()))[:, 0] - result.clock.start
    text = "As each sensor reports it. Where one curve leaves the others, that sensor is at fault."
    return Section("Motion", text, over_time(elapsed, {"forward (m/s)": speeds, "turn (°/s)": turns}))
