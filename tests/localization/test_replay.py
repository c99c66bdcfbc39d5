from types import SimpleNamespace

import numpy as np

from wayfix.lidar.scan import Scan
from wayfix.localization.replay import replay
from wayfix.localization.snapshots import MAX_EVEN, MAX_POINTS, MAX_POSES
from wayfix.poses.estimate import Estimate, PoseBelief


def test_a_long_run_keeps_every_estimate_and_few_snapshots_but_those_of_a_loss():
    scan = Scan(np.ones(2000), angle_min=0, angle_increment=0.003, range_max=5)
    localizer = SimpleNamespace(
        update=lambda _, row: Estimate((row, 0, 0), row * np.eye(3), "lost" if row == 1235 else "tracking"),
        beams=scan.beams(),
        belief=PoseBelief(np.zeros((5000, 3)), np.full(5000, 1 / 5000)),
    )
    run = replay(localizer, ((scan, row) for row in range(5000)))
    assert (run.poses[:, 0] == np.arange(5000)).all()
    assert (run.covariances[:, 2, 2] == np.arange(5000)).all()
    assert np.flatnonzero(~run.tracking).tolist() == [1235]
    assert {0, 1235, 1236} <= set(run.snapshots)
    assert len(run.snapshots) <= MAX_EVEN + 4
    assert np.diff([*run.snapshots, 5000]).max() <= 16
    assert all(
        len(shot.points) <= MAX_POINTS and len(shot.belief) <= MAX_POSES for shot in run.snapshots.values()
    )
