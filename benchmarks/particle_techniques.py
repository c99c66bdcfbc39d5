"""Particle-filter techniques against the bootstrap filter.

Each technique runs on the kind of problem that it was invented for (`benchmarks/particle_problems.py`),
with lengths, thresholds and count limits to suit. Other settings are defaults; those of the niching parts
and `RejectionControl` were chosen here. The bootstrap filter gets the same data and mean number of
particles (100, or as in brackets), not equal time. It resamples systematically under half the effective
size, but for resampling noise multinomially at every step. Scores are errors unless stated, as means over
60 paired seeds. Unless marked, a technique is better by two standard errors.
"""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from benchmarks import particle_problems as problems
from benchmarks.harness import table
from wayfix.filters import Gaussian
from wayfix.filters import particles as parts

SEEDS = 60
RADIUS = 1.0


@dataclass(frozen=True, eq=False)
class Contest:
    """A problem, the techniques that enter it as `ParticleFilter` arguments, and the bootstrap's."""

    problem: problems.Problem
    entries: dict[str, dict[str, Any]]
    bootstrap: dict[str, Any] = field(default_factory=dict)


def each(place, *given):
    """Entries named after their parts."""
    return {type(part).__name__: {place: [part] if place == "moves" else part} for part in given}


ORIGINAL = {"resampler": parts.multinomial, "schedule": parts.Every(1)}
MIXTURE_KALMAN = {
    "prior": parts.ConditionalPrior(Gaussian(0, 0), Gaussian([0, 0], [1, 1])),
    "motion": parts.ConditionalMotion(problems.Whims(), problems.COAST, problems.push),
    "sensor": parts.ConditionalSensor([1, 0], 0.1),
}
CONTESTS = {
    "Sharp sensor": Contest(
        problems.SHARP, each("proposal", parts.Optimal(), parts.Annealed(), parts.Dual(), parts.Mixture())
    ),
    "Sharp range and bearing": Contest(
        problems.SHARP_CURVED, each("proposal", parts.ExtendedProposal(), parts.UnscentedProposal())
    ),
    "Surprising readings: from the exact mean": Contest(
        problems.SURPRISING, each("proposal", parts.Auxiliary()) | each("moves", parts.Metropolis())
    ),
    "Misleading first reading: from the exact mean": Contest(
        problems.MISLEADING, each("selection", parts.Generalized(), parts.RejectionControl())
    ),
    "Resampling noise: from the exact mean": Contest(
        problems.WEAK,
        {
            scheme.__name__: ORIGINAL | {"resampler": scheme}
            for scheme in (parts.residual, parts.stratified, parts.systematic)
        }
        | {"Every(5)": ORIGINAL | {"schedule": parts.Every(5)}}
        | {"Selective": ORIGINAL | {"schedule": parts.Selective()}}
        | {"Partial": ORIGINAL | {"selection": parts.Partial()}},
        ORIGINAL,
    ),
    "Impoverished constant": Contest(
        problems.STILL,
        each("moves", parts.Regularize(), parts.Genetic(), parts.Tournament())
        | each("selection", parts.GaussianFit())
        | {"GeneticMotion": {"motion": parts.GeneticMotion()}},
    ),
    "... with two modes": Contest(problems.MIRRORED, each("selection", parts.GaussianSumFit())),
    "Eight look-alike rooms: share of runs that lose the true one": Contest(
        problems.LOOK_ALIKE,
        each("selection", parts.Sharing(RADIUS), parts.Crowding(RADIUS), parts.Coevolution(RADIUS)),
    ),
    "Kidnapping: from 10 steps after": Contest(
        problems.KIDNAPPED,
        each("moves", parts.RandomInjection(problems.FLOOR.sample), parts.SensorResetting(-5.0))
        | each("proposal", parts.Mixture()),
    ),
    "Outlying readings": Contest(
        problems.OUTLIERS, each("sensor", parts.StudentSensor(problems.OUTLIERS.sensor))
    ),
    "Outlying jumps": Contest(problems.JUMPY, each("proposal", parts.HeavyTailed())),
    "Understated motion noise": Contest(problems.SLIPPING, each("proposal", parts.Adaptive())),
    "Manoeuvring target": Contest(problems.MANOEUVRING, {"ConditionalMotion": MIXTURE_KALMAN}),
    "Unknown start": Contest(
        problems.UNKNOWN_START,
        {"KLD": {"size": parts.KLD(0.5, 30, 5000, error=0.05), "particles": 5000}}
        | {"LikelihoodSized": {"proposal": parts.LikelihoodSized(3.5, 30, 5000), "particles": 5000}},
    ),
    "Fast readings, where the bootstrap skips two in three": Contest(
        problems.FAST_READINGS, each("proposal", parts.RealTime()), {"every": 3}
    ),
    "... where it has time for all": Contest(problems.FAST_READINGS, each("proposal", parts.RealTime())),
}


@cache
def bootstrap_scores(contest, count, seeds):
    problem = replace(contest.problem, particles=count)
    return np.array([problem.trial(seed, **contest.bootstrap)[0] for seed in range(seeds)])


def compare(contest, technique, seeds=SEEDS):
    """The mean particle count, the technique's mean score, the bootstrap's, and a verdict."""
    scores, counts = np.array(
        [contest.problem.trial(seed, **contest.entries[technique]) for seed in range(seeds)]
    ).T
    count = round(counts.mean())
    theirs = bootstrap_scores(contest, count, seeds)
    gain, doubt = (theirs - scores).mean(), 2 * (theirs - scores).std(ddof=1) / np.sqrt(seeds)
    verdict = "better" if gain > doubt else "**worse**" if gain < -doubt else "**no clear gain**"
    return count, scores.mean(), theirs.mean(), verdict


def measure() -> str:
    rows = []
    for title, contest in CONTESTS.items():
        by_count = {}
        for technique in contest.entries:
            count, ours, theirs, verdict = compare(contest, technique)
            entry = f"`{technique}` {ours:.3g}" + f" {verdict}" * (verdict != "better")
            by_count.setdefault((count, theirs), []).append(entry)
        for (count, theirs), entries in by_count.items():
            problem = title + f" ({count})" * (count != 100)
            rows.append({"Problem": problem, "Bootstrap": f"{theirs:.3g}", "Techniques": ", ".join(entries)})
    return table(rows)
