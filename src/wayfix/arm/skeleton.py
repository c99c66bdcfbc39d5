"""A tree of links and joints, as a URDF describes it, placed in space by MuJoCo."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError, MissingExtraError, needs_extra
from wayfix.geometry.rotations import Vector

try:
    with needs_extra("servo"):
        import mujoco
except (AttributeError, OSError, RuntimeError) as error:  # it loads the OpenGL that MUJOCO_GL names
    if not (chosen := os.environ.get("MUJOCO_GL")):
        raise
    raise MissingExtraError(
        f"MuJoCo cannot load with MUJOCO_GL={chosen} ({error}): unset it, or install that OpenGL. "
        "On Debian or Ubuntu, egl is in libegl1 and libopengl0, and osmesa in libosmesa6"
    ) from None

ORIGIN: Vector = (0.0, 0.0, 0.0)
JOINT_TYPES = {"revolute": mujoco.mjtJoint.mjJNT_HINGE, "prismatic": mujoco.mjtJoint.mjJNT_SLIDE}


@dataclass(frozen=True)
class Mimic:
    """A joint's value is `multiplier` times its leader's, plus `offset`."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Joint:
    """One joint, in URDF's conventions: radians or metres, and newton metres or newtons."""

    name: str
    parent: str
    child: str
    xyz: Vector = ORIGIN
    rpy: Vector = ORIGIN
    axis: Vector = (1.0, 0.0, 0.0)
    lower: float = -math.inf
    upper: float = math.inf
    speed: float = math.inf
    effort: float = math.inf
    kind: str = "revolute"
    mimic: Mimic | None = None
    offset: float = 0.0
    """Where the joint really is when its encoder reads zero."""

    @property
    def moves(self) -> bool:
        return self.kind != "fixed"


@dataclass(frozen=True)
class Capsule:
    """Part of a link: all points within `radius` of a line from `start` to `end`, in the link's frame."""

    link: str
    start: Vector
    end: Vector
    radius: float
    mass: float = 0.0


class Skeleton:
    """The links below `base`, placed by the values of the joints that mimic no other, `names`.

    `joints` lists each parent before its children. `leaders` are further joints that they may mimic.
    """

    def __init__(self, joints: Sequence[Joint], base: str, leaders: Sequence[Joint] = ()) -> None:
        self.joints, self.base = tuple(joints), base
        self.model = self.spec().compile()
        self.data = mujoco.MjData(self.model)
        known = {joint.name: joint for joint in (*leaders, *joints)}
        self.moving = [known[self.model.joint(index).name] for index in range(self.model.njnt)]
        rules = [_rule(joint, known) for joint in self.moving]
        self.names = tuple(dict.fromkeys(rule.leader for rule in rules))
        self.driven = [known[name] for name in self.names]
        coupling = np.reshape(
            [[rule.multiplier * (rule.leader == name) for name in self.names] for rule in rules],
            (len(rules), len(self.names)),
        )
        self.coupling, self.offsets = frozen(coupling), frozen(np.array([r.offset for r in rules]))
        """Every moving joint's value is `coupling @ angles + offsets`."""

    def spec(self) -> "mujoco.MjSpec":
        """A new MuJoCo description: a body for each link, of token mass and with no shape."""
        spec = mujoco.MjSpec()
        spec.compiler.degree, spec.compiler.eulerseq = False, list("XYZ")
        spec.compiler.boundmass, spec.compiler.boundinertia = 1e-3, 1e-7
        bodies = {self.base: spec.worldbody.add_body(name=body_name(self.base))}
        for joint in self.joints:
            body = bodies[joint.parent].add_body(name=body_name(joint.child), pos=joint.xyz, euler=joint.rpy)
            bodies[joint.child] = body
            if joint.moves and joint.kind not in JOINT_TYPES:
                raise InputError(f"joint {joint.name!r} is {joint.kind}: choose a base link below it")
            if joint.moves:
                body.add_joint(
                    name=joint.name, type=JOINT_TYPES[joint.kind], axis=joint.axis, ref=-joint.offset
                )
        return spec

    def index(self, link: str) -> int:
        """A link's row in `data.xpos` and `data.xmat`."""
        return self.model.body(body_name(link)).id

    def place(self, angles: Array) -> None:
        """Set every link's pose in `data`, in the base's frame."""
        self.data.qpos[:] = self.coupling @ angles + self.offsets
        mujoco.mj_kinematics(self.model, self.data)

    def pose(self, index: int) -> Array:
        """The 4 x 4 pose of a link, as last placed."""
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = self.data.xmat[index].reshape(3, 3), self.data.xpos[index]
        return pose

    def points(self, links: Array, points: Array) -> Array:
        """Where k points are, as last placed. Each is given in the frame of the link with that index."""
        rotations = self.data.xmat[links].reshape(-1, 3, 3)
        return self.data.xpos[links] + np.einsum("kij,kj->ki", rotations, points)

    def jacobian(self, index: int) -> Array:
        """A link's velocity, then its angular velocity, for a unit speed of each of `names`: 6 x n."""
        jacobian = np.empty((6, self.model.nv))
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_jacBody(self.model, self.data, jacobian[:3], jacobian[3:], index)
        return jacobian @ self.coupling


def body_name(link: str) -> str:
    """MuJoCo keeps "world" for itself, and many a URDF has a link of that name."""
    return "world link" if link == "world" else link


def _rule(joint: Joint, known: dict[str, Joint]) -> Mimic:
    """How a joint follows the driven joint at the end of its line of leaders."""
    rule = Mimic(joint.name)
    for _ in known:
        if (step := known[rule.leader].mimic) is None:
            return rule
        if step.leader not in known or not known[step.leader].moves:
            raise InputError(f"joint {rule.leader!r} mimics {step.leader!r}, which is not a moving joint")
        rule = Mimic(
            step.leader, rule.multiplier * step.multiplier, rule.multiplier * step.offset + rule.offset
        )
    raise InputError(f"joint {joint.name!r} mimics joints that mimic each other in a circle")
