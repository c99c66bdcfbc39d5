"""Track a video or a file of detections, from files to results."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from wayfix.cli.jobs import track_sources as sources
from wayfix.cli.jobs.conclusion import conclude
from wayfix.cli.jobs.viewpoint import Viewpoint
from wayfix.cli.terminal import progress
from wayfix.errors import InputError
from wayfix.formats.clock import LogClock
from wayfix.formats.detections import DetectionFile, read_detections
from wayfix.formats.frame_times import RATE_GUESSED
from wayfix.formats.tables import write_table
from wayfix.formats.tracks import mot_line, track_header, track_row
from wayfix.formats.video import Footage, VideoWriter, read_video
from wayfix.report.annotation import Annotator
from wayfix.report.outcome import Outcome
from wayfix.report.timeline import EventTimeline
from wayfix.report.tracks import TrackedFrame, TrackLog, track_sections, track_verdict, why_no_tracks
from wayfix.tracking import BoxTracker, PointTracker, Tracker
from wayfix.tracking.smoothing import Smoothable
from wayfix.vision import detector_named

VIDEO, MOT = "annotated.webm", "tracks.txt"
FURTHEST_AHEAD = 3600.0


@dataclass(frozen=True)
class TrackRequest:
    """The arguments of `wayfix track`."""

    source: str | None
    viewpoint: Viewpoint
    ahead: float = 0.2
    detector: str = "default"
    seed: int = 0
    rate: float | None = None
    topic: str | None = None
    seconds: float | None = None
    video: bool = True
    detections: Path | None = None
    smooth: bool = False
    ignore: Path | None = None
    min_area: float | None = None
    patience: float | None = None
    anchor: str | None = None
    size: float | None = None
    ballistic: bool = False

    def __post_init__(self) -> None:
        if self.source is None and self.detections is None:
            raise InputError("give a VIDEO, or --detections FILE, or both")
        if not 0 <= self.ahead <= FURTHEST_AHEAD:
            raise InputError(f"--ahead must be from 0 to {FURTHEST_AHEAD:,.0f} seconds, not {self.ahead}")
        if self.seconds is not None and not self.seconds > 0:
            raise InputError(f"--seconds must be positive, not {self.seconds}")
        if self.detections and (self.min_area is not None or self.detector != "default"):
            raise InputError(
                "--min-area and --detector are for the motion detector, which --detections replaces"
            )
        if self.anchor and not self.detections:
            raise InputError("--anchor says which part of a box is on the plane, so it needs --detections")
        if (self.size is not None or self.ballistic) and self.viewpoint.pose is self.viewpoint.head is None:
            raise InputError("--size and --ballistic need the camera's place in space: give --pose or --head")

    def settings(self) -> dict[str, Any]:
        """Those of a tracker's arguments that were given."""
        given = {name: getattr(self, name) for name in ("patience", "min_area", "anchor", "size")}
        given |= {"smooth": self.smooth, "ballistic": self.ballistic or None}
        return {name: value for name, value in given.items() if value is not None}


def track(request: TrackRequest, folder: Path, inputs: list[Path | None]) -> Outcome:
    """Write the results into `folder`, and add each file that was read to `inputs`."""
    found = read_detections(request.detections, request.rate) if request.detections else None
    footage = None
    if request.source is not None:
        footage = read_video(request.source, rate=request.rate, topic=request.topic)
        if footage.live and (found or (request.smooth and request.video)):
            raise InputError("a live camera takes no --detections, and --smooth only with --no-video")
    inputs += [*(footage.files if footage else []), *(found.files if found else [])]
    log, filmed = TrackLog(), footage is not None and request.video
    with ExitStack() as stack:
        tracker, frames, size = _tracked(request, footage, found, stack)
        count = None if request.seconds else footage.count if footage else len(found or ())
        frames = progress(_first_seconds(frames, request.seconds), "Tracking", count)
        if request.smooth:
            frames = _smoothed(frames, tracker, footage if filmed else None, stack)
        if footage and filmed:
            frames = _filmed(frames, request, stack.enter_context(VideoWriter(folder / VIDEO, footage.rate)))
        if found and not found.axes:
            frames = _listed(
                frames, found.first, stack.enter_context(open(folder / MOT, "w", encoding="ascii"))
            )
        axes = (found and found.axes) or (3 if request.size or request.ballistic else 2)
        write_table(folder / "tracks.csv", track_header(axes), _rows(request, frames, log))

    summary = _summary(request, footage, found, size, log)
    timeline = EventTimeline(LogClock(log.start), log.events)
    outcome = Outcome(
        _facts(summary), "" if log.tracks else why_no_tracks(log, bool(found)), track_verdict(log), timeline
    )
    # Boxes in the picture are taken to move steadily, and a flight to follow gravity: neither is measured.
    accelerations = not request.ballistic and (not found or summary["unit"] == "m")
    sections = track_sections(log, summary["unit"], VIDEO if filmed else "", accelerations)
    return conclude(folder, f"Tracking {summary['source']}", summary, outcome, sections)


def _tracked(
    request: TrackRequest, footage: Footage | None, found: DetectionFile | None, stack: ExitStack
) -> tuple[Smoothable, Iterable[TrackedFrame], tuple[int, int] | None]:
    """The tracker that suits the input, its frames, and the pictures' size if that is known."""
    viewpoint, settings = request.viewpoint, request.settings()
    if found and found.axes:
        if footage or request.ignore or viewpoint != Viewpoint() or settings.keys() - {"patience", "smooth"}:
            raise InputError(
                f"{request.detections} holds points, which take no video and no camera's options"
            )
        tracker = PointTracker(found.axes, **settings)
        return tracker, sources.points(tracker, found), None

    size, topic, bag = found.size if found else None, "", None
    if footage:
        stream = stack.enter_context(closing(sources.pictures_of(footage)))
        first = next(stream)
        pictures, size, topic = chain([first], stream), (first[1].shape[1], first[1].shape[0]), footage.topic
        bag = Path(str(request.source)) if footage.calibrated else None
    camera = viewpoint.camera(size, topic, bag)
    size = size or (camera.size if camera else None)
    ignored = sources.read_ignored(request.ignore, size) if request.ignore else None
    if found is None:
        detector = detector_named(request.detector, request.seed)
        blobs = Tracker(camera, viewpoint.height, detector=detector, **settings)
        return blobs, sources.moving_things(blobs, pictures, ignored), size
    boxes = BoxTracker(camera, viewpoint.height, **settings)
    if footage:
        entries = sources.with_pictures(found, pictures, footage.rate)
    else:
        entries = ((*entry, None) for entry in found)
    return boxes, sources.boxes(boxes, entries, ignored), size


def _first_seconds(frames: Iterable[TrackedFrame], seconds: float | None) -> Iterator[TrackedFrame]:
    start = None
    for frame in frames:
        start = frame.time if start is None else start
        yield frame
        if seconds is not None and frame.time - start >= seconds:
            return


def _smoothed(
    frames: Iterable[TrackedFrame], tracker: Smoothable, footage: Footage | None, stack: ExitStack
) -> Iterator[TrackedFrame]:
    """Track to the end, then give the frames again with the smoothed tracks, and any footage's pictures."""
    kept = [frame._replace(picture=None, mask=None) for frame in frames]
    smoothed = iter(tracker.smoothed())
    pictures = stack.enter_context(closing(sources.pictures_of(footage))) if footage else None
    for frame in progress(kept, "Writing"):
        tracks = None if frame.tracks is None else next(smoothed)
        yield frame._replace(tracks=tracks, picture=next(pictures)[1] if pictures else None)


def _filmed(
    frames: Iterable[TrackedFrame], request: TrackRequest, writer: VideoWriter
) -> Iterator[TrackedFrame]:
    annotator = Annotator(request.ahead, request.viewpoint.height)
    for frame in frames:
        writer.write(annotator.draw(frame))
        yield frame


def _listed(frames: Iterable[TrackedFrame], first: int, file: TextIO) -> Iterator[TrackedFrame]:
    for frame in frames:
        tracks = frame.tracks or ()
        file.writelines(
            mot_line(frame.number + first, each.id, each.box) for each in tracks if each.box is not None
        )
        yield frame


def _rows(request: TrackRequest, frames: Iterable[TrackedFrame], log: TrackLog) -> Iterator[list[object]]:
    """Nothing is kept but the log, so memory is flat."""
    height = request.viewpoint.height
    for frame in frames:
        tracks = frame.tracks or []
        landings = [each.landing(height) for each in tracks]
        log.add(frame, landings)
        for each, pixel, landing in zip(tracks, frame.pixels([each.position for each in tracks]), landings):
            plane = height if request.viewpoint.metric else None
            yield track_row(frame.number, each, each.predict(request.ahead), pixel, plane, landing)


def _summary(
    request: TrackRequest,
    footage: Footage | None,
    found: DetectionFile | None,
    size: tuple[int, int] | None,
    log: TrackLog,
) -> dict[str, Any]:
    notes = [*(footage.notes if footage else []), *(found.notes if found else [])]
    if found and found.rate_guessed and not footage:
        notes.append(RATE_GUESSED)
    file = Path(request.source or request.detections or "").resolve()
    return {
        "source": footage.name if footage and footage.live else file.name,
        "frames": log.frames,
        "duration": log.end - log.start,
        "width": size and size[0],
        "height": size and size[1],
        "detector": request.detections.name if request.detections else request.detector,
        "seed": request.seed,
        "ahead": request.ahead,
        "smoothed": request.smooth,
        "unit": "m" if request.viewpoint.metric or (found and found.axes) else "px",
        "tracks": log.tracks,
        "notes": notes,
    }


def _facts(summary: dict[str, Any]) -> dict[str, object]:
    size = " of {width} x {height}".format(**summary) if summary["width"] else ""
    unit = "metres" if summary["unit"] == "m" else "pixels"
    return {
        "Frames": f"{summary['frames']:,}{size}, over {summary['duration']:,.1f} s",
        "Detector": summary["detector"],
        "Tracks": f"{summary['tracks']:,}, in {unit}{', smoothed' * summary['smoothed']}",
    }
