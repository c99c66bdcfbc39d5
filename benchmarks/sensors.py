"""Sensors at fault.

The hazards script that comes with the recordings simulates each fault, sharing no code with our simulator,
and scores `wayfix localize` on its bag, given only the start. Figures are means over seeds 0 to 4, with
targets in brackets; constants were chosen on seeds from 100. *Wrong* is "tracking" over 0.3 m or 10° from
the truth. A turned or mirrored lidar is not "tracking" on purpose. Real bags are read as recorded, and with
100 ms added to their stamps or 2° to their angles.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, data_folder, figures, marked, table
from benchmarks.referee import load_referee
from tests.odometry.test_calibration import real

SEEDS = range(5)
SHARP = {"tracking": 0.97, "rmse": 0.03, "yaw": 0.5}
TARGETS = {
    "clean": {"tracking": 0.99, "rmse": 0.025},
    "late-stamps": SHARP,
    "short-increment": SHARP,
    "bent-mount": SHARP,
    "turned-lidar": {},
    "mirrored-lidar": {},
    "frozen-scans": {"tracking": 0.65, "worst": 0.8},
    "pushed": {"tracking": 0.9, "worst": 0.3},
    "bare-aisle": {"worst": 0.5},
    "off-the-map": {"worst": 0.3},
    "skid-steer": {"worst": 2.0},
    "race": {"tracking": 0.99, "rmse": 0.05},
    "race at 10 Hz": {},
}
MISMOUNTED = "turned-lidar", "mirrored-lidar"
COLUMNS = {
    "tracking": ("Tracking, %", 100, ".1f"),
    "rmse": ("RMSE, cm", 100, ".1f"),
    "yaw": ("Heading, °", 1, ".2f"),
    "worst": ("Worst, m", 1, ".2f"),
}
BAGS = (
    "turtlebot4_olin/converted_mcap",
    "turtlebot3_imu/run.mcap",
    "neato_olin/run.bag",
    "pioneer_hokuyo/trace0.bag",
)


def judged(name: str, seed: int) -> dict:
    hazards, kind = load_referee("hazards"), name.split()[0]
    rng = np.random.default_rng([seed, list(hazards.CASES).index(kind)])
    case = hazards.CASES[kind](rng)
    case = case if kind == name else replace(case, robot=replace(case.robot, rate=10))
    with tempfile.TemporaryDirectory() as scratch:
        return hazards.judge(case, Path(scratch, "case"), rng)


def mean_of(results: list[dict]) -> dict[str, float]:
    """Over the seeds that have each figure."""
    keys = *COLUMNS, "wrong", "inside", "stated"
    known = {key: [result[key] for result in results if not np.isnan(result[key])] for key in keys}
    return {key: np.mean(values) if values else np.nan for key, values in known.items()}


def headline(means: dict[str, dict]) -> list[Figure]:
    wrong = np.max([case["wrong"] for case in means.values()])
    inside = np.min([case["inside"] for name, case in means.items() if name not in MISMOUNTED])
    stated = means["clean"]["stated"]
    fast, slow = (round(100 * means[name]["rmse"], 1) for name in ("race", "race at 10 Hz"))
    return [
        Figure("Wrong, worst case", f"{wrong:.2%}", "", "0.5%", wrong <= 0.005),
        Figure(
            "In the stated 99% region, worst case but turned or mirrored",
            f"{inside:.1%}",
            "",
            "90%",
            inside >= 0.9,
        ),
        Figure("Stated deviation, clean", f"{100 * stated:.1f} cm", "", "4 cm", stated <= 0.04),
        Figure("The race's RMSE at 40 Hz", f"{fast} cm", "", f"{slow} cm, as at 10 Hz", fast <= slow),
    ]


def row(name: str, means: dict[str, float]) -> dict:
    cells = {"Case": name}
    for key, (title, scale, digits) in COLUMNS.items():
        mean = means[key]
        cells[title] = "" if np.isnan(mean) else format(scale * mean, digits)
        if target := TARGETS[name].get(key):
            met = mean >= target if key == "tracking" else mean <= target
            cells[title] = marked(f"{cells[title]} ({scale * target:g})", met)
    return cells


def shifted(bag: str) -> dict:
    before, later, turned = (
        real(data_folder(), bag, change)[0].learned
        for change in (
            lambda scan: scan,
            lambda scan: replace(scan, time=scan.time + 0.1),
            lambda scan: replace(scan, angle_min=scan.angle_min + np.radians(2)),
        )
    )
    delay = 1e3 * (later["scan_delay_s"] - before["scan_delay_s"])
    yaw = np.degrees(before["mount_yaw_rad"] - turned["mount_yaw_rad"])
    return {
        "Bag": bag.split("/")[0],
        "Delay, ms": f"{1e3 * before['scan_delay_s']:.0f} ± {1e3 * before['scan_delay_s_deviation']:.0f}",
        "Added delay found (100 ± 20)": marked(f"{delay:.0f}", abs(delay - 100) <= 20),
        "Added yaw found, ° (2 ± 0.4)": marked(f"{yaw:.2f}", abs(yaw - 2) <= 0.4),
    }


def measure() -> str:
    load_referee("hazards")  # says so if it is missing
    with ProcessPoolExecutor() as pool:
        runs = {name: [pool.submit(judged, name, seed) for seed in SEEDS] for name in TARGETS}
        means = {name: mean_of([run.result() for run in results]) for name, results in runs.items()}
    cases, bags = [row(name, case) for name, case in means.items()], [shifted(bag) for bag in BAGS]
    return "\n\n".join([figures(headline(means)), table(cases), table(bags)])
