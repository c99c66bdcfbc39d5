"""The node's subscriptions and services, each wired to the session."""

import threading
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav2_msgs.srv import SetInitialPose
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import Imu, LaserScan
from std_srvs.srv import Empty
from tf2_msgs.msg import TFMessage

from wayfix.formats.cloud_messages import CLOUD_TYPES, LIVOX, decode_livox
from wayfix.formats.messages import GRID, IMU, SCAN, TRANSFORMS, typestore
from wayfix.ros.intake import imu_topics
from wayfix.ros.listener import Listener, NotForTheExecutor
from wayfix.ros.outputs import LATCHED
from wayfix.ros.session import Session

TF_DEPTH = 500
"""Messages that may pile up on /tf between two scans."""
_ALL_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_IMU_QOS = QoSProfile(depth=TF_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
IMU_PATIENCE = 3
"""Looks, a second apart, in which an IMU may give nothing of use before the next one is tried."""

Take = Callable[[Any], None]


class Inputs:
    """AMCL's inputs, handed to the session one at a time. A bad message is counted, and the node goes on."""

    def __init__(self, node: Node, session: Session) -> None:
        self._node, self._session, self._turn = node, session, threading.Lock()
        self._lidar: tuple[str, Any] = SCAN, LaserScan
        self._open()

    def reopen(self) -> None:
        """Take the topics' names from the parameters again."""
        self.close()
        self._open()

    def _open(self) -> None:
        node, session = self._node, self._session
        on_scan = self._guarded("scan", session.on_scan, self._lidar[0])
        on_tf = self._guarded("transform", session.intake.add_transforms, TRANSFORMS)
        on_static = self._guarded(
            "transform", partial(session.intake.add_transforms, static=True), TRANSFORMS
        )
        on_map = self._guarded("map", session.on_map, GRID)
        on_pose = self._guarded("initial pose", session.on_initial_pose)
        on_fix = self._guarded("pose fix", session.intake.add_fix)
        on_reset = self._guarded("request", lambda _: session.set_start(None))
        subscribe, names = partial(node.create_subscription, raw=True), session.parameters
        listen = partial(subscribe, callback_group=NotForTheExecutor())
        scans = listen(self._lidar[1], names["scan_topic"], on_scan, qos_profile_sensor_data)
        transforms = listen(TFMessage, "/tf", on_tf, TF_DEPTH)
        pass_on = partial(self._guarded("scan", lambda _: session.pass_on_scans()), None)
        self._listener = Listener(
            node.context, scans, transforms, lambda: bool(session.intake.waiting), pass_on
        )
        self._imu_topic, self._gyro_readings, self._silent_looks = "", 0, 0
        self._subscriptions = [
            scans,
            transforms,
            subscribe(TFMessage, "/tf_static", on_static, _ALL_STATIC),
            subscribe(OccupancyGrid, names["map_topic"], on_map, LATCHED),
            subscribe(PoseWithCovarianceStamped, "initialpose", on_pose, 10, raw=False),
            subscribe(
                PoseWithCovarianceStamped, names["fix_topic"], on_fix, qos_profile_sensor_data, raw=False
            ),
        ]
        self._services = [
            self._serve(Empty, "reinitialize_global_localization", on_reset),
            self._serve(Empty, "request_nomotion_update", lambda _: session.request_update()),
            self._serve(SetInitialPose, "set_initial_pose", lambda request: on_pose(request.pose)),
        ]
        self.look_for_imu()

    def look_for_clouds(self) -> None:
        """Follow the type that the scans' topic is published with, which may be a 3-D lidar's."""
        publishers = self._node.get_publishers_info_by_topic(self._subscriptions[0].topic_name)
        kinds = sorted({each.topic_type for each in publishers} & {SCAN, *CLOUD_TYPES})
        if kinds and self._lidar[0] not in kinds:
            package, _, name = kinds[0].rpartition("/msg/")
            try:
                self._lidar = kinds[0], getattr(import_module(f"{package}.msg"), name)
            except ImportError:
                self._session.reporter.warn("lidar", f"To read {kinds[0]}, source {package} and start again.")
            else:
                self.reopen()

    def look_for_imu(self) -> None:
        """Subscribe to the IMU that is named or else, in turn, to those of the robot, until one is of use."""
        named, before = self._session.parameters["imu_topic"], self._gyro_readings
        self._gyro_readings = self._session.intake.gyro_readings
        self._silent_looks = 0 if self._gyro_readings > before else self._silent_looks + 1
        if named == "none" or (self._imu_topic and self._silent_looks < IMU_PATIENCE):
            return
        topics = [named]
        if named == "auto":
            topics = imu_topics(dict(self._node.get_topic_names_and_types()), self._node.get_namespace())
        later = topics[topics.index(self._imu_topic) + 1 :] if self._imu_topic in topics else []
        if topics and (topic := (later or topics)[0]) != self._imu_topic:
            self._imu_topic, self._silent_looks = topic, 0
            self._session.reporter.values["imu topic"] = topic
            on_imu = self._guarded("IMU reading", self._session.intake.add_imu, IMU)
            options = {"raw": True, "callback_group": NotForTheExecutor()}
            self._set_imu(self._node.create_subscription(Imu, topic, on_imu, _IMU_QOS, **options))

    def _set_imu(self, subscription: Any) -> None:
        if before := self._listener.set_imu(subscription):
            self._node.destroy_subscription(before)

    def close(self) -> None:
        """Leave the graph."""
        self._listener.close()
        self._set_imu(None)
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        for service in self._services:
            self._node.destroy_service(service)

    def _guarded(self, what: str, take: Take, kind: str | None = None) -> Take:
        """With a `kind`, the message comes as bytes: rosbags decodes them several times faster than rclpy."""
        decode = (lambda data, _: decode_livox(data)) if kind in LIVOX else typestore("cdr").deserialize_cdr

        def guarded(message: Any) -> None:
            try:
                with self._turn:
                    take(decode(message, kind) if kind else message)
            except Exception as error:
                self._session.on_fault(what, error)

        return guarded

    def _serve(self, kind: Any, name: str, act: Take) -> Any:
        def answer(request: Any, response: Any) -> Any:
            act(request)
            return response

        return self._node.create_service(kind, name, answer)
