"""The poses in transforms and odometry, which are most of a bag's messages.

They are unpacked here, since rosbags takes three times as long to build each one's seven objects.
"""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from wayfix.formats.bags.recording import Recording
from wayfix.formats.messages import ODOMETRY
from wayfix.geometry.spatial import Transform

_FORMATS = {
    little: [struct.Struct("><"[little] + fields).unpack_from for fields in ("I", "iII", "7d")]
    for little in (False, True)
}
"""By byte order: a count, a stamp with the length of the name that follows it, and a pose."""


class Link(NamedTuple):
    """A child frame in its parent, as one topic tells it. Odometry's parent is named after its topic."""

    topic: str
    parent: str
    child: str

    @property
    def frame(self) -> str:
        """The parent as the robot calls it."""
        return self.parent.removesuffix(f" ({self.topic})")

    @property
    def static(self) -> bool:
        return self.topic.endswith("static")


Sample = tuple[Link, float, Transform]
"""A link, a stamp and the pose."""


def link_decoder(
    recording: Recording, topic: str, wanted: Callable[[Link], bool] = bool
) -> Callable[[bytes], list[Sample]]:
    """What gives the valid poses of the `wanted` links in a TFMessage or an Odometry.

    An Odometry begins as each transform does: a header, the child's name and seven numbers. CDR has four
    bytes in front, and aligns each number from there. ROS 1 has a sequence number in each header.
    """
    is_odometry, cdr = recording.topics[topic].type == ODOMETRY, recording.topics[topic].encoding == "cdr"

    @lru_cache(maxsize=4096)
    def link_of(*names: bytes) -> Link | None:
        parent, child = (name.decode().rstrip("\0").lstrip("/") for name in names)
        link = Link(topic, f"{parent} ({topic})" if is_odometry else parent, child)
        return link if wanted(link) else None

    def decode(data: bytes) -> list[Sample]:
        count, header, numbers = _FORMATS[not cdr or data[1] == 1]
        at, links, samples = 4 if cdr else 0, 1, []
        if not is_odometry:
            at, (links,) = at + 4, count(data, at)
        for _ in range(links):
            at += 12 if cdr else 16
            seconds, nanoseconds, length = header(data, at - 12)
            parent = data[at : at + length]
            at += length + 4 + (-length % 4 if cdr else 0)
            (length,) = count(data, at - 4)
            child = data[at : at + length]
            at += length + ((4 - at - length) % 8 if cdr else 0)
            if link := link_of(parent, child):
                if pose := Transform.normalized(numbers(data, at)):  # type: ignore[arg-type]
                    samples.append((link, seconds + nanoseconds / 1e9, pose))
                else:
                    recording.note(
                        f"Poses of {link.child} in {link.parent} that are not valid numbers were left out."
                    )
            at += 56
        return samples

    return decode
