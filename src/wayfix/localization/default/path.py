"""Whether the best hypothesis continues the robot's path."""

from dataclasses import dataclass

from wayfix.odometry.motion import Continuity


@dataclass
class PathState:
    """A hypothesis at the end of an unbroken path needs less proof than one that a search has found."""

    followed: bool
    """It was given or tracked, and no scan has refuted it since."""
    tracked: bool = False
    """The same, where it was tracked and not only given."""
    broken: bool = False
    """A scan did not fit the one before, and none has fitted the map as well as usual since."""
    unmapped: float = 0.0
    """The share of the latest scan that the map does not cover, where that explains a poor score."""

    def continues(self, continuity: Continuity) -> bool:
        """Whether a tracked path leads on to this scan, so that rays which leave the map do not refute it."""
        return self.tracked and (continuity == "confirmed" or (self.unmapped > 0 and continuity != "broken"))

    def observe_fit(self, continuity: Continuity, unusual: bool) -> None:
        """Given how a scan fits the last, and whether it fits the map worse than usual."""
        self.broken = continuity in ("changed", "broken") or (self.broken and unusual)

    def observe_status(self, tracking: bool, unrefuted: bool) -> None:
        """Given what the integrity monitor and the belief say of the best hypothesis."""
        self.tracked = tracking or (self.tracked and unrefuted)
        self.followed = tracking or (self.followed and unrefuted)
