"""What real videos do to a tracker."""

import warnings

import cv2
import numpy as np
import pytest

from benchmarks.tracking import on_objects
from tests.tracking.masks import COLUMNS, ROWS, discs, follow, ids
from tests.vision.scenes import SHAPE, ground, shot, square
from wayfix.tracking import Tracker
from wayfix.vision import Camera, body_pose


def watch(frames, rate=30, tracker=None):
    tracker = tracker or Tracker()
    return [tracker.update(frame, index / rate) for index, frame in enumerate(frames)]


def test_each_car_of_a_shaking_camera_has_a_track(data):
    assert min(on_objects("cdnet_traffic")) > 0.85


@pytest.mark.parametrize(("length", "height"), [(90, 60), (250, 200), (600, 300)])
@pytest.mark.parametrize("rate", [10, 60])
def test_a_large_target_has_a_track_within_a_few_frames(length, height, rate):
    masks = [
        (abs(COLUMNS - 5 * i + length / 2) < length / 2) & (abs(ROWS - 120) < height / 2) for i in range(60)
    ]
    run = follow(masks, times=np.arange(60) / rate)
    assert ids(run) == {1}
    assert all(mask[120, round(tracks[0].position[0])] for mask, tracks in zip(masks[5:], run[5:]))


def person(seconds):
    """Walks in, stands, sits, waves, gets up and paces. A belt of the wall's colour cuts it at times."""
    x = np.interp(seconds, [0, 4, 14, 17, 40, 46, 50, 60], [-15, 60, 60, 110, 110, 30, 30, 130])
    top = np.interp(seconds, [18, 19.5, 37, 38.5], [25, 58, 58, 25])
    mask, stride = np.zeros(SHAPE, np.uint8), 7 * np.sin(x / 4)
    cv2.circle(mask, (int(x), int(top)), 7, 1, -1)
    hand = (int(x + 16 + 8 * np.sin(5 * seconds)), int(top + 20 - 25 * (25 < seconds < 32)))
    for start, end, width in [
        ((x, top + 14), (x, top + 36), 17),
        ((x, top + 12), hand, 5),
        ((x, top + 36), (x + stride, 110), 7),
        ((x, top + 36), (x - stride, 110), 7),
    ]:
        cv2.line(mask, tuple(map(int, start)), tuple(map(int, end)), 1, width)
    mask[int(top) + 38 : int(top) + 42] &= seconds % 7 > 3
    return mask > 0


def test_a_person_who_stands_sits_and_moves_about_for_a_minute_is_one_track():
    room, people = ground(), [person(index / 10) for index in range(600)]
    run = watch((shot(room, index % 30, each) for index, each in enumerate(people)), rate=10)
    assert ids(run) == {1}
    for (track,), each in zip(run[30:], people[30:]):
        assert np.abs(track.position - np.argwhere(each).mean(axis=0)[::-1]).max() < 15


@pytest.mark.parametrize("seed", range(3))
def test_leaves_that_the_detector_lets_through_have_no_tracks(seed):
    rng = np.random.default_rng(seed)
    leaves, phases, masks = rng.uniform(20, 130, (25, 2)), rng.uniform(0, 6, (25, 2)), []
    for index in range(150):
        mask = np.zeros(ROWS.shape, np.uint8)
        for centre in (leaves + 3.5 * np.sin(index / 4 + phases))[
            np.sin(index / 9 + phases[:, 0]) > rng.normal(0, 0.5, 25)
        ]:
            cv2.circle(mask, centre.astype(int).tolist(), int(rng.integers(2, 8)), 1, -1)
        masks.append((mask > 0) | discs((10 + 2 * index, 200)))
    assert len(ids(follow(masks))) == 1


def test_a_swaying_tree_has_no_tracks():
    rows, columns = np.indices(SHAPE, np.float32)
    tree = ground(depth=45)

    def scene(index):
        sway = np.float32(3 * min(index / 40, 1)) * np.sin(index / 4 + rows / 15, dtype=np.float32)
        return cv2.remap(
            tree, columns + sway * (columns > 80), rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )

    assert not ids(watch(shot(scene(index), index) for index in range(120)))


@pytest.mark.parametrize("speed", [1, 3, 12])
def test_a_pan_gives_no_tracks_on_the_ground_and_tracking_resumes(speed):
    wide, tracker, withheld = ground(shape=(120, 700)), Tracker(), 0
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for index in range(90):
            left = speed * int(np.clip(index - 5, 0, 40))
            target = square(3 * index - 210, 50)
            tracks = tracker.update(shot(wide[:, left : left + 160], index, target), index / 30)
            withheld += tracker.withheld
            assert target.any() or not tracks
    assert withheld >= 30
    assert tracker.pixels(tracks[0].position)[0] == pytest.approx([68.5, 61.5], abs=1)


def test_after_a_pan_metres_are_withheld_until_the_pose_is_given():
    camera = Camera.from_fov((160, 120), 1.0).at(body_pose((0, 0, 1), 0, 1.0))
    wide, tracker = ground(shape=(120, 300)), Tracker(camera)
    assert not ids(
        watch(
            (shot(wide[:, 3 * min(i, 20) :][:, :160], i, square(3 * i - 150, 50)) for i in range(70)),
            30,
            tracker,
        )
    )
    assert tracker.withheld
    assert tracker.update(
        shot(wide[:, 60:220], 70, square(60, 50)), 70 / 30, pose=body_pose((0, 0, 1), 0, 1, -0.4)
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_hidden_target_does_not_fly_off(seed):
    rng = np.random.default_rng(seed)
    masks = [
        discs((40 + 2 * i + rng.normal(0, 0.5), 100 + 2 * np.sin(i / 2)), radius=rng.uniform(14, 16))
        & (COLUMNS < 150)
        for i in range(110)
    ]
    assert max(np.hypot(*track.velocity) for tracks in follow(masks)[30:] for track in tracks) < 2 * 60


def test_a_track_is_not_left_on_a_ghost():
    masks = [discs((200 + 3 * i, 100), radius=20) | discs((300, 100), radius=4) for i in range(90)]
    run = follow(masks)
    assert ids(run) == {1}
    assert not run[-1]
