"""The report of a mapping run."""

from collections.abc import Sequence

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import transform
from wayfix.lidar.grid import UNKNOWN, OccupancyGrid
from wayfix.mapping.result import MapChange, Mapping
from wayfix.mapping.soundness import MOST_CONFLICT, STRETCH
from wayfix.report.curves import CIRCLE, error_curves, over_time, peaks
from wayfix.report.map_view import Layer, Moment, map_view, path_line, segments
from wayfix.report.page import Section

PATH_COLOURS = ("#0f9d78", "#2563eb", "#b45309", "#0891b2", "#65a30d")
CHANGES = {
    "gone": ("cleared", "#dc2626"),
    "new": ("drawn", "#2563eb"),
    "added": ("new ground", "#0f9d78"),
    "door": ("door, left as it was", "#f59e0b"),
}
MOST_OTHERS = 3
"""Separate maps that the page shows. Each may take 2 MB."""
MOMENTS = 200
"""Stops of the slider."""
_ARROW = np.array([[0.5, -0.3, -0.3, 0.5], [0.0, 0.3, -0.3, 0.0]])
_RED = "#dc2626"


def mapping_sections(
    mapping: Mapping,
    reference: Array | None = None,
    errors: tuple[Array, Array] | None = None,
    old: OccupancyGrid | None = None,
    logs: Sequence[str] = ("",),
    began: float | None = None,
) -> list[Section]:
    """`reference` (in the map's frame) and `errors` (metres and radians) have a row for each scan.

    `old` is the map that was updated, and `logs` are the names of the recordings. Time counts from the stamp
    `began`, or with none the parts are laid end to end.
    """
    elapsed = _end_to_end(mapping) if began is None else mapping.times - began
    joined = " The parts follow one another." * (began is None and len(mapping.parts) > 1)
    view = map_view(mapping.grid, _layers(mapping, reference, logs), _moments(mapping, elapsed, logs))
    sections = _changes(mapping, old) if old is not None and not mapping.fault else []
    sections.append(Section("Rejected map" if mapping.fault else "Map", html=view))
    if old is not None and mapping.fault:
        sections.append(Section("Old map", "It is left as it was.", html=map_view(old, [])))
    if errors is not None:
        text = "From the reference, " + (
            "after one rigid alignment." if old is None else "with no alignment."
        )
        sections.append(Section("Error", text + joined, error_curves(elapsed, errors)))
    if len(mapping.keyframes):
        text = (
            f"Of the walls that {STRETCH} key frames saw, the share that lies nearby in the map's open space "
            "or behind one of its walls. People and chairs do not count. "
            f"Over {MOST_CONFLICT:.0%}, the map is rejected."
        )
        curves = {
            "conflict": 100 * mapping.conflicts,
            "limit": np.full(len(mapping.conflicts), 100 * MOST_CONFLICT),
        }
        curve = over_time(elapsed[mapping.keyframes], {"conflict (%)": curves})
        sections.append(Section("Conflict", text + joined, curve))
    for number, other in enumerate(mapping.others[:MOST_OTHERS], 2):
        view = map_view(other.grid, _layers(other, None, logs))
        sections.append(Section(f"Separate map {number}", verdict_of(other), html=view))
    return sections


def _moments(mapping: Mapping, elapsed: Array, logs: Sequence[str]) -> list[Moment]:
    """The robot at some of the key frames, among them those with the most conflict."""
    moments = []
    for frame in peaks(mapping.conflicts, MOMENTS):
        row = mapping.keyframes[frame]
        log = logs[mapping.part_of(row).log]
        caption = f"{log} at {mapping.elapsed(row):,.1f} s: {mapping.conflicts[frame]:.0%} conflict"
        robot = Layer("robot", "#111827", np.column_stack(transform(mapping.poses[row], *_ARROW)), "filled")
        moments.append(Moment(float(elapsed[row]), caption, [robot], mapping.poses[row, :2]))
    return moments


def _end_to_end(mapping: Mapping) -> Array:
    """Seconds for each scan, with the parts laid end to end."""
    intervals = np.diff(mapping.times, prepend=mapping.times[0])
    intervals[[part.rows.start for part in mapping.parts]] = 0
    return intervals.cumsum()


def _layers(mapping: Mapping, reference: Array | None, logs: Sequence[str]) -> list[Layer]:
    places, layers = mapping.poses[:, :2], []
    if reference is not None:
        layers.append(Layer("reference", "#94a3b8", path_line(reference[:, :2]), size=4))
    if len(mapping.parts) > 1 or mapping.parts[0].cause or len(logs) > 1:
        names = [f"{logs[part.log]} from {part.start:,.0f} s" for part in mapping.parts]
    elif mapping.draft is not None:
        names = ["after: the pose graph"]
        layers.append(
            Layer("before: the particle filter", "#f59e0b", path_line(mapping.draft[:, :2]), size=1.5)
        )
    else:
        names = ["path"]
    for index, (name, part) in enumerate(zip(names, mapping.parts)):
        layers.append(Layer(name, PATH_COLOURS[index % len(PATH_COLOURS)], path_line(places[part.rows])))
    earlier, later = places[mapping.closures.T]
    layers.append(Layer("loop closures", "#9333ea", segments(earlier, later), size=2))
    layers.append(Layer("loop closures", "#9333ea", np.vstack([earlier, later]), "dots", 5))
    layers.append(Layer("conflicts", _RED, mapping.conflict_points, "dots", 3))
    if mapping.fault_row >= 0:
        before = places[: mapping.fault_row + 1]  # a scan that is repeated has no pose
        name = f"the robot at {mapping.elapsed(mapping.fault_row):,.1f} s"
        layers.append(Layer(name, _RED, before[np.isfinite(before[:, 0])][-1:] + CIRCLE, size=3))
    return layers


def verdict_of(mapping: Mapping) -> str:
    """Whether the map can be trusted, in a sentence."""
    if mapping.fault:
        return f"The map is unsound, so do not drive by it: {mapping.fault}."
    return "The map is sound: its scans agree with each other and with the other sensors."


def _changes(mapping: Mapping, old: OccupancyGrid) -> list[Section]:
    layers = []
    for kind, (name, colour) in CHANGES.items():
        frames = [_frame(change, old) for change in mapping.changes if change.kind == kind]
        layers.append(Layer(name, colour, np.vstack([np.empty((0, 2)), *frames])))
    table = [
        {
            "what": CHANGES[change.kind][0],
            "x (m)": f"{change.x:.2f}",
            "y (m)": f"{change.y:.2f}",
            "size (m)": f"{change.width:.1f} x {change.height:.1f}",
        }
        for change in mapping.changes
    ]
    return [
        Section("Before", html=map_view(_as_large(old, mapping.grid), layers)),
        Section("After", html=map_view(mapping.grid, layers)),
        Section("Changes", "Largest first, with the centre of each." if table else "None.", table=table),
    ]


def _as_large(old: OccupancyGrid, grown: OccupancyGrid) -> OccupancyGrid:
    """`old`, so that the page shows the same window of it as of `grown`. A cell of 1 looks unknown."""
    left, bottom = (round(corner) for corner in grown.to_cells(old.origin)[:2])
    cells, (height, width) = np.where(grown.cells == UNKNOWN, grown.cells, 1), old.cells.shape
    np.copyto(cells[bottom : bottom + height, left : left + width], old.cells, where=old.cells != UNKNOWN)
    return OccupancyGrid(cells, grown.resolution, grown.origin)


def _frame(change: MapChange, grid: OccupancyGrid) -> Array:
    """A line around the change, a little outside it."""
    x, y = np.array([[-1, 1, 1, -1, -1, np.nan], [-1, -1, 1, 1, -1, np.nan]])
    centre = change.x, change.y, grid.origin[2]
    return np.column_stack(transform(centre, x * (change.width / 2 + 0.15), y * (change.height / 2 + 0.15)))
