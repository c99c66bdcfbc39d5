"""From the scores of many runs to a ranking of the methods, with confidence intervals."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from wayfix.arrays import Array
from wayfix.evaluation.scoring import CAP, Scores
from wayfix.evaluation.suite import SuiteRun

CONFIDENCE = 0.95
AVERAGED = ("ape_median", "ape_rmse", "rpe_rmse", "lost", "wrong", "unsure", "found_at", "update_ms")


class ConfidenceInterval(NamedTuple):
    """A mean, and the half-width of its confidence interval, which is NaN from a single value."""

    mean: float
    margin: float


@dataclass(frozen=True)
class Standing:
    """How one variant did at one task."""

    variant: str
    capped_error: ConfidenceInterval
    """In metres. A failed run counts as lost throughout."""
    behind: ConfidenceInterval
    """Its capped error less the leader's, seed by seed."""
    found: float
    """The share of its runs that found the robot."""
    failed: int
    means: dict[str, float]
    """Each figure in `AVERAGED`, over the runs that have it."""


def interval(values: Array) -> ConfidenceInterval:
    """By Student's t, for independent `values`."""
    if len(values) < 2:
        return ConfidenceInterval(float(values.mean()), np.nan)
    error = values.std(ddof=1) / np.sqrt(len(values))
    return ConfidenceInterval(
        float(values.mean()), float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * error)
    )


def rank(results: Mapping[SuiteRun, Scores]) -> dict[str, list[Standing]]:
    """For each task, the variants from the least capped error to the most.

    A log on which every run of a task failed says nothing about the methods, and is left out.
    """
    usable = {(run.recording, run.task) for run, scores in results.items() if "error" not in scores}
    tasks: dict[str, dict[str, dict[SuiteRun, Scores]]] = defaultdict(lambda: defaultdict(dict))
    for run, scores in results.items():
        if (run.recording, run.task) in usable:
            tasks[run.task][run.variant][run] = scores
    return {task: _standings(variants) for task, variants in tasks.items()}


def _standings(variants: Mapping[str, Mapping[SuiteRun, Scores]]) -> list[Standing]:
    errors = {variant: _error_by_seed(results) for variant, results in variants.items()}
    order = sorted(errors, key=lambda variant: errors[variant].mean())
    return [_standing(variant, variants[variant], errors[variant], errors[order[0]]) for variant in order]


def _standing(variant: str, results: Mapping[SuiteRun, Scores], errors: Array, leader: Array) -> Standing:
    columns = {name: np.array([scores.get(name, np.nan) for scores in results.values()]) for name in AVERAGED}
    known = {name: column[np.isfinite(column)] for name, column in columns.items()}
    return Standing(
        variant,
        interval(errors),
        interval(errors - leader),
        found=len(known["found_at"]) / len(results),
        failed=sum("error" in scores for scores in results.values()),
        means={name: float(column.mean()) if len(column) else np.nan for name, column in known.items()},
    )


def _error_by_seed(results: Mapping[SuiteRun, Scores]) -> Array:
    """The mean over the logs for each seed: seeds are independent draws, and logs are not."""
    by_seed = defaultdict(list)
    for run, scores in results.items():
        by_seed[run.seed].append(scores.get("capped_error", CAP))
    return np.array([np.mean(by_seed[seed]) for seed in sorted(by_seed)])
