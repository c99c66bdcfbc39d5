"""Recorded moves of an arm: all that its network learns from."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from wayfix.arm.kinematics import Arm
from wayfix.arrays import Array, floats, frozen
from wayfix.errors import InputError

MOVE_SIZE = 0.05
"""The standard deviation of a joint's random move, in radians: small enough for the arm to be linear."""
JOINTS_TO_ORIENT = 6
"""With so many, an arm controls its hand's orientation as well as its position."""


@dataclass(frozen=True, eq=False)
class Moves:
    """k moves of the n joints `names`: from `q`, the joints moved by `dq`, and the hand by `dx`.

    `q` and `dq` are k x n. `dx` is k x 3, or k x 6 with a rotation vector, in the base's frame.
    `limits` is 2 x n: the lowest and highest value that each joint may be driven to.
    """

    names: tuple[str, ...]
    limits: Array
    q: Array
    dq: Array
    dx: Array

    def __post_init__(self) -> None:
        for name in ("limits", "q", "dq", "dx"):
            object.__setattr__(self, name, frozen(floats(getattr(self, name), name)))
            if not np.isfinite(getattr(self, name)).all():
                raise InputError(f"the moves' {name} holds a number that is not finite")
        count, joints = len(self.q), len(self.names)
        joint_shapes = (self.q.shape, self.dq.shape, self.limits.shape)
        if joint_shapes != ((count, joints), (count, joints), (2, joints)):
            raise InputError(f"q and dq must be k x {joints}, and limits 2 x {joints}, not {joint_shapes}")
        if self.dx.shape not in ((count, 3), (count, 6)):
            raise InputError(f"dx must be {count} x 3 or {count} x 6, not {self.dx.shape}")

    def __len__(self) -> int:
        return len(self.q)

    def __getitem__(self, rows: Array | slice) -> "Moves":
        return replace(self, q=self.q[rows], dq=self.dq[rows], dx=self.dx[rows])

    @property
    def halfway(self) -> Array:
        """The joints in the middle of each move, where the Jacobian explains it to second order."""
        return self.q + self.dq / 2

    @property
    def lever(self) -> float:
        """The arm's typical lever: metres that the hand moves along one axis for a radian of one joint."""
        return float(np.sqrt(np.mean(self.dx[:, :3] ** 2) / np.mean(np.sum(self.dq**2, axis=1))))


def random_moves(arm: Arm, count: int | None = None, seed: int = 0) -> Moves:
    """Small moves from postures drawn uniformly within the limits. With six joints, the hand's turn too.

    Unless told, it makes 2,000, or 40,000 for six joints or more.
    """
    orients = len(arm.names) >= JOINTS_TO_ORIENT
    count = count or (40_000 if orients else 2000)
    rng = np.random.default_rng(seed)
    before = rng.uniform(arm.lower, arm.upper, (count, len(arm.names)))
    size = np.minimum(MOVE_SIZE, (arm.upper - arm.lower) / 4)
    after = np.clip(before + size * rng.normal(size=before.shape), arm.lower, arm.upper)
    dx = pose_change(np.array([arm.pose(q) for q in before]), np.array([arm.pose(q) for q in after]))
    return Moves(
        arm.names, np.array([arm.lower, arm.upper]), before, after - before, dx if orients else dx[:, :3]
    )


def pose_change(before: Array, after: Array) -> Array:
    """The `dx` between 4 x 4 poses, or stacks of them: a shift and a rotation vector, in the base's frame."""
    turn = Rotation.from_matrix(after[..., :3, :3] @ np.swapaxes(before[..., :3, :3], -1, -2))
    return np.concatenate([after[..., :3, 3] - before[..., :3, 3], turn.as_rotvec()], axis=-1)
