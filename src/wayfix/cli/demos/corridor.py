"""A robot senses a door, moves and senses again, under three Bayes filters that share their models."""

import math
from pathlib import Path
from typing import Any

from wayfix.cli.jobs.conclusion import conclude
from wayfix.cli.terminal import finish, job
from wayfix.filters import Cells, ExtendedKalmanFilter, Gaussian, Histogram, HistogramFilter, ParticleFilter
from wayfix.formats.tables import write_table
from wayfix.report.corridor import Stage, sections
from wayfix.report.outcome import Outcome
from wayfix.sim.corridor import DOORS, LENGTH, MOTION, SENSOR, simulate

TITLE = "A robot in a corridor with three like doors"
CELLS, PARTICLES = 120, 2000
HINT = Gaussian(3.0, 1.5**2)
"""One Gaussian cannot mean "at any of three doors", so the Kalman filter is told roughly where it starts."""
STORY = (
    "The histogram and the particles know nothing. A Gaussian has only one peak, so the Kalman filter is"
    " told roughly where the robot starts. Doors are shaded, and the triangle is the robot. Each panel has"
    " its own scale.",
    "The belief is multiplied by the reading's likelihood. All three doors fit, but the Kalman filter"
    " takes the nearest.",
    "Every peak moves by what the wheels counted, and widens by their error.",
    "Only one of the three peaks has arrived at a door, so the others fade.",
    "Moving loses knowledge.",
    "Sensing wins it back. With one peak left, the three filters agree.",
)


def demo(out: Path, seed: int) -> None:
    """Write the events and each filter's estimates into `steps.csv`, and the beliefs into the report."""
    with job(out) as folder:
        events, anywhere = simulate(seed), Histogram.uniform(Cells([0, LENGTH], CELLS))
        filters: dict[str, Any] = {
            "Histogram": HistogramFilter(anywhere, MOTION, SENSOR),
            "Kalman": ExtendedKalmanFilter(HINT, MOTION, SENSOR),
            "Particles": ParticleFilter(anywhere, MOTION, SENSOR, PARTICLES, seed),
        }
        stages: list[Stage] = [("At the start", STORY[0], DOORS[0], _beliefs(filters))]
        for event, text in zip(events, STORY[1:]):
            for each in filters.values():
                (each.predict if event.action == "move" else each.update)(event.value)
            heading = f"Move {event.value:.2f} m" if event.action == "move" else "Sense a door"
            stages.append((heading, text, event.truth, _beliefs(filters)))
        steps = [vars(event) | _estimates(stage[-1]) for event, stage in zip(events, stages[1:])]
        write_table(folder / "steps.csv", list(steps[0]), [step.values() for step in steps])
        final, facts = _beliefs(filters), {"Robot": f"{events[-1].truth:.2f} m"}
        facts |= {name: f"{each.mean[0]:.2f} ± {_sigma(each):.2f} m" for name, each in final.items()}
        summary = {"seed": seed, "doors": DOORS, **_estimates(final)}
        outcome = conclude(folder, TITLE, summary, Outcome(facts), sections(stages))
    finish(out, outcome)


def _beliefs(filters: dict[str, Any]) -> dict[str, Any]:
    return {name: each.belief for name, each in filters.items()}


def _sigma(belief: Any) -> float:
    return math.sqrt(belief.covariance[0, 0])


def _estimates(beliefs: Any) -> dict[str, float]:
    means = {f"{name.lower()}_mean": belief.mean[0] for name, belief in beliefs.items()}
    return means | {f"{name.lower()}_sigma": _sigma(belief) for name, belief in beliefs.items()}
