"""NAO V5's head and right arm: the maker's dimensions and limits, with plain shapes of our own.

Poses are in the torso's frame: x ahead, y to the robot's left, z up.
"""

import math
from functools import cache

import numpy as np

from wayfix.arm.kinematics import Arm
from wayfix.arm.skeleton import ORIGIN, Capsule, Joint, Mimic, Skeleton
from wayfix.arrays import Array
from wayfix.geometry.rotations import Vector

BASE, HAND, GRIP = "torso", "r_gripper", "RHand"
FIELD_OF_VIEW = (math.radians(60.9), math.radians(47.6))
IMAGE_SIZE, FRAME_RATE, COMMAND_RATE = (320, 240), 30, 50
CAMERA_DELAY = 0.06
"""Seconds from a frame's exposure until the servo can have it."""
PHALANX = 0.01436
"""The length of each of the fingers' segments, in metres."""

X, Y, Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


def _motor(name: str, parent: str, child: str, xyz: Vector, axis: Vector, *limits: float) -> Joint:
    lower, upper, speed, effort = limits
    return Joint(name, parent, child, xyz, ORIGIN, axis, lower, upper, speed, effort)


def _finger(name: str, segments: int, xyz: Vector, rpy: Vector) -> list[Joint]:
    """Each segment is straight while RHand is 1, and curled by a radian while it is 0."""
    joints, parent = [], "r_wrist"
    for joint in (f"{name}{number + 1}" for number in range(segments)):
        joints.append(Joint(joint, parent, f"{joint}_link", xyz, rpy, Z, mimic=Mimic(GRIP)))
        parent, xyz, rpy = f"{joint}_link", (PHALANX, 0.0, 0.0), (0.0, 0.0, -1.0)
    return joints


def _camera(name: str, xyz: Vector, pitch: float) -> Joint:
    """The optical frame: x to the image's right, y down it, z along the view."""
    return Joint(name, "Head", name, xyz, (-math.pi / 2 - pitch, 0.0, -math.pi / 2), kind="fixed")


HEAD = (
    _motor("HeadYaw", BASE, "Neck", (0, 0, 0.1265), Z, -2.08567, 2.08567, 8.26797, 1.547),
    _motor("HeadPitch", "Neck", "Head", ORIGIN, Y, -0.671952, 0.514872, 7.19407, 1.532),
    _camera("top", (0.05871, 0, 0.06364), 0.0209435),
    _camera("bottom", (0.05071, 0, 0.01774), 0.692896),
)
RIGHT_ARM = (
    _motor("RShoulderPitch", BASE, "RShoulder", (0, -0.098, 0.1), Y, -2.08567, 2.08567, 8.26797, 1.329),
    _motor("RShoulderRoll", "RShoulder", "RBicep", ORIGIN, Z, -1.32645, 0.314159, 7.19407, 1.783),
    _motor("RElbowYaw", "RBicep", "RElbow", (0.105, -0.015, 0), X, -2.08567, 2.08567, 8.26797, 1.547),
    _motor("RElbowRoll", "RElbow", "RForeArm", ORIGIN, Z, 0.0349066, 1.54462, 7.19407, 1.532),
    _motor("RWristYaw", "RForeArm", "r_wrist", (0.05595, 0, 0), X, -1.82387, 1.82387, 24.6229, 0.4075),
    _motor(GRIP, "r_wrist", HAND, (0.05775, 0, -0.01213), X, 0.0, 1.0, 8.33, 0.292),
    *_finger("RFinger1", 3, (0.06907, 0.01157, -0.00304), (1.8862, 0.976662, 0.264067)),
    *_finger("RFinger2", 3, (0.06907, -0.01157, -0.00304), (1.25539, 0.976662, -0.264067)),
    *_finger("RThumb", 2, (0.04895, 0, -0.02638), (-math.pi / 2, 0.0472984, 0.0)),
)


SHAPES = (
    Capsule("RShoulder", (0, 0.02, 0), ORIGIN, 0.028, 0.093),
    Capsule("RBicep", ORIGIN, (0.06, -0.012, 0), 0.027, 0.158),
    Capsule("RElbow", (-0.04, 0, 0), ORIGIN, 0.022, 0.065),
    Capsule("RForeArm", ORIGIN, (0.05, 0, 0), 0.023, 0.078),
    Capsule("r_wrist", ORIGIN, (0.035, 0, 0.002), 0.024, 0.15),
    Capsule("r_wrist", (0.058, -0.011, 0.004), (0.058, 0.011, 0.004), 0.013, 0.025),
    Capsule("r_wrist", (0.035, 0, -0.014), (0.047, 0, -0.023), 0.008, 0.005),
    *(Capsule(joint.child, ORIGIN, (PHALANX, 0, 0), 0.005, 0.001) for joint in RIGHT_ARM if joint.mimic),
)


def right_arm() -> Arm:
    """The five joints from the torso to the right hand."""
    return Arm(RIGHT_ARM, BASE, HAND)


def camera_pose(yaw: float, pitch: float, camera: str = "bottom") -> Array:
    """The 4 x 4 pose of the "top" or "bottom" camera's optical frame, for these head angles."""
    head = _head()
    head.place(np.array([yaw, pitch]))
    return head.pose(head.index(camera))


@cache
def _head() -> Skeleton:
    return Skeleton(HEAD, BASE)
