"""Rotations in space, as unit quaternions x, y, z, w that carry a body's vectors into the world.

Each function runs in Python and in a kernel alike. It takes tuples or arrays and returns tuples, a matrix
as a tuple of rows. The formulas are those of Solà, Deray and Atchuthan's "A micro Lie theory".
"""

import math
from typing import Any

from wayfix.compiled import inlined

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
Matrix = tuple[Vector, Vector, Vector]
SMALL = 2.5e-3
"""A squared angle under which the series here are exact to rounding, and closed forms cancel digits."""


@inlined
def multiply(a: Any, b: Any) -> Quaternion:
    """The rotation b, and then a."""
    return (
        a[3] * b[0] + a[0] * b[3] + (a[1] * b[2] - a[2] * b[1]),
        a[3] * b[1] + a[1] * b[3] + (a[2] * b[0] - a[0] * b[2]),
        a[3] * b[2] + a[2] * b[3] + (a[0] * b[1] - a[1] * b[0]),
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


@inlined
def invert(q: Any) -> Quaternion:
    """The rotation that undoes `q`."""
    return -q[0], -q[1], -q[2], q[3]


@inlined
def normalize(q: Any) -> Quaternion:
    """The same rotation with a norm of 1."""
    scale = 1 / math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
    return scale * q[0], scale * q[1], scale * q[2], scale * q[3]


@inlined
def vector_at(entries: Any, i: int) -> Vector:
    """The three entries from i on."""
    return entries[i], entries[i + 1], entries[i + 2]


@inlined
def cross(a: Any, b: Any) -> Vector:
    """The cross product of the first three entries of each."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def rotate(q: Any, v: Any) -> Vector:
    """Carry the vector `v` from the body into the world."""
    a = cross(q, v)
    b = cross(q, a)
    return v[0] + 2 * (q[3] * a[0] + b[0]), v[1] + 2 * (q[3] * a[1] + b[1]), v[2] + 2 * (q[3] * a[2] + b[2])


@inlined
def exp(v: Any) -> Quaternion:
    """The rotation about `v` by its length."""
    square = v[0] * v[0] + v[1] * v[1] + v[2] * v[2]
    if square < SMALL:
        scale = 0.5 - square * (1 / 48 - square * (1 / 3840 - square * (1 / 645120)))
        w = 1 - square * (1 / 8 - square * (1 / 384 - square * (1 / 46080)))
    else:
        angle = math.sqrt(square)
        scale, w = math.sin(angle / 2) / angle, math.cos(angle / 2)
    return scale * v[0], scale * v[1], scale * v[2], w


@inlined
def log(q: Any) -> Vector:
    """The shortest rotation vector with `exp(v) = q`. The norm of `q` does not matter, unless it is 0."""
    sine = math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2])
    scale = 2 / q[3] if sine == 0 else math.copysign(2 * math.atan2(sine, abs(q[3])) / sine, q[3])
    return scale * q[0], scale * q[1], scale * q[2]


@inlined
def skew(v: Any) -> Matrix:
    """The matrix that takes u to `cross(v, u)`."""
    return (0.0, -v[2], v[1]), (v[2], 0.0, -v[0]), (-v[1], v[0], 0.0)


@inlined
def times(matrix: Any, v: Any) -> Vector:
    """A 3 x 3 matrix times a vector."""
    a, b, c = matrix[0], matrix[1], matrix[2]
    x, y, z = v[0], v[1], v[2]
    return a[0] * x + a[1] * y + a[2] * z, b[0] * x + b[1] * y + b[2] * z, c[0] * x + c[1] * y + c[2] * z


@inlined
def _quadratic(v: Any, a: float, b: float) -> Matrix:
    """I + a skew(v) + b skew(v)²."""
    x, y, z = v[0], v[1], v[2]
    return (
        (1 - b * (y * y + z * z), b * x * y - a * z, b * x * z + a * y),
        (b * x * y + a * z, 1 - b * (x * x + z * z), b * y * z - a * x),
        (b * x * z - a * y, b * y * z + a * x, 1 - b * (x * x + y * y)),
    )


@inlined
def to_matrix(q: Any) -> Matrix:
    """The rotation matrix."""
    return _quadratic(q, 2 * q[3], 2.0)


@inlined
def from_matrix(R: Any) -> Quaternion:
    """The quaternion of a rotation matrix, or of the corner of a 4 x 4 pose. Shepperd's method."""
    trace = R[0][0] + R[1][1] + R[2][2]
    xy, xz, yz = R[0][1] + R[1][0], R[0][2] + R[2][0], R[1][2] + R[2][1]
    xw, yw, zw = R[2][1] - R[1][2], R[0][2] - R[2][0], R[1][0] - R[0][1]
    largest = max(trace, R[0][0], R[1][1], R[2][2])
    if largest == trace:
        return normalize((xw, yw, zw, 1.0 + trace))
    own = 1.0 + 2 * largest - trace
    if largest == R[0][0]:
        return normalize((own, xy, xz, xw))
    return normalize((xy, own, yz, yw) if largest == R[1][1] else (xz, yz, own, zw))


@inlined
def left_jacobian(v: Any) -> Matrix:
    """The J with `exp(v + d) = exp(J d) exp(v)` for a small d. Its transpose is the right Jacobian."""
    square = v[0] * v[0] + v[1] * v[1] + v[2] * v[2]
    if square < SMALL:
        a = 0.5 - square * (1 / 24 - square * (1 / 720 - square * (1 / 40320)))
        return _quadratic(v, a, 1 / 6 - square * (1 / 120 - square * (1 / 5040)))
    angle = math.sqrt(square)
    return _quadratic(v, 2 * math.sin(angle / 2) ** 2 / square, (1 - math.sin(angle) / angle) / square)


@inlined
def inverse_left_jacobian(v: Any) -> Matrix:
    """The J with `log(exp(d) exp(v)) = v + J d` for a small d."""
    square = v[0] * v[0] + v[1] * v[1] + v[2] * v[2]
    if square < SMALL:
        return _quadratic(v, -0.5, 1 / 12 + square * (1 / 720 + square * (1 / 30240)))
    half = math.sqrt(square) / 2
    return _quadratic(v, -0.5, (1 - half / math.tan(half)) / square)


@inlined
def from_euler(roll: float, pitch: float, yaw: float) -> Quaternion:
    """Roll about the world's x, then pitch about its y, then yaw about its z, as in ROS."""
    return multiply(
        exp((0.0, 0.0, 1.0 * yaw)), multiply(exp((0.0, 1.0 * pitch, 0.0)), exp((1.0 * roll, 0.0, 0.0)))
    )


@inlined
def level(up: Any) -> Quaternion:
    """The rotation with no yaw that turns the body's vector `up` onto the world's z."""
    return from_euler(math.atan2(up[1], up[2]), math.atan2(-up[0], math.hypot(up[1], up[2])), 0.0)
