"""Track a video, from files to results."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Any

from wayfix.arrays import Array
from wayfix.cli.jobs.outcome import Outcome, conclude
from wayfix.cli.jobs.viewpoint import Viewpoint
from wayfix.cli.signals import on_stop
from wayfix.cli.terminal import note, progress
from wayfix.errors import InputError
from wayfix.formats.tables import write_table
from wayfix.formats.tracks import HEADER, track_row
from wayfix.formats.video import Footage, VideoWriter, read_video
from wayfix.report.annotation import Annotator
from wayfix.report.tracks import TrackLog, track_sections
from wayfix.tracking import Tracker
from wayfix.vision import detector_named

VIDEO = "annotated.webm"
FURTHEST_AHEAD = 3600.0


@dataclass(frozen=True)
class Request:
    """The arguments of `wayfix track`."""

    source: str
    viewpoint: Viewpoint
    ahead: float = 0.2
    detector: str = "default"
    seed: int = 0
    rate: float | None = None
    topic: str | None = None
    seconds: float | None = None
    video: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.ahead <= FURTHEST_AHEAD:
            raise InputError(f"--ahead must be from 0 to {FURTHEST_AHEAD:,.0f} seconds, not {self.ahead}")
        if self.seconds is not None and not self.seconds > 0:
            raise InputError(f"--seconds must be positive, not {self.seconds}")


def track(request: Request, folder: Path, inputs: list[Path | None]) -> Outcome:
    """Write the results into `folder`, and add each file that was read to `inputs`."""
    detector = detector_named(request.detector, request.seed)
    footage = read_video(request.source, rate=request.rate, topic=request.topic)
    inputs += footage.files
    viewpoint, log = request.viewpoint, TrackLog()
    with ExitStack() as stack:
        frames = stack.enter_context(closing(_frames(footage, request.seconds)))
        first = next(frames)
        size = first[1].shape[1], first[1].shape[0]
        camera = viewpoint.camera(size, footage.topic, Path(request.source) if footage.calibrated else None)
        tracker = Tracker(camera, viewpoint.height, detector=detector)
        writer = stack.enter_context(VideoWriter(folder / VIDEO, footage.rate)) if request.video else None
        shown = progress(chain([first], frames), "Tracking", None if request.seconds else footage.count)
        write_table(folder / "tracks.csv", HEADER, _rows(request, shown, tracker, log, writer))

    summary = _summary(request, footage, size, log)
    outcome = Outcome(_facts(summary), "" if log.tracks else _why_not(log))
    sections = track_sections(log, summary["unit"], VIDEO if request.video else "")
    return conclude(folder, f"Tracking {summary['source']}", summary, outcome, sections)


def _frames(footage: Footage, seconds: float | None) -> Generator[tuple[float, Array], None, None]:
    """The frames, up to `seconds`. Ctrl-C or `kill` is how a live camera's run ends, so it loses nothing."""
    stop, start = Event(), None
    with ExitStack() as stack:
        if footage.live:
            note("Recording. Press Ctrl-C to finish.")
            stack.enter_context(on_stop(lambda *_: stop.set()))
        for time, frame in footage:
            start = time if start is None else start
            yield time, frame
            if stop.is_set() or (seconds is not None and time - start >= seconds):
                return


def _rows(
    request: Request,
    frames: Iterable[tuple[float, Array]],
    tracker: Tracker,
    log: TrackLog,
    writer: VideoWriter | None,
) -> Iterator[list[object]]:
    """Track the frames one by one. Nothing is kept but the log, so memory is flat."""
    annotator = Annotator(tracker, request.ahead)
    height = request.viewpoint.height if request.viewpoint.metric else None
    for index, (time, frame) in enumerate(frames):
        tracks = tracker.update(frame, time)
        log.add(time, tracks, len(tracker.blobs), tracker.off_plane)
        if writer:
            writer.write(annotator.draw(frame, tracks))
        for each, pixel in zip(tracks, tracker.pixels([each.position for each in tracks])):
            yield track_row(index, each, each.predict(request.ahead), pixel, height)


def _summary(request: Request, footage: Footage, size: tuple[int, int], log: TrackLog) -> dict[str, Any]:
    return {
        "source": footage.name if footage.live else Path(request.source).resolve().name,
        "frames": log.frames,
        "duration": log.end - log.start,
        "width": size[0],
        "height": size[1],
        "detector": request.detector,
        "seed": request.seed,
        "ahead": request.ahead,
        "unit": "m" if request.viewpoint.metric else "px",
        "tracks": log.tracks,
        "notes": footage.notes,
    }


def _facts(summary: dict[str, Any]) -> dict[str, object]:
    return {
        "Frames": "{frames:,} of {width} x {height}, over {duration:,.1f} s".format(**summary),
        "Detector": summary["detector"],
        "Tracks": f"{summary['tracks']:,}, in {'metres' if summary['unit'] == 'm' else 'pixels'}",
    }


def _why_not(log: TrackLog) -> str:
    if log.off_plane > log.blobs / 2:
        return (
            "No target placed: things moved, but their rays miss the plane. "
            "Check --height, and that the camera is pitched towards it (a positive pitch looks down)."
        )
    if log.blobs:
        return "No target seen: some pixels changed, but nothing moved steadily for four frames."
    return "No target seen: nothing moved."
