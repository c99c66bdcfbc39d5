"""`wayfix node`."""

from pathlib import Path
from typing import Annotated

import typer

import wayfix
from wayfix.cli.options import option
from wayfix.errors import MissingExtraError

CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}


def command(
    context: typer.Context,
    params: Annotated[Path | None, option("FILE", "A Nav2 parameter file, whatever the namespace.")] = None,
    autostart: Annotated[
        bool, typer.Option("--autostart", help="Become active without a lifecycle manager.")
    ] = False,
    launch_file: Annotated[
        bool, typer.Option("--launch-file", help="Print the path of the launch file, and stop.")
    ] = False,
    behavior_tree: Annotated[
        bool, typer.Option("--behavior-tree", help="Print the path of the behavior tree, and stop.")
    ] = False,
) -> None:
    """Run in ROS 2, in place of Nav2's AMCL.

    ROS's own arguments follow --ros-args, as for any node.
    """
    if launch_file or behavior_tree:
        name = "localization_launch.py" if launch_file else "navigate_to_pose_w_relocalization.xml"
        print(Path(wayfix.__file__).parent / "ros" / name)
        return
    from wayfix.formats.parameters import read_parameters

    given = read_parameters(params, optional=True).given if params else {}
    if context.args and context.args[0] != "--ros-args":
        raise typer.BadParameter(f"{context.args[0]} is not an option, and ROS's arguments follow --ros-args")
    try:
        from wayfix.ros.node import run
    except ImportError as error:
        raise MissingExtraError(
            f"the node needs ROS 2 and Nav2's messages ({error}). Source /opt/ros/DISTRO/setup.bash, and "
            "install wayfix in an environment made with: python3 -m venv --system-site-packages"
        ) from None
    if not run(context.args, given | ({"autostart_node": True} if autostart else {})):
        raise typer.Exit(1)
