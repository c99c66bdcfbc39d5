"""The tracker on drawn masks, where the detector plays no part, and then on rendered and real frames."""

import numpy as np
import pytest

from benchmarks.tracking import ball_toss, scene
from tests.tracking.masks import COLUMNS, Masks, discs, follow, ids
from tests.vision.scenes import ground, shot, square
from wayfix.errors import InputError
from wayfix.filters.consistency import nees
from wayfix.sim.tabletop import Ball
from wayfix.tracking import Tracker
from wayfix.tracking.modes import MultipleModelFilter, transition
from wayfix.tracking.placement import MODES, RATES
from wayfix.vision import Camera, body_pose

BAR = (COLUMNS >= 140) & (COLUMNS < 190)


def test_a_throw_at_uneven_times_gives_its_parabola():
    times = 1.7e9 + np.cumsum(np.random.default_rng(0).uniform(0.02, 0.06, 25))
    elapsed = times - times[0]
    (track,) = follow([discs((30 + 200 * t, 200 - 500 * t + 500 * t * t)) for t in elapsed], times=times)[-1]
    end = elapsed[-1]
    assert track.velocity == pytest.approx([200, -500 + 1000 * end], abs=8)
    assert track.acceleration == pytest.approx([0, 1000], abs=60)
    later = end + 0.2
    assert track.predict(0.2).mean[:2] == pytest.approx(
        [30 + 200 * later, 200 - 500 * later + 500 * later**2], abs=3
    )
    assert np.trace(track.predict(0.2).covariance) > np.trace(track.covariance)


def test_a_bounce_keeps_the_track():
    run = follow([discs((30 + 3 * i, 220 - abs(6 * (i - 30)))) for i in range(60)])
    assert ids(run) == {1}
    assert run[-1][0].velocity == pytest.approx([90, -180], abs=5)


def test_crossing_targets_keep_their_names():
    run = follow([discs((20 + 3.1 * i, 100 + 0.3 * i), (300 - 3.1 * i, 125 - 0.2 * i)) for i in range(85)])
    assert ids(run) == {1, 2}
    assert all(track.blob is None for track in run[45])
    assert [round(track.velocity[0]) for track in run[-1]] == pytest.approx(
        [t.velocity[0] for t in run[25]], abs=5
    )


@pytest.mark.parametrize("ignore", [None, BAR], ids=["unknown bar", "ignored bar"])
def test_a_target_coasts_behind_a_bar(ignore):
    run = follow([discs((20 + 2.3 * i, 100.2)) & ~BAR for i in range(120)], ignore)
    assert ids(run) == {1}
    assert run[63][0].blob is None
    assert run[63][0].last_seen < run[63][0].time
    worst = max(abs(tracks[0].position[0] - 20 - 2.3 * i) for i, tracks in enumerate(run) if tracks)
    assert worst < (10 if ignore is None else 3)


def test_a_target_that_slips_slowly_behind_something_keeps_its_course():
    run = follow([discs((25 + 3.1 * i, 100.2), radius=20.3) & ~BAR for i in range(80)])
    assert max(abs(tracks[0].position[0] - 25 - 3.1 * i) for i, tracks in enumerate(run) if tracks) < 4


def test_patience_runs_out_in_the_open_but_not_behind_ignored_pixels():
    masks = [discs((100 + 0.9 * i, 100)) if i < 60 else discs() for i in range(150)]
    run = follow(masks, patience=0.5)
    assert run[72]
    assert not run[78]
    assert follow([mask & ~BAR for mask in masks], BAR, patience=0.5)[90]


def test_a_target_is_born_whole_and_dies_at_the_edge():
    run = follow([discs((-12 + 3.1 * i, 100)) for i in range(125)])
    assert ids(run) == {1}
    assert not run[-1]
    assert max(abs(tracks[0].position[0] + 12 - 3.1 * i) for i, tracks in enumerate(run) if tracks) < 1


def test_what_stands_or_flickers_is_no_track():
    rng = np.random.default_rng(0)
    assert not ids(follow([discs((160, 120), *rng.uniform(0, 240, (3, 2)), radius=4) for _ in range(100)]))


def test_rays_that_miss_the_plane_give_no_track():
    camera = Camera.from_fov((640, 480), 1.0).at(body_pose((0, 0, 1)))
    run = follow([discs((20 + 4 * i, 60), (20 + 4 * i, 180)) for i in range(30)], camera=camera)
    (track,) = run[-1]
    assert track.position == pytest.approx(camera.resized((320, 240)).locate((136, 180)).mean, abs=0.01)


def test_a_turning_head_leaves_the_target_where_it_is():
    camera, tracker = (
        Camera.from_fov((320, 240), 1.0),
        Tracker(Camera.from_fov((320, 240), 1.0), detector=Masks()),
    )
    for index in range(40):
        pose, place = body_pose((0, 0, 0.5), 0, 0.8, 0.005 * index), [0.5, 0.1 - index / 300]
        tracks = tracker.update(
            discs(camera.at(pose).project([*place, 0])).astype(np.uint8), index / 30, pose=pose
        )
    assert tracks[0].position == pytest.approx(place, abs=1e-3)
    assert tracks[0].velocity == pytest.approx([0, -0.1], abs=0.01)


def test_a_shaking_camera_does_not_shake_the_track():
    rng, tracker, wide = np.random.default_rng(0), Tracker(), ground(shape=(160, 200))
    for index in range(50):
        x, y = rng.integers(15, 26, 2) if index else (20, 20)
        picture = shot(wide, index, square(2 * index - 10, 70, shape=(160, 200)))[y : y + 120, x : x + 160]
        tracks = tracker.update(picture, index / 30)
    assert tracks[0].position == pytest.approx([88 - 20 + 11.5, 70 - 20 + 11.5], abs=0.5)
    assert tracks[0].velocity == pytest.approx([60, 0], abs=5)
    assert tracker.pixels(tracks[0].position)[0] == pytest.approx(tracks[0].blob.centroid, abs=0.5)


def test_a_turn_that_a_pose_has_told_of_is_not_undone_again_as_shake():
    camera, wide = Camera.from_fov((160, 120), 1.0), ground(shape=(160, 200))
    tracker, slid = Tracker(camera, height=camera.matrix[0, 0]), np.eye(4)  # a pixel is a metre there
    slid[0, 3] = 6
    for index in range(50):
        x = 20 if index < 25 else 26
        picture = shot(wide, index, square(2 * index - 10, 70, shape=(160, 200)))[20:140, x : x + 160]
        tracks = tracker.update(picture, index / 30, pose=slid if index == 25 else None)
    assert tracks[0].position == pytest.approx([88 - 20 + 11.5 - 79.5, 70 - 20 + 11.5 - 59.5], abs=0.5)


def test_time_must_rise():
    with pytest.raises(InputError, match="must be finite and rise"):
        follow([discs(), discs()], times=[1.0, 1.0])


@pytest.mark.parametrize("density", [3e-4, 0.1, 30])
def test_the_filter_is_consistent_without_being_told_the_process_noise(density):
    rng, (F, (_, Q)), noise, values = (
        np.random.default_rng(0),
        transition(2, 1 / 30),
        1e-7 * np.eye(2)[None],
        [],
    )
    state, filter, scales = np.zeros(6), MultipleModelFilter(2, MODES, RATES), np.ones(1)
    beliefs = filter.start(np.zeros((1, 2)), noise, scales)
    for step in rng.multivariate_normal(np.zeros(6), density * Q, 600):
        state = F @ state + step
        filter.predict(beliefs, scales, 1 / 30)
        filter.update(beliefs, np.array([0]), state[:2] + rng.normal(0, 1e-7**0.5, (1, 2)), noise)
        values.append(nees(beliefs.means[0, -1] - state, beliefs.covariances[0, -1]) / 6)
    assert 0.5 < np.mean(values) < 2


def test_a_pose_without_a_camera_is_refused():
    with pytest.raises(InputError, match="a pose needs a camera"):
        Tracker().update(np.zeros((24, 32), np.uint8), 0, pose=np.eye(4))


def test_the_simulated_truth_is_its_own_derivative():
    ball = Ball((0.1, 0.2), 1.0, turn=0.3, weave=0.8)
    assert (ball.state(5.001) - ball.state(4.999))[:4] / 0.002 == pytest.approx(ball.state(5)[2:], abs=1e-6)


@pytest.mark.parametrize("seed", [210, 220], ids=["leaving the picture", "dragging a ghost"])
def test_a_misshapen_blob_is_not_taken_for_a_manoeuvre(seed):
    assert scene(seed)[1][:, 1].max() < 0.005


def test_a_rendered_ball_is_placed_and_foreseen():
    tracks, rows = scene(seed=1)
    assert (tracks, len(rows) > 150) == (1, True)
    assert rows[:, 0].max() < 0.003
    assert rows[:, 1].max() < 0.005
    assert rows[:, 2:].mean(axis=0) == pytest.approx(1.25, abs=0.75)


def test_a_real_throw_is_one_track_that_falls_steadily(data):
    toss = ball_toss()
    assert len({track.id for track in toss}) == 1
    assert len(toss) >= 15
    falls = np.array([track.acceleration for track in toss[4:]])
    assert np.abs(falls - [0, falls[:, 1].mean()]).max() < 0.15 * falls[:, 1].mean()
