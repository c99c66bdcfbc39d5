"""Scenes, and a robot that steers by map-to-odom as Nav2 does: it halts when the transform runs out."""

import math
from bisect import bisect_right, insort
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import IDENTITY, between, compose
from wayfix.lidar.grid import OccupancyGrid
from wayfix.sim.lidar import Lidar, Route, Wheels, World, box
from wayfix.sim.lidar.world import polygon

LIDAR = Lidar(range_max=12.0)
WRONG = 0.5
"""Metres or radians of error that make a pose wrong."""


class Site(NamedTuple):
    """The robot starts at `start`, and goes by the `waypoints` to the last of them."""

    world: World
    grid: OccupancyGrid
    start: tuple
    waypoints: list


def bare_aisle():
    """60 m long and 2 m wide, between two unlike rooms."""
    outline = [(-5, -2), (0, -2), (0, -1), (60, -1), (60, -3), (64, -3), (64, 2), (60, 2), (60, 1), (0, 1)]
    world = World(polygon([*outline, (0, 3), (-3.5, 3), (-5, 1)]), (-2, 0))
    return Site(world, world.grid(), (-2.0, 0.0, 0.0), [(62, 0)])


def open_hall():
    """For 12 m in its middle, no wall is within the lidar's range."""
    world = World(polygon([(0, 0), (36, 0), (36, 28), (0, 28)]), (3, 14))
    world = world.plus(box(0.5, 11, 1, 2), box(0.4, 18, 0.8, 1), box(35.5, 16, 1, 3), box(35.7, 10, 0.6, 1))
    return Site(world, world.grid(), (3.0, 14.0, 0.0), [(33, 14)])


def unmapped_room():
    """Three rooms in a row, of which the map lacks the middle one."""
    walls = [(x, y, x, y + 3.2) for x in (7, 21) for y in (0, 4.8)]
    furniture = [
        (2, 6.5, 1.5, 1),
        (5, 1, 1, 1),
        (10, 6, 1, 2),
        (14, 1.5, 2, 1),
        (18, 6.5, 1, 1),
        (25, 1, 2, 1),
    ]
    world = World(np.vstack([box(14, 4, 28, 8), walls, *(box(*each) for each in furniture)]), (3, 4))
    grid = world.grid()
    cells = grid.cells.copy()
    cells[:, round(grid.to_cells((7.2, 0, 0))[0]) : round(grid.to_cells((20.8, 0, 0))[0])] = -1
    return Site(world, replace(grid, cells=cells), (3.0, 4.0, 0.0), [(25, 4)])


def racks():
    """A hall with three rows of racks, and a few boxes by the walls."""
    rows = [box(x, y + 0.5, length, 1) for y in (3, 6.5, 10) for x, length in ((9.5, 7), (18, 6))]
    boxes = [box(0.6, 5, 1.2, 0.8), box(23.4, 9, 1.2, 1.5), box(14, 14.5, 1.5, 1), box(4, 0.4, 1, 0.8)]
    world = World(np.vstack([box(12, 7.5, 24, 15), *rows, *boxes]), (3, 5.25))
    return Site(world, world.grid(), (3.0, 5.25, 0.0), [(22.3, 5.25)])


class TransformBuffer:
    """Map-to-odom by its stamps, looked up as tf2 does it."""

    def __init__(self):
        self._entries = []

    def add(self, stamp, correction):
        insort(self._entries, (stamp, correction), key=lambda entry: entry[0])

    def at(self, time):
        after = bisect_right(self._entries, time, key=lambda entry: entry[0])
        if not 0 < after < len(self._entries):
            return None
        (begins, first), (ends, second) = self._entries[after - 1 : after + 1]
        step = np.subtract(second, first)
        step[2] = wrap(step[2])
        return tuple(first + step * (time - begins) / (ends - begins))


class Robot:
    """`path` has its true poses, and `driven_wrong` the metres that it has driven on a wrong pose."""

    def __init__(self, site, speed=1.0, seed=0):
        self.site, self.speed, self.transforms = site, speed, TransformBuffer()
        self.truth, self.odometry, self.time = site.start, IDENTITY, 1000.0
        self.path, self.driven_wrong = [site.start], 0.0
        self._rng = np.random.default_rng(seed)

    def scan(self):
        return LIDAR.scan(self.site.world, Route([0, 1], [self.truth] * 2), 0.0, self.time, self._rng)

    def believed(self):
        """Its pose as Nav2 would look it up, or None."""
        correction = self.transforms.at(self.time)
        return correction and compose(correction, self.odometry)

    def is_wrong(self):
        believed = self.believed()
        return believed is not None and math.hypot(*between(believed, self.truth)) > WRONG

    def move(self, speed, turn_rate, seconds):
        step = speed * seconds, 0.0, turn_rate * seconds
        self.truth = compose(self.truth, step)
        self.odometry = compose(self.odometry, Wheels().measure(step, self._rng))
        self.time = round(self.time + seconds, 6)
        self.path.append(self.truth)

    def follow(self, localize, waypoints, seconds):
        """Pursue the lines between the waypoints, and say whether it believes that it has come to the last.

        `localize(robot)` gives the node a scan, and puts its answer in `transforms`.
        """
        waypoints, origin = list(waypoints), self.truth[:2]
        for _ in range(round(seconds * LIDAR.rate)):
            localize(self)
            speed = turn_rate = 0.0
            if pose := self.believed():
                if math.dist(pose[:2], waypoints[0]) < 0.25:
                    origin = waypoints.pop(0)
                    if not waypoints:
                        return True
                x, y, _ = between(pose, (*_lookahead(pose, origin, waypoints[0]), 0.0))
                bearing = math.atan2(y, x)
                speed, turn_rate = self.speed * (abs(bearing) < 0.5), float(np.clip(2 * bearing, -1, 1))
            self.driven_wrong += self.is_wrong() * speed / LIDAR.rate
            self.move(speed, turn_rate, 1 / LIDAR.rate)
        return False


def _lookahead(pose, origin, goal, distance=1.0):
    line = np.subtract(goal, origin)
    length = np.hypot(*line)
    return origin + line * min((np.subtract(pose[:2], origin) @ line / length + distance) / length, 1)
