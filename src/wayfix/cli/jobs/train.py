"""Train a controller, from a URDF or a log to results."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.arm import Arm, LearnedController, Moves, random_moves, reaching, train
from wayfix.arm.training import MIN_MOVES, held_out_error
from wayfix.arrays import Array
from wayfix.cli.jobs.conclusion import conclude
from wayfix.cli.terminal import working
from wayfix.errors import InputError
from wayfix.formats.controllers import write_controller
from wayfix.formats.moves import read_moves
from wayfix.report.outcome import Outcome
from wayfix.report.training import training_sections

CONTROLLER = "controller.npz"
HELD_OUT = 500
"""Further random moves, to score the controller on."""
BLOCK = 10
"""A log is cut into blocks of this many moves, and one block in this many is held out."""
POOR = 0.3
"""The held-out error, as a share of the move, past which a controller is unlikely to do."""
POOR_NOTE = "The held-out error is large. Give more moves, in which every joint moves on its own and far."


def learn_from_arm(
    folder: Path, arm: Arm, name: str, count: int | None, activation: str, seed: int
) -> Outcome:
    """Move an arm at random, learn from that, and see how well the controller reaches."""
    with working("Moving at random"):
        moves, unseen = random_moves(arm, count, seed), random_moves(arm, HELD_OUT, seed + 1)
    controller, summary = _learn(moves, unseen, activation, seed)
    with working("Reaching"):
        misses = reaching.misses(arm, controller, seed=seed)
    summary |= {"arm": name, "base": arm.base, "hand": arm.hand}
    summary |= {"targets": len(misses), "reached": np.count_nonzero(misses < reaching.REACHED)}
    facts = {"Arm": "{arm}, from {base} to {hand}".format(**summary), **_facts(summary)}
    facts["Within 5 mm"] = "{reached:,} of {targets:,} reachable targets".format(**summary)
    return _write(folder, controller, summary, facts, misses)


def learn_from_log(folder: Path, log: Path, activation: str, seed: int) -> Outcome:
    """Learn from the moves that a robot logged."""
    moves = read_moves(log)
    if len(moves) < MIN_MOVES + BLOCK:
        raise InputError(
            f"{log} has {len(moves)} moves, too few to learn from: record {MIN_MOVES + BLOCK} or more"
        )
    held_out = np.arange(len(moves)) // BLOCK % BLOCK == BLOCK // 2
    controller, summary = _learn(moves[~held_out], moves[held_out], activation, seed)
    summary["arm"] = log.name
    return _write(folder, controller, summary, _facts(summary), None)


def _learn(
    moves: Moves, unseen: Moves, activation: str, seed: int
) -> tuple[LearnedController, dict[str, Any]]:
    began = time.perf_counter()
    with working("Training"):
        controller = train(moves, activation, seed)
    seconds, error = time.perf_counter() - began, held_out_error(controller, unseen)
    notes = [POOR_NOTE] if max(error.prediction, error.control) > POOR * error.move else []
    summary = {"joints": moves.names, "axes": controller.axes, "moves": len(moves), "activation": activation}
    return controller, summary | {"seed": seed, "seconds": seconds, "held_out": vars(error), "notes": notes}


def _facts(summary: dict[str, Any]) -> dict[str, object]:
    move, predicting, repeating = (
        1000 * summary["held_out"][key] for key in ("move", "prediction", "control")
    )
    return {
        "Joints": ", ".join(summary["joints"]),
        "Controls": "position and orientation" if summary["axes"] == 6 else "position",
        "Trained": "{activation}, on {moves:,} moves, in {seconds:.1f} s".format(**summary),
        "Held-out error": f"{predicting:.1f} mm to predict and {repeating:.1f} to repeat {move:.0f} mm moves",
    }


def _write(
    folder: Path,
    controller: LearnedController,
    summary: dict[str, Any],
    facts: dict[str, object],
    misses: Array | None,
) -> Outcome:
    write_controller(folder / CONTROLLER, controller)
    title = f"A controller for {summary['arm']}"
    verdict = "It learned from the log's moves, and has driven no arm yet."
    if misses is not None:
        verdict = "In simulation, on the URDF's kinematics, it reaches {reached:,} of {targets:,} targets."
    outcome = Outcome(facts, "", verdict.format(**summary))
    return conclude(folder, title, summary, outcome, training_sections(controller, misses))
