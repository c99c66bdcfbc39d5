"""All that lives from `configure` to `cleanup`: messages in, the worker between, reports out."""

import gc
import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wayfix.errors import InputError
from wayfix.formats.messages import frame_of, grid_of
from wayfix.formats.parameters import Parameters
from wayfix.formats.saved_pose import read_saved_pose, write_saved_pose
from wayfix.geometry.planar import Pose
from wayfix.lidar.scan import Scan
from wayfix.ros.health import Health, health_of
from wayfix.ros.intake import Intake
from wayfix.ros.live import LiveLocalizer, Report, Start
from wayfix.ros.worker import Worker

if TYPE_CHECKING:
    from wayfix.ros.outputs import Outputs

CLOUD_PERIOD = 0.5
WARNING_PERIOD = 10.0
"""Seconds between two particle clouds, and between two warnings of one kind."""


class Session:
    """The `on_` methods take messages, one at a time. Nothing is published unless `active`."""

    def __init__(self, parameters: Parameters, outputs: "Outputs", log: Any) -> None:
        self.parameters, self.active = parameters, False
        self.live = LiveLocalizer(parameters)
        self._outputs, self._log = outputs, log
        self._intake = Intake(parameters)
        self._worker = Worker(self._localize, self.on_fault)
        self._counts = Counter({"scans": 0, "scans with no returns": 0, "bad messages": 0})
        self._last_done: dict[str, float] = {}
        self._start: Start | None = None
        self._report: Report | None = None
        self._reported_at = -math.inf
        self._health: Health | None = None
        self._logged = ""
        self._no_map = "no map has come"  # why there is none, until there is one
        self._publishing = threading.RLock()
        self._worker.do("warm-up", self._warm_up)

    def pause(self, why: str = "the node is inactive") -> None:
        """Stop publishing, but do not leave "tracking" latched on the status topic."""
        with self._publishing:
            self._report = None
            self.publish_health(trouble=why)
            self.active = False

    def close(self) -> None:
        """End the worker, and let the map be freed."""
        self._worker.close()
        self.live.localizer = None  # the session itself may be frozen, and never collected

    def set_parameters(self, parameters: Parameters) -> None:
        """Use these from the next scan on."""
        self.parameters = parameters
        self._intake.set_parameters(parameters)
        self._worker.do("parameters", partial(self.live.set_parameters, parameters))

    def set_start(self, start: Start | None) -> None:
        """Go on from `start` or, with none, search the whole map."""
        self._start = start
        self._worker.do("initial pose", partial(self.live.set_start, start))

    def set_start_from_parameters(self) -> None:
        """Go on from the pose that the parameters give, or name a file for, if they do."""
        parameters = self.parameters
        if parameters.start:
            self.set_start(Start(parameters.start, parameters.start_covariance))
        elif parameters["initialize_at_saved_pose"]:
            path = Path(parameters["saved_pose_filepath"])
            self.set_start(Start(read_saved_pose(path, parameters["global_frame_id"])))

    def request_update(self) -> None:
        """Weigh the next scan and publish its pose, even at rest."""
        self._worker.do("update", self.live.request_update)

    def is_waiting(self) -> bool:
        """Whether a scan waits for a transform."""
        return bool(self._intake.waiting)

    def on_initial_pose(self, message: Any) -> None:
        self.set_start(self._intake.start_of(message))

    def on_map(self, message: Any) -> None:
        if frame_of(message) != self.parameters["global_frame_id"]:
            self._warn("map frame", f"The map's frame {frame_of(message)!r} is not global_frame_id.")
        if self._no_map:
            self._no_map = "the map is being prepared"
        self._worker.do("map", partial(self._load_map, message))

    def on_transforms(self, message: Any, static: bool = False) -> None:
        self._intake.add_transforms(message, static)
        self._pass_on_scans()

    def on_scan(self, message: Any) -> None:
        if self.active:
            self._intake.add_scan(message, time.monotonic())
            self._pass_on_scans()

    def on_fault(self, kind: str, error: Exception) -> None:
        """Count a message that could not be used, and say why."""
        self._counts["bad messages"] += 1
        self._warn(kind, f"Ignored a bad {kind}: {error if isinstance(error, InputError) else repr(error)}")

    def publish_health(self, if_changed: bool = False, trouble: str = "") -> None:
        """Send the status and the diagnostics. A change is logged, but late if the status flickers."""
        with self._publishing:
            trouble = trouble or self._no_map or self._intake.trouble or "no scans are coming"
            health = health_of(self._report, time.monotonic() - self._reported_at, trouble)
            if not self.active or (if_changed and health == self._health):
                return
            kind = health.text[:30]  # which leaves out any figures
            if kind != self._logged and self._is_due(kind, WARNING_PERIOD):
                self._logged = kind
                self._log.info(f"Status: {health.text}.")
            self._health = health
            dropped = {
                "scans without transforms": self._intake.dropped,
                "scans dropped": self._worker.dropped,
            }
            self._outputs.health(health, {**self._counts, **dropped})

    def _pass_on_scans(self) -> None:
        for scan, odometry in self._intake.ready(time.monotonic()):
            # The robot may drive off before the worker is free, so a start is tied to the first odometry.
            if self._start and self._start.odometry is None:
                self.set_start(self._start._replace(odometry=odometry))
            self._worker.offer((scan, odometry))

    def _warn(self, kind: str, text: str) -> None:
        if self._is_due(f"warning {kind}", WARNING_PERIOD):
            self._log.warning(text)

    def _is_due(self, chore: str, period: float) -> bool:
        if due := time.monotonic() - self._last_done.get(chore, -math.inf) >= period:
            self._last_done[chore] = time.monotonic()
        return due

    # The rest runs on the worker's thread.

    def _warm_up(self) -> None:
        self._log.info("Loading kernels. The first run on a machine compiles them, which takes a while.")
        with _no_full_collection():
            self.live.warm_up()

    def _load_map(self, message: Any) -> None:
        if self.live.localizer and self.parameters["first_map_only"]:
            return
        try:
            grid = grid_of(message)
            # Nav2's costmap ignores the origin's yaw, and the two must agree.
            self.live.set_map(replace(grid, origin=(*grid.origin[:2], 0.0)))
        except InputError as error:
            if self._no_map:
                self._no_map = str(error)
            raise
        self._no_map = ""
        self._log.info(f"Ready, on a map of {message.info.width} x {message.info.height} cells.")

    def _localize(self, reading: tuple[Scan, Pose]) -> bool:
        report = self.live.update(*reading)
        with self._publishing:
            if report is None or not self.active:
                return False
            self._publish(report)
            self._report, self._reported_at = report, time.monotonic()
            self._counts["scans"] += 1
            self._counts["scans with no returns"] += report.blind
            self.publish_health(if_changed=True)
        if report.status == "tracking" and self.live.last:
            self._save(report.time, self.live.last.pose)
        return report.status != "tracking"

    def _publish(self, report: Report) -> None:
        parameters, frame = self.parameters, self.parameters["global_frame_id"]
        if report.correction and parameters["tf_broadcast"]:
            valid_until = report.time + parameters["transform_tolerance"]
            self._outputs.transform(frame, parameters["odom_frame_id"], valid_until, report.correction)
        if report.estimate:
            self._outputs.pose(frame, report.time, report.estimate)
        if report.correction and self.live.localizer and self._is_due("cloud", CLOUD_PERIOD):
            self._outputs.cloud(frame, self.live.localizer.belief)

    def _save(self, stamp: float, pose: Pose) -> None:
        rate, path = self.parameters["save_pose_rate"], Path(self.parameters["saved_pose_filepath"])
        try:
            if rate > 0 and self._is_due("save", 1 / rate):
                write_saved_pose(path, self.parameters["global_frame_id"], stamp, pose)
        except OSError as error:
            self._warn("save", f"Could not save the pose to {path}: {error.strerror}")


@contextmanager
def _no_full_collection() -> Iterator[None]:
    """Keep what is made here out of full garbage collections, now and later.

    One over all of Numba's objects stops every thread, the heartbeat's too, for seconds on a busy core.
    """
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, 2**30)
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            gc.freeze()
        gc.set_threshold(young, middle, old)
