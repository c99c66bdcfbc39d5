"""Every command, from start to exit.

Wall time of a fresh process on every core, and the peak memory of its largest process. Cold is from an
empty cache. Inputs are simulated and untuned; large is ten times a demo's or the default's. `grasp` uses
`train`'s controller at 0.2 m/s. The baseline is `python -c "import numba, scipy.ndimage"`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Figure, data_folder, duration, figures, race, table
from wayfix.cli.jobs.recording import LIDAR, record
from wayfix.formats.landmarks.tables import write_run
from wayfix.formats.maps import write_map
from wayfix.formats.video import VideoWriter
from wayfix.sim import landmarks, tabletop
from wayfix.sim.lidar import building, drive

WAYFIX, SEED = [sys.executable, "-m", "wayfix"], 4711
# On Linux a child's peak memory starts at its parent's, so a small process stands in between.
STOPWATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


@cache
def lidar_run(scratch: Path, scans: int) -> Path:
    """A folder with `map.yaml`, `run.mcap` and `truth.tum`. The building grows with the run."""
    folder, side = scratch / f"lidar-{scans}", 2 + round(scans**0.5 / 14)
    scene = building(SEED, side, side, visits=scans // 40)
    folder.mkdir()
    write_map(folder / "map.yaml", scene.world.grid())
    record(islice(drive(scene.world, scene.route, LIDAR, people=6, seed=SEED), scans), folder)
    return folder


def localize(scratch: Path, scans: int) -> list[object]:
    return [lidar_run(scratch, scans) / name for name in ("map.yaml", "run.mcap")]


def log(scratch: Path, scans: int) -> list[object]:
    return [lidar_run(scratch, scans) / "run.mcap"]


def suite(scratch: Path, runs: int) -> list[object]:
    logs = [{"map": "map.yaml", "log": "run.mcap", "reference": "truth.tum"}]
    path = lidar_run(scratch, 300) / f"suite-{runs}.yaml"
    path.write_text(json.dumps({"logs": logs, "seeds": runs}))
    return [path]


def markers(scratch: Path, laps: int) -> list[object]:
    write_run(scratch / f"markers-{laps}", landmarks.simulate(SEED, laps))
    return [scratch / f"markers-{laps}"]


def video(scratch: Path, seconds: int) -> list[object]:
    """A new ball rolls through every seven seconds."""
    path, rng = scratch / f"table-{seconds}.avi", np.random.default_rng(SEED)
    with VideoWriter(path, 30) as writer:
        for begun in range(0, seconds, 7):
            for _, frame in tabletop.film([tabletop.random_ball(rng)], min(7, seconds - begun), seed=SEED):
                writer.write(frame)
    return [path]


def passes(scratch: Path, trials: int) -> list[object]:
    controller = scratch / "train" / "out" / "controller.npz"
    if not controller.exists():
        cost(["train"], scratch)
    return ["--controller", controller, "--trials", trials, "--speed", 0.2, "--seed", SEED]


class Command(NamedTuple):
    """`arguments` makes an input of a size, counted in `unit`."""

    name: str
    arguments: Callable[[Path, int], list[object]]
    unit: str
    small: int
    large: int


COMMANDS = [
    Command("localize", localize, "scans", 300, 7000),
    Command("inspect", log, "scans", 300, 7000),
    Command("map", log, "scans", 300, 7000),
    Command("evaluate", suite, "runs of 300 scans", 2, 50),
    Command("landmarks", markers, "minutes", 1, 40),
    Command("track", video, "s of video", 2, 70),
    Command("train", lambda _, moves: ["--moves", moves, "--seed", SEED], "moves", 500, 20_000),
    Command("grasp", passes, "trials", 1, 60),
]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    report: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def environment(folder: Path) -> dict[str, str]:
    """Numba's cache is in `folder`, and Python keeps its bytecode, as it does for any installed package."""
    return os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": ""}


def cost(arguments: list[object], scratch: Path) -> Cost:
    """Run `wayfix ARGUMENTS` in that command's own folder, with no earlier results there."""
    folder = scratch / str(arguments[0])
    folder.mkdir(exist_ok=True)
    shutil.rmtree(folder / "out", ignore_errors=True)
    line = [sys.executable, "-c", STOPWATCH, *WAYFIX, *map(str, arguments)]
    done = subprocess.run(line, cwd=folder, env=environment(folder), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"wayfix {arguments[0]} ended with {done.returncode}: {done.stderr}")
    report = "".join(f"{page.stat().st_size / 1e6:.1f} MB" for page in folder.rglob("report.html"))
    return Cost(*map(float, done.stdout.split()), report)


def row(command: Command, scratch: Path) -> dict[str, str]:
    name = command.name
    small, large = ([name, *command.arguments(scratch, size)] for size in (command.small, command.large))
    cold, warm, long = (cost(line, scratch) for line in (small, small, large))
    return {
        "Command": f"`{name}`",
        "Small and large input": f"{command.small:,} and {command.large:,} {command.unit}",
        "Small, cold": str(cold),
        "Small, warm": str(warm),
        "Large, warm": str(long),
        "Report, large": long.report,
    }


def targets(scratch: Path) -> list[Figure]:
    intel = data_folder() / "buildings" / "intel"
    cold, warm = (cost(["demo"], scratch) for _ in range(2))
    lines = {
        "baseline": [sys.executable, "-c", "import numba, scipy.ndimage"],
        "help": [*WAYFIX, "--help"],
        "localize": [*WAYFIX, "localize", intel / "map.yaml", intel / "run.log.gz", "-o", scratch / "out"],
    }
    options = {"env": environment(scratch / "demo"), "capture_output": True, "check": True}
    seconds = race(
        {name: lambda line=line: subprocess.run(line, **options) for name, line in lines.items()}, 3
    )

    def within(what: str, name: str, most: float) -> Figure:
        ratio = seconds[name] / seconds["baseline"]
        taken, baseline = f"{duration(seconds[name])}, {ratio:.2f} baselines", duration(seconds["baseline"])
        return Figure(what, taken, f"baseline {baseline}", f"{most:g}", ratio <= most)

    return [
        within("`--help`", "help", 0.7),
        within("Warm `localize` of intel's 455 real scans, with its report", "localize", 7),
        Figure("`demo`, cold", str(cold), "", "30 s", cold.seconds < 30),
        Figure("`demo`, warm", str(warm)),
    ]


def measure() -> str:
    with tempfile.TemporaryDirectory() as scratch:
        parts = figures(targets(Path(scratch))), table([row(command, Path(scratch)) for command in COMMANDS])
    return "\n\n".join(parts)


if __name__ == "__main__":  # `python -m benchmarks.commands_speed map track` prints those rows alone
    with tempfile.TemporaryDirectory() as scratch:
        for command in COMMANDS:
            if command.name in sys.argv[1:]:
                print(*row(command, Path(scratch)).values(), sep=" | ", flush=True)
