"""Factors of a covariance that may be singular, in any units. Each takes arrays or `fixed` matrices."""

import math

from wayfix.arrays import Array
from wayfix.compiled import kernel
from wayfix.filters.fixed import assign, blank, copy, scale, subtract, symmetrize

ROUNDING = 2.0**-50
"""A few units in the last place: this share of a variance is indistinguishable from none."""


@kernel
def eliminate(matrix: Array, weights: Array) -> float:
    """Gaussian elimination in place: with U the upper triangle left, the matrix was U' diag(weights) U.

    An entry gets the weight 0 if the earlier ones leave it no more variance than rounding could, plus
    what `weights` held on entry. Returns the smallest share of its variance that any entry had left.
    """
    least = 1.0
    floors = copy(weights)
    for i in range(len(matrix)):
        row, variance = copy(matrix[i]), abs(matrix[i, i])  # a fixed copy stays in registers
        floor = floors[i] + ROUNDING * variance
        for k in range(i):
            share = matrix[k, i] * weights[k]
            subtract(row, share, matrix[k])
            floor += share * share * floors[k]
        assign(matrix[i], row)
        floors[i], pivot = floor, matrix[i, i]
        weights[i] = 1.0 / pivot if pivot > floor else 0.0
        if variance > 0 and pivot < least * variance:
            least = pivot / variance
    return least


@kernel
def solve(upper: Array, weights: Array, rows: Array) -> None:
    """Replace `rows` with inverse(matrix) @ rows, given what `eliminate` made of the matrix."""
    size = len(upper)
    for i in range(size):
        row = copy(rows[i])
        for k in range(i):
            subtract(row, upper[k, i], rows[k])
        scale(row, weights[i])
        assign(rows[i], row)
    for i in range(size - 2, -1, -1):
        row = copy(rows[i])
        for k in range(size - 1, i, -1):
            subtract(row, upper[i, k] * weights[i], rows[k])
        assign(rows[i], row)


@kernel
def square_root(matrix: Array, root: Array) -> None:
    """Cholesky's factor: an upper triangular `root` with root' root = matrix."""
    weights = blank(len(matrix))
    for i in range(len(weights)):
        weights[i] = 0.0
    assign(root, matrix)
    eliminate(root, weights)
    for i in range(len(root)):
        scale(root[i], math.sqrt(weights[i]))
        for j in range(i):
            root[i, j] = 0.0


@kernel
def invert(matrix: Array) -> bool:
    """Invert in place. False if it is singular, and then what is left is one of its generalized inverses."""
    size, regular = len(matrix), True
    weights, rows = blank(size), blank(size, size)
    for i in range(size):
        weights[i] = 0.0
        for j in range(size):
            rows[i, j] = 1.0 if i == j else 0.0
    eliminate(matrix, weights)
    solve(matrix, weights, rows)
    symmetrize(matrix, rows)
    for i in range(size):
        regular &= weights[i] > 0
    return regular
