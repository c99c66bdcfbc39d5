"""A NAO's right arm and head, through NAOqi's ALMotion."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import numpy as np

from wayfix.arm import nao
from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.nao.link import call, naoqi_url, services
from wayfix.nao.video import Clock, Stream
from wayfix.servo.robot import Frame, Reading, RobotError
from wayfix.servo.station import NAO_HEAD
from wayfix.vision import Camera

SPEED_SHARE = 0.3
"""Of each joint's top speed: the most that hardware is ever asked for."""
STIFFEN_TIME = 1.0
"""Seconds over which the motors are powered up. Done at once, that can make them judder."""
HEAD_TOLERANCE, HEAD_TIME, HEAD_POLL = 0.03, 5.0, 0.1
"""The head holds still to within so many radians, has so many seconds to get there, and is read so often."""
WINDUP = 0.15
"""Radians by which a set angle may run ahead of a joint that lags or is held back."""
HEAD, CHAINS = ["HeadYaw", "HeadPitch"], ["Head", "RArm"]
MOTION, VIDEO, LIFE = "ALMotion", "ALVideoDevice", "ALAutonomousLife"


@contextmanager
def connect(address: str, lens: Camera | None = None, clock: Clock = time) -> Iterator["Nao"]:
    """The NAO at HOST or HOST:PORT, with its collision protection on and its head turned to the table.

    `lens` is the bottom camera's calibration. Without it the maker's field of view is used.
    """
    url = naoqi_url(address)
    lens = lens.resized(nao.IMAGE_SIZE) if lens else Camera.from_fov(nao.IMAGE_SIZE, *nao.FIELD_OF_VIEW)
    with ExitStack() as cleanup:
        try:
            running = cleanup.enter_context(services(url, MOTION, VIDEO, LIFE))
            if missing := {MOTION, VIDEO} - running.keys():
                raise RobotError(f"it runs no {min(missing)}: wait until it has started up")
            # Turning it off from here would make the robot crouch and go limp, over the table.
            if LIFE in running and (state := call(running[LIFE].getState, slow=True)) != "disabled":
                raise RobotError(f"Autonomous Life is on ({state}), and moves the robot: turn it off")
            stream = cleanup.enter_context(closing(Stream(running[VIDEO])))
            stream.synchronize(clock)
            robot = Nao(running[MOTION], stream, lens, clock)
        except RobotError as error:
            raise InputError(f"the NAO at {url} is not ready: {error}") from None
        yield robot


class Nao:
    """A `Robot`, made by `connect`. Each command sets angles one period ahead, so that the arm halts by
    itself when commands stop coming."""

    period = 1 / nao.COMMAND_RATE

    def __init__(self, motion: Any, stream: Stream, lens: Camera, clock: Clock) -> None:
        self._motion, self._stream, self._clock = motion, stream, clock
        self._names = list(nao.right_arm().names)
        lower, upper, fastest = np.transpose([call(motion.getLimits, name)[0][:3] for name in self._names])
        self.limits, self.speeds = np.array([lower, upper]), SPEED_SHARE * fastest
        self._power_up()
        self._head = self._turn_head()
        self.camera = lens.at(nao.camera_pose(*self._head))
        self._q = self._set = self._angles(self._names)
        self._due = clock.monotonic()

    def read(self) -> Reading:
        self._due = max(self._due + self.period, now := self._clock.monotonic())
        self._clock.sleep(self._due - now)
        self._q, head, (grip,) = np.split(self._angles([*self._names, *HEAD, nao.GRIP]), [-3, -1])
        if not np.abs(head - self._head).max() < HEAD_TOLERANCE:
            raise RobotError("the head moved: stop whatever else drives the robot")
        return Reading(self._clock.monotonic(), self._q, grip=float(grip))

    def frame(self) -> Frame | None:
        return self._stream.frame()

    def move(self, speeds: Array, closed: bool) -> None:
        if not np.isfinite(speeds).all():
            raise RobotError("a joint speed is not a finite number")
        ahead = self._set + np.clip(speeds, -self.speeds, self.speeds) * self.period
        self._set = np.clip(np.clip(ahead, self._q - WINDUP, self._q + WINDUP), *self.limits)
        angles = [*self._set.tolist(), 0.0 if closed else 1.0]
        call(self._motion.setAngles, [*self._names, nao.GRIP], angles, SPEED_SHARE)

    def stop(self) -> None:
        self._stream.forget()
        with suppress(RobotError):
            if np.isfinite(here := self._angles(self._names)).all():
                self._set = np.clip(here, *self.limits)
                call(self._motion.setAngles, self._names, self._set.tolist(), SPEED_SHARE)

    def _angles(self, names: list[str]) -> Array:
        """From the encoders, and not as last commanded."""
        return np.array(call(self._motion.getAngles, names, True), np.float64)

    def _power_up(self) -> None:
        """Make the head and arm safe to drive, and then stiff."""
        motion = self._motion
        call(motion.setCollisionProtectionEnabled, "Arms", True)  # its answer is always true
        if not call(motion.getCollisionProtectionEnabled, "RArm"):
            raise RobotError("it would not turn its collision protection on")
        for chain in CHAINS:
            # Either would take the chain over once our commands stop, and could lower the arm onto the table.
            call(motion.setBreathEnabled, chain, False, slow=True)
            call(motion.setIdlePostureEnabled, chain, False, slow=True)
            call(motion.stiffnessInterpolation, chain, 1.0, STIFFEN_TIME, slow=True)

    def _turn_head(self) -> Array:
        """Look at the table, and return the angles at which the head came to rest."""
        call(self._motion.setAngles, HEAD, list(NAO_HEAD), SPEED_SHARE)
        before = np.full(2, np.inf)
        for _ in range(round(HEAD_TIME / HEAD_POLL)):
            self._clock.sleep(HEAD_POLL)
            head = self._angles(HEAD)
            offset, drift_in_a_second = head - NAO_HEAD, (head - before) / HEAD_POLL
            if np.abs([offset, drift_in_a_second]).max() < HEAD_TOLERANCE:
                return head
            before = head
        raise RobotError("its head did not turn to the table: stop whatever else drives the robot")
