"""What a recording holds, and what would go wrong in localizing it."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.clouds.cloud import Cloud
from wayfix.clouds.downsampling import FARTHEST, NEAREST
from wayfix.errors import InputError
from wayfix.formats.bags.inventory import Inventory, Series
from wayfix.formats.bags.layout import find_layout
from wayfix.formats.bags.log import BagLog
from wayfix.formats.bags.recording import Recording, is_bag
from wayfix.formats.carmen import CarmenLog
from wayfix.formats.choices import Choices
from wayfix.formats.clock import LogClock
from wayfix.formats.cloud_messages import is_cloud
from wayfix.formats.excerpt import excerpt
from wayfix.formats.logs import Log, clock_of
from wayfix.formats.messages import MAX_SWEEP
from wayfix.geometry.planar import Pose
from wayfix.geometry.spatial import Transform
from wayfix.lidar.scan import Scan
from wayfix.odometry import ImuReading, Odometry, OdometryReading
from wayfix.odometry.clouds import CloudOdometry
from wayfix.poses.events import Event

CLOCK_SKEW = 0.3
"""Seconds between the delays of scans and odometry, beyond what transport usually explains."""

Rows = list[dict[str, str]]


@dataclass
class Inspection:
    """`tables` by their titles. `fault` is why the recording cannot be localized, if it cannot."""

    tables: dict[str, Rows] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    fault: str = ""
    clock: LogClock | None = None
    """Set once the sensors have been checked against each other, which gives the `events` and `learned`."""
    events: list[Event] = field(default_factory=list)
    learned: dict[str, float | None] = field(default_factory=dict)


def inspect_log(path: Path, since: str | None = None, until: str | None = None, **given: Any) -> Inspection:
    """Read a recording, as `read_log` would with these arguments. Topics and frames are of the whole."""
    found, choices = Inspection(), Choices(**given)
    if not is_bag(path):
        log = CarmenLog(path, choices)
        found.tables["Messages"] = [
            {"Name": name, "Count": f"{count:,}"}
            for name, count in log.messages.most_common(20)
            if name.isalnum()
        ]
        _replay(excerpt(log, since, until), found)
        return found
    recording = Recording(path)
    inventory = Inventory(recording, True, choices)
    found.tables["Topics"] = _topic_rows(recording, inventory)
    found.tables["Frames"] = _frame_rows(inventory)
    try:
        layout = find_layout(recording, inventory, choices)
        odometry = layout.odometry
        source = f"{odometry.frame}, from {odometry.topic}" if odometry else "none"
        topics = ", ".join(sorted({topic for topic, _ in layout.lidars}))
        found.tables["Used"] = [
            {"Scans": topics, "Base frame": layout.base, "Odometry": source, "IMU": layout.imu or "none"}
        ]
        for lidar in layout.lidars:
            found.notes += _timing_notes(
                lidar[0], inventory.lidars[lidar], odometry and inventory.links[odometry]
            )
    except InputError as error:
        found.notes, found.fault = recording.notes, str(error)
    else:
        _replay(excerpt(BagLog(recording, layout), since, until), found)
    return found


def _topic_rows(recording: Recording, inventory: Inventory) -> Rows:
    seconds = max((series.end - series.start for series in inventory.lidars.values()), default=0)
    return [
        {"Topic": name, "Type": topic.type.replace("/msg/", "/"), "Messages": f"{topic.messages:,}"}
        | {"Rate": _rate(topic.messages, seconds)}
        for name, topic in sorted(recording.topics.items())
    ]


def _frame_rows(inventory: Inventory) -> Rows:
    """Each lidar, and the links above it. The clock offset is the recorder's time less the stamp."""

    def row(name: str, topic: str, series: Series, static: bool) -> dict[str, str]:
        return {
            "Frame": name,
            "Topic": topic,
            "Rate": "static" if static else _rate(series.count, series.end - series.start),
            "Clock offset": "" if static else f"{series.delay:+.3f} s",
            "Longest gap": "" if static else f"{series.longest_gap:.2f} s",
            "First pose": _spatial(series.first) if isinstance(series.first, Transform) else "",
        }

    rows = [row(frame, topic, series, False) for (topic, frame), series in inventory.lidars.items()]
    on_odometry_topics = [link.child for link in inventory.links if link.frame != link.parent]
    frames = [frame for _, frame in inventory.lidars] + on_odometry_topics
    unseen = dict(inventory.links)
    for frame in frames:  # which grows, parent by parent
        for link in [link for link in unseen if link.child == frame]:
            frames.append(link.parent)
            rows.append(row(f"{frame} in {link.frame}", link.topic, unseen.pop(link), link.static))
    return rows


def _timing_notes(topic: str, scans: Series, odometry: Series | None) -> list[str]:
    notes = []
    if odometry and abs(skew := scans.delay - odometry.delay) > CLOCK_SKEW:
        notes.append(
            f"Stamps on {topic} are {abs(skew):.2f} s {'older' if skew > 0 else 'newer'} than the "
            "odometry's, as they arrive. If two clocks differ by that, every scan is placed wrongly."
        )
    sweep = 0 if is_cloud(scans.first) else abs(scans.first.time_increment) * len(scans.first.ranges)
    if sweep >= MAX_SWEEP:
        notes.append(
            f"The first scan on {topic} claims a sweep of {sweep:.1f} s. Such scans are not de-skewed."
        )
    return notes


class _Lidar:
    """Running figures of one lidar's scans."""

    def __init__(self) -> None:
        self.scans = self.readings = self.returns = self.blind = self.backward = 0
        self.beams: set[int] = set()
        self.last: Any = None

    def add(self, scan: Scan | Cloud) -> None:
        if isinstance(scan, Cloud):
            ranges, least, most = np.sqrt(np.einsum("ni,ni->n", scan.points, scan.points)), NEAREST, FARTHEST
        else:
            ranges, least, most = scan.ranges, scan.range_min, scan.range_max
        returns = int(np.count_nonzero((ranges > 0) & (ranges >= least) & (ranges < most)))
        self.scans, self.readings = self.scans + 1, self.readings + len(ranges)
        self.returns, self.blind = self.returns + returns, self.blind + (not returns)
        self.backward += bool(self.last and scan.time < self.last.time)
        self.beams.add(len(ranges))
        self.last = scan

    def row(self) -> dict[str, str]:
        scan, fewest, most = self.last, min(self.beams), max(self.beams)
        if isinstance(scan, Cloud):
            kind = {"Sweep": "no times" if scan.times is None else f"{np.ptp(scan.times):.3f} s"}
        else:
            view = math.degrees(abs(scan.angle_increment)) * len(scan.ranges)
            kind = {"View": f"{view:.0f}°", "Reach": f"{scan.range_max:.3g} m"}
        return {
            "Lidar": scan.lidar,
            "Scans": f"{self.scans:,}",
            "Beams": f"{fewest} to {most}" if fewest < most else f"{most}",
            **kind,
            "Returns": f"{self.returns / max(self.readings, 1):.0%}",
            "Mount": _spatial(scan.mount) if isinstance(scan, Cloud) else _planar(scan.mount),
        }


def _replay(log: Log, found: Inspection) -> None:
    lidars: dict[str, _Lidar] = defaultdict(_Lidar)
    odometry, first, fault = Odometry(), math.nan, ""
    clouds = CloudOdometry(odometry)
    for measurement in log.measurements():
        if isinstance(measurement, OdometryReading | ImuReading):
            odometry.add(measurement)
            clouds.add(measurement)
        elif isinstance(measurement, Scan | Cloud):
            first = first if lidars else measurement.time
            lidars[measurement.lidar].add(measurement)
            scan = measurement if isinstance(measurement, Scan) else clouds.scan(measurement)
            fault = odometry.update(scan).fault
    found.clock, found.events, found.learned = clock_of(log, first), odometry.events, odometry.learned
    found.tables["Lidars"] = [lidar.row() for lidar in lidars.values()]
    found.notes += log.notes
    if blind := sum(lidar.blind for lidar in lidars.values()):
        found.notes.append(f"In {blind:,} scans no beam met anything. They are skipped.")
    if backward := sum(lidar.backward for lidar in lidars.values()):
        found.notes.append(f"{backward:,} stamps step backward. Scans are used in the order of recording.")
    if fault == "mount":
        found.fault = "The lidar's motion does not fit its mount, so no pose would be trusted."
    if not any(lidar.returns for lidar in lidars.values()):
        found.fault = "No scan has a valid range: the lidar saw nothing within its limits."


def _rate(count: int, seconds: float) -> str:
    return f"{(count - 1) / seconds:.3g} Hz" if count > 2 and seconds > 0 else ""


def _planar(pose: Pose) -> str:
    x, y, yaw = (round(part, 3) + 0.0 for part in (*pose[:2], math.degrees(pose[2])))  # no minus on a zero
    return f"{x:g}, {y:g}, {round(yaw, 1) + 0:.1f}°"


def _spatial(pose: Transform) -> str:
    return _planar(pose.planar()) + (", upside down" if pose.cos_tilt() < -0.5 else "")
