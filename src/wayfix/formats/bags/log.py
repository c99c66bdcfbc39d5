"""A bag as a `Log`: its scans, odometry, IMU readings and pose fixes, in the order that a localizer needs."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.clouds.cloud import MAX_POINTS, Cloud
from wayfix.errors import InputError
from wayfix.formats.bags.clocks import MAX_DELAY
from wayfix.formats.bags.inventory import Inventory
from wayfix.formats.bags.layout import BagLayout, find_layout
from wayfix.formats.bags.links import Link, link_decoder
from wayfix.formats.bags.recorded_poses import RecordedLocalizer, amcl_topic, is_correction
from wayfix.formats.bags.recording import Recording
from wayfix.formats.choices import Choices
from wayfix.formats.cloud_messages import is_cloud, sweep_of
from wayfix.formats.messages import ODOMETRY, TRANSFORMS, frame_of, stamp_of
from wayfix.formats.rig import Rig
from wayfix.geometry.spatial import Transform
from wayfix.geometry.transforms import MAX_GAP, MAX_SAMPLES, REWIND
from wayfix.lidar.scan import MAX_BEAMS, Scan
from wayfix.localization.comparison import RecordedPose
from wayfix.odometry.measurements import LONGEST_DELAY, OdometryReading


class BagLog:
    """One pass over the bag, in which each scan waits for the odometry and the IMU to get ahead of it."""

    def __init__(self, recording: Recording, layout: BagLayout) -> None:
        self.recording, self.layout = recording, layout
        self.files, self.notes = recording.files, recording.notes
        self.notes += layout.notes
        self._topics = sorted({topic for topic, _ in layout.lidars})
        self.count = sum(recording.topics[topic].messages for topic in self._topics)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        rig = self.layout.rig()
        for scan in self._read(rig):
            if isinstance(scan, Scan):
                yield rig.with_odometry(scan)
            elif isinstance(scan, Cloud):
                yield scan, (reading := rig.reading(scan.time)) and reading.spatial

    def measurements(self, recorded: bool = False) -> Iterator[Any]:
        rig = self.layout.rig()
        return self._read(rig, RecordedLocalizer(rig) if recorded else None)

    def _read(self, rig: Rig, localizer: RecordedLocalizer | None = None) -> Iterator[Any]:
        layout, faults = self.layout, Counter[str]()
        chosen = {frame: topic for topic, frame in layout.lidars}

        def is_wanted(link: Link) -> bool:
            return link in layout.links or (localizer is not None and is_correction(link))

        decoders = {
            topic: link_decoder(self.recording, topic, is_wanted)
            for topic in {link.topic for link in layout.links} & self.recording.topics.keys()
            | layout.transform_topics
        }
        poses = amcl_topic(self.recording, self._topics[0]) if localizer else None
        topics = {*self._topics, *filter(None, (layout.imu, layout.fixes, poses)), *decoders}
        odometry = _OdometryStream(rig, layout)
        imu_until = -math.inf if layout.imu else math.inf
        static = {topic for topic in decoders if topic.endswith("static")}
        # The stamp that a message waits for, the recorder's time at which it gives up, and its topic.
        waiting: deque[tuple[float, float, str, Any]] = deque()

        def release() -> Iterator[Any]:
            _, _, topic, message = waiting.popleft()
            if topic in static:  # it waited so that a new mount does not reach the scans before it
                for link, stamp, mount in message:
                    rig.tree.add(link.parent, link.child, stamp, mount, static=True)
            elif topic == layout.fixes:
                try:
                    yield rig.fix(message)
                except InputError as error:
                    self.recording.note(f"Fixes on {topic} were left out: {error}.")
            elif localizer and topic == poses:
                localizer.add_pose(message)
            else:
                scan = self._scan(rig, message, faults)
                if localizer and (pose := localizer.pose(scan.time)):
                    yield RecordedPose(scan.time, pose)
                yield scan
                if not odometry.covers(scan.time):
                    faults["had no odometry at their stamp"] += 1

        for topic, recorded, message in self.recording.in_time_order(topics, decoders):
            if topic in static:
                waiting.append((-math.inf, recorded, topic, message))
            elif topic in decoders:
                for link, stamp, pose in message:
                    is_odometry = link == layout.odometry
                    if localizer and not is_odometry and link not in layout.links:
                        localizer.add_transform(link, stamp, pose)
                        continue
                    while is_odometry and stamp < odometry.until - REWIND and waiting:  # the clock was reset
                        yield from release()
                    rig.tree.add(link.parent, link.child, stamp, pose)
                    if is_odometry:
                        yield from odometry.readings(stamp, pose)
            elif topic == layout.imu:
                if reading := rig.imu(message):
                    imu_until = reading.time
                    yield reading
            elif topic in (layout.fixes, poses):
                waiting.append((stamp_of(message), recorded + MAX_DELAY, topic, message))
            elif chosen.get(frame_of(message), topic) == topic:
                needed = stamp_of(message) + sweep_of(message) + LONGEST_DELAY
                waiting.append((needed, recorded + MAX_DELAY, topic, message))
            while waiting and (waiting[0][0] <= min(odometry.until, imu_until) or recorded > waiting[0][1]):
                yield from release()
        while waiting:
            yield from release()
        for fault, count in faults.items():
            self.recording.note(f"{count:,} of {self.count:,} scans {fault}.")

    def _scan(self, rig: Rig, message: Any, faults: Counter[str]) -> Scan | Cloud:
        """The message as a scan. One that cannot be used has no beams, so that it keeps its row."""
        if is_cloud(message):
            try:
                return rig.cloud(message)
            except InputError as error:
                if message.height * message.width > MAX_POINTS:
                    raise InputError(f"{self.recording.path}: {error}") from None
                faults[f"could not be used: {error}"] += 1
                return Cloud(np.empty((0, 3)), time=stamp_of(message), lidar=frame_of(message))
        if len(message.ranges) > MAX_BEAMS:
            raise InputError(
                f"{self.recording.path}: a scan of {frame_of(message)} has {len(message.ranges):,} beams, "
                f"which is over the limit of {MAX_BEAMS:,}"
            )
        try:
            return rig.scan(message)
        except InputError as error:
            faults[f"could not be used: {error}"] += 1
            return Scan(np.empty(0), angle_min=0, angle_increment=0, range_max=0, time=stamp_of(message))


class _OdometryStream:
    """The base's pose at each stamp of the odometry's link. `until` is the last stamp that was given."""

    def __init__(self, rig: Rig, layout: BagLayout) -> None:
        self._rig, self.until = rig, -math.inf if layout.odometry else math.inf
        self._unbroken_since = -math.inf
        self._moves_base = layout.odometry is not None and layout.odometry.child == layout.base
        self._stamps: deque[float] = deque(maxlen=MAX_SAMPLES)

    def covers(self, time: float) -> bool:
        """Whether the odometry is known at this time, or the robot has none."""
        return self._unbroken_since <= time <= self.until or self._rig.reading(time) is not None

    def readings(self, stamp: float, pose: Transform) -> list[OdometryReading]:
        """Where further links lead to the base, a stamp waits until they have reached it too."""
        if not -REWIND < stamp - self.until <= MAX_GAP:
            self._unbroken_since = stamp
        if self._moves_base:
            self.until = stamp
            return [OdometryReading(stamp, pose.planar(), pose)]
        if self._stamps and stamp < self._stamps[-1] - REWIND:
            self._stamps.clear()
        self._stamps.append(stamp)
        readings, known = [], self._rig.known_until()
        while self._stamps and self._stamps[0] <= known:
            self.until = self._stamps.popleft()
            readings.append(self._rig.reading(self.until))
        return [reading for reading in readings if reading]


def open_bag_log(path: Path, choices: Choices) -> BagLog:
    """Find the layout from the beginning or, if a part of it may only come later, from the whole bag."""
    recording = Recording(path)
    with suppress(InputError):
        inventory = Inventory(recording, False, choices)
        layout = find_layout(recording, inventory, choices)
        all_mounted = {frame for _, frame in layout.lidars} == {frame for _, frame in inventory.lidars}
        if (layout.odometry and all_mounted) or not recording.of_type(TRANSFORMS, ODOMETRY):
            return BagLog(recording, layout)
    return BagLog(recording, find_layout(recording, Inventory(recording, True, choices), choices))
