"""AMCL's parameters, from a Nav2, Beluga or ROS 1 file or from a running node, under Nav2's names."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wayfix.errors import InputError
from wayfix.formats.yaml_files import number, read_yaml
from wayfix.localization.methods import METHODS
from wayfix.localization.settings import AmclSettings, check_choice

if TYPE_CHECKING:  # a respawned node must answer before Numba has loaded
    from wayfix.geometry.planar import Pose

TUNING = asdict(AmclSettings())
INTERFACE: dict[str, Any] = {
    "base_frame_id": "base_footprint",
    "odom_frame_id": "odom",
    "global_frame_id": "map",
    "scan_topic": "scan",
    "map_topic": "map",
    "first_map_only": False,
    "tf_broadcast": True,
    "transform_tolerance": 1.0,
    "set_initial_pose": False,
    "always_reset_initial_pose": False,
    **{f"initial_pose.{axis}": 0.0 for axis in ("x", "y", "z", "yaw")},
    **{f"initial_pose.covariance_{axis}": 0.0 for axis in ("x", "y", "yaw")},  # Beluga's
    "save_pose_rate": 0.5,
    "initialize_at_saved_pose": False,
    "saved_pose_filepath": str(Path(tempfile.gettempdir(), "amcl_saved_pose")),
    "random_seed": -1,
    "bond_heartbeat_period": 0.1,
    "autostart_node": False,
    "use_sim_time": False,
    # Our own.
    "method": "default",
    "max_deviation": 1.0,
    "always_broadcast": False,
    "update_period": 0.1,
    "imu_topic": "auto",
    "fix_topic": "pose_fix",
    "cloud_map": "",
}
DEFAULTS = TUNING | INTERFACE

_RANGE_LIMITS = ("laser_min_range", "laser_max_range")
_NOT_NEGATIVE = ("transform_tolerance", "max_deviation", "update_period")
_ROS1_NAMES = {
    **{f"odom_alpha{at}": f"alpha{at}" for at in range(1, 6)},
    **{f"laser_{name}": name for name in ("max_beams", "sigma_hit", "lambda_short")},
    **{f"laser_z_{part}": f"z_{part}" for part in ("hit", "rand", "short", "max")},
    **{f"initial_pose_{old}": f"initial_pose.{new}" for old, new in zip("xya", ("x", "y", "yaw"))},
    **{
        f"initial_cov_{old * 2}": f"initial_pose.covariance_{new}"
        for old, new in zip("xya", ("x", "y", "yaw"))
    },
    "odom_model_type": "robot_model_type",
    "kld_err": "pf_err",
    "kld_z": "pf_z",
}


class Parameters:
    """Checked values. `parameters[name]` is the one `given`, or else Nav2's default."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = {name: _typed(name, value) for name, value in given.items() if name in DEFAULTS}
        self.amcl = AmclSettings(**{name: self[name] for name in TUNING})
        check_choice(self["method"], tuple(METHODS), "method")

    def __getitem__(self, name: str) -> Any:
        return self.given.get(name, DEFAULTS[name])

    @property
    def start(self) -> "Pose | None":
        """The initial pose, if one is set."""
        x, y, yaw = (self[f"initial_pose.{axis}"] for axis in ("x", "y", "yaw"))
        return (x, y, yaw) if self["set_initial_pose"] else None

    @property
    def start_covariance(self) -> list[float] | None:
        """The variances of the start's x, y and yaw, if there are any."""
        variances = [self[f"initial_pose.covariance_{axis}"] for axis in ("x", "y", "yaw")]
        return variances if self.start and any(variances) else None

    def choices(self) -> dict[str, Any]:
        """The topic and frames that were given, as arguments of `read_log`."""
        topic = self.given.get("scan_topic")
        frames = {
            "base_frame": self.given.get("base_frame_id"),
            "odom_frame": self.given.get("odom_frame_id"),
        }
        return {name: value for name, value in {"scan_topics": topic and [topic], **frames}.items() if value}

    def unneeded(self, method: str) -> str | None:
        """A sentence that names the given tuning values for which the default method has no use."""
        names = [name for name in TUNING if name in self.given and name not in _RANGE_LIMITS]
        if method != "default" or not names:
            return None
        return (
            f"The default method needs no tuning, and ignores {', '.join(names)}. The method amcl uses them."
        )


def read_parameters(path: Path | str, optional: bool = False) -> Parameters:
    """AMCL's parameters in a file, whatever their namespace and whichever other nodes it sets up.

    If they are `optional`, a ROS 2 file that sets up other nodes alone gives the defaults.
    """
    content = dict(_flat(read_yaml(path)))
    try:
        if optional and any(".ros__parameters." in key for key in content):
            return Parameters(repaired(_ros2_section(content)))
        return Parameters(repaired(_ros2_section(content) or _ros1_section(content)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def repaired(given: Mapping[str, Any]) -> dict[str, Any]:
    """The values with the mends that AMCL makes when it is configured."""
    values = {name: _typed(name, value) for name, value in given.items() if name in DEFAULTS}
    for name in ("min_particles", "max_particles", "laser_likelihood_max_dist"):
        if values.get(name, 0) < 0:
            del values[name]
    if (fewest := (DEFAULTS | values)["min_particles"]) > (DEFAULTS | values)["max_particles"]:
        values["max_particles"] = fewest
    if values.get("resample_interval", 1) <= 0:
        values["resample_interval"] = 1
    if values.get("laser_model_type") not in (None, "beam", "likelihood_field_prob"):
        values["laser_model_type"] = "likelihood_field"
    for old, new in (("diff", "Differential"), ("omni", "Omni")):  # the names of ROS 1, Foxy and Beluga
        if values.get("robot_model_type", "").startswith(old):
            values["robot_model_type"] = f"nav2_amcl::{new}MotionModel"
    return values


def _typed(name: str, value: Any) -> Any:
    """The value in the type of its default. A whole number will do for a real one, and the reverse."""
    kind = type(DEFAULTS[name])
    if kind in (bool, str):
        if not isinstance(value, kind) or value == "":
            raise InputError(
                f"{name} must be {'true or false' if kind is bool else 'a name'}, not {value!r:.60}"
            )
        return value.lstrip("/") if isinstance(value, str) and name.endswith("frame_id") else value
    parsed = number(value, name)
    if parsed < 0 and (name in _NOT_NEGATIVE or "covariance" in name):
        raise InputError(f"{name} must be 0 or more, not {value}")
    if kind is int and not parsed.is_integer():
        raise InputError(f"{name} must be a whole number, not {value}")
    return kind(parsed)


def _flat(content: Mapping[Any, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in content.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value


def _ros2_section(content: dict[str, Any]) -> dict[str, Any]:
    """The values under a node called amcl, over those under a wildcard."""
    nodes: dict[str, dict[str, Any]] = {}
    for key, value in content.items():
        node, found, name = key.partition(".ros__parameters.")
        if found:
            nodes.setdefault(node.replace(".", "/").strip("/"), {})[name] = value
    shared = [node for node in nodes if node.endswith("*")]
    named = [node for node in nodes if re.search(r"(^|/)amcl$", node)]
    named = named or [node for node in nodes if node not in shared and "max_particles" in nodes[node]]
    if len(robots := [node for node in named if "*" not in node]) > 1:
        raise InputError(f"it sets up several localizers ({', '.join(robots)}): give a file with one")
    in_order = shared + sorted(named, key=robots.__contains__)
    return {name: value for node in in_order for name, value in nodes[node].items() if name in DEFAULTS}


def _ros1_section(content: dict[str, Any]) -> dict[str, Any]:
    """The values at the top of the file, or right under `amcl`. In ROS 1 an initial pose always applies."""
    names = {key.removeprefix("amcl."): value for key, value in content.items()}
    values = {_ROS1_NAMES.get(name, name): value for name, value in names.items()}
    if not values.keys() & DEFAULTS.keys():
        raise InputError("it holds no AMCL parameters: they belong under `amcl:` and then `ros__parameters:`")
    return {"set_initial_pose": "initial_pose_x" in names} | values
