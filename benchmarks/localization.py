"""The default localizer: accuracy and recovery.

Five buildings of the Radish collection (intel, csail, fr079, aces, acapulco) and campus, with default
settings, scored by the referee script that comes with the recordings. The sensor model was fitted on them,
with other random draws. The reference is a SLAM solution, good to about 2 cm, but campus's jumps by up to a
metre. *Lost* is the share of scans over 0.5 m off, *wrong* of those off while "tracking", and *unsure* of
those right while not. The first four rows are without acapulco, seed 0; the peer is tuned Beluga 2.1.1,
measured once from its C++ core.
"""

from collections.abc import Callable
from itertools import islice

import numpy as np

import wayfix
from benchmarks.harness import Figure, data_folder, figures, marked, table
from benchmarks.referee import BUILDINGS, load_referee
from tests.localization.default.runs import inside_ellipse, inside_heading_interval, localize
from wayfix.sim.lidar import Lidar, building, drive, warehouse

SEEDS, TRIALS, ALL = (1, 2, 3), 20, "All"
CONDITIONS = """\
Means over the five buildings and three seeds, with 20 trials each of *global*, which has no start, and of
*kidnap*, a jump of 10 m or more. In *crowd*, people hide 40% of every scan. *Cheap* is a noisy 6 m lidar. In
*changed*, a quarter of the obstacles are gone and new boxes stand about. In *slip*, odometry is 10% long,
drifts and jumps."""
LIDARS = {
    "360 beams, 1 cm noise": Lidar(),
    "1,080 beams over 270°, 1 cm, 40 Hz": Lidar(1080, 1.5 * np.pi, 30, 0.01, (0.2, 0, 0), 40),
    "180 beams over 180°, 2 cm, 2 Hz": Lidar(180, np.pi, 20, 0.02, rate=2),
    "6 m range, 3 cm, 5 Hz": Lidar(range_max=6, noise=0.03, rate=5),
    "360 beams, 1 cm, each scan taking 0.1 s": Lidar(sweep_time=0.1),
}


def judged(
    task: str, condition: str, names: tuple = BUILDINGS, seeds: tuple = SEEDS, trials: int = TRIALS
) -> dict:
    """The referee's figures, in percent and centimetres."""
    judge, folder = load_referee().judge, data_folder() / "buildings"
    rows = [judge(folder / name, task, condition, trials, seed) for name in names for seed in seeds]
    return {key: 100 * np.mean([row[key] for row in rows]) for key in rows[0]}


def conditions() -> str:
    rows = []
    for condition in load_referee().CONDITIONS:
        tasks = {task: judged(task, condition) for task in ("track", "global", "kidnap")}
        row = {"Percent": condition, "Lost": f"{tasks['track']['lost']:.2f}"}
        for task, title in ("global", "Global: found by scan 1/3/10"), ("kidnap", "Kidnap"):
            row[title] = "{in1:.1f}/{in3:.1f}/{in10:.1f}".format(**tasks[task])
        for key, title, digits in ("wrong", "Wrong: track/global/kidnap", 2), ("unsure", "Unsure", 1):
            row[title] = "/".join(f"{got[key]:.{digits}f}" for got in tasks.values())
        rows.append(row)
    return table(rows)


def headline() -> str:
    track = judged("track", "plain", BUILDINGS[:4], (0,))
    found = judged("global", "plain", BUILDINGS[:4], (0,), 100)
    campus, on_campus = (judged(task, "plain", ("campus",), (0,)) for task in ("track", "global"))
    return figures(
        [
            Figure("Median error", f"{track['median']:.2f} cm", "3.7 cm", "2.6 cm", track["median"] <= 2.6),
            Figure("RMSE", f"{track['rmse']:.2f} cm", "5.9 cm", "4.5 cm", track["rmse"] <= 4.5),
            Figure(
                "Found at the first scan, 100 trials",
                f"{found['in1']:.1f}%",
                "31%",
                "95%",
                found["in1"] >= 95,
            ),
            Figure("Wrong in those trials", f"{found['wrong']:.2f}%", "", "0.5%", found["wrong"] <= 0.5),
            Figure("campus: median error, and lost", f"{campus['median']:.1f} cm, {campus['lost']:.1f}%"),
            Figure("campus: found by scan 1, and 10", f"{on_campus['in1']:.0f}%, {on_campus['in10']:.0f}%"),
            wrong_maps(),
        ]
    )


def simulated() -> str:
    worlds = [(building(seed), 0.05) for seed in range(10, 16)] + [(warehouse(), 0.05), (warehouse(), 0.048)]
    grids, results = [scene.world.grid(resolution) for scene, resolution in worlds], {}
    for name, lidar in LIDARS.items():
        drives = (islice(drive(scene.world, scene.route, lidar), 600) for scene, _ in worlds)
        results[name] = [localize(grid, samples, True) for grid, samples in zip(grids, drives)]
    results[ALL] = [run for runs in results.values() for run in runs]

    def mean(figure: Callable, runs: list) -> float:
        return np.concatenate([figure(run) for run in runs]).mean()

    def inside(name: str) -> str:
        share = mean(inside_ellipse, results[name])
        return (
            marked(f"{share:.1%} (target 90 to 99%)", 0.9 <= share <= 0.99) if name == ALL else f"{share:.1%}"
        )

    return table(
        [
            {
                "Lidar": name,
                "RMSE": f"{1e3 * mean(lambda run: run.errors**2, runs) ** 0.5:.1f} mm",
                "In the 95% ellipse": inside(name),
                "Heading RMSE": f"{np.degrees(mean(lambda run: run.gaps[:, 2] ** 2, runs) ** 0.5):.3f}°",
                "In its 95% interval": f"{mean(inside_heading_interval, runs):.1%}",
            }
            for name, runs in results.items()
        ]
    )


def wrong_maps() -> Figure:
    folder, tracked, scans = data_folder() / "buildings", 0, 0
    for mapped in BUILDINGS:
        grid = wayfix.read_map(folder / mapped / "map.yaml")
        for driven in set(BUILDINGS) - {mapped}:
            localizer = wayfix.Localizer(grid)
            for scan, odometry in islice(wayfix.read_log(folder / driven / "run.log.gz"), 100):
                tracked, scans = tracked + (localizer.update(scan, odometry).status == "tracking"), scans + 1
    return Figure('"Tracking" on another building\'s map', f"{tracked} of {scans:,} scans")


def measure() -> str:
    exact = "Against exact truth, in eight simulated worlds on maps of about 5 cm:"
    return "\n\n".join([headline(), CONDITIONS, conditions(), exact, simulated()])
