"""A two-finger gripper and plain link shapes, for an arm of which only the joints are known."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wayfix.arm.kinematics import Arm, chain
from wayfix.arm.skeleton import ORIGIN, Capsule, Joint, Mimic, Skeleton
from wayfix.arm.tool import Tool
from wayfix.arrays import Array
from wayfix.geometry.rotations import Vector

STROKE, FINGER_SPEED, FINGER_FORCE = 0.04, 0.15, 10.0
"""Of each finger of the plain gripper: metres from closed to open, m/s and newtons."""
PALM, FINGER, FINGERTIP = 0.055, 0.05, 0.012
"""Metres from the flange to the fingers' roots, from there to the tool centre point, and on to their tips."""
ROD, BAR = 0.006, 0.014
"""The radii of the three rods that make a finger, and of the bar that the fingers slide on."""
LINK_RADII, THINNEST, THICKEST = (0.055, 0.035), 0.012, 0.08
"""A link's radius as a share of the arm's length, at the base and at the wrist, and its range in metres."""
DENSITY = 600.0
"""Of the links, in kg/m^3: they are hollow."""
GRIP = "gripper finger"
"""The joint that opens the fingers. No URDF's name has a space in it."""
TINY = 1e-3
"""Metres: a vector that is shorter has no direction."""


@dataclass(frozen=True, eq=False)
class Gripper:
    """Parallel fingers on an arm. Each travels `stroke` metres, at `speed` m/s."""

    tool: Tool
    stroke: float
    speed: float

    @classmethod
    def on(cls, arm: Arm) -> "Gripper":
        """At the place of the URDF's own fingers, with their stroke if they slide, or else at the flange."""
        fingers, roots, axes, (wrist, flange), flange_axis = _hand_geometry(arm)
        approach = _approach(flange - wrist, -flange, flange_axis)
        sliding = [index for index, finger in enumerate(fingers) if finger.kind == "prismatic"]
        if not fingers:
            across = np.eye(3)[np.argmin(np.abs(approach))]
            point = (PALM + FINGER) * approach
        else:
            roots = roots[sliding or slice(None)]
            across = axes[sliding[0]] if sliding else np.cross(axes[0], approach)
            depth = -roots.mean(axis=0) @ approach  # of the hand's origin, beyond the fingers' roots
            point = np.zeros(3) if depth > FINGERTIP else (FINGER - depth) * approach
        across = across - (across @ approach) * approach
        closing = _unit(across if np.linalg.norm(across) > TINY else np.cross(approach, np.roll(approach, 1)))
        tool = Tool(arm, point, approach, closing)
        if not sliding:
            return cls(tool, STROKE, FINGER_SPEED)
        finger = fingers[sliding[0]]
        stroke = (finger.upper - finger.lower) / (2 if len(sliding) == 1 else 1)
        return cls(tool, stroke if stroke > 0 else STROKE, min(finger.speed, 2 * FINGER_SPEED))

    @property
    def joints(self) -> tuple[Joint, ...]:
        """The arm's chain, and then the two fingers."""
        tool = self.tool
        root = _vector(tool.point - FINGER * tool.approach)
        first = Joint(GRIP, tool.arm.hand, GRIP, root, ORIGIN, _vector(tool.closing), kind="prismatic")
        first = replace(first, lower=0.0, upper=self.stroke, speed=self.speed, effort=FINGER_FORCE)
        name = f"other {GRIP}"
        second = replace(first, name=name, child=name, axis=_vector(-tool.closing), mimic=Mimic(GRIP))
        return (*tool.arm.chain, first, second)

    @property
    def shapes(self) -> tuple[Capsule, ...]:
        """A capsule from each joint to the next, thinner toward the hand, and then the gripper's."""
        tool, arm = self.tool, self.tool.arm
        moving = [index for index, joint in enumerate(arm.chain) if joint.moves]
        links = [joint for joint in arm.chain[: moving[-1] + 1] if math.hypot(*joint.xyz) > TINY]
        length = sum(math.hypot(*joint.xyz) for joint in arm.chain[moving[0] + 1 :])
        radii = np.clip(length * np.linspace(*LINK_RADII, len(links) + 1), THINNEST, THICKEST)
        shapes = [_capsule(joint.parent, ORIGIN, joint.xyz, radius) for joint, radius in zip(links, radii)]

        flange, bar = _hand_geometry(arm)[3][1], tool.point - (FINGER + BAR) * tool.approach
        reach = (self.stroke + ROD) * tool.closing
        shapes.append(_capsule(arm.hand, flange, bar - (radii[-1] - BAR) * tool.approach, radii[-1]))
        shapes.append(_capsule(arm.hand, bar - reach, bar + reach, BAR))
        side, tip = 1.5 * ROD * np.cross(tool.approach, tool.closing), FINGER + FINGERTIP - ROD
        for finger in self.joints[-2:]:
            for rod in ROD * np.array(finger.axis) + [side, 0 * side, -side]:
                shapes.append(_capsule(finger.child, rod, rod + tip * tool.approach, ROD))
        return tuple(shapes)


def _hand_geometry(arm: Arm) -> tuple[list[Joint], Array, Array, Array, Array]:
    """In the hand's frame: the joints that open fingers, with their origins and axes; the origins of the
    arm's last joint and of the nearest earlier one that is elsewhere; and the last joint's axis."""
    last = [joint for joint in arm.chain if joint.moves][-1]
    fingers = [
        joint
        for joint in arm.joints
        if joint.moves and joint.name not in arm.names and _carrier(joint, arm.joints) == last.name
    ]
    paths = [arm.chain, *(chain(arm.joints, arm.base, finger.child) for finger in fingers)]
    locked = {joint.name: replace(joint, kind="fixed", mimic=None) for path in paths for joint in path}
    skeleton = Skeleton(list(locked.values()), arm.base)
    skeleton.place(np.zeros(0))
    from_base = np.linalg.inv(skeleton.pose(skeleton.index(arm.hand)))
    poses = {name: from_base @ skeleton.pose(skeleton.index(joint.child)) for name, joint in locked.items()}
    origins = [poses[joint.name][:3, 3] for joint in arm.chain[: arm.chain.index(last) + 1]]
    earlier = [here for here, there in pairwise(origins) if math.dist(here, there) > TINY] or origins
    *axes, last_axis = (poses[joint.name][:3, :3] @ _unit(np.array(joint.axis)) for joint in (*fingers, last))
    roots = np.array([poses[finger.name][:3, 3] for finger in fingers])
    return fingers, roots, np.array(axes), np.array([earlier[-1], origins[-1]]), last_axis


def _carrier(joint: Joint, joints: tuple[Joint, ...]) -> str:
    """The name of the nearest moving joint above this one."""
    above = {each.child: each for each in joints}
    while joint.parent in above:
        if (joint := above.pop(joint.parent)).moves:
            return joint.name
    return ""


def _approach(forearm: Array, to_hand: Array, last_axis: Array) -> Array:
    """Along the last joint's axis if that rolls the hand, and otherwise from that joint to the hand."""
    outward = _unit(to_hand if np.linalg.norm(to_hand) > TINY else forearm + TINY * last_axis)
    along = outward @ last_axis
    rolls = abs(along) > (math.sqrt(0.5) if np.linalg.norm(to_hand) > TINY else 0.1)
    return math.copysign(1, along) * last_axis if rolls else outward


def _capsule(link: str, start: Array | Vector, end: Array | Vector, radius: float) -> Capsule:
    mass = DENSITY * math.pi * radius**2 * (math.dist(start, end) + radius)
    return Capsule(link, _vector(start), _vector(end), float(radius), float(mass))


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


def _vector(values: Array | Vector) -> Vector:
    x, y, z = map(float, values)
    return x, y, z
