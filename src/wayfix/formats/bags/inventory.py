"""A first look at a bag: which lidars, transforms and odometry it holds, and on which clocks."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Any

from wayfix.formats.bags.links import Link, link_decoder
from wayfix.formats.bags.recording import Recording
from wayfix.formats.choices import Choices
from wayfix.formats.cloud_messages import CLOUD_TYPES
from wayfix.formats.messages import (
    IMU,
    ODOMETRY,
    SCAN,
    TRANSFORMS,
    frame_of,
    stamp_of,
)

PREVIEW_SCANS = 50
PREVIEW_SECONDS = 3.0
"""A preview reads so many scans of each topic, and transforms until so long after the first scan."""


@dataclass
class Series:
    """The stamps of one lidar or link, with its `first` message or pose."""

    first: Any
    start: float
    end: float
    delay: float
    """The least time from a stamp to its recording: the clocks' offset, with the delay of transport."""
    count: int = 1
    longest_gap: float = 0.0

    def add(self, stamp: float, recorded: float) -> None:
        self.count += 1
        self.longest_gap = max(self.longest_gap, stamp - self.end)
        self.start, self.end = min(self.start, stamp), max(self.end, stamp)
        self.delay = min(self.delay, recorded - stamp, key=abs)


class Inventory:
    """The `lidars`, by topic and frame, `links` and `imus` of a bag: its beginning, or the `whole`."""

    def __init__(self, recording: Recording, whole: bool, choices: Choices) -> None:
        self.lidars: dict[tuple[str, str], Series] = {}
        self.links: dict[Link, Series] = {}
        self.imus: dict[str, Series] = {}
        began = -math.inf
        for topic in _lidar_topics(recording, choices):
            count = recording.topics[topic].messages
            for _, recorded, scan in islice(recording.messages([topic]), count if whole else PREVIEW_SCANS):
                if _add(self.lidars, (topic, frame_of(scan)), scan, stamp_of(scan), recorded):
                    began = max(began, recorded)
        for topic in recording.of_type(IMU):
            for _, recorded, imu in islice(recording.messages([topic]), PREVIEW_SCANS):
                _add(self.imus, topic, imu, stamp_of(imu), recorded)
        decoders = {
            topic: link_decoder(recording, topic) for topic in recording.of_type(TRANSFORMS, ODOMETRY)
        }
        for _, recorded, samples in recording.messages(decoders, decoders):
            if recorded > began + PREVIEW_SECONDS and not whole:
                break
            for link, stamp, pose in samples:
                _add(self.links, link, pose, stamp, recorded)


def _lidar_topics(recording: Recording, choices: Choices) -> list[str]:
    """Clouds are slow to read, so beside scans they are looked at only if they are asked for."""
    scans, clouds = recording.of_type(SCAN), recording.of_type(*CLOUD_TYPES)
    if names := choices.scan_topics:
        return scans + [
            topic for topic in clouds if topic.endswith(tuple(name.lstrip("/") for name in names))
        ]
    return clouds if clouds and (choices.clouds or not scans) else scans


def _add(series: dict[Any, Series], key: Any, first: Any, stamp: float, recorded: float) -> bool:
    """Count a message, and say whether it is the first of its series."""
    if key in series:
        series[key].add(stamp, recorded)
        return False
    series[key] = Series(first, stamp, stamp, recorded - stamp)
    return True
