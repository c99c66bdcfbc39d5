"""Evaluation on two workers.

Time for each run of `bootstrap`: 10,000 particles, 450 scans of intel, 80 seeds, counted from the 16th
result to leave out the workers' start. Dask shares the two cores, on loopback, with its defaults and then
without its profiler and frequent self-checks.
"""

import time
from collections.abc import Iterator

from benchmarks.harness import UnavailableError, figures, speedup
from benchmarks.methods import recording
from wayfix.evaluation.suite import SuiteRun
from wayfix.evaluation.workers import on_cluster, on_processes

SEEDS, UNTIMED, TARGET = 80, 16, 1.8
QUIET = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}


def seconds_for_one(finished: Iterator) -> float:
    ends = [time.perf_counter() for _, scores in finished if "error" not in scores]
    assert len(ends) == SEEDS
    return (ends[-1] - ends[UNTIMED - 1]) / (SEEDS - UNTIMED)


def measure() -> str:
    try:
        import dask
        from distributed import LocalCluster
    except ImportError:
        raise UnavailableError("the extra `cluster` is not installed") from None
    settings = (("particles", 10_000),)
    jobs = [(SuiteRun(recording("intel"), "bootstrap", settings, "track", seed), "") for seed in range(SEEDS)]
    serial = {"one process": seconds_for_one(on_processes(jobs, 1))}
    rows = {"Two local workers": seconds_for_one(on_processes(jobs, 2))}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    for name, config in {"Two Dask workers": {}, "... no profiler": QUIET}.items():
        with dask.config.set(config), LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
            rows[name] = seconds_for_one(on_cluster(jobs, cluster.scheduler_address))
    return figures([speedup(name, {"wayfix": seconds} | serial, TARGET) for name, seconds in rows.items()])
