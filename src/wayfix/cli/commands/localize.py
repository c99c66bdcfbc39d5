"""`wayfix localize`."""

from pathlib import Path
from typing import Annotated

import typer

from wayfix.cli.log_options import (
    BaseFrame,
    ImuTopic,
    MapTopic,
    Mount,
    OdomFrame,
    OdomTopic,
    Reference,
    ScanTopics,
    Since,
    Until,
    log_choices,
)
from wayfix.cli.options import DEFAULT_OUT, Out, Particles, Seed, Start, option
from wayfix.cli.start import parse_start
from wayfix.localization.settings import MOTIONS, SENSORS


def command(
    map_path: Annotated[
        Path,
        typer.Argument(metavar="MAP", help="A ROS map.yaml, a bag that holds a map, or a .pcd or .ply file."),
    ],
    log: Annotated[
        Path | None,
        typer.Argument(metavar="LOG", help="A bag or a CARMEN log. Default: MAP, if that is a bag."),
    ] = None,
    out: Out = DEFAULT_OUT,
    start: Start = None,
    since: Since = None,
    until: Until = None,
    reference: Reference = None,
    smooth: Annotated[bool, typer.Option("--smooth", help="Let later scans settle earlier ones.")] = False,
    mcap: Annotated[
        bool, typer.Option("--mcap", help="Also write localized.mcap, for Foxglove and RViz.")
    ] = False,
    params: Annotated[Path | None, option("FILE", "A Nav2 parameter file. Flags override it.")] = None,
    scan_topics: ScanTopics = None,
    odom_topic: OdomTopic = None,
    odom_frame: OdomFrame = None,
    base_frame: BaseFrame = None,
    mount: Mount = None,
    imu_topic: ImuTopic = None,
    map_topic: MapTopic = None,
    fix_topic: Annotated[
        str | None, option("TOPIC", "Poses in the map frame from outside, as from a tag or GNSS.")
    ] = None,
    reference_topic: Annotated[
        str | None, option("TOPIC", "Where --reference is a bag, its topic of poses.")
    ] = None,
    seed: Seed = 0,
    method: Annotated[
        str | None, option("NAME", "Another method, such as amcl: see docs/methods.md.")
    ] = None,
    particles: Particles = None,
    beams: Annotated[int | None, option("N", "Beams that a particle method weighs.")] = None,
    sensor: Annotated[str | None, option("MODEL", f"For a particle method: {' or '.join(SENSORS)}.")] = None,
    motion: Annotated[str | None, option("MODEL", f"For a particle method: {' or '.join(MOTIONS)}.")] = None,
) -> None:
    """Find and follow a robot on a map, from its lidar log."""
    from wayfix.cli.jobs.localize import EXPORT, LocalizeRequest, localize, with_parameters
    from wayfix.cli.terminal import finish, job

    flags: dict[str, object] = {
        "method": method,
        "start": None if start is None else parse_start(start, whole=True),
        "seed": seed,
        "particles": particles,
        "beams": beams,
        "sensor": sensor,
        "motion": motion,
    }
    settings = {name: value for name, value in flags.items() if value is not None}
    others = {"imu_topic": imu_topic, "fix_topic": fix_topic, "since": since, "until": until}
    choices = log_choices(scan_topics, odom_topic, odom_frame, base_frame, mount, **others)
    request = LocalizeRequest(
        map_path, log or map_path, reference, settings, choices, smooth, mcap, map_topic, reference_topic
    )
    inputs = [params]
    with job(out, inputs, optional=[EXPORT]) as folder:
        outcome = localize(with_parameters(request, params) if params else request, folder, inputs)
    finish(out, outcome)
