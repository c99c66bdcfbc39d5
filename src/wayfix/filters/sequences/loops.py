"""The compiled loops over a block of steps: forward to filter, backward to smooth."""

import math
from functools import lru_cache
from typing import Any

import numba
from numba.extending import is_jitted

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.filters.equations import apply_adjoint, carry_adjoint, correct, propagate, smooth_back
from wayfix.filters.fixed import assign, blank, copy, fixed
from wayfix.filters.functions import Function
from wayfix.filters.gating import inflate, locked_out
from wayfix.filters.manifolds import difference, retract, wrap_angles
from wayfix.filters.sequences.linearizers import linear, pick
from wayfix.filters.steps import named

MOTION_FAILED, SENSOR_FAILED = 1, 2


def _compiled(loop: Function, sizes: tuple[Any, ...], *linearizers: Function) -> Function:
    """Only a loop free of users' functions can be kept on disk. A large state needs no compiling."""
    if None in sizes:
        return loop
    if not any(map(is_jitted, linearizers)):
        return kernel(named(loop, *sizes, *(each.__name__ for each in linearizers)))
    return numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(loop)


@lru_cache(maxsize=64)
def forward_loop(
    n: int | None, m: int | None, move: Function, sense: Function, iterations: int, gated: bool
) -> Function:
    """Step k of the block takes a track from row `first + k` of the record to the next row."""
    iterated = iterations > 1

    def forward(
        track: int,
        stop: int,
        first: int,
        zs: Array,
        motion: Any,
        sensor: Any,
        limits: Array,
        record: Any,
        failure: Array,
    ) -> None:
        means, covariances, innovations, innovation_covariances, nis, log_likelihoods = record[:6]
        inflations, refusals = record[6:]
        kinds, z_kinds = motion[1], sensor[1]
        mean, P = copy(fixed(means[0, 0], n)), copy(fixed(covariances[0, 0], n, n))
        moved, F, Q, expected = copy(mean), copy(P), copy(P), copy(fixed(zs[0, 0], m))
        H, R = blank(len(expected), len(mean)), blank(len(expected), len(expected))
        for t in range(track, stop):
            assign(mean, fixed(pick(means, t, first), n))
            assign(P, fixed(pick(covariances, t, first), n, n))
            for k in range(zs.shape[1]):
                row, z = first + k, fixed(zs[t, k], m)
                # Predict.
                if not move(motion, t, k, mean, P, kinds, moved, F, Q):
                    failure[0], failure[1] = MOTION_FAILED, row
                    return
                assign(mean, moved)
                propagate(P, F, Q)

                # Update.
                good = sense(sensor, t, k, mean, P, kinds, expected, H, R)
                innovation = z - expected
                difference(z_kinds, z, expected, innovation)
                if iterated:
                    for _ in range(iterations - 1):
                        point = copy(mean)
                        correct(point, copy(P), innovation, H, R, math.inf)
                        step = point - mean
                        retract(kinds, mean, point)
                        good &= sense(sensor, t, k, point, P, kinds, expected, H, R)
                        assign(innovation, z - expected)
                        difference(z_kinds, z, expected, innovation)
                        assign(innovation, innovation + H @ step)
                if not good:
                    failure[0], failure[1] = SENSOR_FAILED, row
                    return
                present = 0
                for i in range(len(z)):
                    present += not math.isnan(z[i])
                S, limit = fixed(pick(innovation_covariances, t, row), m, m), limits[present]
                score = log_likelihood = 0.0
                if present or innovation_covariances.shape[1] == len(means[t]) - 1:  # else S is not kept
                    score, log_likelihood = correct(mean, P, innovation, H, R, limit, S)
                    if gated and locked_out(P, innovation, H, score > limit, refusals[t]):
                        inflate(P, innovation, H, pick(inflations, t, row))
                        score, log_likelihood = correct(mean, P, innovation, H, R, limit, S)
                    retract(kinds, moved, mean)
                wrap_angles(kinds, mean)

                # Record.
                assign(fixed(pick(means, t, row + 1), n), mean)
                assign(fixed(pick(covariances, t, row + 1), n, n), P)
                assign(fixed(pick(innovations, t, row), m), innovation)
                nis[t, min(row, nis.shape[1] - 1)] = score
                log_likelihoods[t] += log_likelihood if score <= limit else 0.0

    return _compiled(forward, (n, m), move, sense)


@lru_cache(maxsize=64)
def linearizing_loop(n: int | None, m: int | None, linearize: Function) -> Function:
    """Linearize each step of a block near its own belief."""

    def linearizing(block: Any, means: Array, covariances: Array, kinds: Array, out: Any) -> None:
        values, jacobians, noises = out
        for t in range(len(means)):
            for k in range(means.shape[1]):
                mean, P = fixed(means[t, k], n), fixed(covariances[t, k], n, n)
                J, noise = fixed(jacobians[t, k], m, n), fixed(noises[t, k], m, m)
                linearize(block, t, k, mean, P, kinds, fixed(values[t, k], m), J, noise)

    return _compiled(linearizing, (n, m), linearize)


@lru_cache(maxsize=64)
def backward_loop(n: int | None) -> Function:
    """Fill the rows from `first` to `end` that are not `settled`, each from the smoothed row after it.

    A track on which that loses digits is marked `inexact`.
    """

    def backward(
        track: int,
        stop: int,
        first: int,
        end: int,
        motion: Any,
        filtered: Any,
        smoothed: Any,
        settled: Array,
        inexact: Array,
    ) -> None:
        (means, covariances, gains), kinds = smoothed, motion[1]
        predicted, F = copy(fixed(means[0, 0], n)), copy(fixed(covariances[0, 0], n, n))
        Q = copy(F)
        for t in range(track, stop):
            for row in range(end - 1, first - 1, -1):
                if pick(settled, t, row - first):
                    continue
                mean, P = fixed(means[t, row], n), fixed(covariances[t, row], n, n)
                assign(mean, fixed(filtered[0][t, row], n))
                assign(P, fixed(filtered[1][t, row], n, n))
                linear(motion, t, row - first, mean, P, kinds, predicted, F, Q)
                later = fixed(means[t, row + 1], n)
                correction = later - predicted
                difference(kinds, later, predicted, correction)
                next_P, gain = fixed(covariances[t, row + 1], n, n), fixed(pick(gains, t, row), n, n)
                inexact[t] |= smooth_back(mean, P, F, Q, correction, next_P, gain)
                retract(kinds, fixed(filtered[0][t, row], n), mean)
                wrap_angles(kinds, mean)

    return _compiled(backward, (n,))


@lru_cache(maxsize=64)
def adjoint_loop(n: int | None, m: int | None) -> Function:
    """Carry each track's adjoint back through a block, and settle the rows on which it is exact."""

    def adjoint(
        track: int,
        stop: int,
        first: int,
        motion: Any,
        sensor: Any,
        innovations: Array,
        filtered: Any,
        smoothed: Any,
        adjoints: Any,
        settled: Array,
    ) -> None:
        (Qs, kinds, Fs, _), (Rs, _, Hs, _), (means, covariances) = motion, sensor, filtered
        vectors, matrices, leasts = adjoints
        for t in range(track, stop):
            vector, matrix, least = fixed(vectors[t], n), fixed(matrices[t], n, n), fixed(leasts[t], n)
            for k in range(settled.shape[1] - 1, -1, -1):
                if settled[t, k]:
                    continue
                row = first + k
                mean, P = copy(fixed(means[t, row], n)), copy(fixed(covariances[t, row], n, n))
                F, Q = fixed(pick(Fs, t, k), n, n), fixed(pick(Qs, t, k), n, n)
                H, R = fixed(pick(Hs, t, k), m, n), fixed(pick(Rs, t, k), m, m)
                next_P = fixed(covariances[t, row + 1], n, n)
                carry_adjoint(vector, matrix, P, next_P, (F, Q), (fixed(innovations[t, k], m), H, R))
                for i in range(len(mean)):
                    least[i] = min(least[i], next_P[i, i])
                if apply_adjoint(mean, P, vector, matrix, least):
                    retract(kinds, fixed(means[t, row], n), mean)
                    wrap_angles(kinds, mean)
                    assign(fixed(smoothed[0][t, row], n), mean)
                    assign(fixed(smoothed[1][t, row], n, n), P)
                    settled[t, k] = True

    return _compiled(adjoint, (n, m))
