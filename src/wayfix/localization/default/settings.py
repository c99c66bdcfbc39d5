"""Every constant of the default method. None needs tuning; docs/contributing.md has the equations.

Evidence is in nats, as natural logarithms of odds. Motion is in views: a metre of driving or a radian of
turning brings a whole new one.
"""

from dataclasses import dataclass

from wayfix.poses.integrity import IntegrityLimits


@dataclass(frozen=True)
class TrackerSettings:
    """Each with its unit and its reason."""

    integrity: IntegrityLimits = IntegrityLimits()  # noqa: RUF009  # it is frozen

    # The weights
    kidnap: float = 11.0
    """Nats by which a jump to any one place is less likely than staying. Nothing falls further behind."""
    margin: float = 3.0
    """Nats that tell two fits apart, since the score of a right pose scatters by about this much."""
    tie: float = 1.0
    """Nats in one view that cell boundaries alone can make up, and that therefore count for nothing."""
    fair: tuple[float, float] = (2.0, -4.0)
    """Nats under which a view speaks for being off this map: for the best of a search, and while tracking."""
    most_off_map: float = 30.0
    """The most log odds of being off this map, so that a few good views undo them."""
    junk: float = -10.0
    """A scan may be junk, as when the lidar sees the floor. So a score under this hardly falls further."""
    one_floor: float = 1000.0
    """Square metres. On a larger map more wrong places fit by chance, so each starts as much less likely."""
    most_hypotheses: int = 100

    # Motion and matching
    slip: tuple[float, float] = (0.3, 0.2)
    """Metres and radians of deviation, for wheels that skid or a robot that is bumped."""
    slip_chance: float = 0.03
    """Of that in a step, and of a sensor that was set aside being right."""
    stall_chance: float = 0.005
    """Of odometry that runs on or jumps while the robot stays."""
    slip_interval: float = 0.5
    """Views between routine checks for a slip, where the lidar's own motion has not ruled one out."""
    unlikeliest: float = -9.0
    """The least log probability of a step: one that is further from the odometry is a slip."""
    independent_scans: float = 10.0
    """In one view. So many have errors of their own, as the beams move on to other cells of the map."""
    period: float = 0.09
    """Seconds. Scans that follow sooner, and fit the one before, give a pose but leave the belief as it
    is predicted."""
    learning_interval: float = 0.4
    """Views between observations of the lidar's errors and of the map's changes."""
    least_mapped: float = 0.3
    """The share of a scan that the map must cover, for the robot to be on it."""
    sharp: float = 0.05
    """Metres of deviation within which a pose off the map scores as the true one does, with no match."""

    # Searching
    first_shortfall: float = 5.0
    """Nats under a perfect map's score that are taken as usual at first: those of a lightly cluttered
    room."""
    memory: float = 10.0
    """Views over which the usual shortfall is averaged."""
    revisit: float = 0.3
    """Views after which a search may find something new."""
    alarm: float = 9.0
    """Nats by which a scan that still fits must fall short of the usual, to be searched for at once."""
    relapse: float = 1.0
    """Views over which a shortfall that a search has found no cause for becomes suspect again."""
    patience: int = 40
    """Scans after which it may too, though the robot stands still, since people move on."""
    first_parts: int = 40
    """The very first update searches the whole of a map with no more parts. Any other searches one part."""
    found: tuple[float, float] = (0.5, 0.3)
    """Metres and radians of deviation: what a search knows of a candidate before it is matched."""
