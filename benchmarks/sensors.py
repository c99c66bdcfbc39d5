"""Sensors at fault.

The hazards script that comes with the recordings simulates a robot with each fault, writes a bag, and scores
`wayfix localize` on it with no options but the start. Its simulator shares no code with ours. Figures are
means over seeds 0 to 4; the constants were chosen on seeds from 100. *Wrong* is the share of rows that are
"tracking" over 0.3 m or 10° from the truth, with a target of 0.5%. *Inside* is the share inside the stated
99% region, with a target of 90%. A lidar that faces backward or is mirrored is not "tracking" on purpose.
The real bags are read as recorded, with 100 ms added to their stamps, and with 2° added to their angles.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import data_folder, table
from benchmarks.referee import load_referee
from tests.odometry.test_calibration import real

SEEDS = range(5)
SHARP = {"tracking": 0.97, "rmse": 0.03, "yaw": 0.5}
TARGETS = {
    "clean": {"tracking": 0.99, "rmse": 0.025, "stated": 0.04},
    "late-stamps": SHARP,
    "short-increment": SHARP,
    "bent-mount": SHARP,
    "turned-lidar": {"inside": 0.0},
    "mirrored-lidar": {"inside": 0.0},
    "frozen-scans": {"tracking": 0.65, "worst": 0.8},
    "pushed": {"tracking": 0.9, "worst": 0.3},
    "bare-aisle": {"worst": 0.5},
    "off-the-map": {"worst": 0.3},
    "skid-steer": {"worst": 2.0},
    "race": {"tracking": 0.99, "rmse": 0.05},
    "race at 10 Hz": {"inside": 0.9},
}
COLUMNS = {
    "tracking": ("Tracking, %", 100, ".1f"),
    "wrong": ("Wrong, %", 100, ".2f"),
    "inside": ("Inside, %", 100, ".1f"),
    "rmse": ("RMSE, cm", 100, ".1f"),
    "yaw": ("Heading, °", 1, ".2f"),
    "stated": ("Stated, cm", 100, ".1f"),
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


def row(name: str, results: list[dict]) -> dict:
    cells, targets, met = {"Case": name}, {"wrong": 0.005, "inside": 0.9} | TARGETS[name], True
    for key, (title, scale, digits) in COLUMNS.items():
        known = [result[key] for result in results if not np.isnan(result[key])]
        mean, target = np.mean(known) if known else np.nan, targets.get(key)
        cells[title] = "" if np.isnan(mean) else format(scale * mean, digits)
        cells[title] += f" ({scale * target:g})" if TARGETS[name].get(key) and key != "inside" else ""
        met &= not target or (mean >= target if key in ("tracking", "inside") else mean <= target)
    return cells | {"Met": "yes" if met else "**no**"}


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
        "It moves by, ms (100 ± 20)": f"{delay:.0f}",
        "The mount's yaw moves by, ° (2 ± 0.4)": f"{yaw:.2f}",
        "Met": "yes" if abs(delay - 100) <= 20 and abs(yaw - 2) <= 0.4 else "**no**",
    }


def measure() -> str:
    load_referee("hazards")  # says so if it is missing
    with ProcessPoolExecutor() as pool:
        runs = {name: [pool.submit(judged, name, seed) for seed in SEEDS] for name in TARGETS}
        rows = [row(name, [run.result() for run in results]) for name, results in runs.items()]
    fast, slow = (float(row["RMSE, cm"].split()[0]) for row in rows[-2:])
    rate = f"The race is no worse at 40 Hz than at 10: {'yes' if fast <= slow else '**no**'}."
    return f"Targets are in brackets. {rate}\n\n{table(rows)}\n\n{table([shifted(bag) for bag in BAGS])}"
