"""All that lives from `configure` to `cleanup`: messages in, the worker between, reports out."""

import gc
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wayfix.errors import InputError
from wayfix.formats.cloud_maps import read_cloud_map
from wayfix.formats.messages import frame_of, grid_of, stamp_of
from wayfix.formats.parameters import Parameters
from wayfix.formats.saved_pose import read_saved_pose
from wayfix.geometry.spatial import planar
from wayfix.ros.intake import Intake
from wayfix.ros.live import LiveLocalizer, Start
from wayfix.ros.pose_store import PoseStore
from wayfix.ros.reporter import Reporter
from wayfix.ros.worker import Worker

if TYPE_CHECKING:
    from wayfix.ros.outputs import Outputs


class Session:
    """The `on_` methods take messages, one at a time. Sensors are ignored unless the reporter is active."""

    def __init__(self, parameters: Parameters, outputs: "Outputs", log: Any, store: PoseStore) -> None:
        self.parameters, self.live, self.intake = parameters, LiveLocalizer(parameters), Intake(parameters)
        self.reporter = Reporter(self.live, outputs, log, store)
        self._log, self._store = log, store
        self._worker = Worker(self._localize, self.on_fault)
        self._start: Start | None = None
        self._valid_until = -math.inf
        self._no_map = "no map has come"  # why there is none, until there is one
        self._worker.do("warm-up", self._warm_up)
        self._cloud_map = parameters["cloud_map"]
        if self._cloud_map:
            self._no_map = "the map is being prepared"
            self._worker.do("map", partial(self._load_map, None))

    def close(self) -> None:
        """End the worker, and let the map be freed."""
        self._worker.close()
        self.live.localizer = None  # the session itself may be frozen, and never collected

    def set_parameters(self, parameters: Parameters) -> None:
        """Use these from the next scan on."""
        self.parameters = parameters
        self.intake.set_parameters(parameters)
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

    def publish_health(self) -> None:
        """Send the status and the diagnostics."""
        counts = {"scans without transforms": self.intake.dropped, "scans dropped": self._worker.dropped}
        self.reporter.values.update(counts, **{"gyro readings": self.intake.gyro_readings})
        self.reporter.publish_health(self._no_map or self.intake.trouble or "no scans are coming")

    def on_initial_pose(self, message: Any) -> None:
        if start := self.intake.start_of(message):
            self.set_start(start)
        else:
            self.reporter.warn("blank", "Ignored an initial pose of (0, 0, 0) with no stamp or covariance.")
            self.request_update()  # its sender waits for a pose

    def on_map(self, message: Any) -> None:
        if self._cloud_map:
            return
        if frame_of(message) != self.parameters["global_frame_id"]:
            self.reporter.warn("map frame", f"The map's frame {frame_of(message)!r} is not global_frame_id.")
        if self._no_map:
            self._no_map = "the map is being prepared"
        self._worker.do("map", partial(self._load_map, message))

    def on_scan(self, message: Any) -> None:
        """Keep it for `pass_on_scans`, or answer it at once with the correction of a moment ago."""
        if self.reporter.active:
            may_skip = self._worker.idle and self.live.is_steady
            if not self.intake.add_scan(message, time.monotonic(), may_skip):
                self.reporter.repeat(stamp_of(message))

    def on_fault(self, kind: str, error: Exception) -> None:
        """Count a message that could not be used, and say why."""
        self.reporter.values["bad messages"] += 1
        cause = error if isinstance(error, InputError) else repr(error)
        self.reporter.warn(kind, f"Ignored a bad {kind}: {cause}")

    def pass_on_scans(self) -> None:
        """Hand the worker the scans whose odometry has come."""
        for scan, odometry in self.intake.ready(time.monotonic()):
            # The robot may drive off before the worker is free, so a start is tied to the first odometry.
            if self._start and self._start.odometry is None:
                self.set_start(self._start._replace(odometry=planar(odometry)))
            self._worker.offer((scan, odometry))

    # The rest runs on the worker's thread.

    def _warm_up(self) -> None:
        self._log.info("Loading kernels. The first run on a machine compiles them, which takes a while.")
        with _no_full_collection():
            self.live.warm_up()

    def _load_map(self, message: Any) -> None:
        is_first = self.live.localizer is None
        if self.parameters["first_map_only"] and not is_first:
            return
        try:
            if self._cloud_map:
                site = read_cloud_map(Path(self._cloud_map).expanduser())
                with _no_full_collection():
                    self.live.set_map(site)
                size = f"{len(site.levels[0].rows):,} points"
            else:
                grid, size = grid_of(message), f"{message.info.width} x {message.info.height} cells"
                # Nav2's costmap ignores the origin's yaw, and the two must agree.
                self.live.set_map(replace(grid, origin=(*grid.origin[:2], 0.0)))
        except (InputError, OSError) as error:
            if self._no_map:
                self._no_map = str(error)
            raise
        self._no_map = ""
        self._log.info(f"Ready, on a map of {size}.")
        self._worker.do("initial pose that came before the map", self.live.check_start)
        if is_first and not self.parameters["always_reset_initial_pose"]:
            self._worker.do("saved pose", self._read_last_pose)

    def _read_last_pose(self) -> None:
        self.live.saved = self._store.read(self.live.map_digest)

    def _localize(self, reading: tuple[Any, Any]) -> bool:
        scan, odometry = reading
        report, localizer = self.live.update(scan, odometry, self.intake.readings()), self.live.localizer
        if report is None or localizer is None:
            return False
        self.reporter.publish(report, localizer)
        if report.drivable:
            self._valid_until = scan.time + self.parameters["transform_tolerance"]
        # A robot that is found again before its last transform runs out need not stop at all.
        return not 0 <= self._valid_until - scan.time <= 2 * self.parameters["transform_tolerance"]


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
