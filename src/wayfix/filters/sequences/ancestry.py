"""Smoothing a mixture, by following each component back to those that it came from.

It is exact while no components are joined or dropped.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.filters.equations import ILL_CONDITIONED
from wayfix.filters.gaussian import Gaussian
from wayfix.filters.linearization import SigmaPoints
from wayfix.filters.manifolds import Manifold
from wayfix.filters.mixture import GaussianMixture
from wayfix.filters.sequences.smoothing import step_back
from wayfix.filters.stacks import shared, times, transposed, whitening, wrapped


class BankStep(NamedTuple):
    """One step of a bank: the parents branch, each branch moves and is updated, and the results are joined.

    In a matrix of flows, entry (j, i) is the weight that old component i gave to new component j.
    """

    motions: Sequence[Any]
    """Branch j moved by `motions[j % len(motions)]`."""
    u: Any
    dt: float
    parents: GaussianMixture
    branching: Array | None
    """The flows from the parents into the branches, or None if they are the same."""
    updated: GaussianMixture | None = None
    """Each branch under each alternative sensor, or None if none were joined."""
    joining: Array | None = None
    """The flows from `updated` into the next step's parents."""
    inflation: Array | None = None
    """As in the update's `Innovation`."""


def smooth_mixtures(
    steps: Sequence[BankStep], last: GaussianMixture, sigma: SigmaPoints
) -> Iterator[tuple[int, Gaussian]]:
    """The index and smoothed belief of each step's parents, from the last step to the first."""
    smoothed = last
    for k, step in reversed(list(enumerate(steps))):
        branches = step.parents if step.branching is None else step.parents.mixed(step.branching)
        if step.updated is not None and step.joining is not None:
            branch_of = np.arange(len(branches)).repeat(len(step.updated) // len(branches))
            smoothed = _unmerged(smoothed, step.updated, step.joining, branch_of)
        smoothed = _moved_back(smoothed, branches, step, sigma)
        if step.branching is not None:
            smoothed = _unmerged(smoothed, step.parents, step.branching, np.arange(len(step.parents)))
        yield k, smoothed.collapse()


def _moved_back(
    later: GaussianMixture, now: GaussianMixture, step: BankStep, sigma: SigmaPoints
) -> GaussianMixture:
    """Rauch-Tung-Striebel on each branch, under its own motion."""
    linearized = [
        step.motions[j % len(step.motions)].linearize(mean, P, step.u, step.dt, sigma)
        for j, (mean, P) in enumerate(zip(now.means, now.covariances))
    ]
    values, F, Q = map(np.array, zip(*linearized))
    Q = Q if step.inflation is None else Q + np.diag(step.inflation)
    Q, F, shifts = (shared(stack[:, None]) for stack in (Q, F, values - times(F, now.means)))
    motion = Q, Manifold.of(None, now.angles, None).kinds, F, shifts
    smoothed = step_back((now.means, now.covariances), motion, (later.means, later.covariances))
    return GaussianMixture.from_arrays(later.weights, *smoothed, now.angles)


def _unmerged(
    smoothed: GaussianMixture, parts: GaussianMixture, flows: Array, owners: Array
) -> GaussianMixture:
    """Undo the join of `parts` by `flows`, and gather the smoothed parts under their `owners`.

    A smoothed whole over its filtered self is the likelihood of the later measurements. Bayes' rule
    applies that to each of its parts, which changes their weights too.
    """
    wholes, (new, old) = parts.mixed(flows), np.nonzero(flows)
    onto, back, left = (stack[new] for stack in _common_axes(wholes.covariances, smoothed.covariances))
    offsets = wrapped(np.array([parts.means[old], smoothed.means[new]]) - wholes.means[new], parts.angles)
    (mean, target), P = times(onto, offsets), onto @ parts.covariances[old] @ transposed(onto)

    # Along those axes, the log-likelihood is the sum of slope * x - information * x² / 2.
    information, slope = 1 / left - 1, target / left
    gradient, shrink = slope - information * mean, np.eye(parts.size) + P * information[:, None]
    P = np.linalg.solve(shrink, P)
    step = times(P, gradient)
    logs = 0.5 * (np.sum(mean * (slope + gradient) + step * gradient, axis=1) - np.linalg.slogdet(shrink)[1])
    logs += np.log(flows[new, old])
    totals = np.full(len(flows), -np.inf)
    np.logaddexp.at(totals, new, logs)

    weights = smoothed.weights[new] * np.exp(logs - totals[new])
    means = smoothed.means[new] + times(back, mean + step - target)
    covariances = smoothed.covariances[new] + back @ (P - left[:, None] * np.eye(parts.size)) @ transposed(
        back
    )
    pieces = GaussianMixture.from_arrays(weights, means, covariances, parts.angles)
    return pieces.mixed(weights * (owners[old] == np.arange(owners[-1] + 1)[:, None]))


def _common_axes(before: Array, after: Array) -> tuple[Array, Array, Array]:
    """Maps onto and back from axes in which each covariance `before` is I and each `after` is diagonal.

    The third result is that diagonal, but at most 1, since a likelihood cannot take knowledge away.
    """
    whiten = whitening(before, 1 / ILL_CONDITIONED**2)
    left, axes = np.linalg.eigh(whiten @ after @ transposed(whiten))
    onto = transposed(axes) @ whiten
    return onto, before @ transposed(onto), np.clip(left, 1 / ILL_CONDITIONED, 1.0)
