"""A lidar and wheels with their errors, and what they measure along a route."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wayfix.geometry.planar import IDENTITY, Pose, as_pose, between, compose
from wayfix.lidar.scan import Scan
from wayfix.sim.lidar.people import Crowd
from wayfix.sim.lidar.route import Route
from wayfix.sim.lidar.world import World


@dataclass(frozen=True)
class Lidar:
    """A spinning lidar. A beam that meets nothing within `range_max` reads infinity."""

    beams: int = 360
    field_of_view: float = 2 * np.pi
    range_max: float = 20.0
    noise: float = 0.01
    """The standard deviation of a range, in metres."""
    mount: Pose = IDENTITY
    rate: float = 10.0
    """Scans a second."""
    sweep_time: float = 0.0
    """Seconds that the beams of one scan take, while the robot moves on."""

    def scan(self, world: World, route: Route, at: float, stamp: float, rng: np.random.Generator) -> Scan:
        """The scan whose first beam leaves at time `at` of the route."""
        first, increment = -self.field_of_view / 2, self.field_of_view / self.beams
        beam, pause = np.arange(self.beams), self.sweep_time / self.beams
        x, y, yaw = compose(route.at(at + beam * pause), self.mount)
        ranges = world.cast(x, y, yaw + first + beam * increment) + rng.normal(0, self.noise, self.beams)
        return Scan(
            np.where(ranges < self.range_max, ranges, np.inf),
            angle_min=first,
            angle_increment=increment,
            range_max=self.range_max,
            time=stamp,
            time_increment=pause,
            mount=self.mount,
        )


@dataclass(frozen=True)
class Wheels:
    """Odometry's faults. Its noise is a random walk, so it does not depend on the rate of scans."""

    noise: float = 0.02
    """The standard deviation, in metres on each axis, that one metre of driving adds."""
    turn_noise: float = 0.02
    """The standard deviation, in radians, that one radian of turning or one metre of driving adds."""
    scale: float = 1.02
    """Metres reported for each metre driven."""
    turn_scale: float = 1.0
    """Radians reported for each radian turned."""
    drift: float = 0.01
    """Radians of turning reported for each metre driven straight."""

    def measure(self, step: Pose, rng: np.random.Generator) -> Pose:
        """What the wheels report of a true step."""
        distance = float(np.hypot(step[0], step[1]))
        x, y = self.scale * np.array(step[:2]) + rng.normal(0, self.noise * distance**0.5, 2)
        slip = rng.normal(0, self.turn_noise * (distance + abs(step[2])) ** 0.5)
        return x, y, self.turn_scale * step[2] + self.drift * distance + slip


GOOD_LIDAR, WORN_WHEELS = Lidar(), Wheels()


class Kidnap(NamedTuple):
    """At `time`, the robot is carried `skip` seconds further along its route, and its wheels feel nothing."""

    time: float
    skip: float


class Sample(NamedTuple):
    """A scan, with the odometry and the true pose of the base at its stamp."""

    scan: Scan
    odometry: Pose
    truth: Pose


def drive(
    world: World,
    route: Route,
    lidar: Lidar = GOOD_LIDAR,
    wheels: Wheels = WORN_WHEELS,
    *,
    people: int = 0,
    kidnap: Kidnap | None = None,
    start_time: float = 0.0,
    seed: int = 0,
) -> Iterator[Sample]:
    """Follow `route` through `world`. Odometry starts at zero, and stamps at `start_time`."""
    rng = np.random.default_rng(seed)
    crowd, period = Crowd(world, route, people, rng), 1 / lidar.rate
    kidnap = kidnap or Kidnap(np.inf, 0.0)
    odometry = IDENTITY
    for index in range(int((route.duration - kidnap.skip) * lidar.rate) + 1):
        elapsed = index * period
        at = elapsed + (kidnap.skip if elapsed >= kidnap.time else 0.0)
        truth = route.at(at)
        if index:
            odometry = compose(odometry, wheels.measure(between(route.at(at - period), truth), rng))
        if people:
            crowd.walk(period)
        seen = world.plus(*crowd.outlines(truth)) if people else world
        scan = lidar.scan(seen, route, at, start_time + elapsed, rng)
        yield Sample(scan, as_pose(odometry, "odometry"), as_pose(truth, "truth"))
