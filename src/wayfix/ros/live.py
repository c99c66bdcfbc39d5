"""The localizer of a running robot, whose map, start and settings may each arrive or change at any time."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wayfix.filters import checks
from wayfix.formats.parameters import Parameters
from wayfix.geometry.planar import Pose, between, compose
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid
from wayfix.lidar.scan import Scan
from wayfix.localization.localizer import Localizer
from wayfix.localization.start import START_VARIANCES
from wayfix.poses.estimate import Estimate, Status
from wayfix.ros.gate import Gate

AT_REST = 1e-3
"""Metres or radians of odometry, below which the robot has not moved."""
NEWS = 0.05
"""Metres or radians by which a resting robot's pose must change to be published again."""


class Start(NamedTuple):
    """A pose to go on from. With `odometry`, the base's pose in that frame then, later motion is added."""

    pose: Pose
    covariance: ArrayLike | None = None
    odometry: Pose | None = None


class Report(NamedTuple):
    """What to publish after a scan: map-to-odom, and the pose. Either is None if it is not to be sent."""

    time: float
    status: Status
    correction: Pose | None
    estimate: Estimate | None
    blind: bool


class LiveLocalizer:
    """`last` is the latest pose that the robot was steered by, and `localizer` is None until a map comes."""

    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self.localizer: Localizer | None = None
        self.last: Start | None = None
        self._gate = Gate(parameters["hold_time"], parameters["hold_distance"])
        self._start: Start | None = None
        self._published: Start | None = None

    def warm_up(self) -> None:
        """Drive through a made-up room, so that no kernel is left to compile while a robot moves."""
        room = OccupancyGrid(np.pad(np.full((59, 99), FREE), 1, constant_values=OCCUPIED), 0.05)
        angles = np.linspace(-3, 3, 120)
        sweep = partial(Scan, angle_min=-3.0, angle_increment=6 / 119, range_max=10.0, time_increment=5e-4)
        rehearsal = LiveLocalizer(self.parameters)
        rehearsal.set_map(room)
        for start in (None, Start((1.5, 1.5, 0.0))):
            rehearsal.set_start(start)
            for time in np.arange(12) / 10:
                x = 1.5 + time
                to_an_end = np.where(np.cos(angles) > 0, 5 - x, -x) / np.cos(angles)
                ranges = np.minimum(to_an_end, 1.5 / abs(np.sin(angles)))
                rehearsal.update(sweep(ranges, time=time), (x, 0.0, 0.0))

    def set_map(self, grid: OccupancyGrid) -> None:
        """Go on from the same pose, on this map."""
        self.localizer = self._build(grid)
        if self._start is None and self._gate.correction:
            self.set_start(self.last)

    def set_parameters(self, parameters: Parameters) -> None:
        """Go on from the same pose, with these settings."""
        before, self.parameters = self.parameters, parameters
        self._gate.hold_time, self._gate.hold_distance = parameters["hold_time"], parameters["hold_distance"]
        if self.localizer and (before.amcl, before["method"]) != (parameters.amcl, parameters["method"]):
            self.set_map(self.localizer.grid)

    def set_start(self, start: Start | None) -> None:
        """Go on from `start` or, with none, forget the pose and search the whole map."""
        if start:
            covariance = START_VARIANCES if start.covariance is None else start.covariance
            start = start._replace(covariance=checks.covariance(covariance, "its covariance", 3))
        self._start = self.last = start
        self._gate.stop()
        if self.localizer and start is None:
            self.localizer.reset()

    def request_update(self) -> None:
        """Have the next scan weighed and its pose published, though the robot has not moved."""
        self._published = None
        if self.localizer and hasattr(self.localizer.method, "request_update"):
            self.localizer.method.request_update()

    def update(self, scan: Scan, odometry: Pose) -> Report | None:
        """Localize one scan, if there is a map."""
        if self.localizer is None:
            return None
        given = self._apply_start(self.localizer, odometry, scan.time)
        estimate = self.localizer.update(scan, odometry)
        blind = not self.localizer.beams.returns
        self._gate.update(estimate, odometry, scan.time, blind)
        correction = self._gate.correction
        if correction is None:
            self._published = None
        else:
            covariance = estimate.covariance if self._gate.confirmed else None
            self.last = Start(compose(correction, odometry), covariance, odometry)
        if not self._gate.confirmed:
            # Whoever gave a start waits for a pose, and gets their own back: never a guess of ours.
            return Report(
                scan.time, "lost" if estimate.status == "lost" else "ambiguous", correction, given, blind
            )
        return Report(scan.time, "tracking", correction, estimate if self._is_news(odometry) else None, blind)

    def _build(self, grid: OccupancyGrid) -> Localizer:
        seed = max(self.parameters["random_seed"], 0)
        return Localizer(grid, seed=seed, method=self.parameters["method"], amcl=self.parameters.amcl)

    def _apply_start(self, localizer: Localizer, odometry: Pose, time: float) -> Estimate | None:
        start, self._start = self._start, None
        if start is None:
            return None
        pose = compose(start.pose, between(start.odometry or odometry, odometry))
        localizer.reset(pose, start.covariance)
        self._gate.trust(pose, odometry, time)
        self._published = None
        return Estimate(np.array(pose), np.array(start.covariance), "ambiguous")

    def _is_news(self, odometry: Pose) -> bool:
        """Whether to publish the pose. As in AMCL, a robot at rest does not repeat it."""
        before, now = self._published, self.last
        moved = before is None or _gap(before.odometry, odometry) >= AT_REST
        if before and now and not moved and _gap(before.pose, now.pose) < NEWS:
            return False
        self._published = now
        return True


def _gap(first: Pose | None, second: Pose) -> float:
    return math.hypot(*between(first, second))
