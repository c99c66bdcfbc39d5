"""Which detection is which target's: the likeliest one-to-one pairing, or global nearest neighbour."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from wayfix.arrays import Array

MOST_DENSE = 20_000
"""Entries of the table of gains, above which the sparse solver is the quicker."""
RESOLUTION = 1000
"""Steps in one unit of gain. The sparse solver can stall on costs that differ by rounding alone."""


def assign(rows: Array, columns: Array, gains: Array, shape: tuple[int, int]) -> Array:
    """Of these pairs, whose gains are positive, those that share no row or column and gain most in all.

    The result indexes the pairs, in the order of their rows.
    """
    height, width = shape
    if height * width <= MOST_DENSE:
        table, pairs = np.zeros(shape), np.full(shape, -1)
        table[rows, columns], pairs[rows, columns] = gains, np.arange(len(gains))
        chosen = pairs[linear_sum_assignment(table, maximize=True)]
        return chosen[chosen >= 0]
    # Each row gets a column of its own with no gain, so that all rows can be matched.
    own, steps = np.arange(height), np.append(np.ceil(RESOLUTION * gains), np.zeros(height))
    places = np.append(rows, own), np.append(columns, width + own)
    costs = coo_matrix((steps.max() + 1 - steps, places), (height, width + height))
    chosen = np.flatnonzero(min_weight_full_bipartite_matching(costs.tocsr())[1][rows] == columns)
    return chosen[np.argsort(rows[chosen])]
