"""`wayfix map`."""

from pathlib import Path
from typing import Annotated

import typer

from wayfix.cli.log_options import (
    BaseFrame,
    ImuTopic,
    Mount,
    OdomFrame,
    OdomTopic,
    Reference,
    ScanTopics,
    Since,
    Until,
    log_choices,
)
from wayfix.cli.options import DEFAULT_OUT, Out, Seed, option
from wayfix.cli.start import parse_start
from wayfix.errors import InputError
from wayfix.mapping.settings import PARTICLES, PARTICLES_ALONE, Settings


def command(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG", help="ROS 1 or ROS 2 bags, or CARMEN logs.")],
    out: Out = DEFAULT_OUT,
    update: Annotated[
        Path | None, option("MAP", "Update and extend a copy of this map, in its frame.")
    ] = None,
    start: Annotated[
        str | None, option("X,Y,YAW", "With --update: roughly where the first log begins.")
    ] = None,
    resolution: Annotated[
        float | None, option("METRES", f"The side of a cell. Default: {Settings.resolution}.")
    ] = None,
    poses: Annotated[Path | None, option("FILE", "Draw the map from this TUM or CSV trajectory.")] = None,
    filter_only: Annotated[
        bool, typer.Option("--filter-only", help="Stop after the particle filter, with no pose graph.")
    ] = False,
    particles: Annotated[
        int | None, option("N", f"Default: {PARTICLES}, or {PARTICLES_ALONE} with --filter-only.")
    ] = None,
    seed: Seed = 0,
    reference: Reference = None,
    since: Since = None,
    until: Until = None,
    scan_topics: ScanTopics = None,
    odom_topic: OdomTopic = None,
    odom_frame: OdomFrame = None,
    base_frame: BaseFrame = None,
    mount: Mount = None,
    imu_topic: ImuTopic = None,
) -> None:
    """Build one map from lidar logs, or update a map."""
    from wayfix.cli.jobs.map import OPTIONAL, MapRequest, make_map, refuse_to_replace
    from wayfix.cli.terminal import finish, job

    if update and resolution is not None:
        raise InputError("--update keeps the old map's cells: leave out --resolution")
    if start is not None and (poses or not update):
        raise InputError("--start is a pose on the map to --update, for a log with no --poses")
    if update:
        refuse_to_replace(update, out)
    pose = None if start is None else parse_start(start)
    settings = Settings(
        Settings.resolution if resolution is None else resolution, particles, filter_only, seed
    )
    choices = log_choices(
        scan_topics, odom_topic, odom_frame, base_frame, mount, imu_topic=imu_topic, since=since, until=until
    )
    inputs: list[Path | None] = []
    with job(out, inputs, OPTIONAL) as folder:
        outcome = make_map(
            MapRequest(logs, reference, settings, choices, poses, update, pose), folder, inputs
        )
    finish(out, outcome)
