"""A robot wakes up somewhere in a warehouse, among people and pallets that the map does not show."""

from pathlib import Path

from wayfix.cli.jobs.recording import LIDAR, record
from wayfix.cli.terminal import finish, job
from wayfix.formats.maps import write_map
from wayfix.sim.lidar import Kidnap, drive, warehouse


def demo(out: Path, seed: int, kidnap: Kidnap | None = None) -> None:
    """Write `map.yaml`, `run.mcap` and `truth.tum`, then localize them with no start."""
    with job(out) as folder:
        mapped = warehouse()
        today = mapped.rearranged(0.2, seed)
        write_map(folder / "map.yaml", mapped.world.grid())
        log, truth = record(
            drive(today.world, today.route, LIDAR, people=6, kidnap=kidnap, seed=seed), folder
        )
        from wayfix.cli.jobs.localize import LocalizeRequest, localize  # late, while the other core compiles

        outcome = localize(LocalizeRequest(folder / "map.yaml", log, truth, {"seed": seed}), folder, [])
    finish(out, outcome)
