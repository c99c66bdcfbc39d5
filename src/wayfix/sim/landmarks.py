"""A robot with imperfect wheels and a camera, among markers, with exact truth."""

from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.formats.landmarks import Run
from wayfix.formats.trajectories import Trajectory
from wayfix.geometry.angles import TURN, wrap
from wayfix.geometry.planar import Pose, between, compose
from wayfix.landmarks.geometry import sight
from wayfix.landmarks.sightings import LandmarkMap, Sightings
from wayfix.sim.lidar.route import Route

HALL = np.array([8.0, 5.0])
"""Metres from the middle of the hall to its walls."""


@dataclass(frozen=True)
class Encoders:
    """The robot truly moves `speed_scale` and `turn_scale` times as fast as it logs, `latency` later."""

    speed_scale: float = 0.96
    turn_scale: float = 1.08
    latency: float = 0.15
    noise: tuple[float, float] = (0.03, 0.03)
    """Of each row, in m/s and rad/s."""
    rate: float = 20.0


@dataclass(frozen=True)
class MarkerCamera:
    """Reads `range_scale` times a marker's depth or, without `depth`, its distance."""

    mount: Pose = (0.15, 0.0, 0.03)
    range_scale: float = 1.04
    depth: bool = True
    field_of_view: float = 1.3
    reach: float = 7.0
    noise: tuple[float, float] = (0.01, 0.005)
    """As a share of the range, and in radians."""
    misreads: float = 0.03
    """The share of sightings that name a marker at random."""
    blind: tuple[float, float] = (0.45, 0.55)
    """The stretch of the run, as shares of it, in which nothing is seen."""
    rate: float = 4.0


def simulate(
    seed: int = 0,
    laps: int = 4,
    markers: int = 24,
    encoders: Encoders = Encoders(),
    camera: MarkerCamera = MarkerCamera(),
) -> Run:
    """Figures of eight through a hall, at 0.6 m/s: about a minute for each lap."""
    rng = np.random.default_rng(seed)
    phases = np.linspace(0, TURN * laps, 12 * laps + 1)
    corners = 0.7 * HALL * np.column_stack([np.cos(phases), np.sin(2 * phases)])
    route = Route.through(corners + rng.normal(0, 0.3, corners.shape), speed=0.6)
    around = TURN * (np.arange(markers) + rng.uniform(-0.3, 0.3, markers)) / markers
    ring = np.column_stack([np.cos(around), np.sin(around)])
    ring /= abs(ring).max(axis=1, keepdims=True)  # out to the walls
    landmarks = LandmarkMap(HALL * ring * rng.uniform(0.85, 1.0, (markers, 1)), np.arange(markers))
    times = np.arange(0, route.duration, 1 / encoders.rate)
    x, y, yaw = route.at(times)
    truth = Trajectory(times, np.column_stack([x, y, wrap(yaw)]))
    odometry, sightings = _odometry(route, times, encoders, rng), _sightings(route, landmarks, camera, rng)
    return Run(odometry, sightings[sightings.times <= times[-1]], landmarks, truth=truth)


def _odometry(route: Route, times: Array, encoders: Encoders, rng: np.random.Generator) -> Array:
    moving = times + encoders.latency
    forward, _, turn = between(route.at(moving), route.at(moving + 1 / encoders.rate))
    rates = encoders.rate * np.column_stack([forward / encoders.speed_scale, turn / encoders.turn_scale])
    return np.column_stack([times, rng.normal(rates, encoders.noise)])


def _sightings(
    route: Route, landmarks: LandmarkMap, camera: MarkerCamera, rng: np.random.Generator
) -> Sightings:
    times = np.arange(0, route.duration, 1 / camera.rate)
    times = times[(times < camera.blind[0] * route.duration) | (times >= camera.blind[1] * route.duration)]
    lens = np.array(compose(route.at(times), camera.mount))
    distances, bearings = sight(lens[:, :, None], landmarks.positions.T)
    frames, seen = np.nonzero(
        (abs(bearings) < camera.field_of_view / 2) & (abs(distances / camera.reach - 0.55) < 0.45)
    )
    distances, bearings = distances[frames, seen], bearings[frames, seen]
    ranges = camera.range_scale * distances * (np.cos(bearings) if camera.depth else 1.0)
    named = np.where(
        rng.random(len(seen)) < camera.misreads, rng.integers(len(landmarks), size=len(seen)), seen
    )
    return Sightings(
        times[frames],
        ranges * rng.normal(1, camera.noise[0], len(seen)),
        rng.normal(bearings, camera.noise[1]),
        named,
    )
