"""Surfels: points with the plane that their neighbours fit, and the search for the nearest one."""

import math
from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.voxels import X, Y, Z, key_of, slot_of, table_for
from wayfix.compiled import fast_kernel, in_threads, inlined, kernel
from wayfix.geometry.rotations import Vector

NORMAL, THICKNESS, TILT = 3, 6, 7
"""Columns of a surfel, after x, y and z: the unit normal, the variance of the neighbours along it in square
metres, and the variance of the normal's own direction in square radians."""
NEIGHBOURS = 12.0
"""About how many points a plane is fitted to."""
FLAT = 0.02
"""A surfel with less `TILT` than this lies on a surface, and not in foliage or alone."""
SHAPELESS = 0.3
"""One with more has no normal to speak of."""
LINE = 0.025
"""Metres of deviation across which points are one ring of a lidar, spread by its noise, and fit no plane."""
_LOW = (1 << 32) - 1


class Surfels(NamedTuple):
    """`rows` is sorted by cubes with a side of `cell` metres, and `table` says which rows each cube has."""

    rows: Array
    table: Array
    cell: float


def surfels_of(points: Array, cell: float) -> Surfels:
    """Fit a plane around each of these (n, 3) points. A cell should be about three points wide."""
    keys = keys_of(points, cell)
    order = np.argsort(keys)
    keys, points = keys[order], points.take(order, 0)
    edges = np.flatnonzero(np.diff(keys, prepend=0, append=0))
    keys, rows = keys[edges[:-1]], np.zeros((len(points), 8), np.float32)
    rows[:, :3] = points
    table = table_for(2 * len(edges))  # most look-ups miss
    _enter(table, keys, edges)
    in_threads(_fit_planes, len(keys), rows, table, keys, edges, cell, grain=1000)
    return Surfels(rows, table, cell)


@kernel
def keys_of(points: Array, cell: float) -> Array:
    """The key of each point's cube."""
    keys = np.empty(len(points), np.int64)
    for i in range(len(points)):
        keys[i] = key_of(points[i, 0] / cell, points[i, 1] / cell, points[i, 2] / cell)
    return keys


@inlined
def nearest(rows: Array, table: Array, cell: float, x: float, y: float, z: float) -> int:
    """The row of the nearest surfel in the eight cubes around a point, or -1. Exact within half a cell."""
    u, v, w = x / cell, y / cell, z / cell
    home = key_of(u, v, w)
    u, v, w = u - math.floor(u) - 0.5, v - math.floor(v) - 0.5, w - math.floor(w) - 0.5
    steps = X if u > 0 else -X, Y if v > 0 else -Y, Z if w > 0 else -Z
    gaps = ((0.5 - abs(u)) * cell) ** 2, ((0.5 - abs(v)) * cell) ** 2, ((0.5 - abs(w)) * cell) ** 2
    best, least = -1, cell * cell
    for corner in range(8):
        a, b, c = corner & 1, corner >> 1 & 1, corner >> 2
        if a * gaps[0] + b * gaps[1] + c * gaps[2] < least:
            span = table[slot_of(table, home + a * steps[0] + b * steps[1] + c * steps[2]), 1]
            for row in range(span >> 32, span & _LOW):
                at = np.uint64(row)  # unsigned, so that Numba does not test for a negative index
                square = (rows[at, 0] - x) ** 2 + (rows[at, 1] - y) ** 2 + (rows[at, 2] - z) ** 2
                best, least = row if square < least else best, min(square, least)
    return best


@inlined
def offset_to(rows: Array, row: int, x: float, y: float, z: float) -> tuple[float, float]:
    """From a point to a surfel: the distance along its normal, and the square of the whole distance."""
    dx, dy, dz = rows[row, 0] - x, rows[row, 1] - y, rows[row, 2] - z
    along = rows[row, NORMAL] * dx + rows[row, NORMAL + 1] * dy + rows[row, NORMAL + 2] * dz
    return along, dx * dx + dy * dy + dz * dz


@kernel
def _enter(table: Array, keys: Array, edges: Array) -> None:
    for i in range(len(keys)):
        slot = slot_of(table, keys[i])
        table[slot, 0], table[slot, 1] = keys[i], edges[i] << 32 | edges[i + 1]


@fast_kernel
def _fit_planes(
    first: int, stop: int, rows: Array, table: Array, keys: Array, edges: Array, cell: float
) -> None:
    near, zero, one = np.empty((3, 2048), np.float32), np.float32(0), np.float32(1)
    for cube in range(first, stop):
        count = 0
        for other in range(27):
            key = keys[cube] + (other // 9 - 1) * X + (other // 3 % 3 - 1) * Y + (other % 3 - 1) * Z
            span = table[slot_of(table, key), 1]
            for row in range(span >> 32, min(span & _LOW, (span >> 32) + near.shape[1] - count)):
                near[0, count], near[1, count], near[2, count] = rows[row, 0], rows[row, 1], rows[row, 2]
                count += 1
        for row in range(edges[cube], edges[cube + 1]):
            px, py, pz = rows[row, 0], rows[row, 1], rows[row, 2]
            inside, reach = zero, np.float32(cell * cell)
            for j in range(count):
                x, y, z = near[0, j] - px, near[1, j] - py, near[2, j] - pz
                inside += one if x * x + y * y + z * z < reach else zero
            reach = np.float32(reach * NEIGHBOURS / inside)  # on a surface, the count grows as radius squared
            n = sx = sy = sz = xx = xy = xz = yy = yz = zz = zero
            for j in range(count):
                x, y, z = near[0, j] - px, near[1, j] - py, near[2, j] - pz
                w = one if x * x + y * y + z * z < reach else zero
                x, y, z = w * x, w * y, w * z
                n, sx, sy, sz = n + w, sx + x, sy + y, sz + z
                xx, xy, xz = xx + x * x, xy + x * y, xz + x * z
                yy, yz, zz = yy + y * y, yz + y * z, zz + z * z
            sx, sy, sz = sx / n, sy / n, sz / n
            normal, thickness, width = _least_axis(
                (xx / n - sx * sx + 1e-6, yy / n - sy * sy + 1e-6, zz / n - sz * sz + 1e-6),
                (yz / n - sy * sz, xz / n - sx * sz, xy / n - sx * sy),
            )
            rows[row, NORMAL], rows[row, NORMAL + 1], rows[row, NORMAL + 2] = normal
            if n > 4 and width > LINE**2:  # a plane takes up three degrees of freedom
                rows[row, THICKNESS] = thickness * n / (n - 3)
                rows[row, TILT] = min(thickness * width / ((width - thickness) ** 2 * (n - 3) + 1e-20), 1.0)
            else:
                rows[row, THICKNESS], rows[row, TILT] = cell * cell / 12, 1.0


@inlined
def _least_axis(diagonal: Any, across: Any) -> tuple[Vector, float, float]:
    """Of a covariance with the entries xx, yy, zz and yz, xz, xy: its least axis, and least two variances.

    That axis is the greatest of the adjugate matrix, which repeated squaring brings out.
    """
    (xx, yy, zz), (yz, xz, xy) = diagonal, across
    a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    d, e, f = xy * xz - xx * yz, xy * yz - yy * xz, xz * yz - zz * xy
    products = a + b + c
    for _ in range(4):
        k = 1 / ((a + b + c) ** 2 + 1e-200)
        a, b, c, d, e, f = (
            k * (a * a + f * f + e * e),
            k * (f * f + b * b + d * d),
            k * (e * e + d * d + c * c),
            k * (f * e + b * d + d * c),
            k * (a * e + f * d + e * c),
            k * (a * f + f * b + e * d),
        )
    x, y, z = (a, f, e) if a > max(b, c) else (f, b, d) if b > c else (e, d, c + 1e-100)
    k = 1 / math.sqrt(x * x + y * y + z * z)
    x, y, z = k * x, k * y, k * z
    least = max(xx * x * x + yy * y * y + zz * z * z + 2 * (yz * y * z + xz * x * z + xy * x * y), 1e-6)
    half = (xx + yy + zz - least) / 2
    return (x, y, z), least, max(half - math.sqrt(max(half * (half + 2 * least) - products, 0.0)), least)
