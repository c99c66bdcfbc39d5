"""Updating, merging and surveying: speed.

On intel, with the inputs of the section above, in processor time. A ratio is over the time to map the same
scans with no old map, or part by part. The survey is for a lidar of 12 m and 360°, on one thread.
"""

import time

import wayfix
from benchmarks.harness import Figure, duration, figures
from benchmarks.map_updates import folder_of, log_of, outdated_map, thirds
from wayfix.evaluation.survey import survey
from wayfix.mapping.slam import build_map


def seconds(work, *arguments, **options) -> float:
    began = time.process_time()
    work(*arguments, **options)
    return time.process_time() - began


def measure() -> str:
    log, parts, old = log_of("intel"), thirds("intel"), outdated_map("intel")
    grid = wayfix.read_map(folder_of("intel") / "map.yaml")
    build_map(log[:120], update=grid)  # compiles
    wayfix.Localizer(grid).update(*log[0])
    pairs = {
        "Updating": (seconds(build_map, log, update=old), seconds(build_map, log)),
        "Merging": (seconds(build_map, *parts), sum(seconds(build_map, part) for part in parts)),
    }
    rows = [
        Figure(what, f"{duration(ours)}, {ours / plain:.2f}x", "", "1.5x at most", ours <= 1.5 * plain)
        for what, (ours, plain) in pairs.items()
    ]
    taken = seconds(survey, grid)
    return figures([*rows, Figure("Surveying", duration(taken), "", "30 s", taken < 30)])
