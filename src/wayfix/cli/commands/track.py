"""`wayfix track`."""

from pathlib import Path
from typing import Annotated

import typer

from wayfix.cli.options import DEFAULT_OUT, Detector, Out, Seed, option


def command(
    source: Annotated[
        str | None,
        typer.Argument(metavar="VIDEO", help="A video, a folder of frames, a bag, or a webcam's number."),
    ] = None,
    detections: Annotated[
        Path | None, option("FILE", "A detector's boxes, in MOTChallenge's layout or a table; or points.")
    ] = None,
    smooth: Annotated[bool, typer.Option("--smooth", help="Join broken tracks and fill their gaps.")] = False,
    out: Out = DEFAULT_OUT,
    camera: Annotated[
        Path | None, option("FILE", "A ROS or OpenCV calibration, or a bag with CameraInfo.")
    ] = None,
    fov: Annotated[str | None, option("DEGREES", "Or the field of view: across, or ACROSS,DOWN.")] = None,
    pose: Annotated[
        str | None,
        option(
            "X,Y,Z,ROLL,PITCH,YAW", "Where the camera is, z up. Pitch looks down; radians, or as in 40deg."
        ),
    ] = None,
    distance: Annotated[
        float | None, option("METRES", "Or it squarely faces the targets' plane, this far off.")
    ] = None,
    head: Annotated[
        str | None, option("ANGLES", "Or it is on a robot's head, with these joint angles.")
    ] = None,
    robot: Annotated[str, option("NAME", "For --head: nao-top, nao-bottom or a URDF file.")] = "nao-top",
    link: Annotated[str | None, option("LINK", "The camera's link in that URDF.")] = None,
    height: Annotated[float, option("METRES", "The z at which the targets' centres move, or land.")] = 0.0,
    anchor: Annotated[
        str | None, option("PART", "A box's foot (the default) or centre is at that z.")
    ] = None,
    size: Annotated[
        float | None, option("METRES", "Track in 3-D, by a ball's width or a box's height.")
    ] = None,
    ballistic: Annotated[
        bool, typer.Option("--ballistic", help="Track free flight in 3-D, and predict the landing.")
    ] = False,
    ignore: Annotated[Path | None, option("PICTURE", "White where nothing is to be tracked.")] = None,
    min_area: Annotated[float | None, option("PIXELS", "The smallest blob: 12 unless given.")] = None,
    patience: Annotated[
        float | None, option("SECONDS", "How long an unseen target is kept: 1, or 2.5 for boxes.")
    ] = None,
    ahead: Annotated[float, option("SECONDS", "How far on to predict.")] = 0.2,
    detector: Detector = "default",
    seed: Seed = 0,
    fps: Annotated[float | None, option("RATE", "Replaces the frames' own times.")] = None,
    topic: Annotated[str | None, option("TOPIC", "The bag's image topic.")] = None,
    seconds: Annotated[float | None, option("SECONDS", "Stop after this much.")] = None,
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
    finish(out, outcome)
