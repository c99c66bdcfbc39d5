"""A robot with a 3-D lidar wakes up under a deck, among people and moved goods, and climbs a ramp onto it."""

from pathlib import Path

import numpy as np

from wayfix.cli.jobs.localize import LocalizeRequest, localize
from wayfix.cli.terminal import finish, job, progress
from wayfix.formats.bags.writer import open_bag
from wayfix.formats.cloud_maps import write_pcd
from wayfix.formats.trajectories import write_tum
from wayfix.geometry.spatial import from_matrix
from wayfix.poses.algebra import row_of
from wayfix.sim.cloud import CloudLidar, drive, two_levels

LIDAR = CloudLidar(columns=400, rate=5.0, sweep_time=0.2)
"""Slow enough to skew a cloud by much, and to keep the bag small."""


def demo(out: Path, seed: int) -> None:
    """Write `map.pcd`, `run.mcap` and `truth.tum`, then localize them with no start."""
    mapped, times, poses = two_levels(), [], []
    with job(out) as folder:
        site, log, truth = folder / "map.pcd", folder / "run.mcap", folder / "truth.tum"
        write_pcd(site, mapped.survey())
        with open_bag(log) as bag:
            for sample in progress(
                drive(mapped.rearranged(0.25, seed), LIDAR, people=6, seed=seed), "Simulating"
            ):
                bag.add(sample.cloud, None)
                for odometry, imu in zip(sample.odometry, sample.imu):
                    bag.add_odometry(odometry.time, odometry.pose)
                    bag.add_imu(imu)
                times.append(sample.cloud.time)
                poses.append(row_of(from_matrix(sample.truth)))
        write_tum(truth, np.array(times), np.array(poses))
        outcome = localize(LocalizeRequest(site, log, truth, {"seed": seed}), folder, [])
    finish(out, outcome)
