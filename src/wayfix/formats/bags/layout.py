"""Which of a bag's topics and frames make up the robot: its lidars, its base and its odometry."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from wayfix.errors import InputError, errors_in
from wayfix.formats.bags.clocks import MAX_DELAY, check_clocks
from wayfix.formats.bags.inventory import Inventory, Series
from wayfix.formats.bags.links import Link
from wayfix.formats.bags.recording import Recording
from wayfix.formats.choices import Choices
from wayfix.formats.cloud_messages import CLOUD_TYPES
from wayfix.formats.messages import FIX_TYPES, IMU, ODOMETRY, SCAN, TRANSFORMS, frame_of
from wayfix.formats.rig import LEVEL, Rig
from wayfix.geometry.planar import Pose, as_pose
from wayfix.geometry.spatial import Transform
from wayfix.geometry.transforms import TransformTree

BASE = re.compile(r"base_(footprint|link)$")
_ODOM = re.compile(r"odom[^/]*$")
MAP = re.compile(r"(^|[/_])map$")
_FIXED = re.compile(r"(^|[/_])(map|world|camera_init)$|odom[^/]*$")
_LIDARS = (SCAN, *CLOUD_TYPES)

Lidar = tuple[str, str]
"""A topic, and a frame on it."""


@dataclass(frozen=True)
class BagLayout:
    """What is read from a bag. `links` holds the first pose of each link that may matter."""

    lidars: list[Lidar]
    base: str
    odometry: Link | None
    links: dict[Link, Series]
    notes: list[str]
    imu: str | None
    fixes: str | None
    """The topics of the IMU and of pose fixes."""
    transform_topics: frozenset[str]

    def rig(self) -> Rig:
        """A rig that knows every mount from the start, however late the bag tells it."""
        return Rig(self.base, self.odometry.parent if self.odometry else None, _tree(self.links))


def find_layout(recording: Recording, inventory: Inventory, choices: Choices) -> BagLayout:
    """Follow the user's choices and find the rest. Where that takes a guess, raise the candidates."""
    with errors_in(recording.path):
        return _Finder(recording, inventory, choices).layout()


class _Finder:
    """The search for a layout. `frames` are the links on /tf, and `wheels` those on topics of odometry."""

    def __init__(self, recording: Recording, inventory: Inventory, choices: Choices) -> None:
        self.recording, self.inventory, self.choices = recording, inventory, choices
        self.notes: list[str] = []
        topics = [pick_topic(recording, name, _LIDARS, "--scan-topic") for name in choices.scan_topics or ()]
        self.lidars = [lidar for lidar in inventory.lidars if not topics or lidar[0] in topics]
        if not self.lidars:
            if empty := [name for name, topic in recording.topics.items() if topic.type in _LIDARS]:
                raise InputError(
                    f"no messages were recorded on {_listed(empty)}: check that the lidar's driver was "
                    "running, and that the recorder's QoS fits it"
                )
            raise InputError(
                f"it holds no scans (LaserScan, PointCloud2 or Livox's CustomMsg), "
                f"only {_listed(recording.topics)}"
            )
        if not topics:
            self._leave_out_other_clouds()
        self.fixes = choices.fix_topic and pick_topic(recording, choices.fix_topic, FIX_TYPES, "--fix-topic")
        self.frames = self._links_on(self._transform_topics())
        self.wheels = self._links_on(self._odometry_topics())
        self.tree = _tree(self.frames)

    def layout(self) -> BagLayout:
        base = self._base()
        lidars = self._distinct(self._mounted(base))
        odometry = self._odometry(base)
        links = dict(self.frames)
        if odometry:
            links[odometry] = self.inventory.links[odometry]
            for lidar in lidars:
                check_clocks(lidar[0], self.inventory.lidars[lidar], odometry.topic, links[odometry])
            if not odometry.child:  # a driver that names no child means the base
                links[Link("static", "", base)] = Series(Transform(), 0, 0, 0)
        else:
            self.notes.append(f"With no odometry, the motion of {base} is taken from the scans alone.")
        imu = self._imu(base, lidars[0])
        frame = frame_of(self.inventory.imus[imu].first) if imu in self.inventory.imus else base
        if not self.tree.chain(base, frame):
            links[Link("static", base, frame)] = Series(Transform(), 0, 0, 0)
            self.notes.append(f"No transform gives the IMU's frame {frame!r}, so it is taken as {base!r}.")
        return BagLayout(lidars, base, odometry, links, self.notes, imu, self.fixes, self._transform_topics())

    def _leave_out_other_clouds(self) -> None:
        """A map or another program's registered clouds are no lidar's. A depth camera is a last resort."""
        clouds = [lidar for lidar in self.lidars if self._is_cloud(lidar)]
        if not clouds:
            return
        own = [lidar for lidar in clouds if not _FIXED.search(lidar[1])]
        if not own:
            raise InputError(
                f"the clouds on {_listed(topic for topic, _ in clouds)} are in a fixed frame, "
                f"{clouds[0][1]!r}: record the topic that the lidar's driver publishes"
            )
        self.lidars = [lidar for lidar in own if "optical" not in lidar[1]] or own
        if others := {topic for topic, _ in clouds} - {topic for topic, _ in self.lidars}:
            self.notes.append(f"{_listed(others)} hold no lidar's clouds, and are left out.")

    def _is_cloud(self, lidar: Lidar) -> bool:
        return self.recording.topics[lidar[0]].type in CLOUD_TYPES

    def _links_on(self, topics: Iterable[str]) -> dict[Link, Series]:
        """These topics' links, but not a recorded map frame's, which hold another localizer's answer."""
        return {
            link: series
            for link, series in self.inventory.links.items()
            if link.topic in topics and (not MAP.search(link.frame) or self._is_asked_for(link))
        }

    def _is_asked_for(self, link: Link) -> bool:
        by_topic = self.choices.odom_topic and link.topic in self.recording.of_type(ODOMETRY)
        return bool(by_topic) or link.parent == self.choices.odom_frame

    def _transform_topics(self) -> frozenset[str]:
        """The /tf and /tf_static in or above the scans' namespace or, with none there, every one."""
        topics = self.recording.of_type(TRANSFORMS)
        spaces = {topic: name[1] for topic in topics if (name := re.fullmatch(r"(.*/)?tf(_static)?", topic))}
        seen_from = {
            scans: frozenset(
                topic for topic, space in spaces.items() if f"/{scans.lstrip('/')}".startswith(space or "")
            )
            for scans, _ in self.lidars
        }
        if len(set(seen_from.values())) > 1:
            raise InputError(
                f"it holds several robots: pick one with --scan-topic, from {_listed(seen_from)}"
            )
        return seen_from.popitem()[1] or frozenset(spaces or topics)

    def _odometry_topics(self) -> list[str]:
        if self.choices.odom_topic is None:
            return [topic for topic in self.recording.of_type(ODOMETRY) if topic != self.fixes]
        if self.choices.odom_topic == "none":
            return []
        return [pick_topic(self.recording, self.choices.odom_topic, ODOMETRY, "--odom-topic")]

    def _base(self) -> str:
        """The one base that the lidars are on. With no transforms or odometry, a lidar is its own."""
        lidars = [frame for _, frame in self.lidars]
        if (asked := self.choices.base_frame) is not None:
            known = {frame for lidar in lidars for frame in self._ancestors(lidar)}
            known |= {link.child for link in (*self.frames, *self.wheels)}
            return _pick_frame(asked, known, "--base-frame")
        bases = {base for lidar in lidars if (base := self._base_above(lidar))}
        if not bases:  # nothing joins the lidars to what odometry moves, which `_mounted` will say
            moved = [link.child for link in (*self.frames, *self.wheels) if _ODOM.search(link.frame)]
            moved += [link.child for link in self.wheels]
            bases = set(sorted(moved, key=lambda frame: not BASE.search(frame))[:1])
        if not bases:
            bases = {"base_link"} if self.choices.mount else {self._ancestors(lidar)[-1] for lidar in lidars}
        if len(bases) > 1:
            choices = _listed(f"{topic} (frame {frame})" for topic, frame in self.lidars)
            raise InputError(
                f"no transform joins its lidars into one robot: pick one with --scan-topic, from {choices}, "
                f"or with --base-frame, from {_listed(bases)}"
            )
        return bases.pop()

    def _base_above(self, lidar: str) -> str | None:
        """The frame over the lidar that odometry moves: known by its name, or as odometry's child."""
        above = self._ancestors(lidar)[::-1]
        named = [frame for frame in above if BASE.search(frame)]
        children = [link.child for link in self.wheels if self.tree.chain(link.child, lidar)]
        moved = [frame for parent, frame in pairwise(above) if _ODOM.search(parent)]
        return next(iter(named + children + moved), None)

    def _ancestors(self, frame: str) -> list[str]:
        """The frame, its parent and so on. Of two parents, one named as odometry counts."""
        by_merit = sorted(self.frames, key=lambda link: bool(_ODOM.search(link.parent)))
        parents = {link.child: link.parent for link in by_merit}
        line = [frame]
        while (parent := parents.pop(line[-1], None)) is not None:
            line.append(parent)
        return line

    def _mounted(self, base: str) -> list[Lidar]:
        """The lidars that are on this base, and level."""
        if self.choices.mount is not None:
            self._mount_by_hand(base, self.choices.mount)
        faults = {
            lidar: fault
            for lidar in self.lidars
            if (fault := self._fault(base, lidar[1], self._is_cloud(lidar)))
        }
        if len(faults) == len(self.lidars):
            raise InputError(faults[self.lidars[0]])
        self.notes += [f"{topic} is left out: {fault}." for (topic, _), fault in faults.items()]
        return [lidar for lidar in self.lidars if lidar not in faults]

    def _mount_by_hand(self, base: str, given: Pose) -> None:
        frames = {frame for _, frame in self.lidars}
        if len(frames) > 1:
            raise InputError("--mount places one lidar: pick it with --scan-topic")
        if base in frames:
            raise InputError(f"the scans are already in the base's frame {base!r}: leave --mount out")
        mount = as_pose(given, "--mount")
        link = Link("static", base, frames.pop())
        self.frames = {other: series for other, series in self.frames.items() if other.child != link.child}
        self.frames[link] = Series(Transform.from_planar(mount), 0, 0, 0)
        self.tree = _tree(self.frames)

    def _fault(self, base: str, lidar: str, is_cloud: bool) -> str | None:
        mount = self.tree.lookup(base, lidar, 0.0)
        if mount is None:
            return (
                f"no transform joins the lidar's frame {lidar!r} to the base {base!r}. Record /tf_static "
                "too, give the lidar's place with --mount X,Y,YAW, or track the lidar itself with "
                f"--base-frame {lidar}"
            )
        if sum(bool(_ODOM.search(frame)) for frame in self.tree.chain(base, lidar) or ()) > 1:
            return f"the lidar {lidar!r} is on another robot than {base!r}"
        if abs(mount.cos_tilt()) < LEVEL and not is_cloud:
            return f"the lidar {lidar!r} is tilted too far to see the walls"
        return None

    def _distinct(self, lidars: list[Lidar]) -> list[Lidar]:
        """One topic for each frame: of those that repeat a lidar, the fullest and then the plainest."""

        def merit(lidar: Lidar) -> tuple[int, int]:
            return -self.recording.topics[lidar[0]].messages, len(lidar[0])

        chosen: dict[str, Lidar] = {}
        for topic, frame in sorted(lidars, key=merit):
            if (first := chosen.setdefault(frame, (topic, frame))[0]) != topic:
                self.notes.append(
                    f"{topic} repeats the lidar of {first}. To use it, give --scan-topic {topic}."
                )
        return sorted(chosen.values())

    def _odometry(self, base: str) -> Link | None:
        """Odometry on /tf, else on a topic, else whatever moves the base on /tf."""
        if self.choices.odom_topic == "none":
            return None
        above = self._ancestors(base)
        moving = [link for link in self.frames if link.child in above and not link.static]
        on_topics = [link for link in self.wheels if not link.child or self.tree.chain(link.child, base)]
        if self.choices.odom_topic:
            return self._one_topic(on_topics, base)
        if (asked := self.choices.odom_frame) is not None:
            joined = [link for link in self.frames if not link.static and self.tree.chain(link.child, base)]
            frames = {link.frame: link for link in [*on_topics, *joined, *moving]}
            return frames[_pick_frame(asked, frames, "--odom-frame")]
        if named := [link for link in moving if _ODOM.search(link.parent) and link.parent in above]:
            return min(named, key=lambda link: above.index(link.parent))
        if on_topics:
            return self._one_topic(on_topics, base)
        return next((link for link in moving if link.parent == above[-1]), None)

    def _one_topic(self, links: list[Link], base: str) -> Link:
        """The odometry whose topic shares most of the scans' namespace."""
        if not links:
            raise InputError(f"no transform joins what {self.choices.odom_topic} moves to the base {base!r}")
        nearness = {link: self._nearness(link.topic) for link in links}
        nearest = [link for link in links if nearness[link] == max(nearness.values())]
        if len(topics := {link.topic for link in nearest}) > 1:
            raise InputError(
                f"several topics hold odometry: pick one with --odom-topic, from {_listed(topics)}"
            )
        return nearest[0]

    def _nearness(self, topic: str) -> int:
        return sum(a == b for a, b in zip(topic.split("/"), self.lidars[0][0].split("/")))

    def _imu(self, base: str, lidar: Lidar) -> str | None:
        """The named IMU or, of those that can be used, the one nearest to the scans' namespace."""
        if (asked := self.choices.imu_topic) is not None:
            return None if asked == "none" else pick_topic(self.recording, asked, IMU, "--imu-topic")
        faults = {}
        for topic, series in self.inventory.imus.items():
            if series.first.angular_velocity_covariance[0] == -1:
                faults[topic] = "it has no gyro"
            elif abs(series.delay - self.inventory.lidars[lidar].delay) > MAX_DELAY:
                faults[topic] = "it is stamped by another clock than the scans"
            elif not self.tree.chain(base, frame := frame_of(series.first)):
                faults[topic] = (
                    f"no transform joins its frame {frame!r} to {base!r}. If its axes are the base's, "
                    f"give --imu-topic {topic}"
                )
        usable = [topic for topic in self.inventory.imus if topic not in faults]
        if not usable:
            self.notes += [f"{topic} is left out: {fault}." for topic, fault in faults.items()]
        return max(usable, key=lambda topic: (self._nearness(topic), -len(topic)), default=None)


def pick_topic(recording: Recording, name: str, kind: str | tuple[str, ...], flag: str) -> str:
    """The topic of this type and name. A relative name, as in a parameter file, fits any namespace."""
    kinds = (kind,) if isinstance(kind, str) else kind
    topics = recording.of_type(*kinds)
    fits = [topic for topic in topics if topic.lstrip("/") == name.lstrip("/")]
    fits = fits or [topic for topic in topics if topic.endswith(f"/{name}")]
    if len(fits) != 1:
        cause = f"it has no one {' or '.join(kinds)} topic {name!r}"
        if name in recording.topics and not recording.topics[name].messages:
            cause = f"no messages were recorded on {name}"
        raise InputError(f"{cause}: pick one with {flag}, from {_listed(topics)}")
    return fits[0]


def _pick_frame(name: str, frames: Iterable[str], flag: str) -> str:
    if name.lstrip("/") not in frames:
        raise InputError(f"it has no frame {name!r} that fits: pick one with {flag}, from {_listed(frames)}")
    return name.lstrip("/")


def _tree(links: dict[Link, Series]) -> TransformTree:
    tree = TransformTree()
    for link, series in links.items():
        tree.add(link.parent, link.child, series.start, series.first, link.static)
    return tree


def _listed(names: Iterable[str]) -> str:
    return f"{', '.join(sorted(names)):.600}" or "none"
