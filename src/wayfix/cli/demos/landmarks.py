"""A robot with unmeasured wheels and camera drives among markers, misreads some and is blind a while."""

from pathlib import Path

from wayfix.cli.jobs.landmarks import OPTIONAL, LandmarksRequest, estimate
from wayfix.cli.terminal import finish, job
from wayfix.formats.landmarks.tables import write_run
from wayfix.sim.landmarks import simulate


def demo(out: Path, seed: int) -> None:
    """Write a run in the CSV layout into `run/`, then localize it with no start."""
    with job(out, optional=OPTIONAL) as folder:
        write_run(folder / "run", simulate(seed))
        outcome = estimate(LandmarksRequest(folder / "run", seed=seed), folder, [])
    finish(out, outcome)
