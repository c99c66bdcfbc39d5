"""People who walk about, and are on no map."""

import numpy as np

from wayfix.arrays import Array
from wayfix.sim.lidar.route import Route
from wayfix.sim.lidar.world import World, pillar

RADIUS = 0.2
SPEED = 1.0
CLEARANCE = 0.6
"""Metres from a wall at which a person turns, and from the robot at which they are out of its way."""


class Crowd:
    """Each person starts somewhere on the route, walks straight, and turns at random before a wall."""

    def __init__(self, world: World, route: Route, count: int, rng: np.random.Generator) -> None:
        self._world, self._rng = world, rng
        self._x, self._y, _ = route.at(rng.uniform(0, route.duration, count))
        self._heading = rng.uniform(-np.pi, np.pi, count)

    def walk(self, seconds: float) -> None:
        """Let time pass."""
        stride = SPEED * seconds
        blocked = self._world.cast(self._x, self._y, self._heading) < CLEARANCE + stride
        self._heading[blocked] = self._rng.uniform(-np.pi, np.pi, blocked.sum())
        self._x += ~blocked * stride * np.cos(self._heading)
        self._y += ~blocked * stride * np.sin(self._heading)

    def outlines(self, robot: Array) -> list[Array]:
        """The walls that stand for each person, as a robot at this pose meets them."""
        clear = np.hypot(self._x - robot[0], self._y - robot[1]) > CLEARANCE
        body = pillar(0, 0, RADIUS)
        return [body + np.array([x, y, x, y]) for x, y in zip(self._x[clear], self._y[clear])]
