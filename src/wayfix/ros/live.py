"""The localizer of a running robot, whose map, start and settings may each arrive or change at any time."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.clouds.cloud import Cloud
from wayfix.clouds.map import CloudMap
from wayfix.errors import InputError
from wayfix.formats.parameters import Parameters
from wayfix.formats.saved_pose import LastPose
from wayfix.geometry.planar import Pose, between, compose, invert
from wayfix.geometry.spatial import Transform, planar, to_spatial
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid
from wayfix.lidar.scan import Scan
from wayfix.localization.localizer import Localizer
from wayfix.localization.start import START_VARIANCES, as_covariance, fault_of_start
from wayfix.odometry.measurements import Measurement, PoseFix
from wayfix.poses.algebra import map_to_odometry
from wayfix.poses.estimate import Estimate
from wayfix.poses.mixture import same_place
from wayfix.ros.broadcast import is_drivable
from wayfix.ros.pose_store import digest_of

AT_REST = 1e-3
"""Metres or radians of odometry, below which the robot has not moved."""
REPUBLISH = 0.05
"""Metres or radians by which a resting robot's pose must change to be published again."""
FARTHEST = 10.0
"""Metres or radians that a robot may move while the node is down. Nav2 halts it within one."""


class Start(NamedTuple):
    """A pose to go on from. With `odometry`, the base's pose in that frame then, later motion is added."""

    pose: Pose
    covariance: ArrayLike | None = None
    odometry: Pose | None = None


class Report(NamedTuple):
    """A scan's estimate, and what to publish: map-to-odom and `amcl_pose`, each None if not to be sent."""

    estimate: Estimate
    odometry: Pose
    drivable: bool
    correction: Pose | Transform | None
    amcl_pose: Estimate | None


class LiveLocalizer:
    """`localizer` is None until a map comes, and `last` is None while the robot may not drive.

    The first scan takes the first there is of: a start; the pose `carried` over from before a reset of the
    node, if it is on this map; and the pose `saved` by an earlier run, which only chooses among places.
    """

    def __init__(self, parameters: Parameters) -> None:
        self.parameters, self.map_digest = parameters, ""
        self.localizer: Localizer | None = None
        self.last: LastPose | None = None
        self.carried: LastPose | None = None
        self.saved: LastPose | None = None
        self._start: Start | None = None
        self._published: LastPose | None = None

    @property
    def is_steady(self) -> bool:
        """Whether the robot may drive, and nothing waits for the next scan."""
        return bool(self.last and self._published and not self._start)

    def warm_up(self) -> None:
        """Drive through a made-up room, so that no kernel is left to compile while a robot moves."""
        room = OccupancyGrid(np.pad(np.full((59, 99), FREE), 1, constant_values=OCCUPIED), 0.05)
        localizer = self._build(room)
        localizer.reset((1.5, 1.5, 0.0))
        angles = np.linspace(-3, 3, 120)
        for time in np.arange(0, 2, 0.1).tolist():  # a baseline method compiles only what it meets
            to_an_end = (np.where(np.cos(angles) > 0, 3.5, -1.5) - time) / np.cos(angles)
            ranges = np.minimum(to_an_end, 1.5 / abs(np.sin(angles)))
            scan = Scan(ranges, angle_min=-3.0, angle_increment=6 / 119, range_max=9.0, time=time)
            localizer.update(scan, (time, 0.0, 0.0))

    def set_map(self, grid: OccupancyGrid | CloudMap) -> None:
        """Search this map, unless it is the one in use. What was learned about the sensors is kept."""
        if (digest := digest_of(grid)) != self.map_digest:
            self.localizer, self.map_digest = self._build(grid), digest
            self.last = self.saved = self._published = None
            self.localizer.compile_kernels()

    def set_parameters(self, parameters: Parameters) -> None:
        """Go on from the same pose, with these settings."""
        before, self.parameters = self.parameters, parameters
        if self.localizer and (before.amcl, before["method"]) != (parameters.amcl, parameters["method"]):
            self.localizer = self._build(self.localizer.grid, before["method"] == parameters["method"])
            if self.last and not self._start:
                self._start = Start(self.last.pose, self.last.covariance, self.last.odometry)

    def set_start(self, start: Start | None) -> None:
        """Go on from `start` or, with none, forget the pose and search the whole map."""
        if start:
            covariance = START_VARIANCES if start.covariance is None else start.covariance
            self._start = start._replace(covariance=as_covariance(covariance, "its covariance"))
            self.check_start()
            return
        self._start = self.last = self.carried = self.saved = self._published = None
        if self.localizer:
            self.localizer.reset()

    def check_start(self) -> None:
        """Refuse a start that is off the map or inside a wall, once there is a map."""
        start, localizer = self._start, self.localizer
        if start and localizer and (fault := fault_of_start(localizer.grid, start.pose)):
            self._start = self._published = None  # its sender may be waiting for a pose
            raise InputError(fault)

    def request_update(self) -> None:
        """Have the next scan weighed and its pose published, though the robot has not moved."""
        self._published = None
        if self.localizer:
            self.localizer.request_update()

    def update(
        self, scan: Scan | Cloud, base: Pose | Transform, readings: Iterable[Measurement]
    ) -> Report | None:
        """Localize one scan, if there is a map, given the odometry's `base` at its stamp and the rest."""
        if self.localizer is None:
            return None
        odometry = planar(base)
        for reading in readings:
            self.localizer.add(reading)
        given = self._apply_start(self.localizer, scan.time, odometry)
        estimate = self.localizer.add(scan)
        assert estimate
        drivable = is_drivable(estimate, self.parameters["max_deviation"])
        x, y, yaw = estimate.pose[:3].tolist()
        now = LastPose(self.map_digest, scan.time, (x, y, yaw), estimate.covariance, odometry)
        self.last = now if drivable else None
        if self.saved:
            self._settle_saved(self.saved, now, estimate, bool(self.localizer.beams.returns))
        if not (drivable or (self.parameters["always_broadcast"] and math.isfinite(x))):
            # Whoever gave a start waits for a pose, and gets their own back: never a guess of ours.
            self._published = None
            return Report(estimate, odometry, False, None, given)
        correction: Pose | Transform = compose(now.pose, invert(odometry))
        if estimate.spatial:
            correction = map_to_odometry(estimate.spatial[0], to_spatial(base))
        return Report(estimate, odometry, drivable, correction, estimate if self._has_changed(now) else None)

    def _build(self, grid: OccupancyGrid | CloudMap, keep_calibration: bool = True) -> Localizer:
        settings = self.parameters
        return Localizer(
            grid,
            seed=max(settings["random_seed"], 0),
            method=settings["method"],
            amcl=settings.amcl,
            odometry=self.localizer.odometry if self.localizer and keep_calibration else None,
        )

    def _apply_start(self, localizer: Localizer, time: float, odometry: Pose) -> Estimate | None:
        start, carried, self._start, self.carried = self._start, self.carried, None, None
        if start:
            self.saved = None
            pose = compose(start.pose, between(start.odometry or odometry, odometry))
            localizer.reset(pose, start.covariance)
            self._published = None
            return Estimate(np.array(pose), np.array(start.covariance), "ambiguous")
        if carried and carried.map_digest == self.map_digest:
            self.saved = None
            localizer.reset(*_propagated(carried, odometry))
        elif self.saved:
            localizer.add(PoseFix(time, *_propagated(self.saved, odometry)))
        return None

    def _settle_saved(self, saved: LastPose, now: LastPose, estimate: Estimate, has_returns: bool) -> None:
        """The first scan with returns judges the saved pose. If it is the best place, that is followed.

        Along a bare aisle it could not become "tracking", since the places next to it fit as well.
        """
        pose, covariance = _propagated(saved, now.odometry)
        self.saved = None if has_returns else saved
        if has_returns and estimate.reason in ("rivals", "loose") and same_place(pose, now.pose):
            self._start = Start(now.pose, covariance, now.odometry)

    def _has_changed(self, now: LastPose) -> bool:
        """Whether to publish the pose. As in AMCL, a robot at rest does not repeat it."""
        before = self._published
        if before and gap(before.odometry, now.odometry) < AT_REST and gap(before.pose, now.pose) < REPUBLISH:
            return False
        self._published = now
        return True


def _propagated(last: LastPose, odometry: Pose) -> tuple[Pose, Array]:
    """The pose now, and its covariance.

    Odometry that is nearer to zero than to its last reading was restarted, and says nothing of the way.
    """
    way = between(last.odometry, odometry)
    ran_on = math.hypot(*way) <= min(math.hypot(*odometry), FARTHEST)
    return compose(last.pose, way) if ran_on else last.pose, last.covariance + np.diag(START_VARIANCES)


def gap(first: Pose, second: Pose) -> float:
    """Metres and radians between two poses, as one length."""
    return math.hypot(*between(first, second))
