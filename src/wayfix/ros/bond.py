"""Our side of the bond, the heartbeat by which Nav2's lifecycle manager knows that a node is alive."""

import threading
import uuid

from bond.msg import Status
from rclpy.node import Node

from wayfix.ros.listener import now

TIMEOUT = 4.0
"""Seconds of silence that the other side should bear, as in Nav2."""


class Bond:
    """The manager's side forms on our first beat, and breaks on silence or on a beat that is not `active`.

    It needs no answer to its own beats, and Nav2's nodes do nothing when those stop. So none are listened to.
    The beats have a thread, since a timer in rclpy's executor costs several times as much.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._stop = node, threading.Event()
        self._thread: threading.Thread | None = None
        self._publisher = node.create_publisher(Status, "bond", 5)
        self._status = Status(id=node.get_name(), heartbeat_timeout=TIMEOUT)

    def open(self, period: float) -> None:
        """Beat every `period` seconds, whether or not simulated time runs. With 0, form no bond."""
        if period > 0:
            self._status.instance_id, self._status.heartbeat_period = str(uuid.uuid4()), period
            self._stop.clear()
            self._beat(active=True)
            self._thread = threading.Thread(target=self._run, args=[period], name="heartbeat", daemon=True)
            self._thread.start()

    def close(self, on_purpose: bool = True) -> None:
        """Stop beating. Unless the other side is told that this is `on_purpose`, it waits for the timeout."""
        if self._thread is not None:
            self._stop.set()
            self._thread.join()
            self._thread = None
            if on_purpose:
                self._beat(active=False)

    def _run(self, period: float) -> None:
        while not self._stop.wait(period):
            self._beat(active=True)

    def _beat(self, active: bool) -> None:
        self._status.header.stamp, self._status.active = now(self._node), active
        self._publisher.publish(self._status)
