"""A test stand for the node: it starts `wayfix node`, and plays the robot and the rest of Nav2 to it."""

import math
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import rclpy
from bond.msg import Status
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav2_msgs.msg import ParticleCloud
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from wayfix.formats.bags.writer import BagWriter
from wayfix.formats.messages import links_of, stamp_of, transform_of, typestore

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
OUTPUTS = {
    "amcl_pose": (PoseWithCovarianceStamped, LATCHED),
    "particle_cloud": (ParticleCloud, qos_profile_sensor_data),
    "localization_status": (String, LATCHED),
    "localization_drivable": (String, LATCHED),
    "/diagnostics": (DiagnosticArray, 10),
    "bond": (Status, 100),
}
COMPILING = 300
"""Seconds to wait where kernels may have to compile, on a busy machine."""


@contextmanager
def running(
    *args, namespace="", scan_topic="scan", listen=tuple(OUTPUTS), program=("-m", "wayfix"), status=0
):
    """A stand with its node. On the way out, Ctrl-C must end the node cleanly, unless a `status` is due."""
    python = [sys.executable, *program]
    with open("node.log", "w") as log:
        process = subprocess.Popen([*python, "node", *map(str, args)], stdout=log, stderr=log)
    rclpy.init()
    stand = Stand(process, namespace, scan_topic, listen)
    try:
        yield stand
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == status
        assert status or "Traceback" not in stand.log()
    finally:
        process.kill()
        print(stand.log(), file=sys.stderr)
        stand.close()


class Stand:
    """`heard[topic]` lists the node's messages, and `sent_at[topic]` when it sent them."""

    def __init__(self, process, namespace, scan_topic, listen):
        self.process, self.node = process, rclpy.create_node("stand", namespace=namespace)
        self.heard, self.sent_at = defaultdict(list), defaultdict(list)
        self.publishers = {
            "/scan": self.node.create_publisher(LaserScan, scan_topic, qos_profile_sensor_data),
            "/tf": self.node.create_publisher(TFMessage, "tf", 100),
            "/tf_static": self.node.create_publisher(TFMessage, "tf_static", LATCHED),
            "/map": self.node.create_publisher(OccupancyGrid, "map", LATCHED),
            "initialpose": self.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 10),
        }
        self.node.create_subscription(TFMessage, "tf", self._on_transforms, 100, raw=True)
        for topic in listen:
            self._listen(topic, *OUTPUTS[topic])
        self.robot = BagWriter(self, None)
        self._clients = {}
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._executor.spin, daemon=True)
        self._thread.start()

    def close(self):
        self._executor.shutdown()
        self._thread.join()
        self.node.destroy_node()
        rclpy.shutdown()

    def log(self):
        return Path("node.log").read_text()

    def wait(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert self.process.poll() is None, "the node died"
            assert time.monotonic() < deadline, "it did not happen in time"
            time.sleep(0.005)
        return result

    # As the lifecycle manager, and other clients.

    def call(self, kind, name, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
            self.wait(self._clients[name].service_is_ready, 60)
            time.sleep(0.2)  # the reply's way back is discovered apart
        answer = self._clients[name].call_async(kind.Request(**fields))
        self.wait(answer.done)
        return answer.result()

    def transition(self, name):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        return self.call(ChangeState, "amcl/change_state", transition=transition).success

    def state(self):
        return self.call(GetState, "amcl/get_state").current_state.label

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "amcl/set_parameters", parameters=parameters).results[0]

    def wait_until_ready(self, maps=1):
        self.wait(lambda: self.log().count("Ready, on a map") >= maps, COMPILING)
        for topic, readers in {"/scan": 1, "/tf_static": 1, "/tf": 2}.items():  # the stand reads /tf too
            self.wait(
                lambda topic=topic, readers=readers: (
                    self.publishers[topic].get_subscription_count() >= readers
                )
            )

    # As the robot and the map server: `robot` takes this stand for its bag.

    def add_connection(self, topic, *_, **__):
        return topic

    def write(self, topic, _, data):
        data, self.last_sent = bytes(data), time.time()
        self.publishers[topic].publish(data)

    def serve(self, grid):
        BagWriter(self, None).add_map(grid, 0.0)

    def drive(self, samples, period=0.02):
        for scan, odometry, *_ in samples:
            self.robot.add(scan, odometry)
            time.sleep(period)

    def drive_until(self, condition, samples):
        """Drive until the condition holds, and return the last sample."""
        for sample in samples:
            self.drive([sample], 0.04)
            if condition():
                return sample
        raise AssertionError("the route ended first")

    # What the node has said.

    def status(self):
        return self.heard["localization_status"][-1].data if self.heard["localization_status"] else None

    def diagnostics(self):
        """The next diagnostics, as a dictionary."""
        count = len(self.heard["/diagnostics"])
        self.wait(lambda: self.heard["/diagnostics"][count:])
        return self.latest_diagnostics()

    def latest_diagnostics(self):
        (status,) = self.wait(lambda: self.heard["/diagnostics"])[-1].status
        return {"message": status.message, "level": status.level[0]} | {
            pair.key: pair.value for pair in status.values
        }

    def poses(self):
        """Each `amcl_pose`, as its stamp and its x, y and yaw."""
        return [
            (
                stamp_of(message),
                transform_of(message.pose.pose.position, message.pose.pose.orientation).planar(),
            )
            for message in self.heard["amcl_pose"]
        ]

    def _listen(self, topic, kind, qos):
        self.node.create_subscription(
            kind, topic, lambda message, info: self._note(topic, message, info), qos
        )

    def _on_transforms(self, data, info):
        for parent, child, stamp, pose in links_of(
            typestore("cdr").deserialize_cdr(data, "tf2_msgs/msg/TFMessage")
        ):
            if parent == "map":
                self._note("corrections", (child, stamp, pose.planar()), info)

    def _note(self, topic, message, info):
        self.sent_at[topic].append(info["source_timestamp"] / 1e9)
        self.heard[topic].append(message)


def initial_pose(pose, frame="map", length=1.0):
    """The message that RViz sends, with a quaternion of this length."""
    message = PoseWithCovarianceStamped()
    message.header.frame_id = frame
    place, turn = message.pose.pose.position, message.pose.pose.orientation
    place.x, place.y = float(pose[0]), float(pose[1])
    turn.z, turn.w = length * math.sin(pose[2] / 2), length * math.cos(pose[2] / 2)
    message.pose.covariance[[0, 7, 35]] = 0.25, 0.25, 0.07
    return message
