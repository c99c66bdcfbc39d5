"""Simulated logs for the mapping tests."""

from dataclasses import replace

import numpy as np

from wayfix.evaluation.pose_error import absolute_errors, align, root_mean_square
from wayfix.geometry.planar import between
from wayfix.sim.lidar import Lidar, building, drive

ROOMS = building(7, 3, 2, visits=4)
SLOW = Lidar(rate=3)


def simulate(scene, lidar=SLOW, **options):
    samples = list(drive(scene.world, scene.route, lidar, **options))
    return [sample[:2] for sample in samples], np.array([sample.truth for sample in samples])


def rmse(poses, truth):
    return root_mean_square(absolute_errors(align(poses, truth), truth).position)


def afresh(log, start):
    """The same scans, with odometry from zero and a clock from `start`."""
    shift = start - log[0][0].time
    return [(replace(scan, time=scan.time + shift), between(log[0][1], odometry)) for scan, odometry in log]


def states(grid, points):
    columns, rows, _ = grid.to_cells((*np.transpose(points), 0.0))
    return grid.cells[rows.astype(int), columns.astype(int)]
