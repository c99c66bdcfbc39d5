"""What the user says of a recording."""

from collections.abc import Sequence
from dataclasses import dataclass

from wayfix.geometry.planar import Pose


@dataclass(frozen=True)
class Choices:
    """What to read from a bag. Whatever is not given is found."""

    scan_topics: Sequence[str] | None = None
    odom_topic: str | None = None
    """A topic of nav_msgs/Odometry, or "none" to do without."""
    odom_frame: str | None = None
    base_frame: str | None = None
    mount: Pose | None = None
    """The lidar's pose on the base, in place of the bag's."""
    imu_topic: str | None = None
    """A topic of sensor_msgs/Imu, or "none" to do without."""
    fix_topic: str | None = None
    """A topic of poses or positions in the map frame, as from a tag or GNSS. None is read unless named."""
    clouds: bool = False
    """Whether a bag that also has scans gives its clouds, as a point-cloud map needs."""

    def __post_init__(self) -> None:
        if isinstance(self.scan_topics, str):
            object.__setattr__(self, "scan_topics", [self.scan_topics])
