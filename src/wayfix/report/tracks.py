"""The report of `wayfix track`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.poses.events import Event
from wayfix.report.curves import ellipse, titled_axis
from wayfix.report.page import Section, thinned
from wayfix.report.timeline import lasting
from wayfix.tracking import Landing, Track
from wayfix.tracking.placement import Projection

COLOURS = ("#2563eb", "#ea580c", "#16a34a", "#db2777", "#9333ea", "#0891b2", "#ca8a04", "#dc2626")
MOST_ROWS = 40_000
"""States that a log keeps. Past this it keeps every other frame, then every fourth, and so on."""
MOST_TRACKS = 24
"""A report shows the longest ones."""
FEWEST_ROWS = 4
"""With fewer, a track's speed is still mostly its prior's, and is not shown."""
PANNED = "The camera turned, so tracks were withheld. With a lens given, they stay so until it turns back."


def colour_of(track: int) -> str:
    """The same in the video and in the figures."""
    return COLOURS[(track - 1) % len(COLOURS)]


class TrackedFrame(NamedTuple):
    """What a tracker made of one frame, whose `number` counts from 0."""

    number: int
    time: float
    tracks: list[Track] | None
    """None if the detector skipped this frame."""
    pixels: Projection
    detections: int = 0
    off_plane: int = 0
    withheld: bool = False
    picture: Array | None = None
    mask: Array | None = None


class TrackLog:
    """What a report needs of a run, in bounded memory."""

    def __init__(self) -> None:
        self.frames = self.most_at_once = self.detections = self.off_plane = 0
        self.start = self.end = math.nan
        self._ids: set[int] = set()
        self.events: list[Event] = []
        self.landings: dict[int, Landing] = {}
        """The last that was predicted for each track."""
        self._rows: list[tuple[float, ...]] = []
        self._stride, self._tracked = 1, 0

    @property
    def tracks(self) -> int:
        return len(self._ids)

    def add(self, frame: TrackedFrame, landings: Sequence[Landing | None] = ()) -> None:
        """Note a frame, and where each of its tracks will land."""
        time, tracks = frame.time, frame.tracks or []
        if frame.withheld:
            began = self.events.pop().time if self.events and time - self.events[-1].until < 1 else time
            self.events.append(Event(began, time, "camera", PANNED))
        self.start, self.end, self.frames = self.start if self.frames else time, time, self.frames + 1
        self._ids.update(track.id for track in tracks)
        self.most_at_once = max(self.most_at_once, len(tracks))
        self.detections, self.off_plane = self.detections + frame.detections, self.off_plane + frame.off_plane
        self.landings |= {track.id: each for track, each in zip(tracks, landings) if each and track.seen}
        if self._tracked % self._stride == 0:
            seen = [track for track in tracks if track.seen]
            self._rows += [
                (self._tracked, each.id, time - self.start, *each.belief.mean.tolist()) for each in seen
            ]
        if len(self._rows) > MOST_ROWS:
            self._stride *= 2
            self._rows = [row for row in self._rows if row[0] % self._stride == 0]
        self._tracked += bool(tracks)

    def longest(self) -> dict[int, Array]:
        """For each of the longest tracks, rows of the elapsed time and the state, while it was seen."""
        rows = np.array(self._rows or np.zeros((0, 9)))
        ids, counts = np.unique(rows[:, 1], return_counts=True)
        return {int(id): rows[rows[:, 1] == id, 2:] for id in np.sort(ids[np.argsort(-counts)[:MOST_TRACKS]])}


def track_verdict(log: TrackLog) -> str:
    """The run in a sentence."""
    count = "One target was" if log.tracks == 1 else f"{log.tracks:,} targets were"
    crowd = f", at most {log.most_at_once:,} at a time" if log.tracks > 1 else ""
    panned = sum(event.until - event.time for event in log.events)
    withheld = f"; the camera turned, so tracks were withheld for {lasting(panned)}" if log.events else ""
    return f"{count} tracked in {lasting(log.end - log.start)}{crowd}{withheld}."


def why_no_tracks(log: TrackLog, given: bool) -> str:
    """`given` says whether the detections came from a file."""
    if log.events:
        return "No target tracked: the camera turned, and motion is only detected from a camera at rest."
    if log.off_plane > log.detections / 2:
        return (
            "No target placed: things were detected, but their rays miss the plane. "
            "Check --height, and that the camera is pitched towards it (a positive pitch looks down)."
        )
    if given:
        return "No target tracked: no detections followed one another as a target's would."
    if log.detections:
        return "No target seen: some pixels changed, but nothing travelled as a target would."
    return "No target seen: nothing moved."


def track_sections(log: TrackLog, unit: str, video: str, accelerations: bool = True) -> list[Section]:
    """`unit` is "m" or "px", and `video` the annotated one's file name, if there is one."""
    sections = []
    if video:
        legend = (
            "Each track has a coloured trail, and a white line to its predicted place. A white ellipse holds "
            "that place 95% of the time, and a coloured one the landing. White outlines are what moved."
        )
        sections.append(Section("Video", legend, video=video))
    if not (tracks := log.longest()):
        counts = f"Detections in all frames: {log.detections:,}; off the plane: {log.off_plane:,}."
        return [*sections, Section("Tracks", f"None. {counts}")]
    some = f"The longest {len(tracks)} of {log.tracks:,}; tracks.csv has all. " * (len(tracks) < log.tracks)
    landings = {id: log.landings[id] for id in tracks if id in log.landings}
    paths = (
        f"{some}A dot marks where each began."
        + " Seen from above; a cross is the last predicted landing." * bool(landings)
    )
    table = [_table_row(id, rows, unit, accelerations) for id, rows in tracks.items()]
    for row, id in zip(table, tracks if landings else ()):
        row["Lands at x, y (m)"] = _place(landings[id], log.start) if id in landings else ""
    return [
        *sections,
        Section("Paths", paths, _paths(tracks, unit, landings)),
        Section("Motion", "Click a track in the legend to hide it.", _motion(tracks, unit, accelerations)),
        Section(
            "Tracks",
            "Speed and acceleration are the medians of their sizes, while a track was seen.",
            table=table,
        ),
    ]


def _trace(id: int, x: Array, y: Array, **more: Any) -> dict[str, Any]:
    rows, name = thinned(len(x)), f"track {id}"
    style = {
        "name": name,
        "legendgroup": name,
        "mode": "lines",
        "line": {"color": colour_of(id), "width": 1.5},
    }
    return {"x": x[rows], "y": y[rows], **style, **more}


def _paths(tracks: dict[int, Array], unit: str, landings: dict[int, Landing]) -> dict[str, Any]:
    traces = [_trace(id, rows[:, 1], rows[:, 2]) for id, rows in tracks.items()]
    for id, rows in tracks.items():
        dot = {"mode": "markers", "marker": {"color": colour_of(id), "size": 8}, "showlegend": False}
        traces.append(_trace(id, rows[:1, 1], rows[:1, 2], **dot))
    for id, (_, place) in landings.items():
        cross: dict[str, Any] = {
            "mode": "markers",
            "marker": {"color": colour_of(id), "size": 10, "symbol": "x"},
        }
        traces.append(_trace(id, place.mean[:1], place.mean[1:], **cross, showlegend=False))
        traces.append(_trace(id, *ellipse(place.mean, place.covariance).T, showlegend=False))
    upward = "reversed" if unit == "px" else True
    layout = {
        "height": 520,
        "margin": {"l": 70, "r": 10, "t": 10, "b": 45},
        "xaxis": titled_axis(f"x ({unit})"),
        "yaxis": titled_axis(f"y ({unit})") | {"scaleanchor": "x", "autorange": upward},
    }
    return {"data": traces, "layout": layout}


def _motion(tracks: dict[int, Array], unit: str, accelerations: bool) -> dict[str, Any]:
    axes = "xyz"[: next(iter(tracks.values())).shape[1] // 3]
    panels = [f"z ({unit})"] * (len(axes) == 3) + [f"v{axis} ({unit}/s)" for axis in axes]
    panels += [f"a{axis} ({unit}/s²)" for axis in axes] * accelerations
    layout: dict[str, Any] = {
        "meta": "time",
        "height": max(60 + 150 * len(panels), 520) if len(panels) < 5 else 900,
        "margin": {"l": 70, "r": 10, "t": 10, "b": 45},
        "grid": {"rows": len(panels), "columns": 1, "ygap": 0.12},
        "xaxis": titled_axis("time (s)"),
    }
    traces = []
    for panel, name in enumerate(panels):
        axis = str(panel + 1) if panel else ""
        layout[f"yaxis{axis}"] = titled_axis(name)
        for id, rows in tracks.items():
            times, values = rows[:, [0, 3 + panel]].astype(np.float32).T
            traces.append(_trace(id, times, values, yaxis=f"y{axis}", showlegend=not panel))
    return {"data": traces, "layout": layout}


def _table_row(id: int, rows: Array, unit: str, accelerations: bool) -> dict[str, object]:
    digits = 0 if unit == "px" else 3
    _, speed, acceleration = np.median(np.linalg.norm(rows[:, 1:].reshape(len(rows), 3, -1), axis=2), axis=0)
    measured = len(rows) >= FEWEST_ROWS
    return {
        "Track": id,
        "Seen (s)": f"{rows[0, 0]:.2f} to {rows[-1, 0]:.2f}",
        f"Median speed ({unit}/s)": f"{speed:.{digits}f}" * measured,
        **(
            {f"Median acceleration ({unit}/s²)": f"{acceleration:.{digits}f}" * measured}
            if accelerations
            else {}
        ),
    }


def _place(landing: Landing, start: float) -> str:
    (x, y), (across, along) = landing.place.mean, np.sqrt(landing.place.covariance.diagonal())
    return f"{x:.3f} ± {across:.3f}, {y:.3f} ± {along:.3f}, at {landing.time - start:.2f} s"
