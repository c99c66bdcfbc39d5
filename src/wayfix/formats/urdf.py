"""Arms from URDF files. Only joints are read, so meshes need not be there."""

import math
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from wayfix.arm.kinematics import Arm, chain
from wayfix.arm.skeleton import Joint, Mimic, Vector
from wayfix.errors import InputError, errors_in

USUAL_HANDS = ("tool0", "ee_link", "end_effector_link", "tcp", "flange", "r_gripper")
"""What ROS-Industrial, MoveIt, Kinova and Aldebaran call the hand, in order of preference."""
KINDS = ("revolute", "continuous", "prismatic", "fixed", "floating", "planar")
MAX_BYTES = 20_000_000
"""A humanoid's URDF is under a megabyte."""
SHORTEST_AXIS = 1e-6
"""A shorter one is rounding error, and MuJoCo refuses to normalize it."""
MAX_CHAIN = 200
"""Joints from base to hand, fixed ones included. A long arm has twenty."""


def read_arm(path: str | PathLike[str], hand: str | None = None, base: str | None = None) -> Arm:
    """The arm from link `base` to link `hand`.

    `base` is the root unless given. `hand` is the one link named `..._tcp`, a link with a usual name for a
    hand, the link that carries two sliding fingers, or else the only tip.
    """
    with errors_in(path):
        robot = _robot(Path(path))
        joints = [_joint(element) for element in robot.findall("joint")]
        links = [link.get("name", "") for link in robot.findall("link")]
        _check_tree(joints, links)
        hand = _named(hand, links) if hand else _guess_hand(joints, links)
        base = _named(base, links) if base else _root_above(hand, joints)
        if len(chain(joints, base, hand)) > MAX_CHAIN:
            raise InputError(f"over {MAX_CHAIN} joints lead to {hand!r}: choose a nearer link with --base")
        return Arm(joints, base, hand)


def _robot(path: Path) -> Element:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"a URDF of over {MAX_BYTES // 10**6} MB is refused: is this the right file?")
    try:
        robot = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"not valid XML ({error}): give a URDF file") from None
    if robot.tag != "robot":
        raise InputError(f"the top element is <{robot.tag}>, not <robot>: give a URDF file")
    if any("xacro" in element.tag for element in robot):
        raise InputError(f"this is a xacro template: expand it first, with `xacro {path.name} > robot.urdf`")
    return robot


def _joint(element: Element) -> Joint:
    name, kind = element.get("name", ""), element.get("type", "")

    def text(tag: str, attribute: str, default: str | None = None) -> str:
        child = element.find(tag)
        if (value := default if child is None else child.get(attribute, default)) is None:
            raise InputError(f'joint {name!r} needs <{tag} {attribute}="...">')
        return value

    def numbers(tag: str, attribute: str, default: str) -> list[float]:
        value, count = text(tag, attribute, default), len(default.split())
        try:
            found = [float(word) for word in value.split()]
        except ValueError:
            found = []
        if len(found) != count or not all(map(math.isfinite, found)):
            raise InputError(f'joint {name!r}: <{tag} {attribute}="{value}"> must hold {count} number(s)')
        return found

    def vector(tag: str, attribute: str, default: str) -> Vector:
        x, y, z = numbers(tag, attribute, default)
        return x, y, z

    def number(tag: str, attribute: str, default: str = "0") -> float:
        return numbers(tag, attribute, default)[0]

    if not name or kind not in KINDS:
        raise InputError(f"joint {name!r} has type {kind!r}: it needs a name, and one of {', '.join(KINDS)}")
    links = text("parent", "link"), text("child", "link")
    origin = vector("origin", "xyz", "0 0 0"), vector("origin", "rpy", "0 0 0")
    if kind not in ("revolute", "continuous", "prismatic"):
        return Joint(name, *links, *origin, kind=kind)
    if math.hypot(*(axis := vector("axis", "xyz", "1 0 0"))) < SHORTEST_AXIS:
        raise InputError(f"joint {name!r} moves, but its axis is 0 0 0")
    mimic = None
    if element.find("mimic") is not None:
        mimic = Mimic(text("mimic", "joint"), number("mimic", "multiplier", "1"), number("mimic", "offset"))
    endless = kind == "continuous"
    return Joint(
        name,
        *links,
        *origin,
        axis,
        lower=-math.inf if endless else number("limit", "lower"),
        upper=math.inf if endless else number("limit", "upper"),
        speed=abs(number("limit", "velocity")) or math.inf,  # CAD exporters write 0 for "not given"
        effort=abs(number("limit", "effort")) or math.inf,
        kind="revolute" if endless else kind,
        mimic=mimic,
    )


def _check_tree(joints: list[Joint], links: list[str]) -> None:
    known, names, children = set(links), set(), set()
    for joint in joints:
        if missing := {joint.parent, joint.child} - known:
            raise InputError(f"joint {joint.name!r} joins link {min(missing)!r}, and there is no such link")
        if joint.name in names or joint.child in children:
            raise InputError(f"joint {joint.name!r} has the name or the child link of an earlier joint")
        names.add(joint.name)
        children.add(joint.child)


def _named(link: str, links: list[str]) -> str:
    if link not in links:
        like = get_close_matches(link, links, n=8, cutoff=0)
        raise InputError(f"there is no link {link!r}. The nearest names are {', '.join(like)}")
    return link


def _guess_hand(joints: list[Joint], links: list[str]) -> str:
    parents = {joint.parent for joint in joints}
    tips = [joint.child for joint in joints if joint.child not in parents]
    if len(tool_centres := [link for link in links if link.lower().endswith("_tcp")]) == 1:
        return tool_centres[0]
    if usual := [name for name in USUAL_HANDS if name in links]:
        return usual[0]
    fingers = [joint.parent for joint in joints if joint.kind == "prismatic" and joint.child in tips]
    if len(fingers) == 2 and fingers[0] == fingers[1]:
        return fingers[0]
    if not tips:
        raise InputError("no joint leads to a hand: give the URDF of an arm")
    if len(tips) > 1:
        raise InputError(f"say which link is the hand with --hand. The tips are {', '.join(tips[:30])}")
    return tips[0]


def _root_above(link: str, joints: list[Joint]) -> str:
    """The root, or the link that a floating or planar joint carries."""
    above = {joint.child: joint.parent for joint in joints if joint.kind not in ("floating", "planar")}
    while link in above:
        link = above.pop(link)
    return link
