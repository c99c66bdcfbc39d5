"""The files that keep a robot's last pose for its next start: AMCL's lines of `key: value`, and our own."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.formats.yaml_files import number, read_yaml
from wayfix.geometry.planar import Pose, as_pose

VERSION = 1


class LastPose(NamedTuple):
    """The base's pose on the map with this digest, and its pose in the odometry frame at the same time."""

    map_digest: str
    time: float
    pose: Pose
    covariance: Array
    odometry: Pose


def read_saved_pose(path: Path, frame: str) -> Pose:
    """The pose in AMCL's file, which must be in `frame`."""
    fields = read_yaml(path)
    if str(fields.get("frame_id", frame)) != frame:
        raise InputError(f"{path} holds a pose in {fields['frame_id']!r}, and not in {frame!r}")
    x, y, yaw = (number(fields.get(key), f"{path}: {key}") for key in ("x", "y", "yaw"))
    return x, y, yaw


def write_saved_pose(path: Path, frame: str, time: float, pose: Pose) -> None:
    """Write AMCL's file."""
    x, y, yaw = pose
    _replace(
        path, f"timestamp: {time:.9f}\nframe_id: {frame}\nx: {x:.6f}\ny: {y:.6f}\nz: 0.0\nyaw: {yaw:.6f}\n"
    )


def read_last_pose(path: Path) -> LastPose:
    """Read our own file."""
    fields: Any = read_yaml(path)
    if fields.get("version") != VERSION:
        raise InputError(f"{path} is not a last pose of version {VERSION}")
    return LastPose(
        str(fields.get("map_digest")),
        number(fields.get("time"), f"{path}: time"),
        as_pose(fields.get("pose"), f"{path}: pose"),
        checks.covariance(fields.get("covariance"), f"{path}: covariance", 3),
        as_pose(fields.get("odometry"), f"{path}: odometry"),
    )


def write_last_pose(path: Path, last: LastPose) -> None:
    """Write our own file."""
    fields = {name: np.asarray(value).tolist() for name, value in last._asdict().items()}
    _replace(path, json.dumps({"version": VERSION, **fields}) + "\n")


def _replace(path: Path, text: str) -> None:
    """In one step, so that a reader never sees half of the file."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, "pose").write_text(text, encoding="utf-8")
        os.replace(Path(scratch, "pose"), path)
