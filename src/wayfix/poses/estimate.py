"""What every localizer answers."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.geometry.spatial import to_matrix
from wayfix.poses.algebra import transform_of

Status = Literal["tracking", "ambiguous", "lost"]
STATUSES = get_args(Status)
Reason = Literal["", "unchecked", "rivals", "loose", "off-map", "no-fit", "scans", "mount"]
"""Why the status is not "tracking". docs/localization.md explains each."""
REASONS = get_args(Reason)


@dataclass(frozen=True, eq=False)
class Estimate:
    """The base's x, y and yaw in the map frame at `time`, and their 3 x 3 covariance.

    Unless `status` is "tracking", the pose is only the best guess, and NaN if there is none.
    """

    pose: Array
    covariance: Array
    status: Status
    time: float = math.nan
    reason: Reason = ""
    followed: bool = False
    """Whether this one place has been followed since it was tracked or given, and no scan refutes it."""
    spatial: tuple[Array, Array] | None = None
    """On a 3-D map: x, y, yaw, z, pitch and roll, and their 6 x 6 covariance."""

    def __post_init__(self) -> None:
        if self.status == "tracking" and not self.followed:
            object.__setattr__(self, "followed", True)
        object.__setattr__(self, "pose", frozen(np.array(self.pose, np.float64)))
        object.__setattr__(self, "covariance", frozen(np.array(self.covariance, np.float64)))

    @property
    def whole(self) -> tuple[Array, Array]:
        """`spatial` on a 3-D map, and else the planar pose and covariance."""
        return self.spatial or (self.pose, self.covariance)

    @property
    def matrix(self) -> Array:
        """The base in the map frame, 4 x 4."""
        return to_matrix(transform_of(self.whole[0]))


NO_GUESS = Estimate(np.full(3, np.nan), np.full((3, 3), np.nan), "lost", reason="no-fit")


class PoseBelief(NamedTuple):
    """Particles or hypotheses: (n, 3) poses in the map frame, and (n,) weights that sum to one."""

    poses: Array
    weights: Array
