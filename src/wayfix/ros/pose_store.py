"""Where a robot last was on each map, kept on disk for its next start."""

import hashlib
import os
from pathlib import Path

import numpy as np

from wayfix.clouds.map import CloudMap
from wayfix.formats.saved_pose import LastPose, read_last_pose, write_last_pose
from wayfix.lidar.grid import OccupancyGrid


def digest_of(grid: OccupancyGrid | CloudMap) -> str:
    """What tells one map from another, since the message has no name."""
    if isinstance(grid, CloudMap):
        return hashlib.sha256(np.sort(grid.points(-1).round(), axis=0).tobytes()).hexdigest()[:16]
    digest = hashlib.sha256(repr((grid.cells.shape, grid.resolution, grid.origin)).encode())
    digest.update(grid.cells.data)
    return digest.hexdigest()[:16]


def folder_of(node_name: str) -> Path:
    """The folder of the robot whose node has this full name. Robots differ in namespace or in domain."""
    home = os.path.expanduser(os.environ.get("ROS_HOME") or "~/.ros")
    return Path(home, "wayfix", f"domain-{os.environ.get('ROS_DOMAIN_ID') or 0}", node_name.lstrip("/"))


class PoseStore:
    """One file for each map, in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, digest: str) -> LastPose | None:
        """The last pose on this map, if there is one."""
        return read_last_pose(self._path(digest)) if self._path(digest).exists() else None

    def write(self, last: LastPose) -> None:
        """Keep this pose."""
        self.folder.mkdir(parents=True, exist_ok=True)
        write_last_pose(self._path(last.map_digest), last)

    def discard(self, digest: str) -> None:
        """The robot is no longer where the file says."""
        self._path(digest).unlink(missing_ok=True)

    def _path(self, digest: str) -> Path:
        return self.folder / f"{digest}.json"
