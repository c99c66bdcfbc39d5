"""The named methods, on a live robot and on a logged run."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.filters import Gaussian
from wayfix.geometry.planar import IDENTITY, Pose, as_pose
from wayfix.landmarks.contracts import LandmarkFilter
from wayfix.landmarks.inputs import particle_count
from wayfix.landmarks.navigator import Navigator
from wayfix.landmarks.replay import FilterTrack, LoggedRun
from wayfix.landmarks.sensor import RangeBearing
from wayfix.landmarks.sightings import LandmarkMap, Sightings
from wayfix.landmarks.solver import FilterPass, Solution, filter_pass, solve
from wayfix.localization.settings import check_choice
from wayfix.mapping.landmarks.ekf_slam import EkfSlam
from wayfix.mapping.landmarks.fast_slam import FastSlam
from wayfix.wheels.velocity import VelocityModel

METHODS = ("ekf-slam", "fastslam1", "fastslam2")
INITIALIZER_PARTICLES = 200
"""Particles for the first guess that the smoother starts from."""
PINNED = 1e-8
"""The variance of the start, which defines the map's frame."""


class LandmarkSlam(Navigator):
    """Maps the landmarks around a live robot, in the frame in which it starts at `start`."""

    def __init__(
        self,
        start: ArrayLike = IDENTITY,
        method: str = "fastslam2",
        *,
        wheels: VelocityModel | None = None,
        sensor: RangeBearing | None = None,
        particles: int | None = None,
        seed: int = 0,
    ) -> None:
        built = _builder(method, as_pose(start, "start"), particles, seed)()
        super().__init__(built, wheels or VelocityModel(), sensor or RangeBearing())


def build_map(
    odometry: ArrayLike,
    sightings: Sightings,
    start: ArrayLike = IDENTITY,
    method: str | None = None,
    *,
    wheels: VelocityModel | None = None,
    sensor: RangeBearing | None = None,
    learn: bool = True,
    particles: int | None = None,
    seed: int = 0,
) -> Solution:
    """Map and smooth a whole run or, given a `method`, filter it. The arguments are those of `localize`."""
    origin = as_pose(start, "start")
    replay = LoggedRun.of(odometry, sightings, wheels or VelocityModel(), sensor or RangeBearing())
    last = None if method is None else _pass(method, origin, particles, seed)
    initializer = _pass("fastslam2", origin, INITIALIZER_PARTICLES, seed)
    pinned = Gaussian(origin, PINNED * np.eye(3))
    return solve(replay, initializer, last, pinned, surveyed=False, learn=learn, seed=seed)


def _builder(method: str, start: Pose, particles: int | None, seed: int) -> Callable[..., LandmarkFilter]:
    check_choice(method, METHODS, "method")
    if method == "ekf-slam":
        return partial(EkfSlam, start)
    return partial(FastSlam, start, int(method[-1]), particle_count(particles), seed)


def _pass(method: str, start: Pose, particles: int | None, seed: int) -> FilterPass:
    build = _builder(method, start, particles, seed)

    def best_particle(replay: LoggedRun) -> tuple[FilterTrack, Array, LandmarkMap]:
        """FastSLAM's answer is one particle: its map, and the whole path that agrees with that map."""
        slam = build(remember=True)
        assert isinstance(slam, FastSlam)
        track, anchors = replay.through(slam)
        rows = np.searchsorted(track.times, np.unique(replay.sightings.times))
        poses = replay.path(track.times, np.array([0, *rows]), np.vstack([start, slam.path()]))
        return track._replace(poses=poses), anchors, slam.landmarks

    return filter_pass(build) if method == "ekf-slam" else best_particle
