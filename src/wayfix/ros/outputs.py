"""What the node publishes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav2_msgs.msg import Particle, ParticleCloud
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from wayfix.formats.messages import encode_transforms, spatial_covariance, split_stamp
from wayfix.geometry.spatial import to_spatial
from wayfix.poses.algebra import transform_of
from wayfix.poses.estimate import Estimate, PoseBelief
from wayfix.ros.health import Health
from wayfix.ros.listener import now

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MAX_CLOUD = 2000
"""Particles in one message: AMCL's default maximum, which takes rclpy some 14 ms to send."""


class Outputs:
    """AMCL's publishers, and three for the status. Threads must take turns."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._transforms = node.create_publisher(TFMessage, "/tf", 100)
        self._pose = node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        self._cloud = node.create_publisher(ParticleCloud, "particle_cloud", qos_profile_sensor_data)
        self._status = node.create_publisher(String, "localization_status", LATCHED)
        self._drivable = node.create_publisher(String, "localization_drivable", LATCHED)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._estimate = PoseWithCovarianceStamped()  # kept, since rclpy is slow to build a message

    def transform(self, parent: str, child: str, stamps: Sequence[float], pose: Any) -> None:
        """Send the pose of one frame in another, planar or a `Transform`, with each of these stamps."""
        self._transforms.publish(encode_transforms(parent, child, stamps, to_spatial(pose)))

    def pose(self, frame: str, time: float, estimate: Estimate) -> None:
        """Send `amcl_pose`."""
        message = self._estimate
        message.header.frame_id = frame
        message.header.stamp.sec, message.header.stamp.nanosec = split_stamp(time)
        _fill(message.pose.pose.position, message.pose.pose.orientation, transform_of(estimate.whole[0]))
        message.pose.covariance = spatial_covariance(estimate.whole[1])
        self._pose.publish(message)

    def cloud(self, frame: str, belief: PoseBelief) -> None:
        """Send `particle_cloud`, thinned evenly, if anyone listens."""
        if not self._cloud.get_subscription_count():
            return
        rows = np.linspace(0, len(belief.weights) - 1, min(len(belief.weights), MAX_CLOUD)).astype(int)
        particles = [Particle(weight=weight) for weight in belief.weights[rows].tolist()]
        for particle, pose in zip(particles, belief.poses[rows].tolist()):
            _fill(particle.pose.position, particle.pose.orientation, pose)
        self._cloud.publish(ParticleCloud(header=self._now(frame), particles=particles))

    def health(self, health: Health, values: Mapping[str, object]) -> None:
        """Send the status, alone and as a diagnostic, and whether to drive."""
        self._drivable.publish(String(data="yes" if health.drivable else "no"))
        self._status.publish(String(data=health.status))
        diagnostic = DiagnosticStatus(
            level=getattr(DiagnosticStatus, health.level),
            name=f"{self._node.get_name()}: localization",
            message=health.text,
            hardware_id=self._node.get_namespace(),
            values=[
                KeyValue(key=key, value=str(value))
                for key, value in {"status": health.status, "reason": health.reason, **values}.items()
            ],
        )
        self._diagnostics.publish(DiagnosticArray(header=self._now(""), status=[diagnostic]))

    def _now(self, frame: str) -> Header:
        return Header(stamp=now(self._node), frame_id=frame)


def _fill(place: Any, turn: Any, pose: Any) -> None:
    place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = to_spatial(pose)
