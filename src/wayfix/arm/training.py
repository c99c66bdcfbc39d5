"""Train a controller on recorded moves, with no model of the arm.

Many joint steps give the same hand step, so regressing dq on dx directly learns mostly noise. Instead one
network learns the well-posed direction, dx from dq, and then teaches the controller at any number of
postures: the distal teacher of Jordan and Rumelhart (1992). Both losses are mean squared errors.
"""

from dataclasses import dataclass

import numpy as np

from wayfix.arm.descent import Optimizer
from wayfix.arm.learned import DAMPING, LearnedController
from wayfix.arm.limits import damped_inverse, null_projector
from wayfix.arm.moves import JOINTS_TO_ORIENT, Moves
from wayfix.arm.network import ACTIVATIONS, encode, forward
from wayfix.arrays import Array
from wayfix.errors import InputError

MIN_MOVES = 100
TEACHER_POSTURES = 40_000
"""Postures at which the first network teaches the controller."""
PRIOR_MOVES = 600
"""Weight decay is this over the number of examples: a prior, which counts for less as they grow."""
STEPS_A_JOINT = 2000
MAX_STEPS = 12_000


def train(moves: Moves, activation: str = "relu", seed: int = 0) -> LearnedController:
    """A controller for the arm that made `moves`. It turns the hand too, given turns and six joints."""
    if activation not in ACTIVATIONS:
        raise InputError(f"there is no activation {activation!r}: choose {' or '.join(ACTIVATIONS)}")
    _check_informative(moves)
    rng, joints = np.random.default_rng(seed), len(moves.names)
    axes = moves.dx.shape[1] if joints >= JOINTS_TO_ORIENT else 3
    optimizer = Optimizer(activation, min(STEPS_A_JOINT * joints, MAX_STEPS), rng)
    effect = _learn_jacobian(moves, axes, optimizer)

    inputs = _encoded(rng.uniform(moves.limits[0], moves.limits[1], (TEACHER_POSTURES, joints)), moves.limits)
    jacobians = forward(effect, inputs, activation == "sigmoid")[2].astype(np.float64)
    jacobians = jacobians.reshape(TEACHER_POSTURES, axes, joints)
    position = _learn_gain(inputs, jacobians[:, :3], optimizer)
    pose = _learn_gain(inputs, jacobians, optimizer) if axes == 6 else np.empty(0)
    return LearnedController(moves.names, moves.limits, moves.lever, activation, effect, position, pose)


def _learn_jacobian(moves: Moves, axes: int, optimizer: Optimizer) -> Array:
    """Minimize |J(q) dq - dx|^2, in units in which a move is of size one."""
    size = np.sqrt(np.mean(moves.dq**2))
    dq = (moves.dq / size).astype(np.float32)[:, None, :]
    dx = (moves.dx / size / np.repeat([moves.lever, 1.0], 3)[: moves.dx.shape[1]]).astype(np.float32)

    def loss_gradient(outputs: Array, rows: Array) -> Array:
        step = dq[rows]
        miss = outputs.reshape(len(rows), axes, -1) @ step.swapaxes(1, 2) - dx[rows, :axes, None]
        return miss * step

    inputs, decay = _encoded(moves.halfway, moves.limits), min(PRIOR_MOVES / len(moves), 1.0)
    return optimizer.fit(inputs, axes * len(moves.names), loss_gradient, decay)


def _learn_gain(inputs: Array, jacobians: Array, optimizer: Optimizer) -> Array:
    """Minimize |G(q) dx - dq|^2 over all directions dx, where dq is the least step that the teacher says
    would give dx."""
    inverses = [damped_inverse(J, null_projector(J, DAMPING), DAMPING) for J in jacobians]
    wanted = np.array(inverses, np.float32).reshape(len(inputs), -1)
    decay = PRIOR_MOVES / len(inputs)
    return optimizer.fit(inputs, wanted.shape[1], lambda gains, rows: gains - wanted[rows], decay)


def _encoded(postures: Array, limits: Array) -> Array:
    writable = limits.copy()  # as a controller's are, so that `encode` compiles once
    return np.array([encode(q, writable) for q in postures])


def _check_informative(moves: Moves) -> None:
    if len(moves) < MIN_MOVES:
        raise InputError(f"{len(moves)} moves are too few to learn from: record {MIN_MOVES} or more")
    if still := [name for name, steps in zip(moves.names, moves.dq.T) if not steps.any()]:
        raise InputError(f"{', '.join(still)} never moved: move every joint, or leave that one out")
    if not moves.dx[:, :3].any():
        raise InputError("the hand never moved: choose a hand that the joints carry somewhere")


@dataclass(frozen=True)
class HeldOut:
    """Root-mean-square lengths, in metres, over moves that a controller never saw."""

    moves: int
    move: float
    """How far the hand moved."""
    prediction: float
    """How far that was from what the learned effect of the joints' step predicts."""
    control: float
    """How far it was from the learned effect of the step that the controller asks for, to repeat it."""


def held_out_error(controller: LearnedController, moves: Moves) -> HeldOut:
    """Score a controller with no model of the arm, so that logged moves will do."""
    shifts = moves.dx[:, :3].copy()
    jacobians = np.array([controller.jacobian(q)[:3] for q in moves.halfway])
    asked = np.array([controller.step(q, dx) for q, dx in zip(moves.halfway, shifts)])
    misses = [np.einsum("kij,kj->ki", jacobians, dq) - shifts for dq in (moves.dq, asked)]
    return HeldOut(len(moves), *(float(np.sqrt(np.sum(x**2) / len(x))) for x in (shifts, *misses)))
