"""Compiling ahead, so that no update stalls in mid-run."""

from collections.abc import Iterator
from functools import cache
from typing import cast

import numpy as np

from wayfix.clouds.cloud import Cloud
from wayfix.clouds.map import CloudMap
from wayfix.lidar.downsampling import downsample
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid
from wayfix.lidar.scan import Scan
from wayfix.localization.contracts import Learner
from wayfix.localization.grid_parts import grid_parts
from wayfix.localization.methods import default_method
from wayfix.odometry import ImuReading, Odometry, OdometryReading, ScanMotion
from wayfix.odometry.calibration import Calibration, travel_of
from wayfix.odometry.clouds import CloudOdometry
from wayfix.poses.algebra import PoseStep

_ANGLES = np.linspace(-np.pi, np.pi, 120, endpoint=False)
_WALLS = np.array([1.5, -1.0, 1.0, -0.6])


@cache
def compile_kernels() -> None:
    """Run the default method through all of its branches, on a robot that spins in a small room."""
    odometry = Odometry()
    method = default_method(_room(), 0, odometry)
    method.reset((0.0, 0.0, 0.0), 0.1 * np.eye(3))
    for scan in _spin(odometry):
        method.update(odometry.update(scan))
    odometry.step(0.0, 0.1)
    method.reset(None, np.eye(3))
    method.update(odometry.update(scan))


@cache
def compile_cloud_kernels() -> None:
    """The same on a point-cloud map, with that room's walls two metres high."""
    odometry = Odometry()
    clouds, sweeps = CloudOdometry(odometry), []
    for scan in _spin(odometry):
        outline, heights = 2 * scan.beams().points(), np.linspace(-1, 1, 9)
        points = np.column_stack([np.repeat(outline, len(heights), 0), np.tile(heights, len(outline))])
        sweeps.append(Cloud(points, time=scan.time, times=np.linspace(0, 1e-3, len(points))))
    method = default_method(CloudMap(sweeps[0].points), 0, odometry)
    method.reset((0.0, 0.0, 0.0), np.eye(3))
    for cloud in sweeps:
        method.update(clouds.update(cloud))
    method.reset(None, np.eye(3))
    method.update(clouds.update(cloud))


def compile_parts() -> None:
    """Half of `compile_kernels`, for a second process: first what needs no map, then what comes last."""
    pose, step, beams = np.zeros((1, 3)), (0.1, 0.0, 0.0), next(_spin(Odometry())).beams()
    scan = downsample(beams)
    Calibration().correct(travel_of(step))
    parts = grid_parts(_room())
    parts.scorer.scores(scan, pose)
    for part in (parts.registration, parts.scorer):
        cast(Learner, part).learn(scan, pose[0], True)
    motion = ScanMotion(0.0, PoseStep(step, np.eye(3)), beams, sweep_deviations=np.ones(3))
    parts.registration.finish(scan, pose[0], np.eye(3), motion)
    Calibration().observe(travel_of(step), step, np.eye(3))


def _room() -> OccupancyGrid:
    cells = np.pad(np.full((31, 49), FREE), 1, constant_values=OCCUPIED)
    return OccupancyGrid(cells, 0.05, (-1.025, -0.625, 0.0))


def _spin(odometry: Odometry) -> Iterator[Scan]:
    for time in np.arange(0, 3, 0.1).tolist():
        odometry.add(OdometryReading(time, (0.0, 0.0, time / 2)))
        odometry.add(ImuReading(time, (0.0, 0.0, 0.5)))
    for time in np.arange(0, 2.25, 0.25).tolist():
        directions = np.repeat([np.cos(_ANGLES + time / 2), np.sin(_ANGLES + time / 2)], 2, axis=0).T
        ranges = 1 / (directions / _WALLS).max(axis=1)
        yield Scan(
            ranges, angle_min=-np.pi, angle_increment=np.pi / 60, range_max=9, time=time, time_increment=1e-5
        )
