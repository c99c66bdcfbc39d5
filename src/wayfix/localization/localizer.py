"""The localizer: stamped measurements in, poses out."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from wayfix.clouds.cloud import Cloud
from wayfix.clouds.downsampling import AT_REST
from wayfix.clouds.map import CloudMap
from wayfix.errors import InputError
from wayfix.geometry.planar import as_pose
from wayfix.lidar.changes import Changes
from wayfix.lidar.grid import NO_OBSTACLES, OCCUPIED, OccupancyGrid
from wayfix.lidar.scan import MAX_BEAMS, Beams, Scan
from wayfix.localization.contracts import FullMethod, Method, Requestable
from wayfix.localization.events import StatusEvents
from wayfix.localization.fixes import FixQueue
from wayfix.localization.methods import METHODS, build, default_method
from wayfix.localization.settings import (
    MAX_PARTICLES,
    MOTIONS,
    SENSORS,
    AmclSettings,
    Setup,
    check_choice,
    check_whole,
)
from wayfix.localization.start import START_VARIANCES, as_covariance, as_start, fault_of_start, is_off_map
from wayfix.localization.warm_up import compile_cloud_kernels, compile_kernels
from wayfix.odometry import Odometry, PoseFix, ScanMotion
from wayfix.odometry.clouds import FOR_MOTION, CloudOdometry, spatial_reading
from wayfix.odometry.measurements import Measurement, Reading
from wayfix.odometry.motion import NO_STEP
from wayfix.poses.algebra import PoseStep, predict
from wayfix.poses.estimate import NO_GUESS, Estimate, PoseBelief
from wayfix.poses.events import Event
from wayfix.wheels.odometer import as_reading


class Localizer:
    """Finds and follows a robot on `grid`, from `start` or, with none, from anywhere.

    `grid` is an occupancy grid or a point-cloud map, and `start` is (x, y, yaw) or a 4 x 4 pose.

    `method` is a name in `wayfix.localization.methods.METHODS`, or an object that is a `Method`. The
    default needs no settings, and like any method ignores those that it has no use for:

    - `particles` and `beams`: how many to use, where the method's own choice will not do.
    - `sensor`: "likelihood-field" or "beam".
    - `motion`: "differential" or "omnidirectional".
    - `amcl`: Nav2's parameters. The arguments above override them.

    `odometry` is another localizer's, to keep its calibration over a change of map. `skipped` counts the
    scans that were of no use, `motion` is the odometry's account of the latest, and `notes` are for the user.
    """

    def __init__(
        self,
        grid: OccupancyGrid | CloudMap,
        start: ArrayLike | None = None,
        seed: int = 0,
        method: str | Method = "default",
        particles: int | None = None,
        beams: int | None = None,
        sensor: str = "likelihood-field",
        *,
        start_covariance: ArrayLike | None = None,
        motion: str | None = None,
        amcl: AmclSettings | None = None,
        odometry: Odometry | None = None,
    ) -> None:
        _check_grid(grid)
        if isinstance(method, str) or not isinstance(method, Method):
            check_choice(method, tuple(METHODS), "method")
        check_choice(sensor, SENSORS, "sensor")
        if motion is not None:
            check_choice(motion, MOTIONS, "motion")
        seed = check_whole(seed, "seed", 0, 2**64)
        particles = None if particles is None else check_whole(particles, "particles", 1, MAX_PARTICLES)
        beams = None if beams is None else check_whole(beams, "beams", 1, MAX_BEAMS)
        self.odometry = odometry or Odometry(checks=method == "default" or not isinstance(method, str))
        if not isinstance(method, str):
            self.method = method
        elif isinstance(grid, OccupancyGrid):
            self.method = build(
                method, Setup(grid, seed, particles, beams, sensor, motion, amcl, self.odometry)
            )
        elif method == "default":
            self.method = default_method(grid, seed, self.odometry)
        else:
            raise InputError(
                f"the {method} method needs an occupancy grid: on a point-cloud map use the default"
            )
        self._clouds = CloudOdometry(self.odometry, grid.origin if isinstance(grid, CloudMap) else None)
        self.grid, self.skipped, self.motion = grid, 0, ScanMotion(math.nan, NO_STEP)
        self.notes: list[str] = []
        self._full = self.method if isinstance(self.method, FullMethod) else None
        self._amcl, self._events, self._fixes = amcl, StatusEvents(), FixQueue()
        self._compiled = method != "default"
        self._has_clouds: bool | None = None
        """None until the first scan. A planar lidar needs no tilt, so no readings are kept for that."""
        self.reset(start, start_covariance)

    def reset(self, start: ArrayLike | None = None, covariance: ArrayLike | None = None) -> None:
        """Believe that the next scan is taken at `start` or, with none, anywhere on the map.

        `covariance` is 3 x 3, or the three variances. A start that is off the map counts as none.
        """
        covariance = as_covariance(
            START_VARIANCES if covariance is None else covariance, "the start's covariance"
        )
        pose, covariance = (None, covariance) if start is None else as_start(self.grid, start, covariance)
        if pose is not None and is_off_map(self.grid, pose):
            self.notes.append(f"The start {fault_of_start(self.grid, pose)}, so the whole map was searched.")
            pose = None
        self.method.reset(pose, covariance)
        self._events.restart()
        self._clouds.follow(NO_GUESS)
        self._first = True

    def add(self, measurement: Measurement) -> Estimate | None:
        """Take in any measurement. A scan is answered, and should follow the readings that reach past it."""
        if isinstance(measurement, Reading):
            self.odometry.add(measurement)
            if self._has_clouds is not False:
                self._clouds.add(measurement)
        elif isinstance(measurement, PoseFix):
            self._fixes.add(measurement)
        else:
            return self.update(measurement)
        return None

    def update(self, scan: Scan | Cloud, odometry: ArrayLike | None = None) -> Estimate:
        """Where the base was at the scan's stamp, given its pose in the odometry's frame then.

        That pose is (x, y, yaw) or, with a cloud, may be 4 x 4.
        """
        if not self._compiled:
            self.compile_kernels()
        motion = self._motion(scan, odometry)
        if self._first:
            size = len(motion.step.mean)
            still = PoseStep((0.0,) * size, np.zeros((size, size)))
            motion = motion._replace(step=still, alternatives=(), reckoned=None)
        self.motion = motion
        self.skipped += not (motion.beams.returns or (motion.cloud and len(motion.cloud.points)))
        if self._full is not None and self._fixes.any_added:
            for fix in self._fixes.due(motion, self.odometry, self._first):
                self._full.add_fix(*fix)
        estimate, self._first = _completed(self.method.update(motion), motion), False
        self._events.observe(estimate, motion.step.mean)
        if motion.cloud:
            self._clouds.follow(estimate)
        return estimate

    def compile_kernels(self) -> None:
        """Compile, or load from the cache, all that any later update may need. The first update does so."""
        self._compiled = True
        (compile_cloud_kernels if isinstance(self.grid, CloudMap) else compile_kernels)()

    def request_update(self) -> None:
        """Have the next scan matched, and the map searched if in doubt, though the robot has not moved."""
        if isinstance(self.method, Requestable):
            self.method.request_update()

    def fit(self, pose: ArrayLike) -> float:
        """The share of the latest scan that lies on the map's walls with the base at `pose`, or NaN."""
        return self._full.fit(np.array(as_pose(pose, "pose"))) if self._full else math.nan

    @property
    def belief(self) -> PoseBelief:
        """The particles or hypotheses: `poses` with shape (n, 3), and their `weights`."""
        return self.method.belief

    @property
    def beams(self) -> Beams:
        """The latest scan in the base frame, de-skewed. A cloud is seen from above."""
        if self.motion.cloud and not self.motion.beams.returns:
            return self._clouds.scan(self.motion.scan, FOR_MOTION, AT_REST).beams()
        return self.motion.beams

    @property
    def events(self) -> list[Event]:
        """What has happened, in order."""
        return sorted(self._events.log.events + self.odometry.events)

    @property
    def current_events(self) -> list[Event]:
        """Those that still last."""
        return self._events.log.current + self.odometry.current_events

    @property
    def learned(self) -> dict[str, float | None]:
        """What self-calibration has found, by name, with None for what has not been measured."""
        return self.odometry.learned | (self._full.learned if self._full else {})

    def changes(self) -> Changes:
        """Where the building is known to differ from its map."""
        return self._full.changes() if self._full else Changes(*np.empty((2, 0, 2)))

    def _motion(self, scan: Scan | Cloud, odometry: ArrayLike | None) -> ScanMotion:
        on_grid = isinstance(self.grid, OccupancyGrid)
        if isinstance(scan, Scan) and on_grid:
            self._has_clouds = bool(self._has_clouds)
            return self.odometry.update(self._within_limits(scan), as_reading(odometry))
        if isinstance(scan, Scan):
            raise InputError(
                "a point-cloud map needs a 3-D lidar's clouds: planar scans need an occupancy grid"
            )
        if not isinstance(scan, Cloud):
            raise InputError(f"scan must be a wayfix.Scan or a wayfix.Cloud, not {type(scan).__name__}")
        self._has_clouds = True
        if reading := spatial_reading(scan.time, odometry):
            self.add(reading)
        return self._motion(self._clouds.scan(scan), None) if on_grid else self._clouds.update(scan)

    def _within_limits(self, scan: Scan) -> Scan:
        if self._amcl is None:
            return scan
        nearest, farthest = self._amcl.laser_min_range, self._amcl.laser_max_range
        if nearest > scan.range_min:
            scan = replace(scan, range_min=nearest)
        return replace(scan, range_max=farthest) if 0 < farthest < scan.range_max else scan


def _check_grid(grid: OccupancyGrid | CloudMap) -> None:
    if isinstance(grid, CloudMap):
        return
    if not isinstance(grid, OccupancyGrid):
        raise InputError(f"grid must be a map from wayfix.read_map, not {type(grid).__name__}")
    if not any(OCCUPIED in row for row in grid.cells):
        raise InputError(NO_OBSTACLES)


def _completed(estimate: Estimate, motion: ScanMotion) -> Estimate:
    """With its time, and with what the odometry part knows against it."""
    if estimate.time != motion.time:
        estimate = replace(estimate, time=motion.time)
    if motion.fault and estimate.status == "tracking":
        estimate = replace(estimate, status="ambiguous", reason=motion.fault)
    if motion.calibration_covariance is not None and not estimate.spatial:
        unsure = NO_STEP._replace(covariance=motion.calibration_covariance)
        estimate = replace(
            estimate, covariance=predict(estimate.pose[None], estimate.covariance[None], unsure)[1][0]
        )
    return estimate
