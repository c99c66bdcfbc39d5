"""States and measurements with named parts, some of which are angles, rotations or poses.

A rotation is stored as a rotation vector, so a state has as many entries as its covariance has rows, and no
norm to keep. Only adding a step and taking a difference are special, and the filters do both here.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats
from wayfix.compiled import inlined, kernel
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.geometry import rotations, spatial
from wayfix.geometry.angles import wrap
from wayfix.geometry.rotations import vector_at

PLAIN, ANGLE, AXIS, ROTATION, POSE = range(5)
"""The kinds of entry. A rotation vector starts with ROTATION, or POSE after a position, and goes on AXIS."""
GROUPS = {"angle": [ANGLE], "rotation": [ROTATION, AXIS, AXIS], "pose": [PLAIN] * 3 + [POSE, AXIS, AXIS]}


class Manifold:
    """Each part is a number of plain entries, "angle", "rotation" (3 entries) or "pose" (6).

    A rotation is a rotation vector, body to world, and a pose is a position and then that. Their steps and
    covariances are along and about the world's axes, as in ROS.
    """

    def __init__(self, **parts: int | str) -> None:
        self.parts, self.slices, kinds = parts, dict[str, slice](), list[int]()
        for name, part in parts.items():
            if isinstance(part, str) and part not in GROUPS:
                raise InputError(f"{name} must be a number of entries or one of {list(GROUPS)}, not {part!r}")
            own = GROUPS[part] if isinstance(part, str) else [PLAIN] * checks.count(part, name)
            self.slices[name] = slice(len(kinds), len(kinds) + len(own))
            kinds += own
        self.size = len(kinds) or None
        """None if there are no parts, and then a vector may have any size."""
        self.kinds = np.trim_zeros(np.array(kinds, np.int64), "b")
        """For kernels, the kind of each entry up to the last that is not plain."""
        self.rotations = [i for i, kind in enumerate(kinds) if kind >= ROTATION]
        """Where each rotation vector starts."""

    @classmethod
    def of(cls, manifold: "Manifold | None", angles: Iterable[int], size: int | None) -> "Manifold":
        """What a caller meant by `manifold=` or `angles=`, for a vector of `size` entries."""
        places = () if isinstance(angles, tuple) and not angles else checks.indices(angles, "angles", size)
        if manifold is None:
            if not places:
                return VECTORS
            manifold = cls()
            manifold.kinds = ANGLE * np.bincount(places)
        elif places or not isinstance(manifold, Manifold):
            raise InputError('give either angles or a manifold, such as Manifold(x=2, heading="angle")')
        manifold.check_size(size)
        return manifold

    @property
    def angles(self) -> tuple[int, ...]:
        """The entries that wrap, for a filter that knows nothing else of a manifold."""
        self.refuse_rotations()
        return tuple(np.flatnonzero(self.kinds).tolist())

    def refuse_rotations(self) -> None:
        """For a filter that cannot hold one."""
        if self.rotations:
            raise InputError(f"{self} has a rotation: use ExtendedKalmanFilter or UnscentedKalmanFilter")

    def pack(self, **values: ArrayLike) -> Array:
        """A vector from its parts: 0 where one is left out, and a single number fills a part.

        A rotation may also be a quaternion or a matrix, and a pose a 4 x 4 matrix or x, y, z, quaternion.
        """
        vector = np.zeros(self.size or 0)
        for name, given in values.items():
            entries, value, part = vector[self.entries(name)], floats(given, name), self.parts[name]
            if part == "rotation" and value.shape in ((4,), (3, 3)):
                pose = np.r_[0, 0, 0, value] if value.ndim == 1 else np.eye(4)
                if value.ndim == 2:
                    pose[:3, :3] = value
                value = np.array(rotations.log(spatial.as_transform(pose, name)[3:]))
            elif part == "pose" and value.shape in ((7,), (4, 4)):
                transform = spatial.as_transform(value, name)
                value = np.array(transform[:3] + rotations.log(transform[3:]))
            entries[:] = checks.measurement(value, len(entries), name) if value.ndim else value
        return vector

    def entries(self, name: str) -> slice:
        """Where a part is in a vector."""
        if name not in self.slices:
            raise InputError(f"no part is called {name!r} in {self}")
        return self.slices[name]

    def plus(self, states: ArrayLike, steps: ArrayLike) -> Array:
        """Where `steps` lead from `states`. Vectors lie along the last axis."""
        return self._each(_plus_rows, np.add, states, steps)

    def minus(self, states: ArrayLike, origins: ArrayLike) -> Array:
        """The shortest steps that lead from `origins` to `states`."""
        return self._each(_minus_rows, np.subtract, states, origins)

    def columns(self, states: Array, deviations: Array | None = None) -> dict[str, Array]:
        """Each entry under a name, a rotation as a quaternion. A deviation's name ends in `_std`."""
        size, columns = states.shape[-1], dict[str, Array]()
        labels = [label for name in self.parts for label in self._labels(name)]
        for i, label in enumerate(labels or [f"x{i}" for i in range(size)]):
            if i in self.rotations:
                names = [f"{label[:-2]}q{axis}" for axis in "xyzw"]
                columns |= dict(zip(names, quaternions(states[..., i : i + 3]).T))
            elif i >= len(self.kinds) or self.kinds[i] <= ANGLE:
                columns[label] = states[..., i]
            if deviations is not None:
                columns[f"{label}_std"] = deviations[..., i]
        return dict(sorted(columns.items(), key=lambda item: item[0].endswith("_std")))

    def check_size(self, size: int | None) -> None:
        """Refuse a vector that does not fit."""
        if size is not None and (self.size not in (None, size) or len(self.kinds) > size):
            raise InputError(f"{self} does not fit a vector of {size} entries")

    def check_linear(self, matrix: Array, state: "Manifold", name: str) -> None:
        """Refuse a matrix from `state` to this manifold that does anything to a rotation but copy it."""
        rest = matrix.copy()
        for i in self.rotations:
            if any(np.array_equal(rest[i : i + 3], np.eye(3, rest.shape[1], j)) for j in state.rotations):
                rest[i : i + 3] = 0
        touched = [rest[i : i + 3] for i in self.rotations] + [rest[:, j : j + 3] for j in state.rotations]
        if any(part.any() for part in touched):
            raise InputError(f"{name} may only copy a rotation to a rotation: give a function and a manifold")

    def __repr__(self) -> str:
        if not self.parts and self.kinds.size:
            return f"angles={list(self.angles)}"
        return f"Manifold({', '.join(f'{name}={part!r}' for name, part in self.parts.items())})"

    def _labels(self, name: str) -> list[str]:
        part = self.parts[name]
        if part in (1, "angle"):
            return [name]
        if isinstance(part, str):
            return [f"{name}_{axis}" for axis in ("x", "y", "z", "rx", "ry", "rz")[-len(GROUPS[part]) :]]
        return [f"{name}_{axis}" for axis in ("xyz"[:part] if part <= 3 else range(part))]

    def _each(self, on_rows: Any, entrywise: Any, first: ArrayLike, second: ArrayLike) -> Array:
        result = np.ascontiguousarray(entrywise(first, second, dtype=np.float64))
        self.check_size(result.shape[-1])
        if self.kinds.size:
            rows = a = b = result.reshape(-1, result.shape[-1])  # an angle needs no more than the result
            if self.rotations:
                a, b = (floats(np.broadcast_to(each, result.shape), "states") for each in (first, second))
            on_rows(self.kinds, a.reshape(rows.shape), b.reshape(rows.shape), rows)
        return result


VECTORS = Manifold()
"""Plain vectors of any size."""


def quaternions(rotation_vectors: ArrayLike) -> Array:
    """x, y, z, w for each rotation vector along the last axis."""
    vectors = floats(rotation_vectors, "rotation vectors")
    return _quaternion_rows(vectors.reshape(-1, 3)).reshape(*vectors.shape[:-1], 4)


# A kernel adds or subtracts whole vectors, and then has these put right the entries that are not plain.


@inlined
def retract(kinds: Array, origin: Array, total: Array) -> None:
    """`total` holds `origin` plus a step, entry by entry. Make it where that step leads."""
    for i in range(len(kinds)):
        if kinds[i] >= ROTATION:
            turn = total[i] - origin[i], total[i + 1] - origin[i + 1], total[i + 2] - origin[i + 2]
            total[i], total[i + 1], total[i + 2] = _compose(turn, vector_at(origin, i), 1.0)
            if kinds[i] == POSE:
                shift = _shift(turn, vector_at(total, i - 3), vector_at(origin, i - 3), False)
                for j in range(3):
                    total[i - 3 + j] = origin[i - 3 + j] + shift[j]


@inlined
def wrap_angles(kinds: Array, vector: Array) -> None:
    """Bring each angle within [-pi, pi]."""
    for i in range(len(kinds)):
        if kinds[i] == ANGLE:
            vector[i] = wrap(vector[i])


@inlined
def difference(kinds: Array, state: Array, origin: Array, step: Array) -> None:
    """`step` holds `state - origin`, entry by entry. Make it the shortest step from `origin` to `state`."""
    for i in range(len(kinds)):
        if kinds[i] == ANGLE:
            step[i] = wrap(step[i])
        elif kinds[i] >= ROTATION:
            turn = _compose(vector_at(state, i), vector_at(origin, i), -1.0)
            step[i], step[i + 1], step[i + 2] = turn
            if kinds[i] == POSE and turn[0] == turn[0]:  # a position counts even if its rotation is missing
                shift = _shift(turn, vector_at(state, i - 3), vector_at(origin, i - 3), True)
                for j in range(3):
                    step[i - 3 + j] = shift[j] if shift[j] == shift[j] else step[i - 3 + j]


@kernel
def _compose(a: Any, b: Any, sign: float) -> rotations.Vector:
    """The rotation vector `sign * b`, and then `a`."""
    first = rotations.exp((sign * b[0], sign * b[1], sign * b[2]))
    return rotations.log(rotations.multiply(rotations.exp(a), first))


@kernel
def _shift(turn: Any, end: Any, start: Any, inverse: bool) -> rotations.Vector:
    """How far a twist with this turn and the translation `end - start` moves a pose, or the inverse map."""
    J = rotations.inverse_left_jacobian(turn) if inverse else rotations.left_jacobian(turn)
    return rotations.times(J, (end[0] - start[0], end[1] - start[1], end[2] - start[2]))


@kernel
def _plus_rows(kinds: Array, states: Array, steps: Array, totals: Array) -> None:
    for k in range(len(totals)):
        retract(kinds, states[k], totals[k])
        wrap_angles(kinds, totals[k])


@kernel
def _minus_rows(kinds: Array, states: Array, origins: Array, steps: Array) -> None:
    for k in range(len(steps)):
        difference(kinds, states[k], origins[k], steps[k])


@kernel
def _quaternion_rows(vectors: Array) -> Array:
    out = np.empty((len(vectors), 4))
    for k in range(len(vectors)):
        out[k, 0], out[k, 1], out[k, 2], out[k, 3] = rotations.exp(vectors[k])
    return out
