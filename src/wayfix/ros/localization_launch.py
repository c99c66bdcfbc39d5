"""Stands in for nav2_bringup's localization_launch.py: the map server, wayfix and their lifecycle manager.

ros2 launch "$(wayfix node --launch-file)" map:=map.yaml params_file:=nav2_params.yaml
"""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import FindExecutable, LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.descriptions import ParameterFile
from nav2_common.launch import RewrittenYaml


def generate_launch_description() -> LaunchDescription:
    """The arguments that Nav2's own file has, but for composition, which a Python node cannot join."""
    return LaunchDescription(
        [
            DeclareLaunchArgument("params_file", description="Your Nav2 parameter file, unchanged"),
            DeclareLaunchArgument("map", default_value="", description="In place of yaml_filename"),
            DeclareLaunchArgument("namespace", default_value=""),
            DeclareLaunchArgument("use_sim_time", default_value="false"),
            DeclareLaunchArgument("autostart", default_value="true"),
            DeclareLaunchArgument("use_respawn", default_value="false"),
            DeclareLaunchArgument("log_level", default_value="info"),
            DeclareLaunchArgument("wayfix", default_value=FindExecutable(name="wayfix")),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Node]:
    def text(name: str) -> str:
        return LaunchConfiguration(name).perform(context)

    def flag(name: str) -> bool:
        return text(name).lower() in ("true", "1")

    # As in Nav2, the file is moved under the namespace, and may hold substitutions such as $(env NAME).
    namespace = text("namespace").strip("/")
    # The map is also written into it, since a node's own section can outrank a parameter that is passed.
    chosen_map = {"yaml_filename": text("map")} if text("map") else {}
    moved = RewrittenYaml(source_file=text("params_file"), root_key=namespace, param_rewrites=chosen_map)
    settings = ParameterFile(moved, allow_substs=True)
    clock = {"use_sim_time": flag("use_sim_time")}
    shared = {
        # Absolute, since some releases of bringup_launch.py have pushed it already, and others have not.
        "namespace": f"/{namespace}" if namespace else None,
        "output": "screen",
        "ros_arguments": ["--log-level", text("log_level")],
        "remappings": [("/tf", "tf"), ("/tf_static", "tf_static")],
    }
    managed = {"autostart": flag("autostart"), "node_names": ["map_server", "amcl"]}
    return [
        Node(
            package="nav2_map_server",
            executable="map_server",
            name="map_server",
            parameters=[settings, clock | chosen_map],
            respawn=flag("use_respawn"),
            respawn_delay=2.0,
            **shared,
        ),
        Node(
            executable=text("wayfix"),
            arguments=["node", "--params", str(settings.evaluate(context))],
            name="amcl",
            parameters=[clock],
            respawn=flag("use_respawn"),
            respawn_delay=0.1,  # 4 s after the last heartbeat, the manager calls the node and waits for good
            **shared,
        ),
        Node(
            package="nav2_lifecycle_manager",
            executable="lifecycle_manager",
            name="lifecycle_manager_localization",
            parameters=[settings, managed | clock],
            **shared,
        ),
    ]
