"""The named methods, on a live robot and on a logged run."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from wayfix.errors import InputError
from wayfix.filters import Gaussian
from wayfix.geometry.planar import as_pose
from wayfix.landmarks.contracts import LandmarkFilter
from wayfix.landmarks.inputs import particle_count
from wayfix.landmarks.navigator import Navigator
from wayfix.landmarks.replay import LoggedRun
from wayfix.landmarks.sensor import RangeBearing
from wayfix.landmarks.sightings import LandmarkMap, Sightings
from wayfix.landmarks.solver import Solution, filter_pass, solve
from wayfix.localization.landmarks.hypotheses import MultiHypothesisFilter
from wayfix.localization.settings import check_choice
from wayfix.wheels.velocity import VelocityModel

METHODS = ("ekf", "ukf", "mht", "particle")
START_SPREAD = np.array([0.3, 0.3, 0.2])
"""In metres and radians: how far off a start is that someone read from a map."""


class LandmarkLocalizer(Navigator):
    """Localizes a live robot among `landmarks`. `start` is x, y and yaw, or None to search."""

    def __init__(
        self,
        landmarks: LandmarkMap,
        start: ArrayLike | None = None,
        method: str = "mht",
        *,
        wheels: VelocityModel | None = None,
        sensor: RangeBearing | None = None,
        particles: int | None = None,
        seed: int = 0,
    ) -> None:
        built = _builder(method, landmarks, _belief(start), particles, seed)()
        super().__init__(built, wheels or VelocityModel(), sensor or RangeBearing())


def localize(
    landmarks: LandmarkMap,
    odometry: ArrayLike,
    sightings: Sightings,
    start: ArrayLike | None = None,
    method: str | None = None,
    *,
    wheels: VelocityModel | None = None,
    sensor: RangeBearing | None = None,
    learn: bool = True,
    particles: int | None = None,
    seed: int = 0,
) -> Solution:
    """Smooth a whole run or, given a `method`, filter it. `odometry` has rows of time, speed and turn rate.

    With `learn`, the systematic errors and noise of `wheels` and `sensor` are first learned from the run.
    """
    belief = _belief(start)
    initializer = filter_pass(_builder("mht", landmarks, belief, None, seed))
    last = None if method is None else filter_pass(_builder(method, landmarks, belief, particles, seed))
    sightings = sightings.known_to(landmarks)
    replay = LoggedRun.of(odometry, sightings, wheels or VelocityModel(), sensor or RangeBearing())
    return solve(replay, initializer, last, belief, surveyed=True, learn=learn, seed=seed)


def _belief(start: ArrayLike | None) -> Gaussian | None:
    return None if start is None else Gaussian(as_pose(start, "start"), START_SPREAD**2)


def _builder(
    method: str, landmarks: LandmarkMap, start: Gaussian | None, particles: int | None, seed: int
) -> Callable[[], LandmarkFilter]:
    check_choice(method, METHODS, "method")
    if not isinstance(landmarks, LandmarkMap) or not len(landmarks):
        raise InputError(f"landmarks must be a LandmarkMap with at least one landmark, not {landmarks!r:.80}")
    if method == "mht":
        return partial(MultiHypothesisFilter, landmarks, start)
    from wayfix.filters import ExtendedKalmanFilter, UnscentedKalmanFilter
    from wayfix.localization.landmarks.trackers import kalman, monte_carlo

    if method == "particle":
        return partial(monte_carlo, landmarks, start, particle_count(particles), seed)
    kind = ExtendedKalmanFilter if method == "ekf" else UnscentedKalmanFilter
    return partial(kalman, kind, landmarks, start)
