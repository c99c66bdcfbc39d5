"""The thread that takes scans and transforms from the middleware.

rclpy's executor rebuilds its wait set, with every service and timer of the node, for each message. That
costs more than localizing a scan. Here one small wait set is kept, in the way of `rclpy.wait_for_message`.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.context import Context
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription
from rosgraph_msgs.msg import Clock

PATIENCE = 0.2
"""Seconds after which the thread reads /tf though no scan needs it, or sees that it is to end."""


class NotForTheExecutor(ReentrantCallbackGroup):
    """The group of the subscriptions that a `Listener` serves."""

    def can_execute(self, _: Any) -> bool:
        return False


class Listener:
    """Wakes for each scan. If that `is_waiting()`, it reads what has piled up on /tf and the IMU's topic.

    It then calls `after_reading()`. /tf wakes it only while a scan is waiting.
    """

    def __init__(
        self,
        context: Context,
        scans: Subscription,
        transforms: Subscription,
        is_waiting: Callable[[], bool],
        after_reading: Callable[[], None],
    ) -> None:
        self._scans, self._transforms = scans, transforms
        self._is_waiting, self._after_reading = is_waiting, after_reading
        self._wait_set = rclpy_implementation.WaitSet(2, 0, 0, 0, 0, 0, context.handle)
        self._imu: Subscription | None = None
        self._reading_imu, self._closed = threading.Lock(), False
        self._thread = threading.Thread(target=self._run, name="listener", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """End the thread, after which the subscriptions may be destroyed."""
        self._closed = True
        self._thread.join()

    def set_imu(self, imu: Subscription | None) -> Subscription | None:
        """Serve this subscription in place of the one returned, which may then be destroyed."""
        with self._reading_imu:
            before, self._imu = self._imu, imu
        return before

    def _run(self) -> None:
        read_at = time.monotonic()
        while not self._closed:
            self._wait_set.clear_entities()
            self._wait_set.add_subscription(self._scans.handle)
            if self._is_waiting():
                self._wait_set.add_subscription(self._transforms.handle)
            self._wait_set.wait(round(PATIENCE * 1e9))
            _drain(self._scans)
            if self._is_waiting() or time.monotonic() - read_at >= PATIENCE:
                read_at = time.monotonic()
                _drain(self._transforms)
                with self._reading_imu:
                    if self._imu:
                        _drain(self._imu)
                self._after_reading()


def now(node: Node) -> Any:
    """The node's time, as a stamp. /clock is read here, so that it does not wake the executor."""
    for subscription in node.subscriptions:
        if subscription.msg_type is Clock:
            for entity in (subscription, *subscription.event_handlers):  # those too wake it for each message
                entity.callback_group = NotForTheExecutor()
            _drain(subscription)
    return node.get_clock().now().to_msg()


def _drain(subscription: Subscription) -> None:
    for _ in range(subscription.qos_profile.depth):
        if (taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)) is None:
            return
        subscription.callback(taken[0])
