"""The smoother: robust Gauss-Newton on the whole run, inside an EM that learns the noise."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.filters.learning import expectation_maximization
from wayfix.landmarks.geometry import place
from wayfix.landmarks.graph import LandmarkGraph
from wayfix.landmarks.sightings import UNKNOWN
from wayfix.poses.least_squares import Posterior

FREEDOM = 5
"""Degrees of freedom of the Student's t that sightings follow. Its tails make an outlier harmless."""
OUTLIER = 30.0
"""The squared deviations that only 1 in 400 such sightings exceed."""
SLIP = 16.0
"""The same for a step, past which its weight falls: the wheels slipped, or the robot was carried."""
WIDEST = 10.0
"""The most that a variance may grow over the model's broad default. More would explain a wrong map."""
PRIOR_FREEDOM = 0.05
"""The weight of a variance's old value, in degrees of freedom. With no evidence it then stays as it is."""
ITERATIONS, SETTLED = 30, 1e-3
"""EM stops after so many iterations, or when one gains this little log-likelihood for each sighting."""
DRAWS, BATCHES = 8, 16
"""Draws from the posterior in a batch. Noise is learned from one batch, and covariances from so many."""
MOST_CORRELATION = 0.5
"""Between the errors of a landmark's successive sightings. More than this comes of a wrong path."""
PRIOR_PAIRS = 30
"""A correlation is shrunk towards 0 as if this many more pairs had shown none."""
VIEWPOINT = (0.05, 0.05, 0.02)
"""Metres and radians within which poses count as one viewpoint."""
VIEWS = 10
"""The sightings from one viewpoint count for this many moments at most."""
CANDIDATES = 4
"""The nearest landmarks that a sighting with no identity is compared with."""


class RobustWeights(NamedTuple):
    """How much each factor counts, by how far off it is."""

    steps: Array
    sightings: Array
    explained: Array
    """Which sightings are not outliers."""
    sighting_squares: Array
    """(m, 2) squared residuals, each against the spread of one sighting by itself."""
    log_likelihood: float


def smooth(graph: LandmarkGraph, seed: int) -> LandmarkGraph:
    """The most likely path, landmarks, systematic errors and noise near the guess in `graph`."""

    def expect(graph: LandmarkGraph) -> tuple[tuple[LandmarkGraph, list[Array]], float]:
        posterior, weights = linearize(graph)
        _, redundancy = posterior.draw(DRAWS, np.random.default_rng(seed))
        evidence = (weights.log_likelihood - posterior.log_determinant() / 2) / graph.new_evidence.sum()
        return (descend(graph, posterior.best_change(), weights), redundancy), evidence

    def maximize(statistics: tuple[LandmarkGraph, list[Array]]) -> LandmarkGraph:
        graph, redundancy = statistics
        return associate(learn_noise(graph, *redundancy[:2]) if graph.learning else graph)

    return expectation_maximization(associate(graph), expect, maximize, ITERATIONS, SETTLED).parameters


def pose_covariances(graph: LandmarkGraph, seed: int) -> Array:
    """(n, 3, 3), with what is not known of the landmarks and the systematic errors included."""
    posterior, rng = linearize(graph)[0], np.random.default_rng(seed)
    total = np.zeros((len(graph.poses), 3, 3))
    for _ in range(BATCHES):
        draws = posterior.draw(DRAWS, rng)[0][: graph.poses.size].reshape(-1, 3, DRAWS)
        total += np.einsum("nik,njk->nij", draws, draws)
    return total / (BATCHES * DRAWS)


def weigh(graph: LandmarkGraph) -> RobustWeights:
    """The weights that turn least squares into a robust fit, at this guess."""
    steps, seen = (graph.step_residuals() ** 2).sum(axis=1), graph.sighting_residuals()
    seen = seen * np.sqrt(repetition(graph, seen))
    squares = (seen**2).sum(axis=1)
    step_costs = np.minimum(steps, SLIP) + SLIP * np.log(np.maximum(steps / SLIP, 1))
    step_costs += np.log(graph.wheels.variances(graph.odometry_steps[1])).sum(axis=1)
    sighting_costs = (FREEDOM + 2) * np.log1p(squares / (FREEDOM - 2))
    sighting_costs += np.log(graph.sensor.variances(graph.sighting_terms)).sum(axis=1)
    return RobustWeights(
        steps=SLIP / np.maximum(steps, SLIP),
        sightings=graph.new_evidence * (FREEDOM + 2) / (FREEDOM - 2 + squares),
        explained=squares < OUTLIER,
        sighting_squares=seen**2,
        log_likelihood=-(step_costs.sum() + graph.new_evidence @ sighting_costs) / 2,
    )


def new_evidence(poses: Array, nodes: Array) -> Array:
    """The share of new evidence in the sightings from these rows of `poses`.

    A robot that stands makes the same errors over and over, which would pass for a very sharp sensor.
    """
    moments, which = np.unique(nodes, return_inverse=True)
    _, places, counts = np.unique(
        poses[moments] // VIEWPOINT, axis=0, return_inverse=True, return_counts=True
    )
    return np.minimum(VIEWS / counts, 1.0)[places.ravel()][which]


def repetition(graph: LandmarkGraph, residuals: Array) -> Array:
    """For range and bearing, how many sightings are worth one, as those of a landmark in a row err alike.

    The sensor's noise includes this factor, so that a filter may take sightings to be independent.
    """
    alike = correlation(graph, residuals).clip(0, MOST_CORRELATION)
    return (1 + alike) / (1 - alike)


def correlation(graph: LandmarkGraph, residuals: Array) -> Array:
    """Of each residual with the last of the same landmark, from their signs by Sheppard's formula."""
    order = np.argsort(graph.rows, kind="stable")
    signs = np.sign(residuals[order])
    counts = (np.diff(graph.rows[order]) == 0) * graph.new_evidence[order[1:]]
    return np.sin(np.pi / 2 * (counts @ (signs[1:] * signs[:-1])) / (counts.sum() + PRIOR_PAIRS))


def linearize(graph: LandmarkGraph) -> tuple[Posterior, RobustWeights]:
    """The posterior around this guess. Its first two groups are the steps and the sightings."""
    weights, start = weigh(graph), graph.start_factor()
    groups = [
        graph.step_factors().weighted(weights.steps),
        graph.sighting_factors().weighted(weights.sightings),
        start.weighted(SLIP / np.maximum((start.residuals**2).sum(axis=1), SLIP)),
        graph.prior_factors(),
    ]
    return Posterior(groups, graph.elimination_order(), len(graph.assumed)), weights


def descend(graph: LandmarkGraph, change: Array, weights: RobustWeights) -> LandmarkGraph:
    """Take the change, halved until it lowers the log-likelihood by less than 1 for each pose."""
    for share in 0.5 ** np.arange(6):
        moved = graph.changed(share * change)
        if weigh(moved).log_likelihood > weights.log_likelihood - len(graph.poses):
            return moved
    return graph


def learn_noise(graph: LandmarkGraph, step_redundancy: Array, sighting_redundancy: Array) -> LandmarkGraph:
    """Scale each variance by its squared residuals over the freedom that the fit left them (Förstner 1979).

    This has EM's fixed point, and reaches it in far fewer iterations.
    """

    def learned(model: Any, noise_terms: Array, squares: Array, redundancy: Array) -> Any:
        variances = noise_terms @ model.noise
        found, expected = (
            model.noise * (noise_terms.T @ (x / variances)) + PRIOR_FREEDOM for x in (squares, redundancy)
        )
        return replace(model, noise=np.minimum(model.noise * found / expected, WIDEST * type(model)().noise))

    weights = weigh(graph)
    steps = graph.step_residuals() ** 2 * weights.steps[:, None]
    seen = weights.sighting_squares * (weights.sightings * weights.explained)[:, None]
    sighting_redundancy = sighting_redundancy * (graph.new_evidence * weights.explained)[:, None]
    return replace(
        graph,
        wheels=learned(graph.wheels, graph.odometry_steps[1], steps, step_redundancy),
        sensor=learned(graph.sensor, graph.sighting_terms, seen, sighting_redundancy),
    )


def associate(graph: LandmarkGraph) -> LandmarkGraph:
    """Give each sighting that has no identity the landmark that explains it best."""
    anonymous = graph.sightings.identities == UNKNOWN
    if not anonymous.any():
        return graph
    from scipy.spatial import KDTree

    points = np.column_stack(
        place(graph.poses[graph.nodes].T, graph.sensor.correct(graph.sightings).values.T)
    )
    _, nearest = KDTree(graph.points).query(points, [*range(1, min(CANDIDATES, len(graph.points)) + 1)])
    squares = [(replace(graph, rows=rows).sighting_residuals() ** 2).sum(axis=1) for rows in nearest.T]
    best = nearest[np.arange(len(nearest)), np.argmin(squares, axis=0)]
    return replace(graph, rows=np.where(anonymous, best, graph.rows))
