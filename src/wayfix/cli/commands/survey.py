"""`wayfix survey`."""

from pathlib import Path
from typing import Annotated

import typer

from wayfix.cli.log_options import MapTopic, ScanTopics
from wayfix.cli.options import DEFAULT_OUT, Out, Seed, option


def command(
    site: Annotated[
        Path, typer.Argument(metavar="MAP", help="A ROS map's YAML file, or a bag that holds a map.")
    ],
    out: Out = DEFAULT_OUT,
    reach: Annotated[
        float | None, option("METRES", "How far the lidar sees. Default: the log's, or 12.")
    ] = None,
    fov: Annotated[
        str | None,
        typer.Option(
            "--fov", "--view", metavar="DEGREES", help="How wide it sees. Default: the log's, or 360."
        ),
    ] = None,
    log: Annotated[
        Path | None, typer.Option("--log", metavar="LOG", help="A recording of that lidar.")
    ] = None,
    scan_topics: ScanTopics = None,
    map_topic: MapTopic = None,
    seed: Seed = 0,
) -> None:
    """Show where on a map localization will be loose or ambiguous."""
    from wayfix.cli.jobs.survey import lidar_of, make_survey
    from wayfix.cli.terminal import finish, job

    inputs: list[Path | None] = []
    with job(out, inputs) as folder:
        reach, view = lidar_of(reach, fov, log, scan_topics, inputs)
        outcome = make_survey(site, map_topic, reach, view, seed, folder, inputs)
    finish(out, outcome)
