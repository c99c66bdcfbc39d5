"""The backward pass over a recording: what later measurements say of each step."""

import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import in_threads
from wayfix.filters.gating import passed_gate
from wayfix.filters.gaussian import Gaussian
from wayfix.filters.sequences.loops import adjoint_loop, backward_loop
from wayfix.filters.sequences.passes import FilterSetup, blocks, grain
from wayfix.filters.sequences.record import Record, Smoothed
from wayfix.filters.sequences.schedules import LinearBlock
from wayfix.filters.stacks import shared, times, transposed
from wayfix.filters.steps import sizes

NONE_SETTLED = np.zeros((1, 1), bool)
"""For each track and row, whether the adjoint form has smoothed it already: here, none."""


def smooth(
    setup: FilterSetup, record: Record, with_gains: bool, last: Gaussian | None = None, first: int = 0
) -> Smoothed:
    """Smooth from the last row of the record, or from the belief `last` in its place, back to row `first`.

    Rauch-Tung-Striebel's form is the quickest, but it divides by the predicted covariance. A track on
    which that lost digits is smoothed again in Bryson and Frazier's form, which does not.
    """
    motions, sigma = setup.motions, setup.sigma
    tracks, steps, n = motions.tracks, motions.steps, motions.size
    gains = np.empty((tracks, steps if with_gains else 1, n, n))
    out = Smoothed(np.empty_like(record.means), np.empty_like(record.covariances), gains)
    out.means[:, -1], out.covariances[:, -1] = record.means[:, -1], record.covariances[:, -1]
    if last is not None:
        out.means[:, -1], out.covariances[:, -1] = last.mean, last.covariance
    filtered, inexact = (record.means, record.covariances), np.zeros(tracks, bool)
    stretches = blocks(first, steps, n, tracks if setup.nonlinear else 1)[::-1]

    def linearized(block: slice) -> LinearBlock:
        beliefs = record.means[:, block], record.covariances[:, block]
        Q, *rest = motions.linear_block(block, *beliefs, sigma, motions.model.manifold)
        if setup.gate is not None and record.inflations[:, block].any():  # process noise, to a smoother
            Q = shared(Q + record.inflations[:, block, None] * np.eye(n))
        return Q, *rest

    def go_back(block: slice, motion: LinearBlock, settled: Array) -> None:
        arguments = block.start, block.stop, motion, filtered, tuple(out), settled, inexact
        in_threads(backward_loop(*sizes(n)), tracks, *arguments, grain=grain(block, n))

    for block in stretches:
        go_back(block, linearized(block), NONE_SETTLED)
    if inexact.any() and last is None:
        loop = adjoint_loop(*sizes(n, setup.sensors.outputs))
        adjoints = np.zeros((tracks, n)), np.zeros((tracks, n, n)), np.full((tracks, n), np.inf)
        for block in stretches:
            motion, settled = linearized(block), np.repeat(~inexact[:, None], block.stop - block.start, 1)
            readings = (
                _linearized_sensor(setup, record, block, motion),
                _used_innovations(setup, record, block),
            )
            arguments = block.start, motion, *readings, filtered, tuple(out), adjoints, settled
            in_threads(loop, tracks, *arguments, grain=grain(block, n))
            go_back(block, motion, settled)
    return out


def step_back(
    filtered: tuple[Array, Array], motion: LinearBlock, later: tuple[Array, Array]
) -> tuple[Array, Array]:
    """One smoothing step for a stack of beliefs, each with its own motion and its own `later` belief."""
    count, n = filtered[0].shape
    means, covariances = (np.stack(pair, axis=1) for pair in zip(filtered, later))
    out = means, covariances, np.empty((count, 1, n, n))
    backward_loop(*sizes(n))(0, count, 0, 1, motion, out[:2], out, NONE_SETTLED, np.zeros(count, bool))
    return means[:, 0].copy(), covariances[:, 0].copy()


def _linearized_sensor(setup: FilterSetup, record: Record, block: slice, motion: LinearBlock) -> LinearBlock:
    """The sensor as the filter linearized it: at each prediction, or at the answer if it iterated."""
    (Q, _, F, shifts), sensors = motion, setup.sensors
    if sensors.model.function is None:
        return sensors.block(block, setup.sigma)
    means = times(F, record.means[:, block]) + shifts
    if setup.iterations > 1:
        means = record.means[:, block.start + 1 : block.stop + 1]
    covariances = F @ record.covariances[:, block] @ transposed(F) + Q
    return sensors.linear_block(block, means, covariances, setup.sigma, setup.motions.model.manifold)


def _used_innovations(setup: FilterSetup, record: Record, block: slice) -> Array:
    innovations = record.innovations[:, block]
    passed = passed_gate(setup.gate, record.nis[:, block], innovations)
    return shared(np.where(passed[..., None], innovations, np.nan))
