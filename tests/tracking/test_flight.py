"""Targets in three dimensions."""

import numpy as np
import pytest

from benchmarks.tracking import TENNIS_BALL, landing
from tests.tracking.masks import COLUMNS, ROWS, follow, ids
from wayfix.filters import Gaussian
from wayfix.filters.consistency import nees
from wayfix.formats.video import read_video
from wayfix.sim.crowd import RATE, crowd
from wayfix.tracking import BoxTracker, Track, Tracker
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


def bouncing_ball(drag):
    """At 60 frames a second: the detected box, and the true position and velocity."""
    rng, position, velocity = np.random.default_rng(0), np.array([7.0, 1, 1.5]), np.array([-2.0, -0.8, 2])
    for _ in range(100):
        centre, half = CAMERA.project(position), 0.11 * CAMERA.matrix[0, 0] / position[0]
        yield np.r_[centre - half, centre + half] + rng.normal(0, 0.7, 4), position, velocity
        for _ in range(10):
            velocity = velocity + ((0, 0, -9.81) - drag * np.linalg.norm(velocity) * velocity) / 600
            position = position + velocity / 600
            velocity[2] *= -0.8 if position[2] < 0.11 and velocity[2] < 0 else 1


@pytest.mark.parametrize("drag", [0, 0.02])
def test_boxes_of_a_bouncing_ball_start_a_new_parabola(drag):
    tracker = BoxTracker(CAMERA, ballistic=True, size=0.22)
    for index, (box, position, velocity) in enumerate(bouncing_ball(drag)):
        tracks = tracker.update([box], index / 60)
        if index in (40, 99):
            (track,) = tracks
            assert nees(track.position - position, track.covariance[:3, :3]) < 12
            assert track.velocity == pytest.approx(velocity, abs=0.6)


def test_smoothing_keeps_a_bouncing_ball_on_its_parabolas_and_its_box_on_the_ball():
    tracker, frames = BoxTracker(CAMERA, ballistic=True, size=0.22, smooth=True), list(bouncing_ball(0))
    for index, (box, _, _) in enumerate(frames):
        tracker.update([box], index / 60)
    errors = [
        (np.linalg.norm(track.position - position), np.abs(track.box - box).max() / (box[2] - box[0]))
        for tracks, (box, position, _) in zip(tracker.smoothed(), frames)
        for track in tracks
    ]
    assert len(errors) > 85 and (np.max(errors, axis=0) < (0.2, 0.4)).all()


def test_a_smoothed_flight_with_drag_is_as_good_as_it_says():
    tracker, frames = BoxTracker(CAMERA, ballistic=True, size=0.22, smooth=True), list(bouncing_ball(0.04))
    for index, (box, _, _) in enumerate(frames):
        tracker.update([box], index / 60)
    scores = [
        (np.linalg.norm(track.position - position), nees(track.position - position, track.covariance[:3, :3]))
        for tracks, (_, position, _) in zip(tracker.smoothed(), frames)
        for track in tracks
    ]
    assert len(scores) > 85 and (np.mean(scores, axis=0) < (0.05, 7.8)).all()  # chi-square's 95% point


def test_the_smoothed_flight_of_a_real_throw_stays_on_the_ball(data):
    lens = Camera.from_fov((640, 480), 0.87).at(body_pose((0, 0, 1)))
    tracker = Tracker(lens, ballistic=True, smooth=True)
    for time, frame in read_video(data / "video/ball_toss/BallTossOut.mp4"):
        tracker.update(frame, time)
    seen = [track for tracks in tracker.smoothed() for track in tracks if track.blob]
    assert len(seen) >= 15
    assert max(np.linalg.norm(lens.project(each.position) - each.blob.centroid) for each in seen) < 5


def test_walkers_are_not_taken_for_throws():
    tracker = BoxTracker(CAMERA, ballistic=True, size=0.2)
    assert not [tracker.update(boxes, index / RATE) for index, (boxes, _) in enumerate(crowd(4, 30))][-1]


@pytest.mark.filterwarnings("error")
def test_a_blob_with_no_width_has_no_depth():
    lines = [(ROWS == 100) & (abs(COLUMNS - 5 * index) < 9) for index in range(20)]
    assert not ids(follow(lines, camera=Camera.from_fov((320, 240), 1.0), size=0.1))
