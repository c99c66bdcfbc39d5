"""Targets in three dimensions."""

import numpy as np
import pytest

from benchmarks.tracking import TENNIS_BALL, landing
from tests.tracking.masks import COLUMNS, ROWS, follow, ids
from wayfix.filters import Gaussian
from wayfix.filters.consistency import nees
from wayfix.sim.crowd import RATE, crowd
from wayfix.tracking import BoxTracker, Track
from wayfix.vision import Camera, body_pose

CAMERA = Camera.from_fov((1280, 720), 1.2).at(body_pose((0, 0, 1)))


@pytest.mark.parametrize("size", [TENNIS_BALL, None])
def test_half_way_through_a_rendered_throw_the_landing_is_known(size):
    error, landing_nees, position_nees = landing(0, ballistic=True, size=size)
    assert error < 0.05
    assert max(landing_nees, position_nees) < 3


def test_a_known_size_alone_gives_an_honest_depth():
    assert landing(0, size=TENNIS_BALL)[2] < 3


def test_the_landing_of_an_exact_state():
    spread = np.diag([0, 0, 0.01, 0, 0, 0, 0, 0, 0])
    track = Track(1, 10.0, Gaussian([0, 0, 5, 3, 4, 0, 0, 0, -10], spread), np.zeros(2), 10.0)
    time, place = track.landing()
    assert (time, *place.mean) == pytest.approx((11, 3, 4))
    assert place.covariance == pytest.approx(1e-4 * np.array([[9, 12], [12, 16]]))
    assert track.landing(6) is None


@pytest.mark.parametrize("drag", [0, 0.02])
def test_boxes_of_a_bouncing_ball_start_a_new_parabola(drag):
    rng, tracker = np.random.default_rng(0), BoxTracker(CAMERA, ballistic=True, size=0.22)
    position, velocity, values = np.array([7.0, 1, 1.5]), np.array([-2.0, -0.8, 2]), []
    for index in range(100):
        centre, half = CAMERA.project(position), 0.11 * CAMERA.matrix[0, 0] / position[0]
        tracks = tracker.update([np.r_[centre - half, centre + half] + rng.normal(0, 0.7, 4)], index / 60)
        if index in (40, 99):
            (track,) = tracks
            values.append(nees(track.position - position, track.covariance[:3, :3]))
            assert track.velocity == pytest.approx(velocity, abs=0.6)
        for _ in range(10):
            velocity = velocity + ((0, 0, -9.81) - drag * np.linalg.norm(velocity) * velocity) / 600
            position = position + velocity / 600
            velocity[2] *= -0.8 if position[2] < 0.11 and velocity[2] < 0 else 1
    assert max(values) < 12


def test_walkers_are_not_taken_for_throws():
    tracker = BoxTracker(CAMERA, ballistic=True, size=0.2)
    assert not [tracker.update(boxes, index / RATE) for index, (boxes, _) in enumerate(crowd(4, 30))][-1]


@pytest.mark.filterwarnings("error")
def test_a_blob_with_no_width_has_no_depth():
    lines = [(ROWS == 100) & (abs(COLUMNS - 5 * index) < 9) for index in range(20)]
    assert not ids(follow(lines, camera=Camera.from_fov((320, 240), 1.0), size=0.1))
