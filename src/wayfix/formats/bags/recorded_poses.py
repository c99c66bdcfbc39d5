"""What the localizer on the robot made of a run: its map-to-odom transform or, with none, `amcl_pose`."""

import math
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from wayfix.errors import InputError, errors_in
from wayfix.formats.bags.layout import BASE, MAP, pick_topic
from wayfix.formats.bags.links import Link, link_decoder
from wayfix.formats.bags.recording import Recording
from wayfix.formats.messages import FIX_TYPES, POSE, TRANSFORMS, frame_of, stamp_of, transform_of
from wayfix.formats.rig import Rig
from wayfix.geometry.planar import Pose
from wayfix.geometry.spatial import Transform
from wayfix.geometry.transforms import MAX_GAP, TransformTree

_WORLD = re.compile(r"(^|[/_])(map|world)$")
MAX_TOLERANCE = 1.0
"""Seconds by which AMCL dates its transform ahead, with its default `transform_tolerance`."""


class RecordedLocalizer:
    """Corrections to the odometry of a `rig`, as a localizer published them."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._tree = rig, TransformTree()
        self._link: Link | None = None
        self._since = math.inf
        self._correction: Transform | None = None

    def add_transform(self, link: Link, stamp: float, pose: Transform) -> None:
        """Take a pose in a map frame, if it is the first link of that kind that leads to this base."""
        if self._link is None and self._base_in(link.child, stamp, math.inf):
            self._link, self._since = link, stamp - MAX_TOLERANCE
        if link == self._link:
            self._tree.add(link.parent, link.child, stamp, pose)

    def add_pose(self, message: Any) -> None:
        """Take a pose of the base. AMCL publishes one only after moving, so its correction holds."""
        pose, odometry = pose_of(message), self._rig.reading(stamp_of(message))
        if pose and odometry and odometry.spatial:
            self._correction = pose @ odometry.spatial.inverse()

    def pose(self, time: float) -> Pose | None:
        """The base in the map frame, as the robot would have looked it up."""
        if (link := self._link) and time >= self._since:
            correction = self._tree.lookup(link.parent, link.child, time, MAX_GAP)
            base = correction and self._base_in(link.child, time, MAX_GAP)
            return (correction @ base).planar() if correction and base else None
        odometry = self._correction and self._rig.reading(time)
        if self._correction and odometry and odometry.spatial:
            return (self._correction @ odometry.spatial).planar()
        return None

    def _base_in(self, frame: str, time: float, slack: float) -> Transform | None:
        odom = self._rig.odom
        if odom and odom.startswith(f"{frame} (") and not self._rig.tree.chain(frame, odom):
            frame = odom  # odometry from a topic has the topic in its frame's name: see `Link`
        return self._rig.tree.lookup(frame, self._rig.base, time, slack)


def is_correction(link: Link) -> bool:
    """Whether a link is a localizer's answer."""
    return bool(MAP.search(link.parent)) and not MAP.search(link.child) and not link.static


def pose_of(message: Any) -> Transform | None:
    """The pose in a PoseStamped, a PoseWithCovarianceStamped or an Odometry, if it is valid."""
    pose = getattr(message.pose, "pose", message.pose)
    return transform_of(pose.position, pose.orientation)


def read_recorded_path(path: Path, topic: str | None) -> tuple[str, list[tuple[float, ...]]]:
    """Where a bag's poses in the map frame were found, and their rows of time, x, y and yaw.

    They are on `topic`, else on /tf, else on the one topic of poses in a map or world frame.
    """
    recording, types = Recording(path), FIX_TYPES[:3]
    with errors_in(path):
        if topic is None and (rows := list(_path_on_transforms(recording))):
            return "its map frame on /tf", rows
        if topic:
            topics = [pick_topic(recording, topic, types, "--reference-topic")]
        else:
            topics = [name for name in recording.of_type(*types) if _is_path_in_world(recording, name)]
        if len(topics) != 1:
            candidates = ", ".join(topics or recording.of_type(*types)) or "none"
            raise InputError(f"it has no map frame on /tf: give --reference-topic, from {candidates:.600}")
    poses = ((stamp_of(message), pose_of(message)) for *_, message in recording.messages(topics))
    return topics[0], [(time, *pose.planar()) for time, pose in poses if pose]


def _is_path_in_world(recording: Recording, topic: str) -> bool:
    if re.search("initialpose|goal", topic):
        return False
    return any(_WORLD.search(frame_of(first)) for *_, first in islice(recording.messages([topic]), 1))


def amcl_topic(recording: Recording, scans: str) -> str | None:
    """The `amcl_pose` in or above the namespace of this topic of scans."""
    spaces = {
        name: name.removesuffix("amcl_pose") for name in recording.of_type(POSE) if name.endswith("amcl_pose")
    }
    return max((name for name, space in spaces.items() if scans.startswith(space)), key=len, default=None)


def _path_on_transforms(recording: Recording) -> Iterator[tuple[float, ...]]:
    """The pose of the first base that moves, at each of its stamps."""
    decoders = {topic: link_decoder(recording, topic) for topic in recording.of_type(TRANSFORMS)}
    rig, moving, stamps = Rig("", None), None, deque[float]()
    localizer = RecordedLocalizer(rig)

    def until(last: float) -> Iterator[tuple[float, ...]]:
        while stamps and not last < stamps[0] <= last + 2 * MAX_GAP:
            if pose := localizer.pose(time := stamps.popleft()):
                yield time, *pose

    for *_, samples in recording.in_time_order(decoders, decoders):
        for link, stamp, pose in samples:
            if moving is None and BASE.search(link.child) and not (link.static or BASE.search(link.parent)):
                moving, rig.base = link, link.child
            if is_correction(link):
                localizer.add_transform(link, stamp, pose)
            else:
                rig.tree.add(link.parent, link.child, stamp, pose, link.static)
            if link == moving:
                stamps.append(stamp)
                yield from until(stamp - MAX_GAP)
            elif moving and link.child == moving.child and link.topic != moving.topic and not link.static:
                raise InputError("it holds several robots: pick a topic of poses with --reference-topic")
    yield from until(math.inf)
