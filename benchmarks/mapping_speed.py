"""Maps: speed.

The peer is `rbpf-slam` from Debian's `mrpt-apps`, with Grisetti's proposal and its own example's matcher
and likelihood. Both get intel's first 100 scans, 30 particles, 5 cm cells and the same distance between
updates. Only our time includes reading, the front end and drawing. The last three rows are CPU time on
intel: a ratio is over the time to map the same scans with no old map, or part by part. The survey's lidar
sees 12 m all round.
"""

import gzip
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import wayfix
from benchmarks.harness import Figure, data_folder, duration, figures, speedup
from benchmarks.map_updates import folder_of, log_of, outdated_map, thirds
from benchmarks.rbpf_slam import peer_seconds
from wayfix.evaluation.survey import survey
from wayfix.mapping.slam import build_map

SCANS, PARTICLES, RESOLUTION = 100, 30, 0.05


def seconds(work, clock=time.perf_counter) -> float:
    began = clock()
    work()
    return clock() - began


def cpu_seconds(work, *arguments, **options) -> float:
    return seconds(partial(work, *arguments, **options), time.process_time)


def first_scans(folder: Path, count: int) -> Path:
    with gzip.open(data_folder() / "buildings/intel/all.log.gz", "rt") as whole:
        lines = [line for line in whole if line.startswith("FLASER")][:count]
    (folder / "part.log").write_text("".join(lines))
    return folder / "part.log"


def our_seconds(log: Path) -> float:
    settings = {"particles": PARTICLES, "resolution": RESOLUTION, "filter_only": True}
    return seconds(lambda: build_map(wayfix.read_log(log), **settings))


def real_time(folder: Path) -> Figure:
    run = partial(subprocess.run, check=True, capture_output=True)
    command = [sys.executable, "-m", "wayfix", "map", "-o", folder / "out"]
    run([*command, first_scans(folder, 120)])  # long enough to close a loop, and so to compile everything
    taken = seconds(lambda: run([*command, data_folder() / "buildings/fr079/all.log.gz"]))
    ratio = json.loads((folder / "out/summary.json").read_text())["duration"] / taken
    return Figure(
        "`wayfix map` on fr079, warm", f"{duration(taken)}, {ratio:.0f}x real time", "", "50x", ratio >= 50
    )


def updates() -> list[Figure]:
    log, parts, old = log_of("intel"), thirds("intel"), outdated_map("intel")
    grid = wayfix.read_map(folder_of("intel") / "map.yaml")
    build_map(log[:120], update=grid)  # compiles
    wayfix.Localizer(grid).update(*log[0])
    pairs = {
        "Updating": (cpu_seconds(build_map, log, update=old), cpu_seconds(build_map, log)),
        "Merging": (cpu_seconds(build_map, *parts), sum(cpu_seconds(build_map, part) for part in parts)),
    }
    rows = [
        Figure(what, f"{duration(ours)}, {ours / plain:.2f}x", "", "1.5x at most", ours <= 1.5 * plain)
        for what, (ours, plain) in pairs.items()
    ]
    taken = cpu_seconds(survey, grid)
    return [*rows, Figure("Surveying", duration(taken), "", "30 s", taken < 30)]


def measure() -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        our_seconds(first_scans(folder, 10))
        log = first_scans(folder, SCANS)
        times = {"rbpf-slam": peer_seconds(log, PARTICLES, RESOLUTION), "wayfix": our_seconds(log)}
        return figures([speedup("The particle filter alone", times, 3), real_time(folder), *updates()])
