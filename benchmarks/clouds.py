"""Point-cloud maps: accuracy, search and covariance.

Four recorded sites, scored by their `cloud_referee.py` with 50 trials; constants were chosen on them, with
other trials. Each map is drawn from the even scans of the pass whose odd scans are localized, which
flatters every method, and odometry is made up from the reference. *Lost* is over 1 m or 5° off. GICP is
small_gicp 1.0.1. The simulated runs have a skewed 10 Hz lidar, six people and a quarter of the goods moved,
in two halls that no constant was chosen on. Their 95% regions are of x, y and yaw, and of all six entries.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import wayfix
from benchmarks.harness import Figure, UnavailableError, data_folder, figures, table
from benchmarks.referee import load_referee
from wayfix.geometry.angles import wrap
from wayfix.geometry.spatial import from_matrix
from wayfix.poses.algebra import row_of
from wayfix.sim.cloud import drive, two_levels

SITES = {"indoor": 0.2, "nclt": 0.5, "orchard": 0.5, "road": 1.0}
"""And the metres that the peer thins each one's clouds to."""
SENSORS = {"wheels and IMU": (1, 1), "wheels": (1, 0), "IMU": (0, 1), "neither": (0, 0)}


def site_path(name: str) -> Path:
    return data_folder() / "clouds" / f"{name}.npz"


def small_gicp_on(points: np.ndarray, name: str, method: str) -> Callable:
    """What gives the peer's pose at each cloud of one of the referee's runs, from its start and odometry."""
    try:
        import small_gicp
    except ImportError:
        raise UnavailableError("the peer `small_gicp` is not installed") from None
    target = small_gicp.PointCloud(points)
    small_gicp.estimate_covariances(target, tree := small_gicp.KdTree(target))
    voxels = small_gicp.GaussianVoxelMap(1.0)
    voxels.insert(target)

    def track(run) -> np.ndarray:
        poses, before = [run.truth[0]], run.odometry[0]
        for cloud, odometry in zip(run.clouds, run.odometry):
            guess, before = poses[-1] @ np.linalg.solve(before, odometry), odometry
            source = small_gicp.preprocess_points(cloud, SITES[name])[0]
            inputs = (voxels, source) if method == "VGICP" else (target, source, tree)
            poses.append(small_gicp.align(*inputs, guess).T_target_source)
        return np.array(poses[1:])

    return track


def recorded(name: str) -> tuple[dict[str, str], float, float]:
    """A row of the table, and the median errors of wayfix and of GICP."""
    referee = load_referee("cloud_referee")
    found = {task: referee.judge(site_path(name), task, 50) for task in referee.TASKS}
    points, clouds, times, poses = referee.read_site(site_path(name))
    odometry = referee.drifting_odometry(poses, np.arange(len(poses)), np.random.default_rng(0))
    errors = small_gicp_on(points, name, "GICP")(referee.Run(clouds, times, odometry, poses)) - poses
    track, peer = found["track"], float(np.median(np.linalg.norm(errors[:, :3, 3], axis=1)))
    row = {"Site": name, "Median": f"{100 * track['median']:.1f} cm", "GICP": f"{100 * peer:.1f} cm"}
    row["Lost/unsure"] = f"{track['lost']:.1%}/{track['unsure']:.1%}"
    row["Lost, no odometry"] = f"{found['alone']['lost']:.1%}"
    for task, title in ("global", "No start: by scan 1/3, wrong"), ("kidnap", "Kidnap"):
        row[title] = "{in1:.0%}/{in3:.0%}, {wrong:.1%}".format(**found[task])
    return row, track["median"], peer


def elsewhere() -> Figure:
    """Three stretches of 8 scans from each site, with no start, on each other site's map."""
    referee, statuses = load_referee("cloud_referee"), []
    sites = [referee.read_site(site_path(name)) for name in SITES]
    for own in sites:
        site = wayfix.CloudMap(own[0])
        for _, clouds, times, poses in (other for other in sites if other is not own):
            for first in np.linspace(1, len(clouds) - 8, 3).astype(int):
                rows, localizer = np.arange(first, first + 8), wayfix.Localizer(site)
                for row, pose in zip(rows, referee.drifting_odometry(poses, rows, np.random.default_rng(0))):
                    statuses.append(localizer.update(wayfix.Cloud(clouds[row], time=times[row]), pose).status)
    count = statuses.count("tracking")
    return Figure(
        '"Tracking" on another site\'s map', f"{count} of {len(statuses)} scans", "", "0", not count
    )


def simulated(seeds: tuple[int, ...] = (13, 14)) -> list[Figure]:
    scores = {name: [] for name in SENSORS}
    for seed in seeds:
        scene = two_levels(seed)
        site, samples = (
            wayfix.CloudMap(scene.survey()),
            list(drive(scene.rearranged(0.25), people=6, seed=seed)),
        )
        for name, (wheels, imu) in SENSORS.items():
            localizer = wayfix.Localizer(site, samples[0].truth)
            for sample in samples:
                for reading in sample.odometry * wheels + sample.imu * imu:
                    localizer.add(reading)
                pose, P = localizer.update(sample.cloud).spatial
                e = pose - row_of(from_matrix(sample.truth))
                e[2] = wrap(e[2])
                inside = e[:3] @ np.linalg.solve(P[:3, :3], e[:3]) < 7.815, e @ np.linalg.solve(P, e) < 12.592
                scores[name].append((e[[0, 1, 3]] @ e[[0, 1, 3]], *inside))
    rows = []
    for name, (square, *inside) in ((name, np.mean(each, axis=0)) for name, each in scores.items()):
        text = f"{100 * square**0.5:.1f} cm; {inside[0]:.0%}, {inside[1]:.0%}"
        met = square < 0.02**2 and min(inside) >= 0.9 and max(inside) <= 0.99
        rows.append(
            Figure(
                f"... {name}" if rows else f"Simulated RMSE; inside: {name}", text, "", "2 cm; 90 to 99%", met
            )
        )
    return rows


def measure() -> str:
    rows, ours, theirs = zip(*map(recorded, SITES))
    mean, peer = 100 * np.mean(ours), f"GICP {100 * np.mean(theirs):.1f} cm"
    headline = Figure("Mean of the medians", f"{mean:.1f} cm", peer, "4.4 cm", mean <= 4.4)
    return f"{figures([headline, elsewhere(), *simulated()])}\n\n{table(list(rows))}"
