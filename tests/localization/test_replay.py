from types import SimpleNamespace

import numpy as np
import pytest

from wayfix.lidar.scan import Scan
from wayfix.localization.comparison import RecordedPose
from wayfix.localization.replay import replay
from wayfix.localization.snapshots import MAX_EVEN, MAX_POINTS, MAX_POSES, MAX_WORST
from wayfix.odometry.motion import Sources
from wayfix.poses.estimate import Estimate, PoseBelief
from wayfix.poses.events import Event


class Scripted:
    """At 10 Hz, it takes a row's number for a scan, and drives 1 m along x in each."""

    grid = None
    beams = Scan(np.ones(2000), angle_min=0, angle_increment=0.003, range_max=5).beams()
    belief = PoseBelief(np.zeros((5000, 3)), np.full(5000, 1 / 5000))

    def __init__(self, good_y=0):
        self.events, self._good_y = [], good_y

    def add(self, row):
        self.motion = SimpleNamespace(time=row / 10, sources=Sources((1, 0, 0.01), None, (0.5, 0, 0.02)))
        if row == 2050:
            self.events.append(Event(200.1, 205, "odometry", "Noticed late."))
        return Estimate((row, 0, 0), row * np.eye(3), "lost" if row == 1235 else "tracking", row / 10)

    def fit(self, pose):
        return 0.9 if pose[1] == self._good_y else 0.2


def test_a_long_run_keeps_every_estimate_and_few_snapshots_but_those_that_matter():
    run = replay(Scripted(), range(5000), error=lambda _, pose: 1 / (1 + abs(pose[0] - 3333)))
    assert (run.poses[:, 0] == np.arange(5000)).all()
    assert (run.covariances[:, 2, 2] == np.arange(5000)).all()
    assert np.flatnonzero(~run.tracking).tolist() == [1235]
    assert {0, 1235, 1236, 2001, 3333, 4999} <= set(run.snapshots)
    assert len(run.snapshots) <= MAX_EVEN + 2 * MAX_WORST + 4
    assert np.diff([*run.snapshots, 5000]).max() <= 16
    assert max(len(shot.points) for shot in run.snapshots.values()) <= MAX_POINTS
    assert len(run.snapshots[0].belief) <= MAX_POSES
    assert run.recorded is None and list(run.rates) == ["wheels", "lidar"]
    np.testing.assert_allclose(run.rates["lidar"][1:, 1:] / (5, 0.2), 1)


@pytest.mark.parametrize(("good_y", "words"), [(0, "wayfix fits"), (2, "recorded pose fits"), (9, "alike")])
def test_each_stretch_of_disagreement_is_one_event_that_names_the_better_pose(good_y, words):
    def measurements():
        for row in range(300):
            apart = row == 20 or (100 <= row <= 200 and row != 150)
            yield from ([RecordedPose(row / 10, (row, 2 * apart, 0))] if row > 5 else [])
            yield row

    run = replay(Scripted(good_y), measurements())
    ((time, until, kind, message),) = run.events
    assert (time, until, kind) == (10, 20, "disagreement") and words in message and "2.00 m" in message
    assert np.isnan(run.recorded[5]).all() and run.recorded[100].tolist() == [100, 2, 0]
