"""A robot with worn wheels and no map drives once around a ring of corridors, among people."""

from pathlib import Path

from wayfix.cli.jobs.map import OPTIONAL, MapRequest, make_map
from wayfix.cli.jobs.recording import LIDAR, record
from wayfix.cli.terminal import finish, job
from wayfix.mapping.settings import Settings
from wayfix.sim.lidar import drive, loop


def demo(out: Path, seed: int) -> None:
    """Write `run.mcap` and `truth.tum`, then map them."""
    scene = loop(seed, width=36, depth=20)
    with job(out, optional=OPTIONAL) as folder:
        log, truth = record(drive(scene.world, scene.route, LIDAR, people=4, seed=seed), folder)
        outcome = make_map(MapRequest([log], truth, Settings(seed=seed)), folder, [])
    finish(out, outcome)
