"""The arguments of the commands that read a lidar log."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wayfix.cli.options import option
from wayfix.cli.start import parse_start

LogPath = Annotated[Path, typer.Argument(metavar="LOG", help="A ROS 1 or ROS 2 bag, or a CARMEN log.")]
Reference = Annotated[
    Path | None, option("FILE", "A TUM or CSV trajectory, or a bag, to measure errors against.")
]
ScanTopics = Annotated[
    list[str] | None,
    typer.Option("--scan-topic", metavar="TOPIC", help="A lidar to use; repeat it for more. Default: all."),
]
OdomTopic = Annotated[str | None, option("TOPIC", "Take odometry from this topic; 'none' to use none.")]
OdomFrame = Annotated[str | None, option("FRAME", "The frame that odometry is given in.")]
BaseFrame = Annotated[str | None, option("FRAME", "The frame whose pose is estimated.")]
Mount = Annotated[str | None, option("X,Y,YAW", "The lidar's pose on the base. It overrides the bag's.")]
ImuTopic = Annotated[str | None, option("TOPIC", "Take the gyro from this topic; 'none' to use none.")]
Since = Annotated[
    str | None,
    typer.Option("--from", metavar="TIME", help="Begin at a time of day (14:02), or so many seconds in."),
]
Until = Annotated[str | None, typer.Option("--to", metavar="TIME", help="End at such a time.")]
MapTopic = Annotated[str | None, option("TOPIC", "Where MAP is a bag, the map's topic.")]


def log_choices(
    scan_topics: list[str] | None,
    odom_topic: str | None,
    odom_frame: str | None,
    base_frame: str | None,
    mount: str | None,
    **others: str | None,
) -> dict[str, Any]:
    """Those of the flags that were given, as arguments of `read_log`."""
    choices = {
        "scan_topics": scan_topics,
        "odom_topic": odom_topic,
        "odom_frame": odom_frame,
        "base_frame": base_frame,
        "mount": mount and parse_start(mount, "--mount"),
    }
    return {name: value for name, value in (choices | others).items() if value}
