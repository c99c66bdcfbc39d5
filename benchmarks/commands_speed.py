"""Every command, from start to exit.

Wall time of a fresh process on every core, and the peak memory of its largest process. The baseline is
`python -c "import numba, scipy.ndimage"`. Cold is from an empty cache, but a row that begins "..." has that
of the rows above. Inputs are simulated and untuned. *Tenfold* and *MB* are at ten times the size.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import inputs
from benchmarks.harness import Figure, data_folder, duration, figures, race, rows_of, table
from benchmarks.inputs import SEED
from wayfix.cli.jobs.recording import LIDAR, record
from wayfix.formats.cloud_maps import write_pcd
from wayfix.formats.landmarks.tables import write_run
from wayfix.formats.maps import write_map
from wayfix.formats.video import VideoWriter
from wayfix.sim import landmarks, tabletop
from wayfix.sim.grasp.workcell import EXAMPLE_URDF
from wayfix.sim.lidar import Sample, Scene, drive

WAYFIX = [sys.executable, "-m", "wayfix"]
# On Linux a child's peak memory starts at its parent's, so a small process stands in between.
STOPWATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


@cache
def tour(scans: int) -> tuple[Scene, list[Sample]]:
    """The building grows with the run."""
    scene = inputs.office(scans // 100)
    return scene, list(islice(drive(scene.world, scene.route, LIDAR, people=6, seed=SEED), scans))


@cache
def lidar_run(scratch: Path, scans: int, first: float = 0, last: float = 1) -> Path:
    """A folder with `map.yaml`, and `run.mcap` and `truth.tum` between two shares of the run."""
    folder, (scene, samples) = scratch / f"lidar-{scans}-{first}-{last}", tour(scans)
    folder.mkdir()
    write_map(folder / "map.yaml", scene.world.grid())
    record(samples[round(first * scans) : round(last * scans)], folder)
    return folder


def localize(scratch: Path, scans: int) -> list[object]:
    return [lidar_run(scratch, scans) / name for name in ("map.yaml", "run.mcap")]


def with_imu(scratch: Path, scans: int) -> list[object]:
    folder, (scene, samples) = lidar_run(scratch, scans), tour(scans)
    bag = inputs.write_with_imu(folder / "imu.mcap", scene.route, samples)
    return [folder / "map.yaml", bag, "--fix-topic", "/recorded_pose"]


def log(scratch: Path, scans: int) -> list[object]:
    return [lidar_run(scratch, scans) / "run.mcap"]


def update(scratch: Path, scans: int) -> list[object]:
    return [*log(scratch, scans), "--update", lidar_run(scratch, scans) / "map.yaml"]


def two_logs(scratch: Path, scans: int) -> list[object]:
    return [lidar_run(scratch, scans, *shares) / "run.mcap" for shares in ((0.4, 1), (0, 0.6))]


@cache
def cloud_log(scratch: Path, clouds: int) -> list[object]:
    return [inputs.write_clouds(scratch / f"clouds-{clouds}.mcap", inputs.hall_run(clouds))]


def cloud_map_and_log(scratch: Path, clouds: int) -> list[object]:
    write_pcd(scratch / "map.pcd", inputs.hall_points())
    return [scratch / "map.pcd", *cloud_log(scratch, clouds)]


def site(scratch: Path, rooms: int) -> list[object]:
    write_map(path := scratch / f"rooms-{rooms}.yaml", inputs.office(rooms).world.grid())
    return [path]


def boxes(scratch: Path, frames: int) -> list[object]:
    return ["--detections", inputs.write_detections(scratch / f"boxes-{frames}.txt", frames), "--fps", 25]


def suite(scratch: Path, runs: int) -> list[object]:
    logs = [{"map": "map.yaml", "log": "run.mcap", "reference": "truth.tum"}]
    path = lidar_run(scratch, 400) / f"suite-{runs}.yaml"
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
    """With the controller that the row of `train` left."""
    controller = scratch / "train" / "out" / "controller.npz"
    if not controller.exists():
        cost(["train"], scratch / "train")
    return ["--controller", controller, "--trials", trials, "--speed", 0.2, "--seed", SEED]


def other_arm(scratch: Path, trials: int) -> list[object]:
    return ["--urdf", EXAMPLE_URDF, "--method", "dls", "--trials", trials, "--speed", 0.2, "--seed", SEED]


class Command(NamedTuple):
    """`arguments` makes an input of a size, counted in `unit`, and `words` come before them."""

    what: str
    words: str
    arguments: Callable[[Path, int], list[object]]
    size: int
    unit: str


COMMANDS = [
    Command("`localize`", "localize", localize, 400, "scans"),
    Command("... `--smooth`", "localize --smooth", localize, 400, "scans"),
    Command("... an IMU, `--fix-topic`", "localize", with_imu, 400, "scans"),
    Command("`localize`, a point-cloud map", "localize", cloud_map_and_log, 60, "clouds"),
    Command("`inspect`", "inspect", log, 400, "scans"),
    Command("`map`", "map", log, 400, "scans"),
    Command("... `--update`", "map", update, 400, "scans"),
    Command("... two logs", "map", two_logs, 400, "scans"),
    Command("... a 3-D lidar", "map", cloud_log, 60, "clouds"),
    Command("`survey`", "survey", site, 4, "rooms"),
    Command("`evaluate`, 400 scans", "evaluate", suite, 4, "runs"),
    Command("`landmarks`", "landmarks", markers, 4, "minutes"),
    Command("`track`", "track", video, 4, "seconds"),
    Command("`track --detections`, 20 targets", "track", boxes, 500, "frames"),
    Command("... `--smooth`", "track --smooth", boxes, 500, "frames"),
    Command("`train`", "train", lambda _, moves: ["--moves", moves, "--seed", SEED], 2000, "moves"),
    Command("`grasp --controller`", "grasp", passes, 2, "trials"),
    Command("... `--urdf`, `dls`", "grasp", other_arm, 2, "trials"),
]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def environment(folder: Path) -> dict[str, str]:
    """Numba's cache is in `folder`, and Python keeps its bytecode, as it does for any installed package."""
    return os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": ""}


def cost(arguments: list[object], folder: Path) -> Cost:
    """Run `wayfix ARGUMENTS` in `folder`, with no earlier results there."""
    folder.mkdir(exist_ok=True)
    shutil.rmtree(folder / "out", ignore_errors=True)
    line = [sys.executable, "-c", STOPWATCH, *WAYFIX, *map(str, arguments)]
    done = subprocess.run(line, cwd=folder, env=environment(folder), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"wayfix {arguments[0]} ended with {done.returncode}: {done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def row(command: Command, scratch: Path) -> dict[str, str]:
    words = command.words.split()
    if not command.what.startswith("..."):
        shutil.rmtree(scratch / words[0] / "cache", ignore_errors=True)
    small, large = ([*words, *command.arguments(scratch, times * command.size)] for times in (1, 10))
    cold, warm, long = (cost(line, scratch / words[0]) for line in (small, small, large))
    return {
        "What": command.what,
        "Size": f"{command.size:,} {command.unit}",
        "Cold, s": f"{cold.seconds:.1f}",
        "Warm": f"{warm.seconds:.1f}",
        "Tenfold": f"{long.seconds:.1f}",
        "MB": f"{long.megabytes:.0f}",
    }


def targets(scratch: Path) -> list[Figure]:
    intel = data_folder() / "buildings" / "intel"
    cold, warm = (cost(["demo"], scratch / "demo") for _ in range(2))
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
        within("`localize`, warm, on intel's 455 scans", "localize", 7),
        Figure("`demo`, cold", str(cold), "", "30 s", cold.seconds < 30),
        Figure("`demo`, warm", str(warm)),
        Figure("`compile`, cold", str(cost(["compile"], scratch / "compile"))),
    ]


def measure() -> str:
    with tempfile.TemporaryDirectory() as scratch:
        headline = figures(targets(Path(scratch)))
        return f"{headline}\n\n{table(rows_of(partial(row, scratch=Path(scratch)), COMMANDS))}"


if __name__ == "__main__":  # `python -m benchmarks.commands_speed map track` prints those rows alone
    with tempfile.TemporaryDirectory() as scratch:
        for command in COMMANDS:
            if command.words.split()[0] in sys.argv[1:]:
                print(*row(command, Path(scratch)).values(), sep=" | ", flush=True)
