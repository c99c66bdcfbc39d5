"""Point-to-plane registration of a cloud to the map, with a prior, in six degrees of freedom.

A pose is x, y, yaw, z, pitch and roll. A cloud with times has six more unknowns: the error of the velocity
that de-skewed it, along and about the map's axes. They are solved for with the pose, then marginalized.
"""

import math
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.downsampling import DownsampledCloud
from wayfix.clouds.observability import conclude
from wayfix.clouds.surfels import FLAT, NORMAL, SHAPELESS, THICKNESS, TILT, Surfels, nearest, offset_to
from wayfix.compiled import fast_kernel, inlined
from wayfix.filters.factors import eliminate, solve
from wayfix.geometry import rotations
from wayfix.geometry.angles import wrap

NOISE = 0.02
"""Metres of a lidar's own error."""
ROBUST = 3.0
"""Standard deviations at which the Geman-McClure kernel leaves a point a quarter of its weight."""
INDEPENDENT = 100.0
"""How many points a cloud counts as against the prior, until its residuals tell."""
SECTORS = 24
"""Of bearing. Errors are shared within one, as along a wall that the map has a little off."""
POINTS = 900
"""Of a cloud, that are registered and scored. More take longer, and gain nothing against the map's errors."""
STALE = 0.05
"""Cells that the points may move before their correspondences are looked up again."""


class RegistrationPass(NamedTuple):
    """Gauss-Newton iterations on one level of the map."""

    level: int
    points: int
    width: float
    """What the robust kernel's scale is widened by, in the level's cells."""
    iterations: int


QUICK = RegistrationPass(1, 120, 0.08, 3), RegistrationPass(0, 120, 0.08, 3)
COARSE = RegistrationPass(2, 80, 0.12, 6), RegistrationPass(1, 120, 0.08, 6)
FINE = RegistrationPass(0, 200, 0.08, 5), RegistrationPass(0, POINTS, 0.0, 4)


class _Problem(NamedTuple):
    """A row for each start. The kernel moves `states`, and leaves the rest of its last iteration."""

    states: Array
    means: Array
    priors: Array
    normal: Array
    """[J r]' W [J r], for the Jacobian J and the residuals r."""
    gradients: Array
    """J' W r of each sector."""
    spurious: Array
    """The information about the pose that the noise of the normals accounts for."""
    fits: Array


def register(
    levels: tuple[Surfels, ...],
    cloud: DownsampledCloud,
    starts: Array,
    means: Array,
    priors: Array,
    passes: tuple[RegistrationPass, ...],
) -> tuple[Array, Array, Array]:
    """From each start, the mode of the cloud's likelihood times a prior with this mean and information.

    Returns the poses, the information that the cloud alone has about each, and the shares of inliers.
    """
    final = not passes[-1].width
    count, size = len(starts), 12 if final and cloud.sweep_deviations[0] else 6
    shapes = (size,), (size,), (size, size), (size + 1, size + 1), (SECTORS, 6), (6, 6), ()
    problem = _Problem(*(np.zeros((count, *shape)) for shape in shapes))
    problem.states[:, :6], problem.means[:, :6], problem.priors[:, :6, :6] = starts, means, priors
    if size == 12:
        problem.priors[:, 6:, 6:] = np.diag(np.repeat(cloud.sweep_deviations, 3) ** -2.0)
    matches = np.empty((count, max(each.points for each in passes)), np.int64)
    for level, points, width, iterations in passes:
        _iterate(*levels[level], cloud.points[:points], cloud.reach, width, iterations, matches, *problem)
    if not final:
        return problem.states, problem.normal[:, :6, :6], problem.fits
    information = np.empty((count, 6, 6))
    for k, state in enumerate(problem.states):
        information[k], nis = conclude(*(rows[k] for rows in problem[:-1]))
        cloud.registered[state[:6].tobytes()] = state, matches[k], nis
    return problem.states[:, :6].copy(), information, problem.fits


@inlined
def rotation_matrix(pose: Array) -> rotations.Matrix:
    """The rotation matrix of x, y, yaw, z, pitch and roll."""
    return rotations.to_matrix(rotations.from_euler(pose[5], pose[4], pose[2]))


@inlined
def turned(R: rotations.Matrix, state: Array, points: Array, i: int) -> rotations.Vector:
    """Point i along the map's axes, from the base's place, for a state and its rotation."""
    q, t = rotations.times(R, (points[i, 0], points[i, 1], points[i, 2])), points[i, 3]
    if len(state) == 6:
        return q
    a, b, c = rotations.cross((state[9], state[10], state[11]), q)
    return q[0] + t * (state[6] + a), q[1] + t * (state[7] + b), q[2] + t * (state[8] + c)


@fast_kernel
def _iterate(
    rows: Array, table: Array, cell: float, points: Array, reach: float, width: float, iterations: int,
    matches: Array, states: Array, means: Array, priors: Array, normal: Array, gradients: Array,
    spurious: Array, fits: Array,
) -> None:  # fmt: skip
    size, count = states.shape[1], len(points)
    J, moments = np.empty((size + 1, count)), np.empty(5)
    A, b, pivots = np.empty((size, size)), np.empty((size, 1)), np.empty(size)
    share = min(INDEPENDENT / count, 1.0)
    for k in range(len(states)):
        state, moved = states[k], math.inf
        for _ in range(iterations):
            stale = moved > STALE * cell
            fits[k] = _linearize(rows, table, cell, points, width, state, stale, matches[k], J, moments)
            for u in range(size + 1):
                for v in range(u + 1):
                    total = 0.0
                    for i in range(count):
                        total += J[u, i] * J[v, i]
                    normal[k, u, v] = normal[k, v, u] = total
            for u in range(size):
                b[u, 0], pivots[u] = share * normal[k, u, size], 0.0
                for v in range(size):
                    offset = means[k, v] - state[v]
                    A[u, v] = share * normal[k, u, v] + priors[k, u, v]
                    b[u, 0] += priors[k, u, v] * (wrap(offset) if v == 2 else offset)
            eliminate(A, pivots)
            solve(A, pivots, b)
            for u in range(size):
                state[u] += b[u, 0]
                for v in range(size):
                    normal[k, u, size] -= normal[k, u, v] * b[v, 0]
            turn = b[2, 0] ** 2 + b[4, 0] ** 2 + b[5, 0] ** 2
            step = math.sqrt(b[0, 0] ** 2 + b[1, 0] ** 2 + b[3, 0] ** 2 + reach**2 * turn)
            moved = step if stale else moved + step
            if step < (NOISE + width * cell) / 10:
                break
        if width:
            continue
        _spurious_information(state, moments, J, spurious[k])
        for i in range(count):
            sector = int((math.atan2(points[i, 1], points[i, 0]) / math.tau + 0.5) * SECTORS) % SECTORS
            for u in range(6):
                gradients[k, sector, u] += J[u, i] * J[size, i]


@inlined
def _linearize(
    rows: Array, table: Array, cell: float, points: Array, width: float, state: Array,
    stale: bool, matches: Array, J: Array, moments: Array,
) -> float:  # fmt: skip
    """Fill each point's column of J with its weighted Jacobian and residual. Returns the share of inliers.

    `moments` gets the sums of 1, x, y, z and the squared range, weighted by the noise of the normals.
    """
    R, sin, cos, size = rotation_matrix(state), math.sin(state[2]), math.cos(state[2]), len(state)
    inliers, total, sum_x, sum_y, sum_z, squares = 0.0, 1e-6, 0.0, 0.0, 0.0, 1e-6
    for i in range(len(points)):
        q, t = turned(R, state, points, i), points[i, 3]
        x, y, z = state[0] + q[0], state[1] + q[1], state[3] + q[2]
        if stale:
            matches[i] = nearest(rows, table, cell, x, y, z)
        row = max(matches[i], 0)
        residual, square = offset_to(rows, row, x, y, z)
        variance = NOISE**2 + (width * cell) ** 2 + rows[row, THICKNESS] + rows[row, TILT] * square
        inlier = (matches[i] >= 0) / (1 + residual**2 / (ROBUST**2 * variance))
        w = inlier * (rows[row, TILT] < SHAPELESS) / math.sqrt(variance)
        n = w * rows[row, NORMAL], w * rows[row, NORMAL + 1], w * rows[row, NORMAL + 2]
        m = rotations.cross(q, n)
        J[0, i], J[1, i], J[2, i], J[3, i], J[4, i] = n[0], n[1], m[2], n[2], cos * m[1] - sin * m[0]
        J[5, i], J[size, i] = R[0][0] * m[0] + R[1][0] * m[1] + R[2][0] * m[2], w * residual
        if size > 6:
            J[6, i], J[7, i], J[8, i] = t * n[0], t * n[1], t * n[2]
            J[9, i], J[10, i], J[11, i] = t * m[0], t * m[1], t * m[2]
        noise = w * w * min(rows[row, TILT], FLAT)
        inliers, total = inliers + inlier**2, total + noise
        sum_x, sum_y, sum_z = sum_x + noise * q[0], sum_y + noise * q[1], sum_z + noise * q[2]
        squares += noise * (q[0] ** 2 + q[1] ** 2 + q[2] ** 2)
    moments[0], moments[1], moments[2], moments[3], moments[4] = total, sum_x, sum_y, sum_z, squares
    return inliers / len(points)


@inlined
def _spurious_information(state: Array, moments: Array, J: Array, out: Array) -> None:
    """A noisy normal seems to resist any motion of its point: that of their centre, and a turn about it.

    What rests on a single point rests on its normal, which may be wild, so the weightiest ones count too.
    """
    centre = moments[1] / moments[0], moments[2] / moments[0], moments[3] / moments[0]
    spread = moments[4] - moments[0] * (centre[0] ** 2 + centre[1] ** 2 + centre[2] ** 2)
    R, sin, cos, still = rotation_matrix(state), math.sin(state[2]), math.cos(state[2]), (0.0, 0.0, 0.0)
    axes = still, still, (0.0, 0.0, 1.0), still, (-sin, cos, 0.0), (R[0][0], R[1][0], R[2][0])
    moves = (
        (1.0, 0.0, 0.0),
        (0.0, 1.0, 0.0),
        rotations.cross(axes[2], centre),
        (0.0, 0.0, 1.0),
        rotations.cross(axes[4], centre),
        rotations.cross(axes[5], centre),
    )
    for u in range(6):
        weightiest = 0
        for i in range(J.shape[1]):
            weightiest = i if abs(J[u, i]) > abs(J[u, weightiest]) else weightiest
        for v in range(6):
            for j in range(3):
                out[u, v] += moments[0] * moves[u][j] * moves[v][j] + spread / 2 * axes[u][j] * axes[v][j]
            for w in range(6):
                out[v, w] += J[v, weightiest] * J[w, weightiest] / 2
