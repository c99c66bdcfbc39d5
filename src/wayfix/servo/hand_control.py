"""Resolved-rate control: from the fingers' goal and the target's yaw to joint speeds."""

import math

import numpy as np

from wayfix.arm.controller import Controller
from wayfix.arm.moves import JOINTS_TO_ORIENT
from wayfix.arm.tool import YAW_WEIGHT, ToolState
from wayfix.arrays import Array
from wayfix.geometry.angles import wrap
from wayfix.geometry.rotations import skew
from wayfix.servo.drive import AbortError, Drive
from wayfix.servo.interception import Goal
from wayfix.servo.station import Station

GAIN, ROTATION_GAIN, POSTURE_GAIN = 10.0, 8.0, 1.0
"""Per second: the speed for each unit of error in the fingers' position, in their orientation, and in a
redundant arm's posture. They are low enough for motors that lag."""
WRIST_SHARE = 0.6
"""Of the last three joints' speed and acceleration, what turning the hand may use."""
ITERATIONS = 3
"""A damped or learned inverse falls short of the step asked for, so it is asked again for what is left."""


class HandControl:
    """Feeds the goal's velocity forward and its error back, with the fingers down and square to a cube."""

    def __init__(self, controller: Controller, station: Station, drive: Drive, period: float) -> None:
        self._controller, self._station, self._period = controller, station, period
        self._turn_speed = WRIST_SHARE * drive.speeds[-3:].min()
        self._turn_acceleration = WRIST_SHARE * drive.accelerations[-3:].min()
        self._angular = np.zeros(3)

    def speeds(self, q: Array, tool: ToolState, goal: Goal, yaw: float | None) -> Array:
        """`yaw` is the direction of a cube's face, or None if any yaw will do."""
        linear = goal.velocity + GAIN * (goal.position - tool.position)
        if not np.isfinite(linear).all():
            raise AbortError("the hand's goal is not a finite number")
        turning = yaw is not None and self._station.closing is not None
        turn = wrap(4 * (yaw - tool.yaw)) / 4 if yaw is not None and turning else 0.0
        angular = self._angular_velocity(tool.rotation_error(turn, goal.tilt))
        wanted = np.concatenate([linear, angular]) * self._period
        weight = 1.0 if len(q) >= JOINTS_TO_ORIENT else YAW_WEIGHT * turning
        return self._step(q, tool, wanted, weight) / self._period

    def _angular_velocity(self, error: Array) -> Array:
        """Toward the goal, no faster than the wrist can stop, and changing no faster than it can follow."""
        angle, most = math.hypot(*error), self._turn_acceleration * self._period
        speed = min(ROTATION_GAIN * angle, math.sqrt(self._turn_acceleration * angle), self._turn_speed)
        change = error * speed / max(angle, 1e-9) - self._angular
        self._angular = self._angular + change * most / max(most, math.hypot(*change))
        return self._angular

    def _step(self, q: Array, tool: ToolState, wanted: Array, yaw_weight: float) -> Array:
        """A controller that knows only position leaves the orientation to the Jacobian's null space."""
        controller, step = self._controller, np.zeros_like(q)
        if controller.axes == 6:
            drift = POSTURE_GAIN * self._period * (self._station.ready - q)
            lever = np.array(skew(tool.offset.tolist()))
            for iteration in range(ITERATIONS):
                rest = wanted - tool.jacobian @ step
                rest[:3] += lever @ rest[3:]  # the controller moves the hand's origin
                step += controller.step(q + step, rest, drift * (iteration == 0 and len(q) > 6))
            return step
        turn, (lower, upper) = tool.inverse(yaw_weight)[:, 3:], controller.limits - q
        for _ in range(ITERATIONS):
            step += turn @ (wanted[3:] - tool.jacobian[3:] @ step)
            step = np.minimum(np.maximum(step, np.minimum(lower, 0)), np.maximum(upper, 0))
            step += controller.step(q + step, wanted[:3] - tool.jacobian[:3] @ step, np.zeros_like(q))
        return step
