"""Lidar SLAM: accuracy and memory.

`build_map` with its defaults, on every scan. RMSE is of position, after one rigid alignment, against
GMapping's paths, which are themselves about 10 cm off. The relations are those of Kümmerle and colleagues
between two scans of intel, in translation. The simulated loops are 200 m long, with a 360-beam lidar of 1
cm noise at 10 Hz; the second three add a full sweep's skew and six people.
"""

import resource

import numpy as np

import wayfix
from benchmarks.harness import Figure, data_folder, figures, marked, table
from wayfix.evaluation.pose_error import absolute_errors, align, associate, root_mean_square
from wayfix.formats.trajectories import read_trajectory
from wayfix.geometry.planar import between
from wayfix.mapping.slam import build_map
from wayfix.sim.lidar import Lidar, drive, loop

TARGETS = {"campus": None, "intel": 20, "csail": 20, "fr079": 20, "aces": 20, "acapulco": None}


def rmse(poses: np.ndarray, reference: np.ndarray) -> float:
    return 100 * root_mean_square(absolute_errors(align(poses, reference), reference).position)


def building(name: str) -> tuple[dict[str, str], list[Figure]]:
    """Its row of the table, and any figures that only it has."""
    folder, target = data_folder() / "buildings" / name, TARGETS[name]
    mapping, rows = build_map(wayfix.read_log(folder / "all.log.gz")), []
    reference = associate(mapping.times, *read_trajectory(folder / "reference.tum"))
    error = rmse(mapping.poses, reference)
    figure = f"{error:.1f}" + ", rejected" * bool(mapping.fault)
    row = {
        "Building": name,
        "RMSE, cm (target)": marked(f"{figure} ({target})", error < target and not mapping.fault)
        if target
        else figure,
        "Before the graph": f"{rmse(mapping.draft, reference):.0f}",
        "Closures": str(len(mapping.closures)),
    }
    if name == "campus":
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        rows.append(Figure("Peak memory on campus", f"{peak:.0f} MB", "", "2 GB", peak < 2000))
    if name == "intel":
        (count, ours), (_, theirs) = (relations(mapping.times, poses) for poses in (mapping.poses, reference))
        rows.append(
            Figure(
                f"{count} Intel relations, mean",
                f"{ours:.1f} cm",
                f"GMapping {theirs:.1f} cm",
                "3 cm",
                ours < 3,
            )
        )
    return row, rows


def relations(times: np.ndarray, poses: np.ndarray) -> tuple[int, float]:
    known = np.loadtxt(data_folder() / "carmen/intel.relations")
    gaps = np.abs(known[:, :2, None] - times)
    joined = (gaps.min(axis=2) < 1e-5).all(axis=1)
    first, second = gaps.argmin(axis=2)[joined].T
    x, y, _ = between(poses[first].T, poses[second].T)
    return len(first), 100 * np.hypot(x - known[joined, 2], y - known[joined, 3]).mean()


def simulated(what: str, seeds: range, lidar: Lidar, people: int) -> Figure:
    errors = []
    for seed in seeds:
        scene = loop(seed).turned(0.3 * seed)
        samples = list(drive(scene.world, scene.route, lidar, people=people, seed=seed))
        mapping = build_map(sample[:2] for sample in samples)
        errors.append(np.inf if mapping.fault else rmse(mapping.poses, np.array([s.truth for s in samples])))
    return Figure(f"{what}, worst RMSE of {len(seeds)}", f"{max(errors):.1f} cm", "", "3 cm", max(errors) < 3)


def measure() -> str:
    buildings, extras = zip(*map(building, TARGETS))  # campus is first, so the peak is its own
    rows = [figure for extra in reversed(extras) for figure in extra]
    rows.append(simulated("Simulated loop", range(10, 13), Lidar(), 0))
    rows.append(simulated("With skew and people", range(13, 16), Lidar(sweep_time=0.1), 6))
    return f"{figures(rows)}\n\n{table(list(buildings))}"
