"""The report of `wayfix track`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.poses.events import Event
from wayfix.report.curves import Figure, ellipse, figure, stacked, titled_axis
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
        self.outlined = False
        """Whether frames came with the mask of what moved."""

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
        self.outlined |= frame.mask is not None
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
    tracks = log.longest()
    sections = [Section("Video", _video_legend(log, tracks), video=video)] if video else []
    if not tracks:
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
        Section("Tracks", "The medians are over the frames in which a track was seen.", table=table),
    ]


def _video_legend(log: TrackLog, tracks: dict[int, Array]) -> str:
    """It names only what this video shows."""
    parts = ["White outlines are what moved."] * log.outlined
    if tracks:
        parts += [
            "A track has a trail, a white line to its predicted place, and a number, bracketed while unseen."
        ]
    if log.outlined and any(_axes(rows) == "xy" for rows in tracks.values()):
        parts += ["Its ellipse holds that place 95% of the time."]
    if log.landings:
        parts += ["Its ellipse holds its landing 95% of the time."]
    return " ".join(parts)


def _axes(rows: Array) -> str:
    return "xyz"[: rows.shape[1] // 3]


def _trace(id: int, x: Array, y: Array, **more: object) -> Figure:
    rows, name = thinned(len(x)), f"track {id}"
    style = {
        "name": name,
        "legendgroup": name,
        "mode": "lines",
        "line": {"color": colour_of(id), "width": 1.5},
    }
    return {"x": x[rows], "y": y[rows], **style, **more}


def _paths(tracks: dict[int, Array], unit: str, landings: dict[int, Landing]) -> Figure:
    """Colours repeat, so each path has its number too."""
    traces = []
    for id, rows in tracks.items():
        start = {"mode": "markers+text", "text": str(id), "textposition": "top center", "showlegend": False}
        traces.append(_trace(id, rows[:, 1], rows[:, 2]))
        traces.append(
            _trace(id, rows[:1, 1], rows[:1, 2], **start, marker={"color": colour_of(id), "size": 8})
        )
    for id, (_, place) in landings.items():
        cross = {"mode": "markers", "marker": {"color": colour_of(id), "size": 10, "symbol": "x"}}
        traces.append(_trace(id, place.mean[:1], place.mean[1:], **cross, showlegend=False))
        traces.append(_trace(id, *ellipse(place.mean, place.covariance).T, showlegend=False))
    digits = {"hoverformat": ".0f" if unit == "px" else ".3f"}
    upward = {"scaleanchor": "x", "autorange": "reversed" if unit == "px" else True}
    return figure(
        traces,
        520,
        xaxis=titled_axis(f"x ({unit})") | digits,
        yaxis=titled_axis(f"y ({unit})") | digits | upward,
    )


def _motion(tracks: dict[int, Array], unit: str, accelerations: bool) -> Figure:
    axes = _axes(next(iter(tracks.values())))
    names = [f"z ({unit})"] * (len(axes) == 3) + [f"v{axis} ({unit}/s)" for axis in axes]
    names += [f"a{axis} ({unit}/s²)" for axis in axes] * accelerations
    panels, hover = [], "%{y:.3~r} at %{x:.2f} s"
    for column, name in enumerate(names, 3):
        curves = {id: rows[:, [0, column]].astype(np.float32).T for id, rows in tracks.items()}
        panels.append(
            (titled_axis(name), [_trace(id, *xy, hovertemplate=hover) for id, xy in curves.items()])
        )
    return stacked(panels, "time (s)", min(max(150, 460 // len(panels)), 840 // len(panels)), meta="time")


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
