"""Monte Carlo localization: speed.

One `Localizer.update` of `bootstrap`, as the mean over fr079's first 100 scans from the true start. The
yardstick, on the same scans, is Nav2's core with the beam model, 2,000 particles and 60 beams.
"""

from collections.abc import Callable

import numba

import wayfix
from benchmarks.harness import figures, race, speedup
from benchmarks.yardstick import SCANS, building, yardstick

CASES = {
    "Likelihood field, 2,000 x 60": ({"particles": 2000, "beams": 60}, 100),
    "Likelihood field, 100,000 x 180": ({"particles": 100_000, "beams": 180}, 1.3),
    "Beam model, 2,000 x 60": ({"particles": 2000, "beams": 60, "sensor": "beam"}, 10),
}
THREADED, THREAD_GAIN = "Likelihood field, 100,000 x 180", 1.7


def bootstrap(settings: dict, threads: int = 1) -> Callable[[], None]:
    grid, run, truth = building("fr079", SCANS)
    localizer = wayfix.Localizer(grid, method="bootstrap", start=truth[0], **settings)

    def updates() -> None:
        numba.set_num_threads(threads)
        localizer.reset(truth[0])
        for scan, odometry in run:
            estimate = localizer.update(scan, odometry)
        assert estimate.status == "tracking"

    return updates


def measure() -> str:
    runners = {"yardstick": yardstick()} | {
        name: bootstrap(settings) for name, (settings, _) in CASES.items()
    }
    if numba.config.NUMBA_NUM_THREADS > 1:
        runners["two threads"] = bootstrap(CASES[THREADED][0], threads=2)
    seconds = {name: total / SCANS for name, total in race(runners, rounds=3).items()}
    rows = [
        speedup(name, {"wayfix": seconds[name], "yardstick": seconds["yardstick"]}, target)
        for name, (_, target) in CASES.items()
    ]
    if "two threads" in seconds:
        both = {"wayfix": seconds["two threads"], "one thread": seconds[THREADED]}
        rows.append(speedup(f"{THREADED}, two threads", both, THREAD_GAIN))
    return figures(rows)
