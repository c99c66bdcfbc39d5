"""What the node says: transforms and poses, its health, its log, and the pose that it leaves on disk."""

import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wayfix.formats.saved_pose import LastPose, write_saved_pose
from wayfix.geometry.planar import Pose
from wayfix.geometry.spatial import planar
from wayfix.localization.localizer import Localizer
from wayfix.poses.events import Event
from wayfix.ros.broadcast import PostDating
from wayfix.ros.health import SENSOR_FAULTS, Health, health_of
from wayfix.ros.live import LiveLocalizer, Report, gap
from wayfix.ros.pose_store import PoseStore

if TYPE_CHECKING:
    from wayfix.ros.outputs import Outputs

COUNTS = ("scans", "scans with no returns", "bad messages", "scans without transforms", "scans dropped")
CLOUD_PERIOD = 0.5
EVENTS_PERIOD = 1.0
WARNING_PERIOD = 10.0
"""Seconds between two particle clouds, two looks at the events, and two warnings of one kind."""
MOVED_OFF = 0.5
"""Metres or radians that a robot may move unlocalized before its saved pose is discarded."""


class Reporter:
    """Nothing is published unless `active`. `values` go out with the diagnostics."""

    def __init__(self, live: LiveLocalizer, outputs: "Outputs", log: Any, store: PoseStore) -> None:
        self.active = False
        self.values: dict[str, Any] = dict.fromkeys(COUNTS, 0)
        self._live, self._outputs, self._log, self._store = live, outputs, log, store
        self._post_dating = PostDating()
        self._last_done: dict[str, float] = {}
        self._report: Report | None = None
        self._reported_at = self._events_seen = -math.inf
        self._events: list[Event] = []
        self._learned: Mapping[str, object] = {}
        self._health: Health | None = None
        self._logged = ""
        self._first_odometry: Pose | None = None
        self._saved: LastPose | None = None
        self._publishing = threading.RLock()

    def pause(self, why: str) -> None:
        """Stop publishing, but do not leave "tracking" latched on the status topic."""
        with self._publishing:
            self._report = None
            self.publish_health(why)
            self.active = False
        if self._saved and self._live.last:
            self._save(self._live.last)

    def publish(self, report: Report, localizer: Localizer) -> None:
        """Send what a scan has shown."""
        with self._publishing:
            if not self.active:
                return
            self._send(report, localizer)
            self._report, self._reported_at = report, time.monotonic()
            self.values["scans"] += 1
            self.values["scans with no returns"] += not localizer.beams.returns
            if self._is_due("events", EVENTS_PERIOD):
                self._read_events(localizer, report.estimate.time)
            if health_of(report, 0.0, "", self._events) != self._health:
                self.publish_health("")
        self._keep_pose(report)

    def repeat(self, stamp: float) -> None:
        """Answer a scan that was not localized with the latest transform."""
        with self._publishing:
            self.values["scans"] += 1
            if self.active and self._report:
                self._send_transform(self._report, stamp)

    def publish_health(self, trouble: str) -> None:
        """Send the status and the diagnostics. A change is logged, but late if the status flickers."""
        with self._publishing:
            if not self.active:
                return
            health = health_of(self._report, time.monotonic() - self._reported_at, trouble, self._events)
            kind = health.text[:30]  # which leaves out any figures
            if kind != self._logged and self._is_due(kind, WARNING_PERIOD):
                self._logged = kind
                self._log.info(f"Status: {health.text}.")
            self._health = health
            events = {f"event: {event.kind}": event.message for event in self._events}
            self._outputs.health(health, {**self.values, **events, **self._learned})

    def warn(self, kind: str, text: str) -> None:
        """Log a warning, unless one of its kind is recent."""
        if self._is_due(f"warning {kind}", WARNING_PERIOD):
            self._log.warning(text)

    def _send_transform(self, report: Report, stamp: float) -> None:
        parameters = self._live.parameters
        frame, tolerance = parameters["global_frame_id"], parameters["transform_tolerance"]
        if report.correction and parameters["tf_broadcast"]:
            stamps = self._post_dating.stamps(stamp, tolerance, planar(report.correction), report.odometry)
            self._outputs.transform(frame, parameters["odom_frame_id"], stamps, report.correction)

    def _send(self, report: Report, localizer: Localizer) -> None:
        frame, stamp = self._live.parameters["global_frame_id"], report.estimate.time
        self._send_transform(report, stamp)
        if report.amcl_pose:
            self._outputs.pose(frame, stamp, report.amcl_pose)
        if report.correction and self._is_due("cloud", CLOUD_PERIOD):
            self._outputs.cloud(frame, localizer.belief)

    def _read_events(self, localizer: Localizer, stamp: float) -> None:
        """Those that last, or have ended since the last look."""
        known = {(event.time, event.kind) for event in self._events}
        self._events = [event for event in localizer.events if self._events_seen < event.until]
        self._events_seen = stamp
        self._learned = {
            name: f"{value:.4g}" for name, value in localizer.learned.items() if value is not None
        }
        for event in self._events:
            if (event.time, event.kind) not in known and event.kind in (*SENSOR_FAULTS, "jump"):
                self.warn(event.kind, event.message)

    def _keep_pose(self, report: Report) -> None:
        """Save the pose now and then, and discard a saved one that the robot has left."""
        live, rate = self._live, self._live.parameters["save_pose_rate"]
        self._first_odometry = self._first_odometry or report.odometry
        if rate <= 0:
            return
        if live.last:
            if self._is_due("save", 1 / rate) or not self._saved:
                self._save(live.last)
        elif self._saved or gap(self._first_odometry, report.odometry) > MOVED_OFF:
            self._saved, self._first_odometry = None, report.odometry
            with self._warning_of_errors():
                self._store.discard(live.map_digest)

    def _save(self, last: LastPose) -> None:
        self._saved, parameters = last, self._live.parameters
        with self._warning_of_errors():
            self._store.write(last)
        with self._warning_of_errors():
            path, frame = Path(parameters["saved_pose_filepath"]), parameters["global_frame_id"]
            write_saved_pose(path, frame, last.time, last.pose)

    @contextmanager
    def _warning_of_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.warn("save", f"Could not save the pose to {error.filename}: {error.strerror}")

    def _is_due(self, chore: str, period: float) -> bool:
        if due := time.monotonic() - self._last_done.get(chore, -math.inf) >= period:
            self._last_done[chore] = time.monotonic()
        return due
