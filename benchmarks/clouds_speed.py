"""Point-cloud maps: speed and memory.

CPU time. An update is the mean over the referee's `track` task, searches included. VGICP (small_gicp 1.0.1,
1 m voxels) thins clouds to 0.2 m (indoor), 1 m (road) or 0.5 m, within its time. The large cloud is
simulated, with times, wheels and an IMU. The large map is nclt's, tiled and shuffled, in a PCD file.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import wayfix
from benchmarks.clouds import SITES, site_path, small_gicp_on
from benchmarks.harness import Figure, duration, figures, race, speedup
from benchmarks.referee import load_referee
from benchmarks.yardstick import SCANS, yardstick
from wayfix.formats.cloud_maps import write_pcd
from wayfix.sim.cloud import CloudLidar, drive, two_levels

LOAD = """
import sys, time, wayfix
wayfix.Localizer(wayfix.read_map(sys.argv[1]))
print(time.process_time(), next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""


def update_on(name: str) -> Figure:
    referee = load_referee("cloud_referee")
    points, clouds, times, poses = referee.read_site(site_path(name))
    odometry = referee.drifting_odometry(poses, np.arange(len(poses)), np.random.default_rng(0))
    site, peer = wayfix.CloudMap(points), small_gicp_on(points, name, "VGICP")

    def track() -> None:
        localizer = wayfix.Localizer(site, poses[0])
        for cloud, stamp, pose in zip(clouds, times, odometry):
            localizer.update(wayfix.Cloud(cloud, time=stamp), pose)

    run = referee.Run(clouds, times, odometry, poses)
    seconds = race({"wayfix": track, "VGICP": lambda: peer(run)}, 1, time.process_time)
    return speedup(f"Update on {name}", {who: taken / len(clouds) for who, taken in seconds.items()}, 2)


def large_cloud() -> Figure:
    scene = two_levels()
    site, scene = wayfix.CloudMap(scene.survey(2.0)), replace(scene, path=scene.path[500:750])
    samples = list(drive(scene, CloudLidar(128, 1024), people=6))

    def track() -> None:
        localizer = wayfix.Localizer(site, samples[0].truth)
        for cloud, _, odometry, imu in samples:
            for measurement in (*odometry, *imu, replace(cloud)):
                localizer.add(measurement)

    seconds = race({"": track}, 1, time.process_time)[""] / len(samples)
    return Figure("Update with 131,000 points", duration(seconds), "", "10 ms", seconds < 0.01)


def measure() -> str:
    rows = [*map(update_on, SITES), large_cloud()]
    points, clouds, _, _ = load_referee("cloud_referee").read_site(site_path("nclt"))
    site, clouds = wayfix.CloudMap(points), clouds[::57]
    runners = {"search": lambda: [wayfix.Localizer(site).update(wayfix.Cloud(cloud)) for cloud in clouds]}
    seconds = race(runners | {"yardstick": yardstick()}, 1, time.process_time)
    search, unit = seconds["search"] / len(clouds), seconds["yardstick"] / SCANS
    taken = f"{duration(search)}, {search / unit:.1f} yardsticks"
    rows.append(Figure("A whole search of nclt", taken, "", "10", search < 10 * unit))
    tiles = np.array([(650 * x, 280 * y, 0) for x in range(5) for y in range(6)], np.float32)
    tiled = (points.astype(np.float32) + tiles[:, None]).reshape(-1, 3)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "map.pcd")
        write_pcd(path, tiled.take(np.random.default_rng(0).permutation(20_000_000), 0))
        done = subprocess.run([sys.executable, "-c", LOAD, path], capture_output=True, check=True)
    ready, kilobytes = map(float, done.stdout.split())
    rows.append(Figure("Reading a map of 20 million points", duration(ready), "", "20 s", ready < 20))
    rows.append(Figure("Its peak memory", f"{kilobytes / 2**20:.1f} GB", "", "2 GB", kilobytes < 2e6))
    return figures(rows)
