"""Our side of the bond, the heartbeat by which Nav2's lifecycle manager knows that a node is alive."""

import uuid

from bond.msg import Status
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from wayfix.ros.listener import now

TIMEOUT = 4.0
"""Seconds of silence that the other side should bear, as in Nav2."""


class Bond:
    """The manager's side forms on our first beat, and breaks on silence or on a beat that is not `active`.

    It needs no answer to its own beats, and Nav2's nodes do nothing when those stop. So none are listened to.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._timer = node, None
        self._publisher = node.create_publisher(Status, "bond", 5)
        self._status = Status(id=node.get_name(), heartbeat_timeout=TIMEOUT)

    def open(self, period: float) -> None:
        """Beat every `period` seconds, whether or not simulated time runs. With 0, form no bond."""
        if period > 0:
            self._status.instance_id, self._status.heartbeat_period = str(uuid.uuid4()), period
            self._timer = self._node.create_timer(
                period, self._beat, clock=Clock(clock_type=ClockType.STEADY_TIME)
            )
            self._beat()

    def close(self) -> None:
        """Tell the other side that the bond ends on purpose."""
        if self._timer is not None:
            self._node.destroy_timer(self._timer)
            self._timer = None
            self._beat()

    def _beat(self) -> None:
        self._status.header.stamp = now(self._node)
        self._status.active = self._timer is not None
        self._publisher.publish(self._status)
