"""`wayfix track`."""

from pathlib import Path
from typing import Annotated

import typer

from wayfix.cli.camera_options import Calibration, Distance, Fov, Head, Height, Link, Pose, Robot
from wayfix.cli.options import DEFAULT_OUT, Detector, Out, Seed


def command(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[VIDEO]", help="A video, a folder of frames, a bag, or a webcam's number."),
    ] = None,
    detections: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A detector's boxes, in MOTChallenge's layout or a table; or points."
        ),
    ] = None,
    smooth: Annotated[bool, typer.Option("--smooth", help="Join broken tracks and fill their gaps.")] = False,
    out: Out = DEFAULT_OUT,
    camera: Calibration = None,
    fov: Fov = None,
    pose: Pose = None,
    distance: Distance = None,
    head: Head = None,
    robot: Robot = "nao-top",
    link: Link = None,
    height: Height = 0.0,
    anchor: Annotated[
        str | None, typer.Option(metavar="PART", help="A box's foot (the default) or centre is at that z.")
    ] = None,
    size: Annotated[
        float | None,
        typer.Option(metavar="METRES", help="Track in 3-D, by a ball's width or a box's height."),
    ] = None,
    ballistic: Annotated[
        bool, typer.Option("--ballistic", help="Track free flight in 3-D, and predict the landing.")
    ] = False,
    ignore: Annotated[
        Path | None, typer.Option(metavar="PICTURE", help="White where nothing is to be tracked.")
    ] = None,
    min_area: Annotated[
        float | None, typer.Option(metavar="PIXELS", help="The smallest blob: 12 unless given.")
    ] = None,
    patience: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="How long an unseen target is kept: 1, or 2.5 for boxes."),
    ] = None,
    ahead: Annotated[float, typer.Option(metavar="SECONDS", help="How far on to predict.")] = 0.2,
    detector: Detector = "default",
    seed: Seed = 0,
    fps: Annotated[float | None, typer.Option(metavar="RATE", help="Replaces the frames' own times.")] = None,
    topic: Annotated[str | None, typer.Option(metavar="TOPIC", help="The bag's image topic.")] = None,
    seconds: Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop after this much.")] = None,
    video: Annotated[bool, typer.Option(help="Write the annotated video, which is the slowest part.")] = True,
) -> None:
    """Follow and predict what moves in a video, or a detector's boxes."""
    from wayfix.cli.jobs.track import MOT, VIDEO, TrackRequest, track
    from wayfix.cli.jobs.viewpoint import Viewpoint
    from wayfix.cli.terminal import finish, job

    viewpoint = Viewpoint(camera, fov, pose, distance, head, robot, link, height)
    request = TrackRequest(
        *(source, viewpoint, ahead, detector, seed, fps, topic, seconds, video),
        *(detections, smooth, ignore, min_area, patience, anchor, size, ballistic),
    )
    inputs: list[Path | None] = [camera, ignore, Path(robot)]
    with job(out, inputs, optional=[VIDEO, MOT]) as folder:
        outcome = track(request, folder, inputs)
    finish(out, *outcome)
