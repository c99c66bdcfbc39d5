"""What rides past the robot in each trial, or rests before it, and along which path."""

import colorsys
import math
from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array

PATHS, RESTING_PATHS = ("straight", "curving", "accelerating"), ("lying", "put down", "stopping")
SIDES = ("left", "right")
SHAPES = ("ball", "cylinder", "cube")
LEAD_IN = 0.2
"""Seconds before the pass begins, in which the camera sees an empty table."""
SLANT = math.radians(8)
SWAY, WAVELENGTH = (0.015, 0.025), 0.6
"""A curving path is a sine wave of this amplitude and length, in metres: it bends at radii of 0.4 to 0.6."""
SPEED_CHANGE = (0.2, 0.4)
"""The share by which an accelerating path's speed at its start differs from that in its middle."""
SIZE_SPREAD = 1 / 7
"""The share by which objects are smaller or larger than the lane's usual size."""
REST_SPREAD, PUT_DOWN, STOPPING_SPEED, REST_DURATION = 0.04, 0.5, 0.3, 6.0
"""A thing rests within so many metres of the lane's middle. It lies there from the start, is put down after
so many seconds, or slows to a stop from so many m/s. Its trial lasts so many seconds."""


@dataclass(frozen=True)
class Lane:
    """Where objects pass, in a frame that is turned by `facing` about the base's z. These are NAO's."""

    ahead: tuple[float, float] = (0.115, 0.165)
    """The range of x at which a path crosses the middle."""
    middle: float = -0.1
    """The y of the middle."""
    run_ups: tuple[float, float] = (0.19, 0.31)
    """Metres to the middle from where a pass begins, out of view: on the left, and on the right."""
    size: float = 0.035
    facing: float = 0.0

    def to_base(self, x: float, y: float) -> Array:
        cos, sin = math.cos(self.facing), math.sin(self.facing)
        return np.array([cos * x - sin * y, sin * x + cos * y])


NAO_LANE = Lane()


@dataclass(frozen=True)
class Pass:
    """An object, and the path of the surface under it. Its line passes x = `ahead` at `speed`."""

    path: str
    side: str
    shape: str
    size: float
    colour: tuple[float, float, float]
    yaw: float
    speed: float
    ahead: float
    heading: float
    sway: float = 0.0
    phase: float = 0.0
    acceleration: float = 0.0
    lane: Lane = NAO_LANE
    rest: float = 0.0
    """Metres past the middle at which it rests, if its speed is zero."""

    @property
    def duration(self) -> float:
        return LEAD_IN + sum(self.lane.run_ups) / self.speed if self.speed else REST_DURATION

    @property
    def appears(self) -> float:
        """When it is put on the table."""
        return PUT_DOWN * (self.path == "put down")

    def state(self, time: float) -> tuple[Array, Array]:
        """The position and velocity, in the base's x and y, of the spot that the object was put on."""
        travelled, speed = self._progress(time)
        along = np.array([math.cos(self.heading), math.sin(self.heading)])
        across, wave = self.sway * along[::-1] * [-1, 1], math.tau * travelled / WAVELENGTH + self.phase
        position = np.array([self.ahead, self.lane.middle]) + travelled * along + math.sin(wave) * across
        velocity = speed * (along + math.tau / WAVELENGTH * math.cos(wave) * across)
        return self.lane.to_base(*position), self.lane.to_base(*velocity)

    def _progress(self, time: float) -> tuple[float, float]:
        """Metres past the middle, and the speed."""
        run_up = self.lane.run_ups[SIDES.index(self.side)]
        if self.speed:
            t = time - LEAD_IN - run_up / self.speed
            return self.speed * t + self.acceleration * t * t / 2, self.speed + self.acceleration * t
        braking_time = 2 * (run_up + self.rest) / STOPPING_SPEED
        left = max(LEAD_IN + braking_time - time, 0.0) * (self.path == "stopping")
        speed = STOPPING_SPEED * left / braking_time
        return self.rest - speed * left / 2, speed


def random_pass(trial: int, speed: float, seed: int = 0, lane: Lane = NAO_LANE) -> Pass:
    """Sides, paths and shapes take turns, so that every 18 trials hold them all. The rest is drawn."""
    rng, path = np.random.default_rng([seed, trial]), (PATHS if speed else RESTING_PATHS)[trial % 3]
    side, shape = SIDES[trial % 2], SHAPES[(trial + trial // 6) % 3]
    slant, change = rng.uniform(-SLANT, SLANT), rng.choice([-1.0, 1.0]) * rng.uniform(*SPEED_CHANGE)
    to_middle = LEAD_IN * speed + lane.run_ups[trial % 2]
    return Pass(
        path,
        side,
        shape,
        size=lane.size * rng.uniform(1 - SIZE_SPREAD, 1 + SIZE_SPREAD),
        colour=colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.4, 1.0), rng.uniform(0.3, 0.85)),
        yaw=rng.uniform(-math.pi, math.pi),
        speed=speed,
        ahead=rng.uniform(*lane.ahead),
        heading=(-math.pi / 2 if side == "left" else math.pi / 2) + slant * (path != "curving"),
        sway=rng.uniform(*SWAY) * (path == "curving"),
        phase=rng.uniform(0, math.tau),
        acceleration=change * speed**2 / to_middle * (path == "accelerating"),
        lane=lane,
        rest=rng.uniform(-REST_SPREAD, REST_SPREAD),
    )
