"""`wayfix landmarks`."""

from pathlib import Path
from typing import Annotated

import typer

from wayfix.cli.options import DEFAULT_OUT, Out, Particles, Seed, Start, option
from wayfix.cli.start import parse_start

_METHODS = (
    "default smooths the whole run, and maps it if there is no map. In a map: ekf, ukf, mht or particle. "
    "With the map set aside: slam (the default's way), ekf-slam, fastslam1 or fastslam2."
)


def command(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="A folder: odometry.csv and sightings.csv, UTIAS or Victoria Park."
        ),
    ],
    robot: Annotated[int | None, typer.Option(min=1, metavar="N", help="Which robot of a UTIAS set.")] = None,
    out: Out = DEFAULT_OUT,
    method: Annotated[str, option("NAME", _METHODS)] = "default",
    start: Start = None,
    seed: Seed = 0,
    no_identities: Annotated[
        bool, typer.Option("--no-identities", help="Ignore which landmark each sighting says that it is of.")
    ] = False,
    no_learn: Annotated[
        bool, typer.Option("--no-learn", help="Keep the models of robot.yaml, or else broad ones.")
    ] = False,
    particles: Particles = None,
) -> None:
    """Localize a robot among landmarks, or map them."""
    from wayfix.cli.jobs.landmarks import OPTIONAL, LandmarksRequest, estimate
    from wayfix.cli.terminal import finish, job

    pose = None if start is None else parse_start(start)
    request = LandmarksRequest(data, robot, method, pose, seed, not no_identities, not no_learn, particles)
    inputs: list[Path | None] = []
    with job(out, inputs, OPTIONAL) as folder:
        outcome = estimate(request, folder, inputs)
    finish(out, outcome)
