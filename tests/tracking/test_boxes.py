import numpy as np
import pytest

from wayfix.errors import InputError
from wayfix.filters.consistency import nees
from wayfix.sim.crowd import RATE, crowd
from wayfix.tracking import BoxTracker, assignment
from wayfix.vision import Camera, body_pose


def box(x, y=200.0, width=40.0, height=100.0, score=0.95):
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2, score]


def follow(frames, rate=25, tracker=None):
    tracker = tracker or BoxTracker()
    return [tracker.update(boxes, index / rate) for index, boxes in enumerate(frames)]


def ids(run):
    return {track.id for tracks in run for track in tracks}


@pytest.mark.parametrize("count", [8, 300])
def test_each_walker_in_a_crowd_keeps_one_id(count):
    frames, truths = zip(*crowd(count, 40))
    run = follow(frames, RATE)
    early, late = (
        {np.abs(truths[at] - track.box).max(axis=1).argmin(): track.id for track in run[at]}
        for at in (15, 39)
    )
    assert sum(early.get(walker) == id for walker, id in late.items()) >= 0.95 * count
    assert np.median([np.abs(truths[39] - track.box).max(axis=1).min() for track in run[39]]) < 2.5


@pytest.mark.parametrize("rate", [3, 10, 30, 120])
@pytest.mark.parametrize("scale", [0.1, 1, 10])
@pytest.mark.parametrize("score", [0.4, 0.99])
def test_a_track_starts_soon_whatever_the_size_rate_or_range_of_scores(rate, scale, score):
    frames = [
        [np.multiply(box(300 + 60 * i / rate, score=score), [scale] * 4 + [1])] for i in range(2 * rate + 4)
    ]
    run = follow(frames, rate)
    assert ids(run) == {1}
    assert run[max(5, rate // 3)]
    assert run[-1][0].velocity == pytest.approx([60 * scale, 0], abs=10 * scale)


def test_a_small_fast_ball_is_followed():
    run = follow([[box(1200 - 25 * i, 600 - 30 * i + i * i, 12, 12, 0.8)] for i in range(30)], 30)
    assert ids(run) == {1}
    assert run[-1][0].acceleration == pytest.approx([0, 1800], abs=400)


def test_false_boxes_start_no_track():
    rng = np.random.default_rng(0)
    frames = [[box(500 + i, score=0.99), box(*rng.uniform(0, 1000, 2), score=0.55)] for i in range(200)]
    assert ids(follow(frames)) == {1}


def test_a_missed_target_is_reported_briefly_and_keeps_its_id_until_patience_runs_out():
    frames = [[box(900, 500), *[box(100 + 3 * i)] * (not 40 <= i < 70)] for i in range(90)]
    run = follow(frames)
    assert [len(run[at]) for at in (39, 40, 65, 75)] == [2, 2, 1, 2]
    assert (run[39][1].detection, run[40][1].detection, run[40][1].seen) == (1, None, False)
    assert ids(run) == {1, 2}
    assert ids(follow(frames, tracker=BoxTracker(patience=0.5))) == {1, 2, 3}


def test_smoothing_joins_a_broken_track_and_fills_its_gap():
    tracker = BoxTracker(patience=0.2, smooth=True)
    assert (
        len(ids(follow([[box(100 + 3 * i)] * (not 40 <= i < 70) for i in range(110)], tracker=tracker))) == 2
    )
    for index, (track,) in enumerate(tracker.smoothed()):
        assert (track.id, track.seen) == (1, not 40 <= index < 70)
        assert track.box == pytest.approx(box(100 + 3 * index)[:4], abs=0.1)
        assert track.belief.mean[:4] == pytest.approx([100 + 3 * index, 200, 75, 0], abs=8)


def test_smoothing_does_not_join_two_targets():
    tracker = BoxTracker(smooth=True)
    follow(
        [[box(100 + 3 * i)] if i < 40 else [box(600 - 3 * i)] * (i > 50) for i in range(90)], tracker=tracker
    )
    assert ids(tracker.smoothed()) == {1, 2}


@pytest.mark.parametrize("settings", [{}, {"anchor": "centre", "height": 0.9}, {"size": 1.8}], ids=str)
def test_a_walker_is_placed_in_the_world_by_a_turning_camera(settings):
    lens = Camera.from_fov((1280, 720), 1.2)
    tracker, rng = BoxTracker(lens, **settings), np.random.default_rng(0)
    for index in range(60):
        pose, place = (
            body_pose((0, 0, 2.5), 0, 0.1, 0.3 * (index > 30)),
            np.array([12 - index / 25, 0.5, 0.9]),
        )
        (x, top), (_, bottom) = lens.at(pose).project([place * (1, 1, 2), place * (1, 1, 0)])
        tracks = tracker.update([rng.normal([x - 25, top, x + 25, bottom], 1)], index / 25, pose)
    (track,) = tracks
    error = track.position - place[: track.axes]
    assert (track.id, np.linalg.norm(error) < 0.3) == (1, True)
    assert nees(error, track.covariance[: track.axes, : track.axes]) < 8
    assert track.velocity[:2] == pytest.approx([-1, 0], abs=0.3)


def test_a_track_never_changes_under_its_holder():
    tracker = BoxTracker()
    (track,) = tracker.update([box(100, score=1)], 0)
    before = track.box.copy(), track.position.copy()
    tracker.update([box(105)], 0.1)
    assert (track.box == before[0]).all()
    assert (track.position == before[1]).all()


def test_empty_frames_and_boxes_with_no_area_are_passed_over():
    run = follow([[], np.zeros((0, 5)), [[5, 5, 5, 9, 1], box(100, score=1)], box(101)])
    assert [[track.detection for track in tracks] for tracks in run] == [[], [], [1], [0]]


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[100, 100, 40, 80, 0.9]], "left <= right"),
        ([[0, 0, np.inf, 1, 1]], "must be finite"),
        ([[0, 0, 1, 1, np.nan]], "must be finite"),
        ([[1, 2, 3]], "must be rows of"),
        ([["a"]], "must hold numbers"),
    ],
)
def test_bad_boxes_are_named_and_change_nothing(boxes, message):
    tracker = BoxTracker()
    with pytest.raises(InputError, match=message):
        tracker.update(boxes, 0)
    assert tracker.update([box(100, score=1)], 0)


def test_a_frame_with_a_bad_time_changes_nothing():
    frames, disturbed = [[box(100 + 3 * i, score=0.6)] for i in range(20)], BoxTracker()
    with pytest.raises(InputError, match="times must"):
        disturbed.update([box(5000, score=1)] * 50, np.nan)
    assert list(map(len, follow(frames, tracker=disturbed))) == list(map(len, follow(frames)))


def test_the_sparse_assignment_gains_as_much_as_the_dense(monkeypatch):
    rng = np.random.default_rng(0)
    rows, columns = np.nonzero(rng.random((30, 25)) < 0.15)
    gains = rng.uniform(0.1, 5, len(rows))
    dense = assignment.assign(rows, columns, gains, (30, 25))
    monkeypatch.setattr(assignment, "MOST_DENSE", 0)
    assert assignment.assign(rows, columns, gains, (30, 25)).tolist() == dense.tolist()


def test_a_fast_car_keeps_its_id_as_the_pictures_edges_cut_it():
    boxes = [
        np.clip([315 - 12 * i, 150 - 9 * i, 425 - 13 * i, 240 - 10 * i], 0, [320, 240] * 2) for i in range(24)
    ]
    assert ids(follow([[each] for each in boxes], 30)) == {1}


@pytest.mark.parametrize("margin", [-20, 40])
def test_an_unsure_box_that_fills_the_picture_has_one_track(margin):
    edges = np.random.default_rng(0).normal([margin, margin, 640 - margin, 480 - margin], 8, (30, 4))
    run = follow([[[*each, 0.45]] for each in edges.clip(0, [640, 480] * 2)], 30)
    assert (ids(run), all(run[10:])) == ({1}, True)
