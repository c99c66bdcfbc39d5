"""What `Localizer` asks of a method."""

from typing import Protocol

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Beams
from wayfix.poses.estimate import Estimate, PoseBelief


class Method(Protocol):
    """One way to localize. `Localizer` hands it clean input."""

    def reset(self, start: Pose | None, covariance: Array) -> None:
        """Believe in `start` with this 3 x 3 covariance or, with no start, in the whole map."""

    def update(self, beams: Beams | None, step: Pose | None) -> Estimate:
        """Move by the odometry's `step`, then sense.

        `step` is None if there is no odometry to trust, and `beams` is None for an unusable scan.
        """

    @property
    def belief(self) -> PoseBelief:
        """Where the robot may be."""
