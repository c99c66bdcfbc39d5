"""What `Localizer` asks of a method, and what the default method asks of its parts.

A part's poses are rows of three or six entries, as `wayfix.poses` describes, in the frame of
`MapParts.origin`.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose
from wayfix.lidar.changes import Changes
from wayfix.odometry.motion import ScanMotion
from wayfix.poses.estimate import Estimate, PoseBelief


@runtime_checkable
class Method(Protocol):
    """One way to localize. `Localizer` hands it clean input."""

    def reset(self, start: Any, covariance: Array) -> None:
        """Believe in `start` with this covariance or, if it is None, in the whole map."""

    def update(self, motion: ScanMotion) -> Estimate:
        """Move by the motion's step, then sense with its beams."""

    @property
    def belief(self) -> PoseBelief:
        """Where the robot may be."""


@runtime_checkable
class FullMethod(Method, Protocol):
    """A method that also takes outside fixes, and learns. It gets the checked and calibrated odometry."""

    def add_fix(self, pose: Pose, covariance: Array, share: float) -> None:
        """The base is said to be here at the next scan.

        `share` is how independent that is of the last fix.
        """

    def fit(self, pose: Array) -> float:
        """The share of the latest scan that lies on the map's surfaces, with the base at `pose`."""

    @property
    def learned(self) -> dict[str, float | None]:
        """What self-calibration has found, with None for what is not measured."""

    def changes(self) -> Changes:
        """Where the building is known to differ from its map."""


@runtime_checkable
class Requestable(Protocol):
    """A method that does less while the robot stands."""

    def request_update(self) -> None:
        """Use the next scan in full, though the robot has not moved."""


class Points(Protocol):
    """A scan or a cloud, made ready for the parts."""

    @property
    def points(self) -> Array:
        """(n, 2) or (n, 3), in the base frame."""


Stage = Literal["rough", "fine", "full"]
"""Of a registration: from far off with few points, from nearby with all, or one and then the other."""


class Registration(Protocol):
    """Finds the pose near a start at which a scan fits the map."""

    basin: Array
    """For each entry of a pose, the error from which `align` surely converges."""

    def align(
        self, scan: Any, starts: Array, means: Array, information: Array, stage: Stage
    ) -> tuple[Array, Array, Array]:
        """For each start, with a Gaussian prior: the mode, the scan's information there, and its fit."""

    def fit(self, scan: Any, pose: Array) -> float:
        """The share of the scan that lies on the map's surfaces at `pose`."""

    def finish(
        self, scan: Any, pose: Array, covariance: Array, motion: ScanMotion
    ) -> tuple[Any, Array, Array]:
        """The scan, pose and covariance to report: de-skewed, and with the errors that no scans remove."""


class Scorer(Protocol):
    """Says how strongly a scan speaks for a pose, in nats against "the robot is somewhere else"."""

    def scores(self, scan: Any, poses: Array) -> Array:
        """One for each pose."""

    def best_score(self, scan: Any) -> float:
        """What the scan would score on a perfect map."""


@runtime_checkable
class PartialScorer(Protocol):
    """A scorer that knows where its map ends."""

    def mapped_part(self, scan: Any, pose: Array) -> tuple[float, float]:
        """The share of the scan that the map covers at `pose`, and the nats that this part falls short."""


class Search(Protocol):
    """Finds the poses on the whole map at which a scan may fit."""

    @property
    def parts(self) -> int:
        """How many calls of `candidates` cover the map."""

    @property
    def area(self) -> float:
        """Square metres in which the robot may stand."""

    def candidates(self, scan: Any, part: int | None, thorough: bool) -> Array:
        """Some tens of roughly matched poses, from one part or all.

        Unless `thorough`, only good fits matter.
        """


@runtime_checkable
class HeightSearch(Protocol):
    """A search in space, where a start or a fix that is planar needs a height."""

    def completed(self, scan: Any, place: Array) -> Array:
        """The whole poses with this x, y and yaw at which the scan may fit, the best first."""


@runtime_checkable
class MirrorSearch(Protocol):
    """A search that can tell a mirrored map or scan, parts of which fit wherever a building is symmetric."""

    def mirrored_score(self, scan: Any, part: int | None) -> float:
        """The best score of the scan's mirror image."""


@runtime_checkable
class Learner(Protocol):
    """A part that learns from trusted poses."""

    def learn(self, scan: Any, pose: Array, moved: bool) -> None:
        """`moved` says that the scan is new evidence since the last for which it said so."""

    def forget(self) -> None:
        """The pose is in doubt: drop what a wrong one could have taught."""

    @property
    def learned(self) -> dict[str, float | None]:
        """By name."""


@runtime_checkable
class ChangeDetector(Protocol):
    """A scorer that learns where the map is out of date."""

    def changes(self) -> Changes:
        """In the map frame."""


class MapParts(NamedTuple):
    """All that the default method knows of a map."""

    origin: tuple[float, ...]
    """The frame that the parts work in, in the map frame. It keeps their coordinates small."""
    prepare: Callable[[ScanMotion], Points | None]
    """The scan for the other parts, or None if it is of no use."""
    registration: Registration
    scorer: Scorer
    search: Search
